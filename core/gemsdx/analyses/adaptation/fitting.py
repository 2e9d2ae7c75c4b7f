"""A lab's own caller: its correction, the rest of the model, and a rule for its patients."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from gemsdx.analyses.adaptation.correction import (
    Correction,
    Logarithm,
    Signature,
    backward,
    filled,
    level_weights,
    refuse_cycles,
    shares,
)
from gemsdx.analyses.adaptation.memory import Memory
from gemsdx.analyses.adaptation.mixture import Expected, Mixture, fit_mixture
from gemsdx.arrays import Array, Bools, Floats, Ints, Labels
from gemsdx.catalog.discovery import outcome_named
from gemsdx.data.dataset import Dataset
from gemsdx.data.features import Features
from gemsdx.data.names import match_labels
from gemsdx.engine.clinical import Column
from gemsdx.engine.model import Fitted, Model
from gemsdx.errors import GemsError, listed, setting
from gemsdx.outcomes import rule_from_data
from gemsdx.trust.calling import Caller, Rule
from gemsdx.trust.limits import Limits
from gemsdx.trust.novelty import LEVEL, PROFILE, SHAPE, Reference

# With fewer patients a gene's spread is unknown, and its mean says too much about each of them.
FEWEST_PATIENTS = 5
# The share of the model's signal that the lab's genes must carry.
_LEAST_SIGNAL = 1 / 3
# Undiagnosed samples cannot settle the mix if they may well be nearly all of one class.
_NEARLY_ALL, _MAY_WELL = 0.85, 0.3
# Half that chance is too much, if their farthest classes seem fewer deviations apart than this.
_LEAST_GAP = 1.5
# Among more genes, turning some to fit guessed diagnoses would only confirm the guess.
_PANEL = 50
# A class is plausible from this many times 1 - coverage. Most calls are far surer than the cutoff.
_CUTOFF = 1.5
# The least change in a sample's level, shape and profile that counts as another platform.
_ANOTHER_KIND = (1.0, 0.3, 1.0)
# Linear values may be this many times deeper or shallower than the lab's usual ones.
_DEPTHS = 10
# Genes' offsets between platforms go together, so the middle is less sure than if they did not.
_OFFSETS_TOGETHER = 2.0


class Parent(NamedTuple):
    """A finished model. `start` gives its transformed values, and `rest` their scores."""

    genes: list[str]
    centre: Floats
    clinical: list[Column]
    classes: Labels
    memory: Memory
    start: Callable[[Array], Array]
    rest: Callable[..., Array]
    holds_samples: bool


class Adapted(NamedTuple):
    """A lab's `caller`, a `summary` of its fit that names no sample, and who was `diagnosed`."""

    caller: Caller
    summary: dict[str, Any]
    sentences: list[str]
    diagnosed: Bools


def adapt(parent: Parent, lab: Dataset, clinical: Floats, mix: Floats | None = None) -> Adapted:
    """Fit a model to a lab's samples, whose genes are some of the model's and named as there.

    `clinical` are the samples' clinical inputs, and `mix` the share of each class, if it is known.
    """
    memory, patients = parent.memory, lab.patients
    if patients.max() + 1 < FEWEST_PATIENTS:
        raise GemsError(
            f"Adapting needs samples of at least {FEWEST_PATIENTS} of the lab's patients, and the "
            f"table has {patients.max() + 1}. About 20 work well, and need no diagnosis."
        )
    values, means = filled(lab.X)
    inputs, present, scale = _scale(parent, lab.genes, lab.X)
    values, means, genes = values[:, inputs], means[inputs], [lab.genes[j] for j in inputs]
    training, logs = memory.signature.take(present), scale.apply(values)
    names = genes if memory.genes is not None else [f"feature {j + 1}" for j in present]
    tail = _Tail.of(parent, present)

    codes = _codes(lab, parent.classes)
    known = shares(lab) if codes is None else np.eye(len(parent.classes) + 1)[codes, :-1]
    diagnosed = np.asarray(known.any(axis=1))
    if not lab.provenance.options.ct:
        refuse_cycles(values, logs[diagnosed], known[diagnosed], training, names)

    signs = np.where(backward(logs[diagnosed], known[diagnosed], training), -1.0, 1.0)
    seen = _Seen(logs, clinical, training, tail, signs)
    rule = rule_from_data(memory.rule)
    summary: dict[str, Any] = {}
    if codes is not None:
        correction, mixture = _fit_classes(seen, codes, mix, parent)
        members, tail = (
            mixture.members,
            replace(tail, weights=mixture.weights, biases=mixture.biases),
        )
        rule = _class_rule(rule, mixture, memory.operating_point)
        summary["mix"] = dict(zip(map(str, parent.classes), members.mean(axis=0), strict=True))
    else:
        members = np.full((len(logs), 2), 0.5)
        correction = Correction.of(logs, members, training, signs)
        if lab.outcome == "continuous" and lab.y is not None:
            scores = tail.scores(np.hstack([correction.apply(logs), clinical]))
            errors = (lab.y - scores[:, 0])[diagnosed]
            tail = replace(tail, biases=np.array([errors.sum() / (len(errors) + 1)]))
        elif signs.min() > 0:
            # Survival times serve only to find backward genes.
            diagnosed = np.zeros_like(diagnosed)

    outcome = outcome_named(rule.outcome)
    passed: Any = _Unchanged() if parent.clinical else None
    model = Model(
        genes=genes,
        inputs=inputs,
        clinical=parent.clinical,
        used=Features(genes) if memory.genes is not None else Features(genes).after(names),
        outcome=outcome,
        classes=parent.classes,
        codes=np.arange(max(len(parent.classes), 1)),
        fill=means,
        steps=[scale, correction],
        fitted=Fitted(tail, passed, None, len(present), parent.holds_samples),  # type: ignore[arg-type]
        rows=np.arange(len(values)),
    )
    reference = _reference(model, training, values, members)
    if parent.clinical:
        reference = _with_clinical(reference, parent.clinical, clinical)
    caller = Caller(model, reference, rule, memory.settings)
    limits = _limits(caller, values, clinical, patients)
    summary |= {
        "samples": len(values),
        "diagnosed": int(diagnosed.sum()),
        "genes": len(genes),
        "absent": len(parent.genes) - len(lab.genes),
        "backward": [name for name, gain in zip(names, correction.gain, strict=True) if gain < 0],
    }
    caller = replace(caller, rule=replace(rule, limits=limits))
    return Adapted(caller, summary, _sentences(summary, parent, lab, mix is not None), diagnosed)


def _codes(lab: Dataset, classes: Labels) -> Ints | None:
    """Each sample's class, or -1 if it has none. None for an outcome that is no class."""
    if not len(classes):
        return None
    labels = [""] * len(lab.X) if lab.y is None else [str(label) for label in lab.y.tolist()]
    places = match_labels(set(labels) - {""}, classes.tolist()) | {"": -1}
    if foreign := sorted(set(labels) - places.keys()):
        raise GemsError(
            f"The model does not know the diagnoses {listed(foreign)}, only {listed(classes)}. "
            f"Rename them with {setting('merge_classes')}, or leave their samples out with "
            f"{setting('drop_classes')}."
        )
    return np.array([places[label] for label in labels])


def _scale(parent: Parent, genes: list[str], X: Floats) -> tuple[Ints, Ints, Any]:
    """The lab's genes to use, the transformed values that they stand for, and the step between."""
    memory, own = parent.memory, {gene: place for place, gene in enumerate(genes)}
    places = np.array([own.get(gene, -1) for gene in parent.genes])
    strength = memory.signature.strength
    if memory.genes is None:
        inputs, present, kept = (
            np.arange(len(genes)),
            np.arange(len(strength)),
            (places >= 0).mean(),
        )
        scale: Any = _Start(parent.start, places, parent.centre)
    else:
        present = np.flatnonzero(places[memory.genes] >= 0)
        inputs, kept = places[memory.genes[present]], strength[present].sum() / strength.sum()
    if kept < _LEAST_SIGNAL:
        absent = [gene for gene in parent.genes if gene not in own]
        raise GemsError(
            f"The table lacks {len(absent):,} of the model's {len(parent.genes):,} genes, and most "
            f"of its signal with them: {listed(absent)}. If its ids are probes, give "
            f"{setting('gene_map')}. Otherwise train again with {setting('genes_of')}."
        )
    if memory.genes is not None:
        levelled = level_weights(memory.signature.effects[:, present]).any()
        scale = Logarithm.of(X[:, inputs], bool(levelled))
    return inputs, present, scale


class _Start(NamedTuple):
    """The model's own transform, for one that mixes genes. Absent genes are at their mean."""

    transform: Callable[[Array], Array]
    places: Ints
    centre: Floats

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        given = xp.take(X, xp.asarray(np.maximum(self.places, 0)), axis=1)
        return self.transform(xp.where(xp.asarray(self.places < 0), xp.asarray(self.centre), given))


class _Unchanged:
    """The parent's graph makes its own clinical terms."""

    def apply(self, X: Array) -> Array:
        return X


@dataclass(frozen=True, eq=False)
class _Tail:
    """The rest of the parent, between absent genes filled in and its scores read for this lab.

    An absent gene takes the value of the blend of classes that the others point to. Its mean would
    pull every patient toward the middle, which may itself be a class.
    """

    rest: Callable[..., Array]
    middle: Floats
    order: Ints
    blend: Floats
    absent: Signature
    weights: Floats | None = None
    biases: Floats | None = None

    @classmethod
    def of(cls, parent: Parent, present: Ints) -> _Tail:
        whole = parent.memory.signature
        absent, own = np.setdiff1d(np.arange(len(whole.middle)), present), whole.take(present)
        scaled = own.effects / own.units**2
        blend = np.asarray(
            np.linalg.solve(scaled @ own.effects.T + np.eye(len(scaled)), scaled).T, np.float64
        )
        order = np.argsort(np.concatenate([present, absent]))
        return cls(parent.rest, own.middle, order, blend, whole.take(absent))

    def scores(self, X: Array) -> Array:
        """From the corrected genes, then the clinical inputs."""
        xp, width = X.__array_namespace__(), len(self.middle)
        values = X[:, :width]
        if len(self.absent.middle):
            blend = (values - xp.asarray(self.middle)) @ xp.asarray(self.blend)
            guessed = blend @ xp.asarray(self.absent.effects) + xp.asarray(self.absent.middle)
            values = xp.take(xp.concat([values, guessed], axis=1), xp.asarray(self.order), axis=1)
        scores = self.rest(values, *([X[:, width:]] if X.shape[1] > width else []))
        if self.weights is not None:
            scores = scores @ xp.asarray(self.weights)
        elif scores.shape[1] > 1:
            scores = scores - xp.mean(scores, axis=1, keepdims=True)
        return scores if self.biases is None else scores + xp.asarray(self.biases)


class _Seen(NamedTuple):
    """The lab's samples, what training knew of their genes, and -1 for each backward gene."""

    logs: Floats
    clinical: Floats
    training: Signature
    tail: _Tail
    signs: Floats


def _fit_classes(
    seen: _Seen, codes: Ints, mix: Floats | None, parent: Parent
) -> tuple[Correction, Mixture]:
    """Twice, since the correction needs the class mix, and the mix needs corrected samples."""

    def fitted(members: Floats) -> tuple[Correction, Mixture]:
        correction = Correction.of(seen.logs, members, seen.training, seen.signs)
        features = correction.apply(seen.logs)
        scores = seen.tail.scores(np.hstack([features, seen.clinical]))
        return correction, fit_mixture(scores, codes, _expected(parent.memory, seen, features), mix)

    k, diagnosed = len(parent.classes), codes[:, None] >= 0
    known = np.eye(k)[codes]
    mixture = fitted(np.where(diagnosed, known, 1 / k if mix is None else mix))[1]
    members = mixture.members
    if mix is None and not diagnosed.all():
        mix = _mix_if_unsettled(mixture, known[codes >= 0], parent)
        members = members if mix is None else np.where(diagnosed, known, mix)
    if len(seen.signs) <= _PANEL:
        turned = backward(seen.logs, members, seen.training)
        seen = seen._replace(signs=np.where(turned, -1.0, seen.signs))
    return fitted(members)


def _expected(memory: Memory, seen: _Seen, features: Floats) -> Expected:
    """Where the classes would lie if the genes kept their order from platform to platform.

    They do not quite, and flipping the signs of the genes' offsets shows what that is worth.
    """
    logs, clinical, training, tail, signs = seen
    rng, width = np.random.default_rng(0), len(training.middle)
    typical = np.sort(training.middle + training.spread * rng.normal(size=(32, width))).mean(axis=0)
    offsets = typical[(logs * signs).argsort(axis=1).argsort(axis=1)].mean(axis=0) - training.middle
    flips = np.vstack([np.ones(width), rng.choice([-1.0, 1.0], (64, width))])
    tried = features.mean(axis=0) - offsets * flips
    scores = tail.scores(np.hstack([tried, np.full((len(tried), clinical.shape[1]), np.nan)]))
    doubt = _OFFSETS_TOGETHER**2 * np.cov(scores[1:].T)
    return Expected(memory.centres, memory.covariance, scores[0], doubt)


def _mix_if_unsettled(mixture: Mixture, diagnosed: Floats, parent: Parent) -> Floats | None:
    """None if the samples settle their mix, or else that of the `diagnosed` ones, if they can.

    Centring samples of one class would invent the others.
    """
    apart = parent.memory.centres - parent.memory.centres[:, None]
    inverse = np.linalg.pinv(parent.memory.covariance, 1e-6, hermitian=True)
    trained = np.sqrt(np.einsum("abk,kl,abl->ab", apart, inverse, apart).max())
    # Two classes' leads over each other, in log odds, add up to their squared distance.
    leads = np.diag(mixture.centres)[:, None] - mixture.centres
    one_lump = np.sqrt(np.max(leads + leads.T)) < min(_LEAST_GAP, 0.6 * trained)
    chance = np.mean(mixture.mixes.max(axis=1) > _NEARLY_ALL)
    if chance <= (_MAY_WELL / 2 if one_lump else _MAY_WELL):
        return None
    # So many place the lab to within a sixth of the way between its farthest classes.
    needed = int(np.clip(math.ceil((6 / max(trained, 1e-3)) ** 2), 4, 20))
    if len(diagnosed) >= needed:
        return np.asarray(diagnosed.mean(axis=0))
    raise GemsError(
        "These samples cannot settle their class mix: the model's genes do not vary together as "
        f"they do between {listed(parent.classes)}, so nearly all may be of one class. {needed} "
        f"diagnosed samples would settle it: name their column with {setting('target')}. Or state "
        f"the mix with {setting('mix')}, or add patients of the other classes."
    )


def _class_rule(rule: Any, mixture: Mixture, point: dict[str, Any]) -> Rule:
    """The scores are log odds already, so one cutoff serves every class."""
    prior, offsets = np.zeros((2, len(mixture.centres)))
    if point.get("prevalence"):
        prior[point["positive"]] = np.log(point["prevalence"] / (1 - point["prevalence"]))
        offsets = prior.copy()
    if point.get("sensitivity"):
        # Between two normal classes, the variance of the log odds is twice their mean.
        own = mixture.centres[point["positive"]]
        lead = max(own[point["positive"]] - own[1 - point["positive"]], 0)
        offsets[point["positive"]] = ndtri(point["sensitivity"]) * np.sqrt(2 * lead) - lead
    cutoffs = np.full(len(prior), min(_CUTOFF * (1 - rule.coverage), 0.5))
    changed: Rule = replace(
        rule, inverse_temperature=1.0, prior=prior, offsets=offsets, cutoffs=cutoffs
    )
    return changed


def _reference(model: Model, training: Signature, values: Floats, members: Floats) -> Reference:
    """The lab's classes, as training's at the distance that they show here.

    Their own means would give away a class of one or two samples.
    """
    features = model.features(values)
    if not len(model.classes):
        return Reference.from_moments(training.middle[None], features.std(axis=0), model.fill[None])
    expected = members @ training.effects / training.units
    expected -= expected.mean(axis=0)
    seen, unseen = np.sum(expected * features / training.units), training.strength.sum()
    share = (seen + unseen) / (np.sum(expected**2) + unseen)
    mean = members.mean(axis=0) @ training.effects
    apart = share * (training.effects - mean)
    scale, correction = model.steps
    profiles = np.tile(model.fill, (len(apart), 1))
    if isinstance(scale, Logarithm):
        logs = scale.apply(values).mean(axis=0) + apart / correction.gain
        profiles = scale.at_depth_of(model.fill).undo(logs if scale.signed else logs.clip(0))
    return Reference.from_moments(features.mean(axis=0) + apart, training.spread, profiles)


def _limits(caller: Caller, values: Floats, clinical: Floats, patients: Ints) -> Limits:
    """The lab's limits of the familiar. Of raw values they ask only that the kind is the same."""
    # Each sample helped to place the lab's mean, and a new one lies that much farther from it.
    means, scale = caller.model.fill, caller.model.steps[0]
    farther = (values - means) * (np.sqrt((len(values) + 1) / (len(values) - 1)) - 1)
    stretched = np.maximum(values + farther, 0 if values.min() >= 0 else -np.inf)
    measures = caller.evidence(np.hstack([stretched, clinical])).measures
    limits = Limits.of(measures, patients)
    above, below, raw = limits.above.copy(), limits.below.copy(), [LEVEL, SHAPE, PROFILE]
    above[raw] = below[raw] = np.maximum(below[raw], _ANOTHER_KIND)
    if getattr(scale, "sized", False):
        above[LEVEL] = below[LEVEL] = max(below[LEVEL], np.log(_DEPTHS))
    # Ratios have no profile of their own.
    if means.std() < 2 * np.median(values.std(axis=0)) and np.mean(values < 0) > 0.25:
        above[PROFILE] = below[PROFILE] = np.finfo(np.float32).max
    # The probabilities already allow for the lab's noise, so an odd sample needs no wider lead.
    return replace(limits, above=above, below=below, typical=1.0)


def _with_clinical(reference: Reference, columns: list[Column], values: Floats) -> Reference:
    """With each column's mean or commonest text in the lab, by which a number is judged."""
    complete, usual = filled(values)
    weights = np.zeros(len(columns))
    for j, column in enumerate(columns):
        known = values[~np.isnan(values[:, j]), j]
        if len(known) < FEWEST_PATIENTS:
            raise GemsError(
                f"The model needs '{column.name}', which only {len(known)} of the samples have. "
                f"Fill it in for at least {FEWEST_PATIENTS}."
            )
        if column.levels:
            usual[j] = np.bincount(known.astype(np.intp)).argmax()
        elif spread := complete[:, j].std():
            weights[j] = 1 / spread
    usuals = np.tile(usual, (len(reference.profiles), 1))
    return replace(reference, clinical=usuals, clinical_weights=weights)


def _sentences(summary: dict[str, Any], parent: Parent, lab: Dataset, stated: bool) -> list[str]:
    count, diagnosed = summary["samples"], summary["diagnosed"]
    known = f"{diagnosed or 'none'} of them diagnosed"
    if "mix" not in summary:
        known = f"using the outcome of {diagnosed or 'none'}"
    said = [f"Adapted to {count:,} samples of the lab, {known}."]
    if "mix" in summary:
        how = "is" if diagnosed == count else "was taken as" if stated else "was estimated as"
        said.append(
            f"Their mix {how} {listed((f'{c} {s:.0%}' for c, s in summary['mix'].items()), 30)}."
        )
    elif lab.outcome != "continuous" or not diagnosed:
        said.append("Its patients are taken to be, on average, like those of training.")
    if summary["absent"]:
        measured = set(lab.genes)
        absent = [gene for gene in parent.genes if gene not in measured]
        said.append(
            f"The lab lacks {len(absent):,} of the {len(parent.genes):,} genes, which this version "
            f"does without: {listed(absent)}."
        )
    if summary["backward"]:
        said.append(
            f"These genes run backwards in this lab, and were turned round: "
            f"{listed(summary['backward'], 20)}. Check their probes or primers."
        )
    return [*said, "Validate it on other patients of the lab before relying on it."]
