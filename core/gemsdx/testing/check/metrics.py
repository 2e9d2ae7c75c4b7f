"""The rules for metrics, which see scores and never genes."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.discovery import outcome_named
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.study import Study
from gemsdx.testing.check.trial import CODES, GENES, SAMPLES, cohort
from gemsdx.testing.check.violations import ContractViolation, require_same

_EVERYONE = np.arange(SAMPLES)


class Measure:
    """A metric on four configurations' `scores` of three folds, from useless to good."""

    def __init__(self, metric: Metric, outcome: str) -> None:
        self.metric, self._outcome = metric, outcome_named(outcome)
        rng = np.random.default_rng(0)
        self._data = cohort(rng.normal(size=(SAMPLES, GENES)), outcome)
        self.width = self._outcome.target(self._data).width
        signal = np.eye(self.width)[CODES] if self.width > 1 else CODES[:, None]
        noise = rng.normal(size=(4, SAMPLES, self.width))
        self.scores: Floats = noise + np.arange(4)[:, None, None] * signal

    def predictions(self, scores: Floats, rows: Ints = _EVERYONE) -> Predictions:
        """As an inner loop hands them over."""
        folds = np.array_split(rows, 3)
        return self._outcome.predictions(Study(), self._data, [scores[:, f] for f in folds], folds)

    def __call__(self, scores: Floats, rows: Ints = _EVERYONE) -> Floats:
        values = np.asarray(self.metric.function(self.predictions(scores, rows)), dtype=np.float64)
        shape = (len(scores), self.width) if self.metric.by_class else (len(scores),)
        if values.shape != shape:
            raise ContractViolation(
                f"it gives the shape {values.shape}, not {shape}: a row for each configuration"
            )
        if np.isinf(values).any():
            raise ContractViolation("it gives infinity. Give NaN where it is undefined")
        return values


def runs(measure: Measure) -> None:
    """It gives a value for each configuration."""
    measure(measure.scores)


def deterministic(measure: Measure) -> None:
    """The same predictions give the same values."""
    require_same(measure(measure.scores), measure(measure.scores), "two runs differ")


def leaves_input(measure: Measure) -> None:
    """The predictions, which every metric shares, are not changed."""
    given = measure.predictions(measure.scores)
    lent = [given.scores, given.truth]
    if measure.width > 1:
        lent += [given.predicted, given.confusion, given.probabilities]
    before = [array.tobytes() for array in lent]
    measure.metric.function(given)
    if before != [array.tobytes() for array in lent]:
        raise ContractViolation("it changed the predictions that it was given. Work on a copy")


def constant_genes(measure: Measure) -> None:
    """It takes the equal scores that constant genes lead to."""
    measure(np.zeros_like(measure.scores))


def absent_class(measure: Measure) -> None:
    """It takes a class that was absent from training, and one absent from the test samples."""
    if measure.width > 1:
        scores = measure.scores.copy()
        measure(scores, _EVERYONE[CODES != 1])
        scores[:, : SAMPLES // 3, 1] = -np.inf
        measure(scores)


def sweep_equals_fit(measure: Measure) -> None:
    """A configuration's value is the same alone as among others."""
    alone = np.concatenate([measure(scores[None]) for scores in measure.scores])
    require_same(measure(measure.scores), alone, "a configuration's value depends on the others")


RULES = {
    "runs": runs,
    "deterministic": deterministic,
    "input": leaves_input,
    "constant-genes": constant_genes,
    "absent-class": absent_class,
    "sweep": sweep_equals_fit,
}
