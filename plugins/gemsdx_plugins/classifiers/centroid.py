"""Nearest shrunken centroids, known as PAM (Tibshirani, Hastie, Narasimhan and Chu 2002)."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, TrainingSet, jit
from gemsdx_plugins.classifiers.common import ClassWeight, class_weights, log_softmax
from gemsdx_plugins.medians import median_of_positive


class ShrunkenCentroids(Classifier):
    """Each class's mean moves `shrinkage` standard errors towards the overall mean, gene by gene.

    The scores are log-posteriors. The priors are the classes' shares, or equal if "balanced".
    """

    def __init__(
        self,
        shrinkage: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0,
        class_weight: ClassWeight = "none",
    ) -> None:
        self.shrinkage = shrinkage
        self.class_weight = class_weight

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        offsets, errors, deviation = _standardised(train)
        amounts, place = grid.shared(
            "amounts", lambda: np.unique(grid.column("shrinkage") * 1.0, return_inverse=True)
        )
        genes = np.ascontiguousarray(((train.held_out - train.mean) / deviation).T)
        logits = _discriminants(genes, offsets, errors, amounts)[place].transpose(0, 2, 1)
        logits[grid.column("class_weight") == "none"] += np.log(train.samples.counts)
        scores: Floats = log_softmax(logits)
        return scores

    def learn(self, train: TrainingSet) -> None:
        offsets, errors, deviation = _standardised(train)
        shrunk = np.sign(offsets) * np.maximum(abs(offsets) - self.shrinkage * errors[:, None], 0)
        priors = train.samples.counts * class_weights(train, self.class_weight)
        self.mean_, self.weights_ = train.mean, (shrunk / deviation).T
        self.biases_ = np.log(priors.round(9)) - (shrunk**2).sum(axis=1) / 2

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        logits = (X - xp.asarray(self.mean_)) @ xp.asarray(self.weights_)
        return log_softmax(logits + xp.asarray(self.biases_))


def _standardised(train: TrainingSet) -> tuple[Floats, Floats, Floats]:
    """The classes' offsets from the overall mean and their standard errors, in units of the third
    result: each gene's deviation within classes, plus the median of those that are not zero."""
    counts, means, squares = train.moments
    deviation = np.sqrt(squares.sum(axis=0) / max(train.n - train.n_classes, 1))
    deviation += median_of_positive(deviation) or 1.0
    return (means - train.mean) / deviation, np.sqrt(1 / counts - 1 / train.n), deviation


@jit
def _discriminants(genes: Floats, offsets: Floats, errors: Floats, amounts: Floats) -> Floats:
    """Rising amounts of shrinkage x classes x samples, from genes x samples.

    A gene's term is a polynomial in the amount until the gene drops out. Its coefficients are
    added up at the last amount that keeps it, so one pass over the genes serves every amount.
    """
    n = genes.shape[1]
    logits = np.empty((len(amounts), len(errors), n))
    for c in range(len(errors)):
        whole, signs = np.zeros((len(amounts) + 1, n)), np.zeros((len(amounts) + 1, n))
        powers = np.zeros((len(amounts) + 1, 3))
        for g in range(len(genes)):
            offset, kept = offsets[c, g], 0
            size, sign = abs(offset), 1.0 if offset > 0 else -1.0
            for a in range(len(amounts)):
                kept += size > amounts[a] * errors[c]
            powers[kept, 0] += 1.0
            powers[kept, 1] += size
            powers[kept, 2] += size * size
            for i in range(n):
                whole[kept, i] += offset * genes[g, i]
                signs[kept, i] += sign * genes[g, i]
        for a in range(len(amounts), 0, -1):
            cut = amounts[a - 1] * errors[c]
            length = powers[a, 2] - 2 * cut * powers[a, 1] + cut * cut * powers[a, 0]
            for i in range(n):
                logits[a - 1, c, i] = whole[a, i] - cut * signs[a, i] - length / 2
                whole[a - 1, i] += whole[a, i]
                signs[a - 1, i] += signs[a, i]
            for power in range(3):
                powers[a - 1, power] += powers[a, power]
    return logits
