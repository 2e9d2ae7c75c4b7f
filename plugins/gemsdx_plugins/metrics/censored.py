"""Metrics of survival, for every configuration at once.

Scores of different fits are not comparable, so only patients of one fold make a pair. A patient
whose fate is known stands in for those who were censored before, by the weights of `_uncensored`.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gemsdx import Array, Floats, Ints, Predictions, jit


def harrell(predictions: Predictions) -> Floats:
    """Of the pairs in which one patient is known to have the event first, the share in which that
    patient has the higher risk."""
    return _concordance(predictions, predictions.truth, predictions.events.astype(float))


def uno(predictions: Predictions) -> Floats:
    """Concordance that does not depend on the censoring, for events before the last horizon."""
    times, limit = predictions.truth, predictions.horizons.max(initial=0)
    weights = _weights(predictions) ** 2 * (times < limit)
    return _concordance(predictions, times, weights, predictions.events)


def time_auc(predictions: Predictions) -> Floats:
    """The chance that a patient with the event by a horizon has a higher risk than one without."""

    def at(horizon: float, _: int) -> Floats:
        later = predictions.truth > horizon
        return _concordance(predictions, later.astype(float), weights * ~later, ~later)

    weights = _weights(predictions)
    return _mean_over_horizons(predictions, at)


def brier(predictions: Predictions) -> Floats:
    """Graf's mean squared error of the chance of being event-free at a horizon."""

    def at(horizon: float, place: int) -> Floats:
        later = predictions.truth > horizon
        counted = np.where(later, 1 / _uncensored(predictions, horizon), weights)
        errors = (later - predictions.probabilities[:, :, place]) ** 2
        return np.asarray(errors @ counted / len(later))

    weights = _weights(predictions)
    return _mean_over_horizons(predictions, at)


def _mean_over_horizons(predictions: Predictions, at: Callable[[float, int], Floats]) -> Floats:
    """Those at which some patients have had the event and others are still followed."""
    times = predictions.truth
    first = times[predictions.events].min(initial=np.inf)
    values = [at(t, j) for j, t in enumerate(predictions.horizons) if first <= t < times.max()]
    defined = [each for each in values if not np.isnan(each).all()]
    return np.mean(defined, axis=0) if defined else np.full(len(predictions.scores), np.nan)


def _uncensored(predictions: Predictions, at: Array) -> Array:
    """Kaplan and Meier's chance of still being followed after some times. Events precede ties."""
    steps, lost = np.unique(predictions.truth[~predictions.events], return_counts=True)
    later = len(predictions.truth) - np.sort(predictions.truth).searchsorted(steps, "right")
    return np.append(1, np.cumprod(later / (later + lost)))[steps.searchsorted(at, "right")]


def _weights(predictions: Predictions) -> Floats:
    """How many patients each event stands for; 0 for a censored time."""
    chances = _uncensored(predictions, predictions.truth)
    return np.asarray(predictions.events / np.where(chances > 0, chances, np.inf))


def _concordance(
    predictions: Predictions, times: Floats, weights: Floats, events: Array = None
) -> Floats:
    """Each weighted patient is paired with all who come later, or are censored at the same time."""
    events = predictions.events if events is None else events
    order = np.lexsort((~events, times, predictions.fold))
    fold, times, events = predictions.fold[order], times[order], events[order]
    runs = np.cumsum(np.r_[0, (np.diff(fold) != 0) | (np.diff(times) != 0) | np.diff(events)])
    starts, ends = runs.searchsorted(runs, "right"), fold.searchsorted(fold, "right")
    pairs = weights[order] @ (ends - starts)
    scores = np.ascontiguousarray(predictions.scores[:, order, 0], np.float64)
    won = _half_wins(scores, weights[order], starts, ends)
    return np.where(np.isnan(scores).any(axis=1), np.nan, won / (2 * pairs or np.nan))


@jit
def _half_wins(scores: Floats, weights: Floats, starts: Ints, ends: Ints) -> Floats:
    result = np.zeros(len(scores))
    for c, row in enumerate(scores):
        for i in np.flatnonzero(weights):
            won = 0
            for j in range(np.uintp(starts[i]), np.uintp(ends[i])):
                won += (row[i] > row[j]) + (row[i] >= row[j])
            result[c] += weights[i] * won
    return result
