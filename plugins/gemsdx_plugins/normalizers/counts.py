"""Normalizers for RNA-seq read counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import Array, Floats, Grid, Normalizer, Selection, Selector, TrainingSet
from gemsdx_plugins.medians import middle_pair

Count = Annotated[float, Field(ge=0, allow_inf_nan=False)]

# edgeR asks for every sample of a class up to this size, and for this share of any more.
_LARGE_CLASS, _SHARE_BEYOND = 10, 0.7


def _depths(X: Array) -> Array:
    """A column of library sizes; an empty library counts as one read."""
    xp = X.__array_namespace__()
    total = xp.sum(xp.maximum(X, 0.0), axis=1, keepdims=True)
    return xp.where(total > 0, total, 1.0)


def _log_of_positive(X: Floats) -> Floats:
    return np.log(np.where(X > 0, X, 1.0))


class LogCpm(Normalizer):
    """log2(counts per million + prior). A negative value counts as no reads."""

    per_sample = True

    def __init__(self, prior: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0) -> None:
        self.prior = prior

    def learn(self, train: TrainingSet) -> None:
        if train.mapped(_lowest, "lowest values").X.min() < 0:
            train.warn(
                "log-cpm is for read counts, and took the negative values as zero. For arrays, "
                "use log or quantile."
            )

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return xp.log(xp.maximum(X, 0.0) * (1e6 / _depths(X)) + self.prior) / math.log(2)

    def formula(self) -> str:
        return f"LN(MAX(x,0)*1000000/SUMPRODUCT((X+ABS(X))/2)+{float(self.prior)!r})/LN(2)"


def _lowest(X: Floats) -> Floats:
    return np.asarray(X.min(axis=1, keepdims=True))


class SizeFactors(Normalizer):
    """Divides a sample by the median of its ratios to a reference (DESeq; Anders and Huber 2010).

    The reference is the geometric mean of each gene that has reads in every training sample. As
    in DESeq2, a sample's own zeros are left out of its median.
    """

    def learn(self, train: TrainingSet) -> None:
        self.genes_ = np.flatnonzero(train.range[0] > 0)
        if not len(self.genes_):
            raise ValueError(
                "no gene is above zero in every training sample, so there is no reference. "
                "Use log-cpm for sparse counts"
            )
        logs = train.mapped(_log_of_positive, "logs of positive values")
        self.reference_ = np.exp(logs.mean[self.genes_])

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        ratios = xp.take(X, xp.asarray(self.genes_), axis=1) * xp.asarray(1 / self.reference_)
        below, above = middle_pair(ratios, ratios > 0)
        # DESeq takes the median of the logarithms, so the middle pair's mean is geometric.
        return X * xp.where(above < xp.inf, 1 / xp.sqrt(below * above), 1.0)


class LowCounts(Selector):
    """Keeps the genes that could mark the smallest class, by edgeR's `filterByExpr` rule.

    A gene needs `count` reads, at the median depth, in about as many training samples as that
    class has, and `total` reads in all.
    """

    def __init__(self, count: Count = 10.0, total: Count = 15.0) -> None:
        self.count = count
        self.total = total

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        return [self._expressed(train, params["count"], params["total"]) for params in grid]

    @staticmethod
    def _expressed(train: TrainingSet, count: float, total: float) -> Selection:
        # With no classes, a gene may be silent in half of the samples.
        smallest = train.samples.counts.min() if train.target is None else train.n / 2
        samples = min(smallest, _LARGE_CLASS + (smallest - _LARGE_CLASS) * _SHARE_BEYOND)
        depths = train.mapped(_depths, "library sizes").X
        floors, keep = count * (depths / np.median(depths)), np.empty(train.n_genes, np.bool_)
        for part, block in train.blocks():
            counts = block[: train.n]
            often = np.count_nonzero(counts >= floors, axis=0) >= round(samples, 9)
            keep[part] = often & (counts.sum(axis=0) >= total)
        if not keep.any():
            raise ValueError(
                f"no gene has {count:g} reads in {math.ceil(samples)} training samples. Put the "
                "filter first in the chain, on raw counts, or lower its count"
            )
        return Selection(np.flatnonzero(keep))
