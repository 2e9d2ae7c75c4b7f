"""The normalizers that most studies use."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gemsdx import (
    AffineNormalizer,
    Array,
    Floats,
    Grid,
    Normalizer,
    Selection,
    Selector,
    TrainingSet,
    brief,
)


@brief
def reciprocal(spread: Floats) -> Floats:
    """1 / spread, and 1 for a constant gene, as in scikit-learn."""
    scale: Floats = 1 / (spread + (spread == 0))
    return scale


@brief
def _stretch(smallest: Floats, largest: Floats, width: float) -> Floats:
    return reciprocal(largest - smallest) * width


class Identity(Selector):
    """Keeps every gene as it is."""

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        return [Selection(None)] * len(grid)


class MinMax(AffineNormalizer):
    """Maps each gene's training range to [low, high], and does not clip."""

    def __init__(self, low: float = 0.0, high: float = 1.0) -> None:
        self.low = low
        self.high = high

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        if not self.low < self.high:
            raise ValueError("low must be less than high")
        smallest, largest = train.range
        scale = _stretch(smallest, largest, float(self.high - self.low))
        return (smallest - self.low / scale if self.low else smallest), scale


class ZScore(AffineNormalizer):
    """Gives each gene a training mean of 0 and a standard deviation of 1."""

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        return train.mean, reciprocal(train.deviation)


class Log(Normalizer):
    """sign(x) log2(1 + |x|): the usual log2(1 + x), extended to old arrays' negative values."""

    per_sample = per_gene = True

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return xp.sign(X) * xp.log(1 + xp.abs(X)) / math.log(2)

    def formula(self) -> str:
        return "SIGN(x)*LN(1+ABS(x))/LN(2)"
