"""Medians, which the array API lacks."""

from __future__ import annotations

import numpy as np

from gemsdx import Array, Floats, TrainingSet


def middle_pair(X: Array, counted: Array) -> tuple[Array, Array]:
    """The two middle values among each row's `counted` ones, as columns; infinite if none is."""
    xp = X.__array_namespace__()
    rising = xp.sort(xp.where(counted, X, xp.inf), axis=1)
    count = xp.sum(xp.astype(counted, xp.int64), axis=1, keepdims=True)
    below, above = xp.maximum(count - 1, 0) // 2, count // 2
    return xp.take_along_axis(rising, below, axis=1), xp.take_along_axis(rising, above, axis=1)


def row_medians(X: Array) -> Array:
    """A column of each row's median over the values that are not missing, or zero if all are."""
    xp = X.__array_namespace__()
    below, above = middle_pair(X, ~xp.isnan(X))
    return xp.where(above < xp.inf, (below + above) / 2, 0.0)


def median_of_positive(values: Floats) -> float:
    """Zero if none is positive. Several times quicker than `np.median`, which also seeks NaN."""
    kept = values[values > 0]
    if not len(kept):
        return 0.0
    middle = len(kept) // 2
    kept.partition(middle)
    return float(kept[middle] if len(kept) % 2 else (kept[:middle].max() + kept[middle]) / 2)


def gene_medians(train: TrainingSet) -> Floats:
    """Each gene's median over the training samples."""

    def compute() -> Floats:
        parts = [row_medians(block[: train.n].T.copy()) for _, block in train.blocks()]
        return np.concatenate(parts)[:, 0]

    return train.shared("medians", compute)
