"""Small pieces that several classifiers use."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from gemsdx import Array, Floats, Ints, TrainingSet, jit
from gemsdx_plugins.classifiers.kernels import ClassWeight, balancing_weights, is_balanced
from gemsdx_plugins.classifiers.svm import OneVersusOne

Count = Annotated[int, Field(ge=1)]


def class_weights(train: TrainingSet, class_weight: ClassWeight) -> Floats:
    """What one sample of each class counts for."""
    return balancing_weights(train) if is_balanced(class_weight) else np.ones(train.n_classes)


def gives_samples_away(directions: int, train: TrainingSet) -> bool:
    """Whether so many mixtures of the training samples would tell them from other people."""
    return 2 * directions > train.n and train.n_genes > train.n


def log_softmax(logits: Array) -> Array:
    """Log-probabilities along the last axis, which compare across samples as logits do not."""
    xp = logits.__array_namespace__()
    gaps = logits - xp.max(logits, axis=-1, keepdims=True)
    return gaps - xp.log(xp.sum(xp.exp(gaps), axis=-1, keepdims=True))


def class_pairs(classes: int) -> tuple[Ints, Ints]:
    """The first and the second class of each contest, in the order that `most_wins` takes."""
    first, second = np.triu_indices(classes, 1)
    return first, second


def most_wins(margins: Array, classes: int) -> Array:
    """Class scores from samples x contests margins, which are positive for the second class."""
    return OneVersusOne().combine(margins, classes)


@jit
def shuffle(order: Ints, count: int, state: int) -> int:
    """Draw the first `count` places of a permutation, and return the generator's next state.

    The generator is the caller's own, so a result depends on no thread's history.
    """
    for i in range(count):
        state = (state * 1_664_525 + 1_013_904_223) & 0xFFFFFFFF
        j = i + (state * (len(order) - i) >> 32)
        order[i], order[j] = order[j], order[i]
    return state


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
