"""A classification tree, and a random forest (Breiman 2001)."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, TrainingSet
from gemsdx_plugins.classifiers.cart import Trees, grow
from gemsdx_plugins.classifiers.common import ClassWeight, Count, class_weights

Depth = Annotated[int, Field(ge=1, le=100)]


class Tree(Classifier):
    """CART. The scores are the logarithms of a leaf's class shares, with Laplace's correction."""

    def __init__(
        self, max_depth: Depth = 30, min_leaf: Count = 1, class_weight: ClassWeight = "none"
    ) -> None:
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.class_weight = class_weight

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        """A shallow tree is the top of a deep one, so one tree serves every depth."""
        deepest = int(grid.column("max_depth").max())
        kinds = [(params["min_leaf"], params["class_weight"]) for params in grid]
        grown = {kind: Tree(deepest, *kind)._grown(train) for kind in set(kinds)}
        depths = zip(kinds, grid.column("max_depth").tolist(), strict=True)
        return np.stack([_leaf_scores(grown[kind], train.held_out, d) for kind, d in depths])

    def _grown(self, train: TrainingSet) -> Trees:
        weights = class_weights(train, self.class_weight)[None, train.y]
        return grow(train, weights, train.n_genes, self.min_leaf, self.max_depth)

    def learn(self, train: TrainingSet) -> None:
        self.trees_ = self._grown(train)

    def scores(self, X: Array) -> Array:
        return _leaf_scores(self.trees_, X, self.max_depth)


def _leaf_scores(tree: Trees, X: Array, depth: int) -> Array:
    xp = X.__array_namespace__()
    weights = tree.weights.round(9) + 1
    scores = np.log(weights / weights.sum(axis=1, keepdims=True))
    return xp.take(xp.asarray(scores), tree.leaves(X, depth), axis=0)


class RandomForest(Classifier):
    """Trees on bootstrap samples, each node choosing among a random few of the genes.

    `max_features` is that share of the genes, or "sqrt" for the square root of their number.
    """

    def __init__(
        self,
        trees: Annotated[int, Field(ge=1, le=10_000)] = 500,
        max_features: Annotated[float, Field(gt=0, le=1)] | Literal["sqrt"] = "sqrt",
        max_depth: Depth = 30,
        min_leaf: Count = 1,
        class_weight: ClassWeight = "none",
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.class_weight = class_weight

    def learn(self, train: TrainingSet) -> None:
        # Full-grown trees have pure leaves, where a weight changes no vote: it acts on the draw.
        chances = class_weights(train, self.class_weight)[train.y] / train.n
        draws = np.random.default_rng(train.seed).multinomial(train.n, chances, self.trees)
        width = train.n_genes
        tries = width**0.5 if self.max_features == "sqrt" else width * self.max_features
        weights = draws.astype(np.float64)
        self.trees_ = grow(train, weights, max(1, int(tries)), self.min_leaf, self.max_depth)

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        weights = self.trees_.weights
        shares = xp.asarray(weights / weights.sum(axis=1, keepdims=True))
        votes = xp.take(shares, self.trees_.leaves(X), axis=0)
        total = xp.sum(xp.reshape(votes, (-1, self.trees, weights.shape[1])), axis=1)
        return xp.log((total + 1) / float(self.trees + weights.shape[1]))
