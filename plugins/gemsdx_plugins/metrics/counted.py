"""Metrics of the confusion matrix, for every configuration at once.

They read nothing else, and each matrix may have its own, fractional, counts: an interval passes
its reweighted resamples in the place of configurations.
"""

from __future__ import annotations

import numpy as np

from gemsdx import Array, Floats, Predictions


def _margins(predictions: Predictions) -> tuple[Array, Array, Array]:
    """Configurations x classes: the correct calls, all calls, and the true sizes."""
    confusion = predictions.confusion
    return confusion.diagonal(0, 1, 2), confusion.sum(axis=1), confusion.sum(axis=2)


def _share(part: Array, whole: Array, empty: float = np.nan) -> Floats:
    """`empty` where there is nothing to take a share of."""
    shares: Floats = np.divide(part, whole, out=np.full(part.shape, empty), where=whole > 0)
    return shares


def _mean_share(part: Array, whole: Array) -> Floats:
    """The mean over the classes whose share is defined."""
    return _share(_share(part, whole, 0.0).sum(axis=1), (whole > 0).sum(axis=1))


def _count_log_count(counts: Array) -> Floats:
    flat = counts.reshape(len(counts), -1)
    terms: Floats = (flat * np.log(flat + (flat == 0))).sum(axis=1)
    return terms


def accuracy(predictions: Predictions) -> Floats:
    """The share of samples called correctly."""
    return _share(predictions.confusion.trace(0, 1, 2), predictions.confusion.sum(axis=(1, 2)))


def sensitivity(predictions: Predictions) -> Floats:
    """For each class, the share of its samples that are called as it."""
    hits, _, sizes = _margins(predictions)
    return _share(hits, sizes)


def specificity(predictions: Predictions) -> Floats:
    """For each class, the share of the other samples that are not called as it."""
    hits, calls, sizes = _margins(predictions)
    return 1 - _share(calls - hits, sizes.sum(axis=1, keepdims=True) - sizes)


def balanced_accuracy(predictions: Predictions) -> Floats:
    """The mean sensitivity of the classes that have samples."""
    hits, _, sizes = _margins(predictions)
    return _mean_share(hits, sizes)


def macro_f1(predictions: Predictions) -> Floats:
    """The mean F1 score of the classes that have samples or calls."""
    hits, calls, sizes = _margins(predictions)
    return _mean_share(2 * hits, calls + sizes)


def mcc(predictions: Predictions) -> Floats:
    """Gorodkin's multiclass form; 0 where the calls or the diagnoses are all alike."""
    hits, calls, sizes = _margins(predictions)
    called, real = (np.sqrt(m.sum(axis=1) ** 2 - (m * m).sum(axis=1)) for m in (calls, sizes))
    agreement = sizes.sum(axis=1) * hits.sum(axis=1) - (calls * sizes).sum(axis=1)
    return _share(agreement, called * real, 0.0)


def rci(predictions: Predictions) -> Floats:
    """Relative classifier information: I(truth; prediction) / H(truth)."""
    _, calls, sizes = _margins(predictions)
    before = _count_log_count(sizes.sum(axis=1)) - _count_log_count(sizes)
    after = _count_log_count(calls) - _count_log_count(predictions.confusion)
    return np.minimum(np.maximum(1 - _share(after, before), 0.0), 1.0)
