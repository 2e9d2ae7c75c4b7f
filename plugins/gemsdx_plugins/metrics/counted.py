"""Metrics of the confusion matrix, for every configuration at once."""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Ints, Predictions


def _margins(predictions: Predictions) -> tuple[Ints, Ints, Ints]:
    """Correct calls and all calls (configurations x classes), and the classes' true sizes."""
    confusion = predictions.confusion
    return confusion.diagonal(0, 1, 2), confusion.sum(axis=1), confusion[0].sum(axis=1)


def _share(part: Ints | Floats, whole: Ints | Floats) -> Floats:
    """NaN where there is nothing to take a share of."""
    return part / np.where(whole > 0, whole, np.nan)


def _count_log_count(counts: Ints) -> Floats:
    terms: Floats = (counts * np.log(np.maximum(counts, 1))).sum(axis=-1)
    return terms


def accuracy(predictions: Predictions) -> Floats:
    """The share of samples called correctly."""
    correct: Ints = (predictions.predicted == predictions.truth).sum(axis=1)
    return correct / (len(predictions.truth) or np.nan)


def sensitivity(predictions: Predictions) -> Floats:
    """For each class, the share of its samples that are called as it."""
    hits, _, sizes = _margins(predictions)
    return _share(hits, sizes)


def specificity(predictions: Predictions) -> Floats:
    """For each class, the share of the other samples that are not called as it."""
    hits, calls, sizes = _margins(predictions)
    others = len(predictions.truth) - sizes
    return _share(others - calls + hits, others)


def balanced_accuracy(predictions: Predictions) -> Floats:
    """The mean sensitivity of the classes that have samples."""
    hits, _, sizes = _margins(predictions)
    total: Floats = (hits / np.maximum(sizes, 1)).sum(axis=1)
    return total / (np.count_nonzero(sizes) or np.nan)


def macro_f1(predictions: Predictions) -> Floats:
    """The mean F1 score of the classes that have samples or calls."""
    hits, calls, sizes = _margins(predictions)
    involved = calls + sizes
    return _share((2 * hits / np.maximum(involved, 1)).sum(axis=1), (involved > 0).sum(axis=1))


def mcc(predictions: Predictions) -> Floats:
    """Gorodkin's multiclass form; 0 where the calls or the diagnoses are all alike."""
    hits, calls, sizes = _margins(predictions)
    n = float(len(predictions.truth))
    spread = (n * n - (calls * calls).sum(axis=1)) * (n * n - sizes @ sizes)
    correlation: Floats = (n * hits.sum(axis=1) - calls @ sizes) / np.sqrt(np.maximum(spread, 1))
    return correlation


def rci(predictions: Predictions) -> Floats:
    """Relative classifier information: I(truth; prediction) / H(truth)."""
    confusion, n = predictions.confusion, len(predictions.truth)
    _, calls, sizes = _margins(predictions)
    if np.count_nonzero(sizes) < 2:
        return np.full(len(confusion), np.nan)
    before = n * np.log(n) - _count_log_count(sizes)
    after = (_count_log_count(calls) - _count_log_count(confusion.reshape(len(calls), -1))) / before
    return np.minimum(np.maximum(1 - after, 0.0), 1.0)
