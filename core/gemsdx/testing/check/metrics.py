"""The rules for metrics, which see scores and never genes."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.testing.check.breach import Breach, require_same

_TRUTH = np.arange(36) % 3


def _scores() -> Floats:
    """Four configurations, from useless to good."""
    noise = np.random.default_rng(0).normal(size=(4, len(_TRUTH), 3))
    return noise + np.arange(4)[:, None, None] * np.eye(3)[_TRUTH]


def _predictions(scores: Floats, truth: Ints = _TRUTH) -> Predictions:
    rows = np.arange(len(truth))
    return Predictions(scores, truth.copy(), rows // 12, rows)


def _values(metric: Metric, scores: Floats, truth: Ints = _TRUTH) -> Floats:
    values = np.asarray(metric.function(_predictions(scores, truth)), dtype=np.float64)
    shape = (len(scores), scores.shape[2]) if metric.by_class else (len(scores),)
    if values.shape != shape:
        raise Breach(
            f"it gives the shape {values.shape}, not {shape}: a row for each configuration"
        )
    if np.isinf(values).any():
        raise Breach("it gives infinity. Give NaN where it is undefined")
    return values


def runs(metric: Metric) -> None:
    """It gives a value for each configuration."""
    _values(metric, _scores())


def deterministic(metric: Metric) -> None:
    """The same predictions give the same values."""
    require_same(_values(metric, _scores()), _values(metric, _scores()), "two runs differ")


def leaves_input(metric: Metric) -> None:
    """The predictions, which every metric shares, are not changed."""
    given = _predictions(_scores())
    lent = given.scores, given.truth, given.predicted, given.confusion, given.probabilities
    before = [array.tobytes() for array in lent]
    metric.function(given)
    if before != [array.tobytes() for array in lent]:
        raise Breach("it changed the predictions that it was given. Work on a copy")


def constant_genes(metric: Metric) -> None:
    """It takes the equal scores that constant genes lead to."""
    _values(metric, np.zeros_like(_scores()))


def absent_class(metric: Metric) -> None:
    """It takes a class that was absent from training, and one absent from the test samples."""
    scores = _scores()
    _values(metric, scores[:, _TRUTH != 1], _TRUTH[_TRUTH != 1])
    scores[:, :12, 1] = -np.inf
    _values(metric, scores)


def sweep_equals_fit(metric: Metric) -> None:
    """A configuration's value is the same alone as among others."""
    alone = np.concatenate([_values(metric, scores[None]) for scores in _scores()])
    require_same(_values(metric, _scores()), alone, "a configuration's value depends on the others")


RULES = {
    "runs": runs,
    "deterministic": deterministic,
    "input": leaves_input,
    "constant-genes": constant_genes,
    "absent-class": absent_class,
    "sweep": sweep_equals_fit,
}
