"""Ridge regression on classes or on a number, for every penalty from one matrix of products."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from gemsdx import Array, Classifier, Floats, Grid, Ints, Shape, TrainingSet
from gemsdx_plugins.classifiers.cholesky import Cholesky
from gemsdx_plugins.classifiers.clinical import Apart, apart
from gemsdx_plugins.classifiers.common import (
    FAINT_PENALTY,
    ClassWeight,
    Matrix,
    Positive,
    class_weights,
    gene_weights,
    is_balanced,
    products_for,
    total_variance,
)

# Below this many training samples, choosing in a wide grid mostly picks noise.
WIDE_GRID_SAMPLES = 100
# An RBF model costs the cube of its samples to fit, and stores all of their values.
RBF_SAMPLES, RBF_VALUES = 3000, 10**7


class Fit(NamedTuple):
    """Rows of `coefficients` follow a space's columns, and `free` the bias and clinical terms.

    `left_out` are the leave-one-out scores, if they were asked for.
    """

    coefficients: Floats
    free: Floats
    left_out: Floats | None = None


class Ridge(Classifier):
    """Penalised least squares on a number, or on +1 for a sample's class and -1 for the others.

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
        if shape.classes == 1:
            # A number's scale counts too, so the right amount of shrinkage must be found.
            meant["penalty"] = [0.04, 0.2, 1.0, 5.0, 25.0]
            params = {name: params[name] for name in params if name in ("kernel", "penalty")}
        axes = [meant[name] if value == "auto" else [value] for name, value in params.items()]
        return [dict(zip(params, values, strict=True)) for values in itertools.product(*axes)]

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        free = apart(train).free[train.n :]
        fits = _fits(train, grid)
        return np.stack([space.scores(fit.coefficients) + free @ fit.free for space, fit in fits])

    def learn(self, train: TrainingSet) -> None:
        [(space, fit)], split = _fits(train, self.own_grid(train)), apart(train)
        clinical, self.biases_ = split.on_columns(fit.free)
        self.gamma_, self.holds_samples_ = space.gamma, bool(space.gamma)
        if self.gamma_:
            self.vectors_, self.norms_ = split.genes.X.T.copy(), split.genes.norms[: train.n]
            self.weights_ = np.concatenate([fit.coefficients, clinical])
        else:
            self.weights_ = np.concatenate([space.on_genes(fit.coefficients), clinical])

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        if self.gamma_:
            width = len(self.vectors_)
            genes = X[:, :width]
            norms = xp.sum(genes * genes, axis=1, keepdims=True) + xp.asarray(self.norms_)
            kernel = xp.exp(-self.gamma_ * (norms - 2 * (genes @ xp.asarray(self.vectors_))))
            X = xp.concat([kernel, X[:, width:]], axis=1) if X.shape[1] > width else kernel
        return X @ xp.asarray(self.weights_) + xp.asarray(self.biases_)


class _SampleSpace:
    """The dual form: a sample's columns are its kernel values with the training samples."""

    def __init__(self, split: Apart, kernel: str, penalty: float) -> None:
        genes, n = split.genes, split.genes.n
        self.genes, self.free, self.gamma = genes, split.free[:n], 0.0
        if kernel == "rbf":
            # Wide enough that a typical pair of samples is at exp(-1/2).
            self.gamma = 0.5 / (float(genes.distances[:n].mean()) or 1.0)
            values: Matrix = np.exp(-self.gamma * genes.distances)
        else:
            values = products_for(genes, penalty)
        self.kernel, self.held_out = values[:n], values[n:]
        self.variance = total_variance(self.kernel)

    def solve(self, targets: Floats, weights: Floats, penalty: float, left_out: bool) -> Fit:
        system, width, ridge = self.kernel.copy(), self.free.shape[1], penalty * self.variance
        system.reshape(-1)[:: len(system) + 1] += ridge / weights
        factor = Cholesky(system)
        solved = factor.solve(np.concatenate([self.free, targets], axis=1))
        through, solved = solved[:, :width], solved[:, width:]
        # The free terms are a generalized least-squares fit, and the kernel takes what they leave.
        inverse = np.linalg.inv(self.free.T @ through + _faint(width) / ridge)
        free = inverse @ (self.free.T @ solved)
        coefficients = solved - through @ free
        coefficients -= coefficients.mean(axis=0)
        if not left_out:
            return Fit(coefficients, free)
        whole = factor.inverse_diagonal()
        # Rounding is all that would be left for the only patient of a clinical level.
        diagonal = np.maximum(whole - np.vecdot(through @ inverse, through), 1e-3 * whole)
        return Fit(coefficients, free, targets - coefficients / diagonal[:, None])

    def scores(self, coefficients: Floats) -> Floats:
        return np.asarray(self.held_out @ coefficients.astype(self.held_out.dtype), np.float64)

    def on_genes(self, coefficients: Floats) -> Floats:
        return gene_weights(self.genes, coefficients)


class _GeneSpace:
    """The primal form, for when samples outnumber genes."""

    gamma = 0.0

    def __init__(self, split: Apart) -> None:
        self.genes, X = split.genes, split.genes.X
        # Measured from the first sample, identical samples have a variance of exactly zero.
        self.design = np.concatenate([X - X[0], split.free[: len(X)]], axis=1)
        shift = self.design[:, : X.shape[1]].mean(axis=0)
        self.design[:, : len(shift)] -= shift
        self.centre = X[0] + shift
        self.variance = float(np.vecdot(*[self.design[:, : len(shift)]] * 2).mean()) or 1.0
        self._products: dict[bytes, Floats] = {}

    def solve(self, targets: Floats, weights: Floats, penalty: float, left_out: bool) -> Fit:
        if weights.tobytes() not in self._products:
            scaled = self.design * np.sqrt(weights)[:, None]
            self._products[weights.tobytes()] = scaled.T @ scaled
        system, p = self._products[weights.tobytes()].copy(), len(self.centre)
        system[np.diag_indices(p)] += penalty * self.variance
        system[p:, p:] += _faint(len(system) - p)
        factor = Cholesky(system)
        solved = factor.solve(self.design.T @ (weights[:, None] * targets))
        residuals = targets - self.design @ solved if left_out else None
        solved[p] -= self.centre @ solved[:p]
        if residuals is None:
            return Fit(solved[:p], solved[p:])
        leverage = weights * factor.quadratic_forms(self.design)
        return Fit(solved[:p], solved[p:], targets - residuals / (1 - leverage[:, None]))

    def scores(self, coefficients: Floats) -> Floats:
        return self.genes.held_out @ coefficients

    def on_genes(self, coefficients: Floats) -> Floats:
        return coefficients


def _faint(width: int) -> Floats:
    """The penalty on the bias, which is none, and on the clinical terms."""
    return np.diag([0.0] + [FAINT_PENALTY] * (width - 1))


def _fits(train: TrainingSet, grid: Grid) -> list[tuple[_SampleSpace | _GeneSpace, Fit]]:
    """Every configuration. Penalties share their kernel, and readouts share their solution."""
    split, left_out = apart(train), train.target is None and "lda" in grid.column("readout")
    if train.target is None:
        targets = 2 * np.eye(train.n_classes)[train.y] - 1
    else:
        # Single precision would lose a small spread beside a large mean.
        targets = train.target[:, None] - train.target.mean()
    least = float(grid.column("penalty").min())
    spaces = {
        kernel: _GeneSpace(split)
        if kernel == "linear" and train.n > split.genes.n_genes
        else _SampleSpace(split, kernel, least)
        for kernel in set(grid.column("kernel").tolist())
    }
    solved: dict[tuple[str, float, bool], Fit] = {}
    fits = []
    for params in grid:
        space, weights = spaces[params["kernel"]], class_weights(train, params["class_weight"])
        key = params["kernel"], params["penalty"], is_balanced(params["class_weight"])
        if key not in solved:
            solved[key] = space.solve(targets, weights[train.y], params["penalty"], left_out)
            if train.target is not None:
                solved[key].free[0] += train.target.mean()
        fit = solved[key]
        if params["readout"] == "lda" and fit.left_out is not None:
            directions, offsets = _discriminant(fit.left_out, train.y, weights)
            fit = Fit(fit.coefficients @ directions, fit.free @ directions)
            fit.free[0] += offsets
        fits.append((space, fit))
    return fits


def _discriminant(scores: Floats, y: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: the directions and the offsets that give its scores."""
    (n, k), counts = scores.shape, np.bincount(y)
    centres = (np.eye(k) / counts)[y].T @ scores
    residuals = scores - centres[y]
    covariance = residuals.T @ residuals / n
    # Shrinks as far as three samples a class would, and keeps the matrix invertible.
    covariance.reshape(-1)[:: k + 1] += 3 * covariance.trace() / n + 1e-9
    middle = centres.sum(axis=0) / k
    directions = np.linalg.solve(covariance, (centres - middle).T)
    offsets = np.log(counts * weights) - np.vecdot(centres + middle, directions.T) / 2
    return directions, offsets - offsets.sum() / k
