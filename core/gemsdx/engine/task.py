"""The task: score every configuration on one training set. A pure function of its arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.steps import Chain, ClassifierStep, SelectorStep, Step
from gemsdx.contracts.bases import Selection
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine.clinical import join
from gemsdx.engine.pipeline import normalize
from gemsdx.engine.plan import Plan, label
from gemsdx.errors import GemsError, setting

# The Gram matrices of one batch stay in the second-level cache.
_BATCH_VALUES = 2**16


class Scored(NamedTuple):
    """Configurations x held-out samples x outputs, NaN where a configuration failed, and why."""

    scores: Floats
    warnings: list[str]
    failures: list[str]


def score_all(plan: Plan, split: tuple[Ints, Ints]) -> Scored:
    """Fit every configuration on the first samples and score the second."""
    raw = plan.training_set(*split)
    shape = raw.n_held_out, raw.samples.all_classes
    width = sum(map(len, plan.classifiers))
    scores = np.full((plan.size // width, width, *shape), np.nan)
    failures: list[str] = []
    for place, trains in _batches(plan, raw, failures):
        start = 0
        if plan.clinical:
            trains = [join(train, plan.clinical)[0] for train in trains]
        for step in plan.classifiers:
            out = scores[place : place + len(trains), start : start + len(step)]
            _sweep(step, trains, out, failures)
            start += len(step)
    warnings = list(set(raw.samples.warnings))
    return Scored(scores.reshape(plan.size, *shape), warnings, list(dict.fromkeys(failures)))


def _batches(
    plan: Plan, raw: TrainingSet, failures: list[str]
) -> Iterator[tuple[int, list[TrainingSet]]]:
    """The training set after each normalizer and selector that works, a few at a time if it is
    small, with the place of the first among them all."""
    most, each = max(1, _BATCH_VALUES // raw.n**2), sum(map(len, plan.selectors))
    points = ((chain, point) for chain in plan.normalizers for point in range(len(chain)))
    for number, (chain, point) in enumerate(points):
        try:
            normalized = normalize(plan, raw, chain, point).train
        except Exception as error:
            failures.append(_failure(chain, point, error))
            continue
        selections = (s for step in plan.selectors for s in _select(step, normalized, failures))
        batch: list[TrainingSet] = []
        view, first = None, number * each
        for place, selection in enumerate(selections, first):
            view = selection and normalized.take(*selection, after=view)
            batch += [view] if view else []
            if not view or len(batch) == most:
                yield from [(first, batch)] if batch else []
                batch, first = [], place + 1
        yield from [(first, batch)] if batch else []


def _select(
    step: SelectorStep, train: TrainingSet, failures: list[str]
) -> Sequence[Selection | None]:
    if train.one_class:
        return [Selection(None)] * len(step)
    try:
        return step.select(train)
    except Exception as error:
        if len(step) > 1:
            return [_select(step.only(i), train, failures)[0] for i in range(len(step))]
        failures.append(_failure(step, 0, error))
        return [None]


def _sweep(
    step: ClassifierStep, trains: list[TrainingSet], out: Floats, failures: list[str]
) -> None:
    try:
        out[:] = step.sweep_each(trains)
    except Exception as error:
        # One bad selection or point must not take the others with it.
        if len(trains) > 1:
            for place, train in enumerate(trains):
                _sweep(step, [train], out[place : place + 1], failures)
        elif len(step) > 1:
            for place in range(len(step)):
                _sweep(step.only(place), trains, out[:, place : place + 1], failures)
        else:
            failures.append(_failure(step, 0, error))


def _failure(step: Step | Chain, place: int, error: Exception) -> str:
    if isinstance(error, MemoryError):
        raise GemsError(
            f"The search ran out of memory. Use fewer {setting('threads')} or genes."
        ) from None
    return f"{label({'name': step.name, **step.points[place]})}: {type(error).__name__}: {error}"


class Ledger:
    """Hands out the scores of each split that a plan asks for, from tasks that run ahead.

    A training set that two folds share is scored once, for all the samples that either holds out,
    and forgotten after its last use. Each fold is given only the scores of its own samples.
    """

    def __init__(self, plan: Plan) -> None:
        wanted: dict[bytes, tuple[Ints, set[int]]] = {}
        for train, test in plan.splits:
            wanted.setdefault(train.tobytes(), (train, set()))[1].update(test.tolist())
        self.tasks = [(train, np.array(sorted(test))) for train, test in wanted.values()]
        self.warnings: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._uses = Counter(train.tobytes() for train, _ in plan.splits)
        self._ready: dict[bytes, tuple[Ints, Floats]] = {}

    def follow(self, results: Iterator[Scored]) -> None:
        """Take the results of `tasks`, in their order, from an executor."""
        self._arriving = zip(self.tasks, results, strict=True)

    def scores(self, train: Ints, test: Ints) -> Floats:
        """Configurations x `test` x outputs, from models fitted on `train`."""
        key = train.tobytes()
        while key not in self._ready:
            (rows, held_out), scored = next(self._arriving)
            self._ready[rows.tobytes()] = held_out, scored.scores
            self.warnings.update(scored.warnings)
            self.failures.update(scored.failures)
        self._uses[key] -= 1
        held_out, scores = self._ready[key] if self._uses[key] else self._ready.pop(key)
        return scores.take(held_out.searchsorted(test), axis=1)
