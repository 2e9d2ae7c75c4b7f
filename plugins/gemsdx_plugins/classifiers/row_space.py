"""The training samples' principal axes, on which a wide table becomes a narrow one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx import Floats, TrainingSet


class RowSpace(NamedTuple):
    """The centred samples on the training samples' principal axes, with each axis's sum of squares.

    Weights that are learned from gradients stay in this space, which has at most one axis for
    each sample however many genes there are. `axes` are over the training samples where they are
    fewer than the genes, and otherwise over the genes.
    """

    training: Floats
    held_out: Floats
    squares: Floats
    axes: Floats

    def on_genes(self, train: TrainingSet, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """The weights and bias that give, from genes, what these give from coordinates."""
        weights = self.axes @ weights
        if train.n < train.n_genes:
            centred = ((block[: train.n] - train.mean[part]).T for part, block in train.blocks())
            weights = np.concatenate([block @ weights for block in centred])
        return weights, bias - train.mean @ weights


def row_space(train: TrainingSet) -> RowSpace:
    """Decompose a training set, once for all the classifiers that ask."""
    return train.shared("row space", lambda: _decomposed(train))


def _decomposed(train: TrainingSet) -> RowSpace:
    n, wide = train.n, train.n < train.n_genes
    if wide:
        samples = train.gram - train.gram[:n].mean(axis=0)
        samples -= samples.mean(axis=1, keepdims=True)
        products, size = samples[:n], train.norms[:n].sum()
    else:
        samples = train.values - train.mean
        products = samples[:n].T @ samples[:n]
        size = products.trace()
    squares, axes = np.linalg.eigh(products)
    real = squares > 1e-13 * size
    squares, axes = squares[real], axes[:, real]
    if wide:
        axes /= np.sqrt(squares)
    return RowSpace(samples[:n] @ axes, samples[n:] @ axes, squares, axes)
