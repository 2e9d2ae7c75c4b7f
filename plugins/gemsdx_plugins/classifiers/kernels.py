"""What all support vector machines share: parameters, kernels, and scoring new samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, Shape, TrainingSet, jit
from gemsdx_plugins.classifiers.common import ClassWeight, Positive, gene_weights, is_balanced

# The columns of `Settings.kernels` and `Settings.solves`. A degree of 0 is the RBF kernel, and a
# gamma of 0 is 1 / genes.
DEGREE, GAMMA, COEF0 = range(3)
KERNEL, COST, BALANCED, TOLERANCE, LIMIT = range(5)


class Settings(NamedTuple):
    """A grid as numbers: its distinct kernels, and a row for each configuration that names one."""

    kernels: Floats
    solves: Floats


class Machines(NamedTuple):
    """Configurations x machines: `coefficients` (x training samples) and `biases`.

    `values` is configurations x held-out samples x machines, and `stopped` counts the solves that
    reached their iteration limit.
    """

    coefficients: Floats
    biases: Floats
    values: Floats
    stopped: int


def settings(grid: Grid) -> Settings:
    """The grid in the form that compiled solvers take."""

    def encode() -> Settings:
        kernels: dict[tuple[float, float, float], int] = {}
        solves = []
        for p in grid:
            gamma = 0.0 if p["gamma"] == "auto" else p["gamma"]
            kernel = {
                "linear": (1, 1.0, 0.0),
                "poly": (p["degree"], gamma, p["coef0"]),
                "rbf": (0, gamma, 0.0),
            }[p["kernel"]]
            place = kernels.setdefault(kernel, len(kernels))
            solves.append([place, p["C"], is_balanced(p["class_weight"]), p["tol"], p["max_iter"]])
        return Settings(np.array(list(kernels), np.float64), np.array(solves, np.float64))

    return grid.shared("settings", encode)


@jit
def kernel_matrix(gram: Floats, norms: Floats, genes: int, kernel: Floats) -> Floats:
    """One row of `Settings.kernels` applied to a training set's Gram matrix."""
    gamma, coef0, degree = kernel[GAMMA] or 1 / genes, kernel[COEF0], int(kernel[DEGREE])
    out = np.empty(gram.shape)
    if degree == 0:
        for i in range(len(gram)):
            for j in range(gram.shape[1]):
                out[i, j] = np.exp(-gamma * max(norms[i] + norms[j] - 2 * gram[i, j], 0.0))
        return out
    products, flat = gram.ravel(), out.ravel()
    for j in range(len(flat)):
        base = gamma * products[j] + coef0
        flat[j] = base * (base if degree > 1 else 1.0) * (base if degree > 2 else 1.0)
    for _ in range(degree - 3):
        for j in range(len(flat)):
            flat[j] *= gamma * products[j] + coef0
    return out


def report_limit(train: TrainingSet, stopped: int) -> None:
    """Tell the user if any solve reached its iteration limit."""
    if stopped:
        train.warn(
            "An SVM reached its iteration limit before converging. Normalize the genes, "
            "lower C or raise max_iter."
        )


class KernelMachine(Classifier):
    """Machines of the form sum(coefficient * kernel(sample, support vector)) + bias.

    The polynomial kernel is (gamma x.y + coef0)^degree and the RBF kernel exp(-gamma |x - y|^2);
    gamma = "auto" is 1 / genes. Subclasses implement `machines`, and `combine` unless there is
    one machine for each class.
    """

    def __init__(
        self,
        kernel: Literal["linear", "poly", "rbf"] = "poly",
        C: Positive = 1.0,
        degree: Annotated[int, Field(ge=1, le=20)] = 1,
        gamma: Positive | Literal["auto"] = "auto",
        coef0: Annotated[float, Field(allow_inf_nan=False)] = 0.0,
        class_weight: ClassWeight = "none",
        tol: Positive = 1e-3,
        max_iter: Annotated[int, Field(ge=1)] = 1_000_000,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        unused = {"linear": ("degree", "coef0", "gamma"), "rbf": ("degree", "coef0"), "poly": ()}
        dropped = unused[params.get("kernel", self.kernel)]
        return [{name: value for name, value in params.items() if name not in dropped}]

    def machines(self, train: TrainingSet, grid: Grid) -> Machines:
        """Solve every configuration."""
        raise NotImplementedError

    def combine(self, values: Array, classes: int) -> Array:
        """Samples x classes scores from samples x machines decision values."""
        return values

    def _solved(self, train: TrainingSet, grid: Grid) -> Machines:
        machines = self.machines(train, grid)
        report_limit(train, machines.stopped)
        return machines

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        values = self._solved(train, grid).values
        scores: Floats = self.combine(values.reshape(-1, values.shape[2]), train.n_classes)
        return scores.reshape(len(grid), train.n_held_out, train.n_classes)

    def learn(self, train: TrainingSet) -> None:
        grid = self.own_grid(train)
        machines = self._solved(train, grid)
        coefficients, self.biases_ = machines.coefficients[0].T, machines.biases[0]
        degree, gamma, self.coef0_ = settings(grid).kernels[0].tolist()
        self.degree_, self.gamma_ = int(degree), gamma or 1 / train.n_genes
        self.n_classes_ = train.n_classes
        self.holds_samples_ = self.degree_ != 1
        if not self.holds_samples_:
            self.vectors_ = gene_weights(train, coefficients) * self.gamma_
            self.biases_ = self.biases_ + self.coef0_ * coefficients.sum(axis=0)
        else:
            support = coefficients.any(axis=1)
            self.vectors_, self.coefficients_ = train.X[support].T, coefficients[support]
            self.norms_ = train.norms[: train.n][support]

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        values = X @ xp.asarray(self.vectors_)
        if self.degree_ == 0:
            distances = xp.sum(X * X, axis=1, keepdims=True) + xp.asarray(self.norms_) - 2 * values
            values = xp.exp(-self.gamma_ * distances) @ xp.asarray(self.coefficients_)
        elif self.degree_ > 1:
            kernel = (self.gamma_ * values + self.coef0_) ** float(self.degree_)
            values = kernel @ xp.asarray(self.coefficients_)
        return self.combine(values + xp.asarray(self.biases_), self.n_classes_)
