"""Subtracting or dividing by one statistic of a gene or of a sample, and the absolute value."""

from __future__ import annotations

from typing import Literal

import numpy as np

from gemsdx import AffineNormalizer, Array, Floats, Normalizer, TrainingSet
from gemsdx_plugins.medians import gene_medians, row_medians
from gemsdx_plugins.normalizers.basic import reciprocal

Centre = Literal["mean", "median"]
Size = Literal["mean", "median", "deviation", "norm"]

_IN_SPREADSHEETS = {
    "mean": "AVERAGE(X)",
    "median": "MEDIAN(X)",
    "deviation": "STDEVP(X)",
    "norm": "SQRT(SUMSQ(X))",
}


def _of_genes(train: TrainingSet, statistic: Size) -> Floats:
    if statistic == "median":
        return gene_medians(train)
    if statistic == "norm":
        return np.asarray(np.hypot(train.mean, train.deviation) * np.sqrt(train.n))
    return train.mean if statistic == "mean" else train.deviation


def _of_samples(X: Array, statistic: Size) -> Array:
    xp = X.__array_namespace__()
    if statistic == "median":
        return row_medians(X)
    if statistic == "norm":
        return xp.sqrt(xp.sum(X * X, axis=1, keepdims=True))
    if statistic == "mean":
        return xp.mean(X, axis=1, keepdims=True)
    # Measured from the first gene, so that a constant sample's deviation is exactly zero.
    gaps = X - X[:, :1]
    gaps = gaps - xp.mean(gaps, axis=1, keepdims=True)
    return xp.sqrt(xp.mean(gaps * gaps, axis=1, keepdims=True))


class CenterGenes(AffineNormalizer):
    """Subtracts each gene's training mean or median."""

    def __init__(self, statistic: Centre = "mean") -> None:
        self.statistic = statistic

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        return _of_genes(train, self.statistic), np.ones(train.n_genes)


class ScaleGenes(AffineNormalizer):
    """Divides each gene by a statistic of its training values, unless that is zero."""

    def __init__(self, statistic: Size = "deviation") -> None:
        self.statistic = statistic

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        return np.zeros(train.n_genes), reciprocal(_of_genes(train, self.statistic))


class CenterSamples(Normalizer):
    """Subtracts each sample's own mean or median."""

    per_sample = True

    def __init__(self, statistic: Centre = "mean") -> None:
        self.statistic = statistic

    def apply(self, X: Array) -> Array:
        return X - _of_samples(X, self.statistic)

    def formula(self) -> str:
        return f"x-{_IN_SPREADSHEETS[self.statistic]}"


class ScaleSamples(Normalizer):
    """Divides each sample by a statistic of its own values, unless that is zero."""

    per_sample = True

    def __init__(self, statistic: Size = "deviation") -> None:
        self.statistic = statistic

    def apply(self, X: Array) -> Array:
        size = _of_samples(X, self.statistic)
        return X / X.__array_namespace__().where(size == 0, 1.0, size)

    def formula(self) -> str:
        return f"x/{_IN_SPREADSHEETS[self.statistic]}"


class Absolute(Normalizer):
    """Drops each value's sign."""

    per_sample = per_gene = True

    def apply(self, X: Array) -> Array:
        return X.__array_namespace__().abs(X)

    def formula(self) -> str:
        return "ABS(x)"
