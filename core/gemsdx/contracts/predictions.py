"""Held-out scores of many configurations at once, as metrics receive them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np

from gemsdx.arrays import Array, Bools, Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.numerics.jit import jit

# Keeps one sample of a class that was absent from training from making a log-loss infinite.
SMALLEST_PROBABILITY = 1e-15


class Predictions:
    """What a metric is computed from.

    Parameters
    ----------
    scores : ndarray
        Configurations x samples x outputs: a score for each class, or else one column, which is
        the predicted value or rises with the risk.
    truth : ndarray
        Each sample's class as a column of `scores`, its value, or its time.
    fold : ndarray of int
        Samples with one number were scored by one fitted model.
    rows : ndarray of int
        The samples' places in the dataset.
    inverse_temperature, offsets : ndarray, optional
        For classes, the calibration and the operating point that other samples gave. Without
        them the predictions are calibrated on themselves.
    events, horizons : ndarray, optional
        For survival, which times ended in the event, and the times of interest. The
        `probabilities` are then the chances of being event-free at each of those.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> scores = np.array([[[2.0, 0], [0, 1], [3, 1]]])
    >>> found = gemsdx.Predictions(scores, np.array([0, 1, 1]), np.zeros(3, int), np.arange(3))
    >>> found.predicted.tolist(), found.confusion.tolist()
    ([[0, 1, 0]], [[[1, 0], [1, 1]]])
    """

    def __init__(
        self,
        scores: Floats,
        truth: Labels,
        fold: Ints,
        rows: Ints,
        inverse_temperature: Floats | None = None,
        offsets: Floats | None = None,
        *,
        events: Bools | None = None,
        horizons: Floats | None = None,
    ) -> None:
        self.scores, self.truth, self.fold, self.rows = scores, truth, fold, rows
        self._inverse_temperature, self.offsets = inverse_temperature, offsets
        self.events: Bools = np.ones(len(truth), bool) if events is None else events
        self.horizons: Floats = np.zeros(0) if horizons is None else horizons

    @classmethod
    def pooled(
        cls,
        scores: Sequence[Floats],
        rows: Sequence[Ints],
        truth: Labels,
        events: Bools | None = None,
        horizons: Floats | None = None,
    ) -> Self:
        """Join the folds' scores; `truth` and `events` are the whole dataset's."""
        samples = np.concatenate(rows)
        fold = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
        joined, own = np.concatenate(scores, axis=1), None if events is None else events[samples]
        return cls(joined, truth[samples], fold, samples, events=own, horizons=horizons)

    def of(self, configuration: int) -> Self:
        """One configuration's predictions, still with the leading axis."""
        known = self.truth, self.fold, self.rows
        scores = self.scores[[configuration]]
        return type(self)(scores, *known, events=self.events, horizons=self.horizons)

    def take(self, samples: Ints | Bools) -> Self:
        """Some of the samples, or a resample of them, with the calibration that all of them had."""
        return type(self)(
            self.scores[:, samples],
            self.truth[samples],
            self.fold[samples],
            self.rows[samples],
            self.inverse_temperature[:, samples] if self.scores.shape[2] > 1 else None,
            None if self.offsets is None else self.offsets[samples],
            events=self.events[samples],
            horizons=self.horizons,
        )

    @once
    def predicted(self) -> Ints:
        """Configurations x samples: the class with the highest score."""
        scores = self.scores if self.offsets is None else self.scores + self.offsets
        winners: Ints = scores.argmax(axis=2)
        return winners

    @once
    def confusion(self) -> Ints:
        """Configurations x true class x predicted class: counts."""
        count, _, k = self.scores.shape
        cells = (np.arange(count)[:, None] * k + self.truth) * k + self.predicted
        return np.bincount(cells.ravel(), minlength=count * k * k).reshape(count, k, k)

    @once
    def inverse_temperature(self) -> Floats:
        """Configurations x samples: the factor that turns scores into logits."""
        if self._inverse_temperature is not None:
            return self._inverse_temperature
        fitted = fit_inverse_temperature(np.ascontiguousarray(self.scores), self.truth)
        return np.repeat(fitted[:, None], len(self.truth), axis=1)

    @once
    def probabilities(self) -> Floats:
        """Configurations x samples x classes, calibrated by one temperature.

        An operating point moves the decision, not the chance of the disease in this cohort.
        """
        shares: Floats = calibrated(self.scores, self.inverse_temperature[:, :, None])
        return shares


def calibrated(scores: Array, inverse_temperature: Array) -> Array:
    """The softmax of scores over their temperature, over the last axis."""
    xp = scores.__array_namespace__()
    odds = xp.exp((scores - xp.max(scores, axis=-1, keepdims=True)) * inverse_temperature)
    return odds / xp.sum(odds, axis=-1, keepdims=True)


@jit
def fit_inverse_temperature(scores: Floats, truth: Ints) -> Floats:
    """For each configuration, the positive factor whose softmax has the least cross-entropy.

    As in Platt's scaling, the targets give 1 / (n + 2) of their weight to the wrong classes, so
    that a sample with no errors yields a finite factor rather than certainty.
    """
    count, n, k = scores.shape
    result = np.ones(count)
    doubt = 1.0 / (n + 2)
    gaps = np.empty((n, k))
    for c in range(count):
        used, target, spread = 0, 0.0, 0.0
        for i in range(n):
            top, known, total = scores[c, i].max(), 0, 0.0
            for j in range(k):
                gaps[used, j] = scores[c, i, j] - top
                if np.isfinite(gaps[used, j]):
                    known += 1
                    total += gaps[used, j]
            own = gaps[used, truth[i]]
            if known > 1 and np.isfinite(own):
                target += (1 - doubt) * own + doubt * (total - own) / (known - 1)
                spread -= total / (known - 1)
                used += 1
        if spread > 0:
            result[c] = _match_expected_gap(gaps[:used], target, used / spread)
    return result


@jit
def _match_expected_gap(gaps: Floats, target: float, unit: float) -> float:
    """Newton's method in a bracket: the softmax's expected gap rises with the factor."""
    low, high, factor = 1e-3 * unit, 1e6 * unit, unit
    for _ in range(100):
        slope, curvature = -target, 0.0
        for row in gaps:
            mass, first, second = 0.0, 0.0, 0.0
            for gap in row:
                if gap > -np.inf:
                    weight = np.exp(factor * gap)
                    mass += weight
                    first += weight * gap
                    second += weight * gap * gap
            slope += first / mass
            curvature += second / mass - (first / mass) ** 2
        if slope > 0:
            high = factor
        else:
            low = factor
        step = slope / curvature
        if abs(step) < 1e-8 * factor or high < low * (1 + 1e-6):
            break
        factor = factor - step if low < factor - step < high else np.sqrt(low * high)
    return factor
