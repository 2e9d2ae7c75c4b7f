"""Held-out scores of many configurations at once, as metrics receive them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Array, Bools, Floats, Ints
from gemsdx.caching import once
from gemsdx.numerics.jit import jit

# Keeps one sample of a class that was absent from training from making a log-loss infinite.
SMALLEST_PROBABILITY = 1e-15


class Predictions:
    """`scores` is configurations x samples x classes; the others have one value a sample.

    `rows` are the samples' places in the dataset, and samples with one `fold` number were scored
    by one fitted model. `sharpness` (1 / temperature) and `offsets` (the operating point) come
    from other samples when these are outer predictions; inner predictions fit their own sharpness.
    """

    def __init__(
        self,
        scores: Floats,
        truth: Ints,
        fold: Ints,
        rows: Ints,
        sharpness: Floats | None = None,
        offsets: Floats | None = None,
    ) -> None:
        self.scores, self.truth, self.fold, self.rows = scores, truth, fold, rows
        self._sharpness, self.offsets = sharpness, offsets

    @classmethod
    def pooled(cls, scores: Sequence[Floats], rows: Sequence[Ints], codes: Ints) -> Predictions:
        """Join the folds' scores; `codes` are the whole dataset's diagnoses."""
        samples = np.concatenate(rows)
        fold = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
        return cls(np.concatenate(scores, axis=1), codes[samples], fold, samples)

    def of(self, configuration: int) -> Predictions:
        """One configuration's predictions, still with the leading axis."""
        return Predictions(self.scores[[configuration]], self.truth, self.fold, self.rows)

    def take(self, samples: Ints | Bools) -> Predictions:
        """Some of the samples, or a resample of them."""
        return Predictions(
            self.scores[:, samples],
            self.truth[samples],
            self.fold[samples],
            self.rows[samples],
            self.sharpness[:, samples],
            None if self.offsets is None else self.offsets[samples],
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
    def sharpness(self) -> Floats:
        """Configurations x samples: the factor that turns scores into logits."""
        if self._sharpness is not None:
            return self._sharpness
        fitted = fit_sharpness(np.ascontiguousarray(self.scores), self.truth)
        return np.repeat(fitted[:, None], len(self.truth), axis=1)

    @once
    def probabilities(self) -> Floats:
        """Configurations x samples x classes, calibrated by one temperature.

        An operating point moves the decision, not the chance of the disease in this cohort.
        """
        shares: Floats = calibrated(self.scores, self.sharpness[:, :, None])
        return shares


def calibrated(scores: Array, sharpness: Array) -> Array:
    """The softmax of scores times their sharpness, over the last axis."""
    xp = scores.__array_namespace__()
    odds = xp.exp((scores - xp.max(scores, axis=-1, keepdims=True)) * sharpness)
    return odds / xp.sum(odds, axis=-1, keepdims=True)


@jit
def fit_sharpness(scores: Floats, truth: Ints) -> Floats:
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
