"""Classifiers that compare a sample with every training sample: KNN and PNN."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from gemsdx import Array, Classifier, Floats, Grid, Ints, Shape, TrainingSet, jit
from gemsdx_plugins.classifiers.common import (
    ClassWeight,
    Count,
    Positive,
    class_weights,
    log_softmax,
)

# Squared distances closer than this share of the squared lengths differ only by rounding.
_TIE = 1e-12


class _Remembering(Classifier):
    """Keeps the training samples, class after class."""

    def learn(self, train: TrainingSet) -> None:
        order = train.y.argsort(kind="stable")
        self.samples_, self.norms_ = train.X[order].T, train.norms[order]
        self.counts_, self.holds_samples_ = train.samples.counts, True

    def _distances(self, X: Array) -> tuple[Array, Array]:
        """Squared distances to the training samples, and the new samples' squared lengths."""
        xp = X.__array_namespace__()
        norms = xp.sum(X * X, axis=1, keepdims=True)
        return norms + xp.asarray(self.norms_) - 2 * (X @ xp.asarray(self.samples_)), norms


class NearestNeighbors(_Remembering):
    """Each class's share of the `k` nearest training samples, and of any that tie with the last.

    In a study, k = "all" tries every K that the smallest training set allows.
    """

    def __init__(self, k: Count | Literal["all"] = 5) -> None:
        self.k = k

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        k = params.get("k", self.k)
        sizes = range(1, shape.samples + 1) if k == "all" else [min(k, shape.samples)]
        return [params | {"k": size} for size in sizes]

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        distances, norms = train.distances[train.n :], train.norms[train.n :]
        order = distances.argsort(axis=1)
        return _vote_shares(distances, norms, order, train.y, train.n_classes, grid.column("k"))

    def learn(self, train: TrainingSet) -> None:
        super().learn(train)
        self.k_ = self.own_grid(train)[0]["k"]

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        distances, norms = self._distances(X)
        last = xp.sort(distances, axis=1)[:, self.k_ - 1 : self.k_]
        near = xp.astype(distances <= last + _TIE * (norms + last), xp.float64)
        votes = near @ xp.asarray(np.eye(len(self.counts_)).repeat(self.counts_, axis=0))
        return votes / xp.sum(votes, axis=1, keepdims=True)


@jit
def _vote_shares(
    distances: Floats, norms: Floats, order: Ints, y: Ints, classes: int, sizes: Ints
) -> Floats:
    held_out, n = distances.shape
    shares, by_size = np.empty((len(sizes), held_out, classes)), np.empty((n, classes))
    for i in range(held_out):
        votes, voters = np.zeros(classes), 0
        for k in range(n):
            last = distances[i, order[i, k]]
            while voters < n and distances[i, order[i, voters]] <= last + _TIE * (norms[i] + last):
                votes[y[order[i, voters]]] += 1
                voters += 1
            for c in range(classes):
                by_size[k, c] = votes[c] / voters
        for place in range(len(sizes)):
            for c in range(classes):
                shares[place, i, c] = by_size[min(sizes[place], n) - 1, c]
    return shares


class ProbabilisticNetwork(_Remembering):
    """Specht's network (1990): a Gaussian on each training sample, summed in each class.

    `sigma` is in units of the training samples' root-mean-square distance from their mean, so
    0.01 is the nearest neighbour and 1 is nearly the prior, whatever the genes' number and scale.
    """

    def __init__(self, sigma: Positive = 0.2, class_weight: ClassWeight = "none") -> None:
        self.sigma = sigma
        self.class_weight = class_weight

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        distances = train.distances[train.n :, train.y.argsort(kind="stable")] / _variance(train)
        sigmas = grid.column("sigma")[:, None, None]
        step = max(1, 2**18 // max(distances.size, 1))
        densities = np.concatenate(
            [
                _log_densities(distances, train.samples.counts, sigmas[start : start + step])
                for start in range(0, len(grid), step)
            ]
        )
        densities[grid.column("class_weight") == "balanced"] += np.log(
            class_weights(train, "balanced")
        )
        scores: Floats = log_softmax(densities)
        return scores

    def learn(self, train: TrainingSet) -> None:
        super().learn(train)
        self.variance_ = _variance(train)
        self.log_weights_ = np.log(class_weights(train, self.class_weight))

    def scores(self, X: Array) -> Array:
        distances = self._distances(X)[0] / self.variance_
        densities = _log_densities(distances, self.counts_, float(self.sigma))
        return log_softmax(densities + X.__array_namespace__().asarray(self.log_weights_))


def _variance(train: TrainingSet) -> float:
    """The training samples' mean squared distance from their mean; 1 if all are alike."""
    variance = train.distances[: train.n].mean() / 2
    return float(variance) if variance > _TIE * train.norms[: train.n].mean() else 1.0


def _log_densities(distances: Array, counts: Ints, sigma: Floats | float) -> Array:
    """Each class's sum is taken from its nearest sample, so that no sigma can underflow it."""
    xp = distances.__array_namespace__()
    ends, rate, columns = counts.cumsum().tolist(), -0.5 / sigma**2, []
    for start, end in zip([0, *ends], ends, strict=False):
        own = distances[:, start:end]
        nearest = xp.min(own, axis=1, keepdims=True)
        # Terms that small add nothing, and are slow to compute.
        terms = xp.exp(xp.maximum((own - nearest) * rate, -50.0))
        columns.append(nearest * rate + xp.log(xp.sum(terms, axis=-1, keepdims=True)))
    return xp.concat(columns, axis=-1)
