"""Ridge regression on classes or on a number, for every penalty from one matrix of products."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from gemsdx import Array, Classifier, Floats, Grid, Ints, Shape, TrainingSet, jit
from gemsdx_plugins.classifiers import cholesky
from gemsdx_plugins.classifiers.clinical import apart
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
            self.vectors_, self.norms_ = space.genes.X.T.copy(), space.genes.norms[: train.n]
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

    def __init__(self, genes: TrainingSet, free: Floats, kernel: str, penalty: float) -> None:
        n, self.genes, self.free, self.gamma = genes.n, genes, free, 0.0
        if kernel == "rbf":
            # Wide enough that a typical pair of samples is at exp(-1/2).
            self.gamma = 0.5 / (float(genes.distances[:n].mean()) or 1.0)
            values: Matrix = np.exp(-self.gamma * genes.distances)
        else:
            values = products_for(genes, penalty)
        self.kernel, self.held_out = values[:n], values[n:]
        self.variance = total_variance(self.kernel)

    def solve(self, targets: Floats, weights: Floats, penalty: float, left_out: bool) -> Fit:
        ridge = float(penalty * self.variance)
        coefficients, free, diagonal = _dual(
            self.kernel, self.free, targets, weights, ridge, left_out
        )
        return Fit(coefficients, free, targets - coefficients / diagonal if left_out else None)

    def scores(self, coefficients: Floats) -> Floats:
        return np.asarray(self.held_out @ coefficients.astype(self.held_out.dtype), np.float64)

    def on_genes(self, coefficients: Floats) -> Floats:
        return gene_weights(self.genes, coefficients)


@jit
def _dual(
    kernel: Matrix, free: Floats, targets: Floats, weights: Floats, ridge: float, left_out: bool
) -> tuple[Floats, Floats, Floats]:
    """Solve [[kernel + ridge / weights, free], [free.T, 0]] @ x = [targets, 0].

    Returns the two parts of x and, if `left_out`, a column with the diagonal of the inverse.
    """
    (n, width), k = free.shape, targets.shape[1]
    system, rows = kernel.copy(), np.empty((width + k, n), kernel.dtype)
    for i in range(n):
        system[i, i] += ridge / weights[i]
        for a in range(width + k):
            rows[a, i] = free[i, a] if a < width else targets[i, a - width]
    cholesky.solve(system, rows)
    whole = cholesky.inverse_diagonal(system) if left_out else np.ones(n)
    # Gaussian elimination of the free terms. Each row is a solution and, beside it, how much of
    # each free term has been taken out of it.
    solved, diagonal = np.zeros((width + k, n + width)), whole.copy()
    for a in range(width + k):
        for i in range(n):
            solved[a, i] = rows[a, i]
    for a in range(width):
        solved[a, n + a], pivot = -1.0, 1.0
        for b in range(a, width + k):
            product = FAINT_PENALTY / ridge if a and b == a else 0.0
            for i in range(n):
                product += free[i, a] * solved[b, i]
            if b == a:
                pivot = product
                continue
            for i in range(n + width):
                solved[b, i] -= product / pivot * solved[a, i]
        for i in range(n):
            # Rounding is all that would be left for the only patient of a clinical level.
            diagonal[i] = max(diagonal[i] - solved[a, i] ** 2 / pivot, 1e-3 * whole[i])
    return solved[width:, :n].T, solved[width:, n:].T, diagonal.reshape(n, 1)


class _GeneSpace:
    """The primal form, for when samples well outnumber genes."""

    gamma = 0.0

    def __init__(self, genes: TrainingSet, free: Floats) -> None:
        self.genes, X = genes, genes.X
        # Measured from the first sample, identical samples have a variance of exactly zero.
        gaps = X - X[0]
        shift = gaps.mean(axis=0)
        gaps -= shift
        self.centre, self.variance = X[0] + shift, float(np.vdot(gaps, gaps)) / len(X) or 1.0
        self.design = np.concatenate([gaps, free], axis=1)
        self._products: dict[bytes, Floats] = {}

    def solve(self, targets: Floats, weights: Floats, penalty: float, left_out: bool) -> Fit:
        if weights.tobytes() not in self._products:
            scaled = self.design * np.sqrt(weights)[:, None]
            self._products[weights.tobytes()] = scaled.T @ scaled
        system, p = self._products[weights.tobytes()].copy(), len(self.centre)
        diagonal = system.reshape(-1)[:: len(system) + 1]
        diagonal[:p] += penalty * self.variance
        diagonal[p + 1 :] += FAINT_PENALTY
        rows = (weights[:, None] * targets).T @ self.design
        cholesky.solve(system, rows)
        coefficients, free = rows.T[:p], rows.T[p:].copy()
        free[0] -= self.centre @ coefficients
        if not left_out:
            return Fit(coefficients, free)
        whitened, residuals = self.design.copy(), targets - self.design @ rows.T
        cholesky.whiten(system, whitened)
        leverage = weights * np.vecdot(whitened, whitened)
        return Fit(coefficients, free, targets - residuals / (1 - leverage[:, None]))

    def scores(self, coefficients: Floats) -> Floats:
        return self.genes.held_out @ coefficients

    def on_genes(self, coefficients: Floats) -> Floats:
        return coefficients


def _fits(train: TrainingSet, grid: Grid) -> list[tuple[_SampleSpace | _GeneSpace, Fit]]:
    """Every configuration. Penalties share their kernel, and readouts share their solution."""
    kernels, least, left_out = grid.shared("needs", lambda: _needs(grid))
    genes, free = train.without_clinical, apart(train).free[: train.n]
    spaces: dict[str, _SampleSpace | _GeneSpace] = {}
    for kernel in kernels:
        tall = kernel == "linear" and train.n > 1.5 * genes.n_genes
        spaces[kernel] = (
            _GeneSpace(genes, free) if tall else _SampleSpace(genes, free, kernel, least)
        )
    if train.target is None:
        level, targets = 0.0, np.where(train.y[:, None] == np.arange(train.n_classes), 1.0, -1.0)
    else:
        # Single precision would lose a small spread beside a large mean.
        level, left_out = train.target.mean(), False
        targets = train.target[:, None] - level
    solved: dict[tuple[str, float, bool], Fit] = {}
    fits = []
    for params in grid:
        space, weights = spaces[params["kernel"]], class_weights(train, params["class_weight"])
        key = params["kernel"], params["penalty"], is_balanced(params["class_weight"])
        if key not in solved:
            solved[key] = space.solve(targets, weights[train.y], params["penalty"], left_out)
            solved[key].free[0] += level
        fit = solved[key]
        if params["readout"] == "lda" and fit.left_out is not None:
            directions, offsets = _discriminant(fit.left_out, train.y, weights)
            fit = Fit(fit.coefficients @ directions, fit.free @ directions)
            fit.free[0] += offsets
        fits.append((space, fit))
    return fits


def _needs(grid: Grid) -> tuple[set[str], float, bool]:
    """A grid's kernels, its least penalty, and whether it wants leave-one-out scores."""
    kernels, penalties = set(grid.column("kernel").tolist()), grid.column("penalty")
    return kernels, float(penalties.min()), "lda" in grid.column("readout")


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
