"""Filling missing values from the training samples. A gene with no value at all gets zero."""

from __future__ import annotations

import copy
from typing import Self

from gemsdx import Array, Floats, Ints, Normalizer, TrainingSet
from gemsdx_plugins.medians import gene_medians


class _Imputer(Normalizer):
    imputes = per_gene = True
    fill_: Floats

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return xp.where(xp.isnan(X), xp.asarray(self.fill_), X)

    def for_genes(self, genes: Ints) -> Self:
        part = copy.copy(self)
        part.fill_ = self.fill_[genes]
        return part


class MeanImputer(_Imputer):
    """A missing value becomes the gene's training mean."""

    def learn(self, train: TrainingSet) -> None:
        self.fill_ = train.observed_mean


class MedianImputer(_Imputer):
    """A missing value becomes the gene's training median."""

    def learn(self, train: TrainingSet) -> None:
        self.fill_ = gene_medians(train)
