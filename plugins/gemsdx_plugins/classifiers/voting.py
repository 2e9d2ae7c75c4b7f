"""Weighted voting of genes (Golub et al. 1999), one versus rest and one versus one."""

from __future__ import annotations

import numpy as np

from gemsdx import Array, Classifier, Floats, TrainingSet
from gemsdx_plugins.classifiers.svm import class_pairs, most_wins


class _WeightedVoting(Classifier):
    """In a contest, each gene votes its signal-to-noise ratio times the sample's distance from the
    midpoint of the two means. Every gene that the selector passes has a vote."""

    def sides(self, classes: int) -> tuple[Floats, Floats]:
        """Contests x classes, twice: the classes that a vote is against, and those it is for."""
        raise NotImplementedError

    def learn(self, train: TrainingSet) -> None:
        (low, low_spread), (high, high_spread) = (
            _pooled(train, side) for side in self.sides(train.n_classes)
        )
        # The floor gives a gene that is constant on each side a large vote, not an infinite one.
        noise = np.maximum(low_spread + high_spread, 0.01 * train.deviation)
        self.weights_ = (high - low) / np.where(noise > 0, noise, np.inf)
        self.midpoints_, self.n_classes_ = (low + high) / 2, train.n_classes

    def _strengths(self, X: Array) -> Array:
        """Golub's prediction strength, signed: (votes for - votes against) / all votes."""
        xp = X.__array_namespace__()
        step, parts = max(1, 2**15 // self.weights_.shape[1]), []
        for start in range(0, len(self.weights_), step):
            some = slice(start, start + step)
            votes = X[:, None, :] - xp.asarray(self.midpoints_[some])
            votes *= xp.asarray(self.weights_[some])
            parts.append(xp.sum(votes, axis=2) / (xp.sum(xp.abs(votes), axis=2) + 1e-300))
        return xp.concat(parts, axis=1)


def _pooled(train: TrainingSet, sides: Floats) -> tuple[Floats, Floats]:
    """Each gene's mean and standard deviation over the classes of each side."""
    counts, means, squares = train.moments
    offsets, sizes = means - train.mean, (sides @ counts)[:, None]
    offset = (sides * counts) @ offsets / sizes
    total = sides @ squares
    if (sides.sum(axis=1) > 1).any():
        total += np.maximum((sides * counts) @ offsets**2 - sizes * offset**2, 0)
    return train.mean + offset, np.sqrt(total / np.maximum(sizes - 1, 1))


class VotingVersusRest(_WeightedVoting):
    """The class with the greatest prediction strength against all the others wins."""

    def sides(self, classes: int) -> tuple[Floats, Floats]:
        return 1 - np.eye(classes), np.eye(classes)

    def scores(self, X: Array) -> Array:
        return self._strengths(X)


class VotingInPairs(_WeightedVoting):
    """The class that wins most contests with single classes wins; ties go to the strongest win."""

    def sides(self, classes: int) -> tuple[Floats, Floats]:
        first, second = class_pairs(classes)
        return np.eye(classes)[first], np.eye(classes)[second]

    def scores(self, X: Array) -> Array:
        return most_wins(self._strengths(X), self.n_classes_)
