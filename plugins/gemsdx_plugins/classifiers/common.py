"""Small pieces that several classifiers use."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gemsdx import Array, Floats, Ints, TrainingSet, brief, jit

Matrix = NDArray[np.floating[Any]]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
ClassWeight = Literal["none", "balanced"]

# The ridge penalty on a standardized clinical term. It is too faint to shrink one, and keeps the
# weight finite where terms repeat each other or a level holds one class alone.
FAINT_PENALTY = 1e-4


def is_balanced(class_weight: ClassWeight | None) -> bool:
    """scikit-learn's dictionaries of weights are refused rather than ignored."""
    if class_weight not in ("none", "balanced", None):
        raise ValueError(f'class_weight is "none" or "balanced", not {class_weight!r}')
    return class_weight == "balanced"


def class_weights(train: TrainingSet, class_weight: ClassWeight) -> Floats:
    """What one sample of each class counts for."""
    balanced = is_balanced(class_weight)
    return train.samples.balancing_weights if balanced else np.ones(train.n_classes)


def gene_weights(train: TrainingSet, coefficients: Floats) -> Floats:
    """Genes x outputs from training samples x outputs: a model that holds no patient's values."""
    return np.concatenate([block[: train.n].T @ coefficients for _, block in train.blocks()])


def gives_samples_away(directions: int, train: TrainingSet) -> bool:
    """Whether so many mixtures of the training samples would tell them from other people."""
    return 2 * directions > train.n and train.n_genes > train.n


def log_softmax(logits: Array) -> Array:
    """Log-probabilities along the last axis, which compare across samples as logits do not."""
    xp = logits.__array_namespace__()
    gaps = logits - xp.max(logits, axis=-1, keepdims=True)
    return gaps - xp.log(xp.sum(xp.exp(gaps), axis=-1, keepdims=True))


def products_for(train: TrainingSet, penalty: float) -> Matrix:
    """The Gram matrix: in single precision, if a ridge `penalty` will drown its rounding."""
    return train.rough_gram if penalty >= max(0.01, 4e-6 * train.n) else train.gram


@brief
def total_variance(kernel: Matrix) -> float:
    """The training samples' mean squared distance from their mean, from their kernel matrix."""
    n, length, sums = len(kernel), 0.0, np.zeros(len(kernel))
    for i in range(n):
        length += kernel[i, i] / n
        for j in range(n):
            sums[j] += kernel[i, j]
    common: float = sums.sum() / n**2
    # What is left of identical samples is rounding, which must not be fitted.
    return length - common if length - common > 1e-13 * length else 1 + common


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
