"""Normalizers whose outputs are not genes: principal components, and scores of gene sets."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gemsdx import Array, Ints, Normalizer, Shape, TrainingSet, doubled_ranks, match_genes, setting
from gemsdx_plugins.classifiers.common import Count, gives_samples_away
from gemsdx_plugins.classifiers.row_space import row_space

# Sets are scored this many at a time, since a matrix of all genes by all sets is mostly zeros.
_SETS_AT_ONCE = 16


class _Deriving(Normalizer):
    names_: list[str]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """A set that is named after a gene, as a factor's targets are, must not pass for it."""
        genes = set(super().get_feature_names_out(input_features).tolist())
        return np.array(
            [f"{name} score" if name in genes else name for name in self.names_], object
        )


class PrincipalComponents(_Deriving):
    """The training samples' first principal components, each with its largest loading positive."""

    def __init__(self, components: Count = 10) -> None:
        self.components = components

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        most = max(1, min(shape.samples - 1, shape.genes))
        return [params | {"components": min(params.get("components", self.components), most)}]

    def learn(self, train: TrainingSet) -> None:
        space = row_space(train)
        # Where nothing varies there is no axis, and one component of zeros stands in.
        count = max(1, min(self.components, len(space.squares)))
        strongest = np.eye(len(space.squares), count)[::-1]
        loadings, origin = space.on_genes(train, strongest, np.zeros(count))
        signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(count)])
        self.loadings_, self.origin_ = loadings * signs, origin * signs
        self.names_ = [f"PC{number}" for number in range(1, count + 1)]
        self.holds_samples_ = gives_samples_away(count, train)

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return X @ xp.asarray(self.loadings_) + xp.asarray(self.origin_)


class Pathways(_Deriving):
    """A score for each gene set that has at least `min_genes` of the measured genes.

    The score "rank" is the mean rank of its genes within the sample, from -1/2 to 1/2, as in
    singscore (Foroutan 2018). The score "mean" is the mean of their values, as after a z-score.
    """

    per_sample = wants_gene_sets = True

    def __init__(
        self,
        sets: dict[str, list[str]] | None = None,
        score: Literal["rank", "mean"] = "rank",
        min_genes: Count = 3,
    ) -> None:
        self.sets = sets
        self.score = score
        self.min_genes = min_genes

    def learn(self, train: TrainingSet) -> None:
        if not self.sets:
            raise ValueError(f"it has no gene sets. Give a GMT file with {setting('gene_sets')}")
        members = _members(tuple(map(tuple, self.sets.values())), tuple(train.features.names))
        kept = {
            name: genes
            for name, genes in zip(self.sets, members, strict=True)
            if len(genes) >= self.min_genes
        }
        if not kept:
            raise ValueError(
                f"no gene set has {self.min_genes} of the measured genes. If those are probes, "
                f"give their symbols with {setting('gene_map')}"
            )
        self.names_, self.members_ = list(kept), list(kept.values())

    def signature(self) -> Hashable:
        return np.concatenate(self.members_).tobytes()

    def feature_sources(self) -> Sequence[Sequence[int]] | None:
        return [genes.tolist() for genes in self.members_] if self.score == "mean" else None

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        if self.score == "rank":
            X = (xp.astype(doubled_ranks(X), xp.float64) + 1) / (2 * X.shape[1]) - 0.5
        parts = []
        for start in range(0, len(self.members_), _SETS_AT_ONCE):
            some = self.members_[start : start + _SETS_AT_ONCE]
            genes = np.unique(np.concatenate(some))
            shares = np.zeros((len(genes), len(some)))
            for column, own in enumerate(some):
                shares[genes.searchsorted(own), column] = 1 / len(own)
            parts.append(xp.take(X, xp.asarray(genes), axis=1) @ xp.asarray(shares))
        return xp.concat(parts, axis=1)


@lru_cache(maxsize=2)
def _members(sets: tuple[tuple[str, ...], ...], genes: tuple[str, ...]) -> list[Ints]:
    """Each set's places among the genes. Every fold of a search asks the same."""
    places = {gene: place for place, gene in enumerate(genes)}
    found = match_genes(sorted(set().union(*sets)), genes)
    return [
        np.array(sorted({places[found[gene]] for gene in each if gene in found}), np.intp)
        for each in sets
    ]
