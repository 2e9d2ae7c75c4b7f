"""Ridge regression on the class labels, for every penalty from one matrix of products."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from gemsdx import Array, Classifier, Floats, Grid, Shape, TrainingSet
from gemsdx_plugins.classifiers.kernels import ClassWeight, Positive, balancing_weights, is_balanced

# Below this many training samples, choosing in a wide grid mostly picks noise.
WIDE_GRID_SAMPLES = 100
# An RBF model costs the cube of its samples to fit, and stores all of their values.
RBF_SAMPLES, RBF_VALUES = 3000, 10**7


class Fit(NamedTuple):
    """Scores are features @ coefficients + biases; `left_out` are the leave-one-out scores."""

    coefficients: Floats
    biases: Floats
    left_out: Floats


class Ridge(Classifier):
    """Penalised least squares on +1 for a sample's class and -1 for the others.

    `penalty` is in units of the training samples' total variance (in the kernel's space), so one
    value suits any scale and any number of genes. The `lda` readout passes the scores through a
    discriminant analysis of their leave-one-out values: least squares alone hardly ever predicts a
    class that lies between others (masking; Hastie, Tibshirani and Buja 1994). "auto" stands for
    a grid that grows with the cohort.
    """

    def __init__(
        self,
        kernel: Literal["linear", "rbf", "auto"] = "linear",
        penalty: Positive | Literal["auto"] = 0.2,
        readout: Literal["plain", "lda", "auto"] = "plain",
        class_weight: ClassWeight = "none",
    ) -> None:
        self.kernel = kernel
        self.penalty = penalty
        self.readout = readout
        self.class_weight = class_weight

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        wide = shape.samples >= WIDE_GRID_SAMPLES
        rbf = wide and shape.samples <= min(RBF_SAMPLES, RBF_VALUES / shape.genes)
        meant: dict[str, list[Any]] = {
            "kernel": ["linear", "rbf"] if rbf else ["linear"],
            "penalty": [0.2, 1.0, 5.0] if wide else [0.2, 1.0],
            "readout": ["lda", "plain"] if wide else ["plain"],
        }
        axes = [meant[name] if value == "auto" else [value] for name, value in params.items()]
        return [dict(zip(params, values, strict=True)) for values in itertools.product(*axes)]

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        scores = []
        for params in grid:
            space, fit = _fitted(train, **params)
            scores.append(space.held_out @ fit.coefficients + fit.biases)
        return np.stack(scores)

    def learn(self, train: TrainingSet) -> None:
        space, fit = _fitted(train, **self.own_grid(train)[0])
        self.coefficients_, self.biases_, self.gamma_ = fit.coefficients, fit.biases, space.gamma
        self.holds_samples_ = bool(self.gamma_)
        if self.gamma_:
            self.vectors_, self.norms_ = train.X.T.copy(), train.norms[: train.n]
        elif isinstance(space, _SampleSpace):
            # A weight for each gene: the model then holds no patient's values.
            parts = [block[: train.n].T @ fit.coefficients for _, block in train.blocks()]
            self.coefficients_ = np.concatenate(parts)

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        if self.gamma_:
            norms = xp.sum(X * X, axis=1, keepdims=True) + xp.asarray(self.norms_)
            X = xp.exp(-self.gamma_ * (norms - 2 * (X @ xp.asarray(self.vectors_))))
        return X @ xp.asarray(self.coefficients_) + xp.asarray(self.biases_)


class _SampleSpace:
    """The dual form: a sample's features are its kernel values with the training samples."""

    def __init__(self, train: TrainingSet, kernel: str) -> None:
        values, self.gamma = train.gram, 0.0
        if kernel == "rbf":
            # Wide enough that a typical pair of samples is at exp(-1/2).
            self.gamma = 0.5 / (float(train.distances[: train.n].mean()) or 1.0)
            values = np.exp(-self.gamma * train.distances)
        self.kernel, self.held_out = values[: train.n], values[train.n :]
        self.means = self.kernel.mean(axis=0)
        self.variance = float(self.kernel.diagonal().mean() - self.means.mean())
        # What is left of identical samples after centring is rounding, which must not be fitted.
        if self.variance <= 1e-13 * self.kernel.diagonal().mean():
            self.variance = 1 + float(self.means.mean())

    def solve(self, targets: Floats, weights: Floats, penalty: float) -> Fit:
        system = self.kernel - self.means
        system -= (self.means - self.means.mean())[:, None]
        system.flat[:: len(system) + 1] += penalty * self.variance / weights
        root = _inverse_root(system)
        # The bias is free, which makes each class's coefficients sum to zero.
        solved = root.T @ (root @ np.column_stack([np.ones(len(root)), targets]))
        ones, solved = solved[:, 0], solved[:, 1:]
        biases = solved.sum(axis=0) / ones.sum()
        coefficients = solved - np.outer(ones, biases)
        coefficients -= coefficients.mean(axis=0)
        diagonal = np.einsum("ij,ij->j", root, root) - ones**2 / ones.sum()
        left_out = targets - coefficients / diagonal[:, None]
        return Fit(coefficients, biases - self.means @ coefficients, left_out)


class _GeneSpace:
    """The primal form, for when samples outnumber genes."""

    gamma = 0.0

    def __init__(self, train: TrainingSet) -> None:
        self.X, self.held_out = train.X, train.held_out
        self.variance = float(self.X.var(axis=0).sum()) if np.ptp(self.X, axis=0).any() else 1.0
        self._weighted: dict[bytes, tuple[Floats, Floats, Floats]] = {}

    def solve(self, targets: Floats, weights: Floats, penalty: float) -> Fit:
        if weights.tobytes() not in self._weighted:
            self._weighted[weights.tobytes()] = self._products(weights)
        centre, scaled, products = self._weighted[weights.tobytes()]
        root = _inverse_root(products + penalty * self.variance * np.eye(len(products)))
        whitened, roots = scaled @ root.T, np.sqrt(weights)[:, None]
        mean = weights @ targets / weights.sum()
        projected = whitened.T @ (roots * (targets - mean))
        coefficients = root.T @ projected
        residuals = targets - mean - whitened @ projected / roots
        leverage = np.einsum("ij,ij->i", whitened, whitened) + weights / weights.sum()
        left_out = targets - residuals / (1 - leverage[:, None])
        return Fit(coefficients, mean - centre @ coefficients, left_out)

    def _products(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        centre = weights @ self.X / weights.sum()
        scaled = (self.X - centre) * np.sqrt(weights)[:, None]
        return centre, scaled, scaled.T @ scaled


def _fitted(
    train: TrainingSet, kernel: str, penalty: float, readout: str, class_weight: ClassWeight
) -> tuple[_SampleSpace | _GeneSpace, Fit]:
    """One configuration. Penalties share their kernel, and readouts share their solution."""
    space: _SampleSpace | _GeneSpace = train.shared(
        ("ridge", kernel),
        lambda: (
            _GeneSpace(train)
            if kernel == "linear" and train.n > train.n_genes
            else _SampleSpace(train, kernel)
        ),
    )
    balanced = is_balanced(class_weight)
    weights = balancing_weights(train) if balanced else np.ones(train.n_classes)
    members = np.eye(train.n_classes)[train.y]
    fit = train.shared(
        ("ridge", kernel, penalty, balanced),
        lambda: space.solve(2 * members - 1, weights[train.y], penalty),
    )
    return space, _discriminant(fit, members, weights) if readout == "lda" else fit


def _discriminant(fit: Fit, members: Floats, weights: Floats) -> Fit:
    """Linear discriminant analysis of the leave-one-out scores, folded into the fit."""
    (n, k), counts = members.shape, members.sum(axis=0)
    centres = members.T @ fit.left_out / counts[:, None]
    residuals = fit.left_out - members @ centres
    covariance = residuals.T @ residuals / n
    # Shrinks as far as three samples a class would, and keeps the matrix invertible.
    covariance += np.eye(k) * (3 * np.trace(covariance) / n + 1e-9)
    middle = centres.mean(axis=0)
    directions = np.linalg.solve(covariance, (centres - middle).T)
    offsets = np.log(counts * weights) - np.einsum("ij,ji->i", centres + middle, directions) / 2
    offsets -= offsets.mean()
    return Fit(
        fit.coefficients @ directions,
        fit.biases @ directions + offsets,
        fit.left_out @ directions + offsets,
    )


def _inverse_root(matrix: Floats) -> Floats:
    """Overwrite a positive definite matrix with the inverse of its Cholesky factor.

    By halves, so that nearly all the work is in matrix products, which let other threads run.
    """
    if len(matrix) <= 48:
        matrix[:] = np.linalg.inv(np.linalg.cholesky(matrix))
        return matrix
    half = len(matrix) // 2
    first = _inverse_root(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    matrix[half:, half:] -= below @ below.T
    second = _inverse_root(matrix[half:, half:])
    matrix[half:, :half] = -(second @ (below @ first))
    matrix[:half, half:] = 0
    return matrix
