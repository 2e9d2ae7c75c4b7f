"""Fitting the rules for calls: in each outer fold from its inner loop, and for the final model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.contracts.bases import Selection
from gemsdx.contracts.predictions import calibrated
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine import pipeline
from gemsdx.engine.choice import Choice
from gemsdx.engine.executors import single_threaded_blas
from gemsdx.engine.model import Model, assemble
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError
from gemsdx.outcomes.classes import operating
from gemsdx.outcomes.classes.calling import Caller, Calls, Rule
from gemsdx.trust import conformal
from gemsdx.trust.novelty import Limits, Reference, with_weakness

if TYPE_CHECKING:
    from gemsdx.result import Result

# Held-out samples that settle the limits of the familiar; a large cohort needs only some folds.
_ENOUGH = 300
# Values in one pass through a caller, with a copy of each incomplete sample for every class.
_SLAB = 2**23
# A squared distance, in the units of a class's spread, that is as good as none.
_UNMOVED = 1e-3


class Split(NamedTuple):
    """A configuration to fit on `train` and apply to `test`."""

    configuration: int
    train: Ints
    test: Ints


class Genes(NamedTuple):
    """The dataset columns that reach a classifier, best first, with any weights they were given.

    There are none after a step that mixes genes into other features.
    """

    columns: Ints
    weights: Floats | None


class Measured(NamedTuple):
    """The novelty measures of a split's test samples, and the genes that it selected.

    Its normalizers are `scale_free` if doubling a sample hardly changes what they make of it.
    """

    measures: Floats
    genes: Genes
    scale_free: bool


def _profiles(plan: Plan, raw: TrainingSet, inputs: Ints, fill: Floats) -> Floats:
    """Classes x inputs: the mean of the values that are there, or `fill` where none is."""
    if plan.complete:
        return raw.moments.means.take(inputs, axis=1)
    members = np.eye(raw.n_classes)[raw.y].T
    profiles = np.empty((raw.n_classes, len(inputs)))
    for part, block in raw.take(inputs).blocks():
        seen = ~np.isnan(block[: raw.n])
        sums, counts = members @ np.where(seen, block[: raw.n], 0), members @ seen
        profiles[:, part] = np.where(counts > 0, sums / np.maximum(counts, 1), fill[part])
    return profiles


def measure(plan: Plan, split: Split) -> Measured:
    """A task: normalize and select on the training samples, and measure the others against them."""
    raw = plan.training_set(split.train, split.test)
    train, stages, fill = pipeline.prepare(plan, raw, split.configuration)
    inputs, steps = assemble(stages, train.n_genes)
    means = (raw.mean if fill is None else fill)[inputs]
    values = plan.data.X[split.test].take(inputs, axis=1)
    values = np.where(np.isnan(values), means, values)
    features = np.vstack([values, means, 2 * means])
    for step in steps:
        features = step.apply(features)
    reference = Reference.of(train, _profiles(plan, raw, inputs, means))
    moved = (features[-1] - features[-2]) ** 2 @ reference.weights
    selection: Selection = stages[-1][0]
    genes = Genes(np.zeros(0, np.intp) if train.genes is None else train.genes, selection.weights)
    return Measured(reference.measure(values, features[:-2]), genes, moved < _UNMOVED)


def _measure_all(result: Result, splits: Sequence[Split]) -> list[Measured]:
    """A training set that several folds share is fitted once; each gets only its own samples."""
    plan = result.plan
    keys = [(plan.configurations[s.configuration][:2], s.train.tobytes()) for s in splits]
    tasks: dict[object, Split] = {}
    for key, split in zip(keys, splits, strict=True):
        known = tasks.get(key, split)
        tasks[key] = known._replace(test=np.union1d(known.test, split.test))
    with closing(result.executor(measure, plan, list(tasks.values()))) as results:
        found = dict(zip(tasks, results, strict=True))
    return [
        found[key]._replace(measures=found[key].measures[tasks[key].test.searchsorted(split.test)])
        for key, split in zip(keys, splits, strict=True)
    ]


def _rules(result: Result, loops: Sequence[tuple[Choice, list[tuple[Ints, Ints]]]]) -> list[Rule]:
    """A rule for each choice, from the cross-validation that made it."""
    wanted = []
    for choice, splits in loops:
        count = int(np.cumsum([len(test) for _, test in splits]).searchsorted(_ENOUGH)) + 1
        wanted.append([Split(choice.configuration, *split) for split in splits[: max(count, 2)]])
    measured = iter(_measure_all(result, [split for splits in wanted for split in splits]))
    rules = []
    for (choice, _), used in zip(loops, wanted, strict=True):
        parts, _, scale_free = zip(*(next(measured) for _ in used), strict=True)
        held_out = choice.held_out.take(np.arange(sum(map(len, parts))))
        measures = with_weakness(np.concatenate(parts), held_out.scores[0])
        limits = Limits.of(measures, result.data.patients[held_out.rows], all(scale_free))
        rules.append(_rule(result.plan, choice, limits))
    return rules


def _rule(plan: Plan, choice: Choice, limits: Limits) -> Rule:
    study, held_out = plan.study, choice.held_out
    sharpness, prior = choice.sharpness, np.zeros_like(choice.offsets)
    if study.prevalence is not None:
        sharpness, prior = operating.at_prevalence(study, plan.data.classes, held_out)
    probabilities = calibrated(held_out.scores[0] + prior, sharpness)
    patients = plan.data.patients[held_out.rows]
    cutoffs = conformal.cutoffs(probabilities, held_out.truth, patients, study.coverage)
    return Rule(sharpness, prior, choice.offsets, cutoffs, limits, study.coverage)


def _caller(plan: Plan, model: Model, configuration: int, rule: Rule) -> Caller:
    raw = plan.training_set(model.rows)
    train = pipeline.prepare(plan, raw, configuration).train
    reference = Reference.of(train, _profiles(plan, raw, model.inputs, model.fill))
    return Caller(model, reference, rule.among(model.codes))


def final_caller(result: Result) -> Caller:
    """The final model's caller, calibrated on the folds that chose it."""
    if result.model is None:
        raise GemsError('This study built no model. Set task = "both" or "build".')
    with single_threaded_blas():
        (rule,) = _rules(result, [(result.final, result.plan.choosing[0])])
        return _caller(result.plan, result.model, result.final.configuration, rule)


def rescore(plan: Plan, task: tuple[Split, Rule]) -> tuple[Floats, Bools]:
    """A task: the measures and the possible classes of a fold that has missing values."""
    split, rule = task
    model = pipeline.fit(plan, split.train, split.configuration)
    caller = _caller(plan, model, split.configuration, rule)
    slabs = np.array_split(
        split.test, min(len(split.test), 1 + len(split.test) * caller.profiles.size // _SLAB)
    )
    evidence = (caller.evidence(plan.data.X[np.ix_(rows, model.inputs)]) for rows in slabs)
    _, measures, marks = map(np.concatenate, zip(*evidence, strict=True))
    possible = np.zeros((len(split.test), len(plan.data.classes)), bool)
    possible[:, model.codes] = marks
    return measures, possible


def outer_calls(result: Result) -> tuple[list[Calls], list[Genes]]:
    """What each outer fold's caller says of the fold's samples, and the genes that it selected.

    The search has the scores already, so a classifier is fitted again only for missing values.
    """
    plan, folds = result.plan, result.folds
    rules = _rules(result, [(each.choice, each.fold.inner) for each in folds])
    splits = [Split(each.choice.configuration, each.fold.train, each.fold.test) for each in folds]
    measured = _measure_all(result, splits)
    incomplete = np.isnan(plan.data.X.sum(axis=1))
    gapped = [
        i
        for i, split in enumerate(splits)
        if incomplete[split.test].any() and np.ptp(plan.data.codes[split.train]) > 0
    ]
    with closing(result.executor(rescore, plan, [(splits[i], rules[i]) for i in gapped])) as found:
        rescored = dict(zip(gapped, found, strict=True))
    calls = []
    for i, (each, rule, own) in enumerate(zip(folds, rules, measured, strict=True)):
        scores = each.scores[each.choice.configuration]
        calls.append(rule.call(scores, *rescored.get(i, [with_weakness(own.measures, scores)])))
    return calls, [own.genes for own in measured]
