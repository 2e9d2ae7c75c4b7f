"""The task: score every configuration on one training set. A pure function of its arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.engine.pipeline import normalize
from gemsdx.engine.plan import Plan, label
from gemsdx.engine.training import TrainingSet
from gemsdx.errors import GemsError
from gemsdx.plugins.bases import Selection
from gemsdx.plugins.steps import Chain, ClassifierStep, SelectorStep, Step


class Scored(NamedTuple):
    """Configurations x held-out samples x classes, NaN where a configuration failed, and why."""

    scores: Floats
    warnings: list[str]
    failures: list[str]


def score_all(plan: Plan, split: tuple[Ints, Ints]) -> Scored:
    """Fit every configuration on the first samples and score the second."""
    raw = plan.training_set(*split)
    scores = np.full((plan.size, raw.n_held_out, raw.samples.all_classes), np.nan)
    failures: list[str] = []
    start = 0
    for train in _views(plan, raw, failures):
        for step in plan.classifiers:
            if train is not None:
                _sweep(step, train, scores[start : start + len(step)], failures)
            start += len(step)
    return Scored(scores, list(set(raw.samples.warnings)), list(dict.fromkeys(failures)))


def _views(plan: Plan, raw: TrainingSet, failures: list[str]) -> Iterator[TrainingSet | None]:
    """The training set after each normalizer and selector, or None where one failed."""
    for chain in plan.normalizers:
        for place in range(len(chain)):
            try:
                normalized = normalize(plan, raw, chain, place).train
            except Exception as error:
                failures.append(_failure(chain, place, error))
                yield from [None] * sum(map(len, plan.selectors))
                continue
            for step in plan.selectors:
                view = None
                for selection in _select(step, normalized, failures):
                    view = selection and normalized.take(*selection, after=view)
                    yield view


def _select(
    step: SelectorStep, train: TrainingSet, failures: list[str]
) -> Sequence[Selection | None]:
    if train.n_classes == 1:
        return [Selection(None)] * len(step)
    try:
        return step.select(train)
    except Exception as error:
        if len(step) > 1:
            return [_select(step.only(i), train, failures)[0] for i in range(len(step))]
        failures.append(_failure(step, 0, error))
        return [None]


def _sweep(step: ClassifierStep, train: TrainingSet, out: Floats, failures: list[str]) -> None:
    try:
        out[:] = step.sweep(train)
    except Exception as error:
        if len(step) == 1:
            failures.append(_failure(step, 0, error))
            return
        # One bad point must not take the rest of its grid with it.
        for place in range(len(step)):
            _sweep(step.only(place), train, out[place : place + 1], failures)


def _failure(step: Step | Chain, place: int, error: Exception) -> str:
    if isinstance(error, MemoryError):
        raise GemsError("The search ran out of memory. Use fewer threads or fewer genes.") from None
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
        """Configurations x `test` x classes, from models fitted on `train`."""
        key = train.tobytes()
        while key not in self._ready:
            (rows, held_out), scored = next(self._arriving)
            self._ready[rows.tobytes()] = held_out, scored.scores
            self.warnings.update(scored.warnings)
            self.failures.update(scored.failures)
        self._uses[key] -= 1
        held_out, scores = self._ready[key] if self._uses[key] else self._ready.pop(key)
        return scores.take(held_out.searchsorted(test), axis=1)
