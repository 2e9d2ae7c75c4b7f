"""Fitting the rules: each outer fold's from its inner loop, and the final model's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine import pipeline
from gemsdx.engine.choice import Choice
from gemsdx.engine.executors import Executor, single_threaded_blas
from gemsdx.engine.model import Model, assemble
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.errors import GemsError, setting
from gemsdx.trust.calling import SETTINGS, UNFAMILIAR, Caller, Evidence, Rule, with_weakness
from gemsdx.trust.limits import Limits, comparable
from gemsdx.trust.novelty import Reference

# Held-out samples that settle the limits of the familiar; a large cohort needs only some folds.
_ENOUGH = 300
# Values in one pass through a caller, with a copy of each incomplete sample for every class.
_SLAB = 2**23
# A squared distance, in the units of a class's spread, that is as good as none.
_UNMOVED = 1e-3
# A class's sum of a gene is kept to within this many of the gene's deviations.
_BLUR = 2.0
# Training samples that show where the final model's scores lie.
_ANCHORS = 500

Loop = tuple[Choice, list[tuple[Ints, Ints]]]


class Split(NamedTuple):
    """A configuration to fit on `train` and apply to `test`."""

    configuration: int
    train: Ints
    test: Ints


class Genes(NamedTuple):
    """The features that reach a classifier, best first, with any weights they were given.

    `columns` are their places in the dataset; there are none after a step that mixes genes.
    """

    columns: Ints
    weights: Floats | None
    names: Labels


class Measured(NamedTuple):
    """The novelty measures of a split's test samples, and the genes that it selected.

    Its normalizers are `scale_free` if doubling a sample hardly changes what they make of it.
    It takes so many `inputs`.
    """

    measures: Floats
    genes: Genes
    scale_free: bool
    inputs: int


def _profiles(plan: Plan, raw: TrainingSet, inputs: Ints, fill: Floats) -> tuple[Floats, float]:
    """Classes x inputs: the mean of the values that are there, or `fill` where none is. Then the
    mean variance about them.

    Each mean is moved toward `fill`, by less than one patient's share in it. An exact mean of two
    patients' values, beside the mean of their logarithms, would give both away.
    """
    if plan.complete:
        counts, means = raw.moments.counts[:, None].astype(float), raw.moments.means[:, inputs]
        spread = raw.deviation[inputs]
    else:
        members = np.eye(raw.n_classes)[raw.y].T
        counts, means = np.empty((2, raw.n_classes, len(inputs)))
        spread = np.empty(len(inputs))
        for part, block in raw.take(inputs).blocks():
            seen = ~np.isnan(block[: raw.n])
            departures = np.where(seen, block[: raw.n] - fill[part], 0)
            counts[:, part] = np.maximum(members @ seen, 1)
            means[:, part] = fill[part] + members @ departures / counts[:, part]
            spread[part] = np.sqrt(np.sum(departures**2, axis=0) / counts[:, part].sum(axis=0))
    step = _BLUR * np.where(spread > 0, spread, 1) / counts
    between = np.sum(counts * (means - fill) ** 2, axis=0) / counts.sum(axis=0)
    scatter = max(float(np.mean(spread**2 - between)), 0)
    return fill + np.trunc((means - fill) / step) * step, scatter


def _clinical(plan: Plan, raw: TrainingSet) -> tuple[Floats, Floats]:
    """Classes x columns: the mean number or the commonest text. Then 1 / a number's deviation."""
    usual, weights = np.zeros((raw.n_classes, len(plan.clinical))), np.zeros(len(plan.clinical))
    for j, column in enumerate(plan.clinical):
        assert raw.samples.clinical is not None
        values = raw.samples.clinical[: raw.n, j]
        seen = ~np.isnan(values)
        for c in range(raw.n_classes if seen.any() else 0):
            own = seen & (raw.y == c)
            # So few patients' values must not be stored.
            own = values[own if own.sum() >= 5 else seen]
            usual[c, j] = np.bincount(own.astype(int)).argmax() if column.levels else own.mean()
        if column.levels is None and seen.any() and (spread := values[seen].std()) > 0:
            weights[j] = 1 / spread
    return usual, weights


def _reference(
    plan: Plan, raw: TrainingSet, train: TrainingSet, inputs: Ints, fill: Floats
) -> Reference:
    usual, weights = _clinical(plan, raw)
    profiles, scatter = _profiles(plan, raw, inputs, fill)
    reference = Reference.of(train, profiles, inputs)
    return replace(reference, scatter=scatter, clinical=usual, clinical_weights=weights)


def _slabs(raw: TrainingSet, inputs: Ints) -> list[Floats]:
    """A training set's held-out samples as a model takes them, a few at a time."""
    clinical = [] if raw.samples.clinical is None else [raw.samples.clinical[raw.n :]]
    values = np.hstack([raw.take(inputs).held_out, *clinical])
    return np.array_split(values, min(len(values), 1 + values.size * raw.n_classes // _SLAB))


def measure(plan: Plan, split: Split) -> Measured:
    """A task: normalize and select on the training samples, and measure the others against them."""
    raw = plan.training_set(split.train, split.test)
    train, stages, fill = pipeline.prepare(plan, raw, split.configuration)
    inputs, steps = assemble(stages, train.n_genes)
    fill = (raw.mean if fill is None else fill)[inputs]

    def features(values: Floats) -> Floats:
        values = values[:, : len(inputs)]
        for step in steps:
            values = step.apply(values)
        return values

    reference = _reference(plan, raw, train, inputs, fill)
    slabs = _slabs(raw, inputs)
    with np.errstate(all="ignore"):
        measures = np.concatenate([reference.examine(X, fill, features).measures for X in slabs])
        once, twice = features(np.array([fill, 2 * fill]))
    columns = np.zeros(0, np.intp) if train.genes is None else train.genes
    genes = Genes(columns, stages[-1][0].weights, train.features.names)
    return Measured(
        measures, genes, (twice - once) ** 2 @ reference.weights < _UNMOVED, len(inputs)
    )


def _measure_all(plan: Plan, executor: Executor, splits: Sequence[Split]) -> list[Measured]:
    """A training set that several folds share is fitted once; each gets only its own samples."""
    keys = [(split.configuration, split.train.tobytes()) for split in splits]
    tasks: dict[object, Split] = {}
    for key, split in zip(keys, splits, strict=True):
        known = tasks.get(key, split)
        tasks[key] = known._replace(test=np.union1d(known.test, split.test))
    with closing(executor(measure, plan, list(tasks.values()))) as results:
        found = dict(zip(tasks, results, strict=True))
    return [
        found[key]._replace(measures=found[key].measures[tasks[key].test.searchsorted(split.test)])
        for key, split in zip(keys, splits, strict=True)
    ]


def _leaves_out_cohorts(plan: Plan, splits: list[tuple[Ints, Ints]]) -> bool:
    train, test = splits[0]
    return plan.cohorts is not None and not np.isin(plan.cohorts[test], plan.cohorts[train]).any()


def _rules(plan: Plan, executor: Executor, kind: type[Rule], loops: Sequence[Loop]) -> list[Rule]:
    """A rule for each choice, from the cross-validation that made it."""
    wanted = []
    for choice, splits in loops:
        if not _leaves_out_cohorts(plan, splits):
            count = int(np.cumsum([len(test) for _, test in splits]).searchsorted(_ENOUGH)) + 1
            splits = splits[: max(count, 2)]
        wanted.append([Split(choice.configuration, *split) for split in splits])
    measured = iter(_measure_all(plan, executor, [split for each in wanted for split in each]))
    rules = []
    for (choice, splits), used in zip(loops, wanted, strict=True):
        parts, _, scale_free, inputs = zip(*(next(measured) for _ in used), strict=True)
        held_out, count = choice.held_out, sum(map(len, parts))
        measures = with_weakness(np.concatenate(parts), held_out.scores[0, :count])
        portable = plan.own_scale is not None and _leaves_out_cohorts(plan, splits)
        if portable:
            # Cohorts that will never be called must not loosen the limits of those that will.
            kept = comparable(measures, held_out.fold)
            held_out, measures = held_out.take(kept), measures[kept]
        patients = plan.data.patients[held_out.rows[: len(measures)]]
        limits = Limits.of(measures, patients, all(scale_free), portable, max(inputs))
        rules.append(kind.fit(plan, choice.head, held_out, limits))
    return rules


def _model_reference(plan: Plan, model: Model, configuration: int) -> Reference:
    raw = plan.training_set(model.rows)
    train = pipeline.prepare(plan, raw, configuration).train
    return _reference(plan, raw, train, model.inputs, model.fill)


def final_caller(search: Search, executor: Executor, kind: type[Rule]) -> Caller:
    """The final model's caller, calibrated on the folds that chose it."""
    plan, model, study = search.plan, search.model, search.study
    if model is None:
        raise GemsError(f"This study built no model. Set {setting('task', 'both')} for one.")
    with single_threaded_blas():
        (rule,) = _rules(plan, executor, kind, [(search.final, plan.choosing[0])])
        reference = _model_reference(plan, model, search.final.configuration)
    settings = study.model_dump(include=set(SETTINGS), exclude_none=True)
    caller = Caller(model, reference, rule.among(model.codes), settings)
    if not _leaves_out_cohorts(plan, plan.choosing[0]):
        return caller
    # A left-out cohort's scores carry its platform's offset, which the final model's need not.
    rows = model.rows[:: -(-len(model.rows) // _ANCHORS)]
    said = caller(plan.inputs(rows, model.inputs))
    familiar = said.status != UNFAMILIAR
    scores = said.scores[familiar] if familiar.any() else said.scores
    return replace(caller, rule=caller.rule.anchored(scores))


def alternatives(plan: Plan, task: tuple[Split, Rule]) -> Floats:
    """A task: the `Evidence.alternatives` of a fold that has missing values."""
    split, rule = task
    model = pipeline.fit(plan, split.train, split.configuration)
    caller = Caller(model, _model_reference(plan, model, split.configuration), rule)
    slabs = _slabs(plan.training_set(split.train, split.test), model.inputs)
    known = np.concatenate([caller.evidence(X).alternatives for X in slabs])
    width = plan.target.width
    scores = np.full((*known.shape[:2], width), -np.inf)
    scores[:, :, model.codes] = known
    return scores


def outer_calls(
    search: Search, executor: Executor, kind: type[Rule]
) -> tuple[list[NamedTuple], list[Genes]]:
    """What each outer fold's caller says of the fold's samples, and the genes that it selected.

    The search has the scores already, so a classifier is fitted again only for missing values.
    """
    plan, folds = search.plan, search.folds
    rules = _rules(plan, executor, kind, [(each.choice, each.fold.inner) for each in folds])
    splits = [Split(each.choice.configuration, each.fold.train, each.fold.test) for each in folds]
    measured = _measure_all(plan, executor, splits)
    incomplete = np.isnan(plan.data.X.sum(axis=1) + plan.clinical_values.sum(axis=1))
    gapped = [
        i
        for i, split in enumerate(splits)
        if incomplete[split.test].any() and np.ptp(plan.target.codes[split.train]) > 0
    ]
    with closing(executor(alternatives, plan, [(splits[i], rules[i]) for i in gapped])) as found:
        filled = dict(zip(gapped, found, strict=True))
    calls = []
    for i, (each, rule, own) in enumerate(zip(folds, rules, measured, strict=True)):
        scores = each.scores[each.choice.configuration]
        calls.append(
            rule.call(Evidence(scores, with_weakness(own.measures, scores), filled.get(i)))
        )
    return calls, [own.genes for own in measured]
