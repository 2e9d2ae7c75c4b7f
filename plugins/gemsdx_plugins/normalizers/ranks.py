"""Normalizers that keep only the order of a sample's genes. Tied genes share their mean rank."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from gemsdx import Array, Floats, Normalizer, TrainingSet, doubled_ranks


class Rank(Normalizer):
    """Each gene's rank within its sample, from 1, over the number of genes that have a value."""

    per_sample = keeps_missing = True

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        missing = xp.isnan(X)
        known = xp.sum(xp.astype(~missing, xp.float64), axis=1, keepdims=True)
        ranks = xp.astype(doubled_ranks(xp.where(missing, np.inf, X)), xp.float64) / 2 + 1
        return xp.where(missing, np.nan, ranks / xp.where(known > 0, known, 1.0))

    def formula(self) -> str:
        return "(RANK(x,X,1)+COUNT(X)+1-RANK(x,X,0))/2/COUNT(X)"


class Quantile(Normalizer):
    """Gives every sample the training samples' mean distribution (Bolstad 2003).

    A gene takes the reference's value at its rank; between two ranks, the mean of their values.
    """

    def learn(self, train: TrainingSet) -> None:
        self.reference_ = train.mapped(np.sort, "sorted samples").mean

    def _at_doubled_ranks(self) -> Floats:
        twice = np.repeat(self.reference_, 2)
        return (twice[:-1] + twice[1:]) / 2

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        values = xp.take(xp.asarray(self._at_doubled_ranks()), xp.reshape(doubled_ranks(X), (-1,)))
        return xp.reshape(values, (-1, len(self.reference_)))

    def sweep(self, train: TrainingSet, key: Hashable) -> TrainingSet:
        # Only the reference differs between training sets: each sample is ranked once.
        ranks, values = train.mapped(doubled_ranks, "doubled ranks"), self._at_doubled_ranks()
        normalized = np.empty((train.n + train.n_held_out, train.n_genes))
        for part, block in ranks.blocks():
            normalized[:, part] = values.take(block.astype(np.intp))
        return train.with_values(normalized)
