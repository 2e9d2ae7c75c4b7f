"""Metrics of the scores themselves, for every configuration at once."""

from __future__ import annotations

import numpy as np

from gemsdx import SMALLEST_PROBABILITY, Floats, Ints, Predictions, jit


def log_loss(predictions: Predictions) -> Floats:
    """The mean negative logarithm of the probability given to the true diagnosis."""
    n = len(predictions.truth)
    own = predictions.probabilities[:, np.arange(n), predictions.truth]
    total: Floats = -np.log(np.maximum(own, SMALLEST_PROBABILITY)).sum(axis=1)
    return total / (n or np.nan)


def auc(predictions: Predictions) -> Floats:
    """Hand and Till's mean, over pairs of classes, of the chance that two samples rank rightly.

    Scores of different fits are not comparable, so only samples of one fold make a pair.
    """
    scores, truth = predictions.scores, predictions.truth.astype(np.intp)
    key = predictions.fold.astype(np.intp) * scores.shape[2] + truth
    order = key.argsort()
    return _hand_till(np.ascontiguousarray(scores, np.float64), order, key[order])


@jit
def _hand_till(scores: Floats, order: Ints, key: Ints) -> Floats:
    """`key` is fold * classes + class, rising, so each class of each fold is one run of `order`."""
    count, n, k = scores.shape
    starts, runs = np.empty(n + 1, np.intp), 0
    for i in range(n):
        if i == 0 or key[i] != key[i - 1]:
            starts[runs] = i
            runs += 1
    starts[runs] = n
    # Classes x configurations x samples, so that the innermost loop reads neighbours.
    columns, result = np.empty((k, count, n)), np.zeros(count)
    for c in range(count):
        for i in range(n):
            for a in range(k):
                value = scores[c, order[i], a]
                columns[a, c, i] = value - scores[c, order[i], 1 - a] if k == 2 else value
                if np.isnan(value):
                    result[c] = np.nan
    half_wins, pairs = np.zeros((k, k, count)), np.zeros((k, k))
    first = 0
    for own in range(runs):
        fold, a = divmod(key[starts[own]], k)
        while key[starts[first]] // k != fold:
            first += 1
        for other in range(first, runs):
            low, high = starts[other], starts[other + 1]
            b = key[low] - fold * k
            if b >= k:
                break
            if b == a:
                continue
            pairs[a, b] += (starts[own + 1] - starts[own]) * (high - low)
            for c in range(count):
                won = 0
                for i in range(starts[own], starts[own + 1]):
                    value = columns[a, c, i]
                    for j in range(np.uintp(low), np.uintp(high)):
                        won += (value > columns[a, c, j]) + (value >= columns[a, c, j])
                half_wins[a, b, c] += won
    met = 0.0
    for a in range(k):
        for b in range(k):
            if pairs[a, b] > 0:
                met += 1
                for c in range(count):
                    result[c] += half_wins[a, b, c] / (2 * pairs[a, b])
    for c in range(count):
        result[c] /= met
    return result
