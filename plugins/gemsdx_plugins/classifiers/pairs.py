"""k top-scoring pairs (Tan, Naiman, Xu, Winslow and Geman 2005)."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import (
    Array,
    Classifier,
    Floats,
    Grid,
    Ints,
    RankingSelector,
    TrainingSet,
    doubled_ranks,
    jit,
)
from gemsdx_plugins.classifiers.common import Count
from gemsdx_plugins.classifiers.svm import class_pairs, most_wins


class TopScoringPairs(Classifier):
    """For each two classes, `k` pairs of genes vote by which of the two genes is higher.

    The pairs share no gene, and are those whose order differs most often between the classes; ties
    go to the larger change in rank. They are sought among the `candidates` genes whose rank within
    a sample differs most, half rising and half falling. Only the order of a sample's genes counts.
    """

    def __init__(
        self, k: Count = 5, candidates: Annotated[int, Field(ge=2, le=5000)] = 100
    ) -> None:
        self.k = k
        self.candidates = candidates

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        most = int(grid.column("k").max())
        found = {c: _top_pairs(train, most, c) for c in set(grid.column("candidates").tolist())}
        chosen = (found[params["candidates"]][:, :, : params["k"]] for params in grid)
        return np.stack([_voted(train.held_out, pairs, train.n_classes) for pairs in chosen])

    def learn(self, train: TrainingSet) -> None:
        self.pairs_ = _top_pairs(train, int(self.k), int(self.candidates))
        self.n_classes_ = train.n_classes

    def scores(self, X: Array) -> Array:
        return _voted(X, self.pairs_, self.n_classes_)


def _voted(X: Array, pairs: Ints, classes: int) -> Array:
    xp = X.__array_namespace__()
    high, low = (xp.take(X, xp.asarray(genes.ravel()), axis=1) for genes in pairs)
    votes = xp.reshape(xp.sign(high - low), (-1, *pairs.shape[1:]))
    return most_wins(xp.sum(votes, axis=2) / pairs.shape[2], classes)


def _top_pairs(train: TrainingSet, k: int, candidates: int) -> Ints:
    """2 x contests x k: the gene that is higher in a contest's second class, then its partner."""
    ranks = train.mapped(doubled_ranks, "doubled ranks")
    counts, means, squares = ranks.moments
    # Doubled ranks are whole, so rounding takes away only what the order of a sum has added.
    means, spreads = means.round(7), np.sqrt(squares / counts[:, None]).round(7) + 1
    half = min((candidates + 1) // 2, train.n_genes)
    contests = list(zip(*class_pairs(train.n_classes), strict=True))
    pairs = np.zeros((2, len(contests), max(1, min(k, half, train.n_genes // 2))), np.intp)
    for place, (first, second) in enumerate(contests):
        rise = means[second] - means[first]
        merit = rise / (spreads[first] + spreads[second])
        genes = np.union1d(RankingSelector.top(merit, half), RankingSelector.top(-merit, half))
        # Whole numbers keep equal scores equal.
        weights = counts[first] * (train.y == second) - counts[second] * (train.y == first)
        values = np.ascontiguousarray(train.X[:, genes])
        pairs[:, place] = genes[_best_disjoint(values, weights * 1.0, rise[genes], pairs.shape[2])]
    return pairs


@jit
def _best_disjoint(values: Floats, weights: Floats, rise: Floats, k: int) -> Ints:
    n, width = values.shape
    higher = np.zeros((width, width))
    for i in range(n):
        for a in range(width if weights[i] else 0):
            value, weight = values[i, a], weights[i]
            for b in range(width):
                higher[a, b] += weight if value > values[i, b] else 0.0
    pairs, used = np.zeros((2, k), np.intp), np.zeros(width, np.intp)
    for place in range(k):
        best, widest = -np.inf, -np.inf
        for a in range(width):
            for b in range(0 if used[a] else width):
                score, gap = higher[a, b] - higher[b, a], rise[a] - rise[b]
                if (score > best or (score == best and gap > widest)) and a != b and not used[b]:
                    best, widest, pairs[0, place], pairs[1, place] = score, gap, a, b
        used[pairs[0, place]] = used[pairs[1, place]] = 1
    return pairs
