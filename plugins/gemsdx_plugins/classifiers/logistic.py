"""Logistic regression with a ridge penalty, solved in the row space of the data."""

from __future__ import annotations

import numpy as np

from gemsdx import Array, Classifier, Floats, Grid, Ints, TrainingSet, jit
from gemsdx_plugins.classifiers.common import (
    ClassWeight,
    Count,
    Positive,
    class_weights,
    log_softmax,
)
from gemsdx_plugins.classifiers.row_space import row_space


class Logistic(Classifier):
    """The model of scikit-learn's `LogisticRegression`, with its meaning of `C`."""

    def __init__(
        self, C: Positive = 1.0, class_weight: ClassWeight = "none", max_iter: Count = 100
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.max_iter = max_iter

    def _solved(self, train: TrainingSet, grid: Grid) -> tuple[Floats, int]:
        """Configurations x (axes, then the bias) x classes, and the last solve's iterations."""
        space = row_space(train)
        design = np.column_stack([space.training, np.ones(train.n)])
        solved = np.zeros((len(grid), train.n_classes, design.shape[1]))
        start, last = solved[0], 0.0
        for place, params in enumerate(grid):
            # Two classes share one vector of weights, which the two columns here split in half.
            cost = params["C"] / (2 if train.n_classes == 2 else 1)
            costs = cost * class_weights(train, params["class_weight"])[train.y]
            # The solution under a stronger penalty is a good place to start.
            solved[place] = start if cost >= last else 0.0
            steps = _newton(design, train.y, costs, int(params["max_iter"]), solved[place])
            if steps == params["max_iter"]:
                train.warn(
                    "Logistic regression reached its iteration limit before converging. "
                    "Normalize the genes, lower C or raise max_iter."
                )
            start, last = solved[place], cost
        return solved.transpose(0, 2, 1), steps

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        solved = self._solved(train, grid)[0]
        scores: Floats = log_softmax(row_space(train).held_out @ solved[:, :-1] + solved[:, -1:])
        return scores

    def learn(self, train: TrainingSet) -> None:
        (solved,), self.n_iter_ = self._solved(train, self.own_grid(train))
        self.weights_, self.biases_ = row_space(train).on_genes(train, solved[:-1], solved[-1])

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return log_softmax(X @ xp.asarray(self.weights_) + xp.asarray(self.biases_))


@jit
def _newton(design: Floats, y: Ints, costs: Floats, limit: int, weights: Floats) -> int:
    """Newton's method with a backtracking search, until a step moves no logit by 1e-6."""
    (k, width), n = weights.shape, len(y)
    logits, shares = np.dot(weights, design.T), np.empty((k, n))
    errors, none = np.empty((k, n)), np.zeros((k, n))
    for iteration in range(1, limit + 1):
        loss = _loss(logits, none, 0.0, y, costs, shares)
        for i in range(n):
            others = 0.0
            for c in range(k):
                errors[c, i] = costs[i] * shares[c, i] if c != y[i] else 0.0
                others += errors[c, i]
            errors[y[i], i] = -others
        gradient = np.dot(errors, design)
        for c in range(k):
            for j in range(width - 1):
                gradient[c, j] += weights[c, j]
        step = _direction(design, shares, costs, gradient)
        moves = np.dot(step, design.T)
        slope, cross, square, furthest = 0.0, 0.0, 0.0, 0.0
        for c in range(k):
            for j in range(width):
                slope += gradient[c, j] * step[c, j]
            for j in range(width - 1):
                cross, square = cross + weights[c, j] * step[c, j], square + step[c, j] ** 2
            for i in range(n):
                furthest = max(furthest, abs(moves[c, i]))
        length = 1.0
        # A short step is always safe, and its gain may be lost in rounding.
        while length * furthest > 0.1:
            gain = _loss(logits, moves, length, y, costs, shares) - loss
            if gain + length * (cross + length * square / 2) <= 1e-4 * length * slope:
                break
            length /= 2
        for c in range(k):
            for j in range(width):
                weights[c, j] += length * step[c, j]
            for i in range(n):
                logits[c, i] += length * moves[c, i]
        if furthest < 1e-6:
            return iteration
    return limit


@jit
def _loss(
    logits: Floats, moves: Floats, length: float, y: Ints, costs: Floats, shares: Floats
) -> float:
    """The cross-entropy after a move, leaving the probabilities in `shares`."""
    (k, n), loss = logits.shape, 0.0
    for i in range(n):
        top, others = 0, 0.0
        for c in range(k):
            shares[c, i] = logits[c, i] + length * moves[c, i]
            top = c if shares[c, i] > shares[top, i] else top
        highest, own = shares[top, i], shares[y[i], i]
        for c in range(k):
            shares[c, i] = np.exp(shares[c, i] - highest)
            others += shares[c, i] if c != top else 0.0
        for c in range(k):
            shares[c, i] /= 1 + others
        loss += costs[i] * (np.log1p(others) + (highest - own))
    return loss


@jit
def _direction(design: Floats, shares: Floats, costs: Floats, gradient: Floats) -> Floats:
    """Newton's step, roughly, by conjugate gradients.

    On principal axes the Hessian is near its diagonal, which is therefore the preconditioner. It
    is averaged over the classes, so that the weights of each axis go on summing to zero.
    """
    (k, width), n = gradient.shape, len(costs)
    diagonal = np.ones(width)
    diagonal[-1] = 1e-300
    for i in range(n):
        curvature = 0.0
        for c in range(k):
            curvature += costs[i] * shares[c, i] * (1 - shares[c, i]) / (k - 1)
        for j in range(width):
            diagonal[j] += curvature * design[i, j] ** 2
    step, search, residual = np.zeros((k, width)), np.zeros((k, width)), gradient.copy()
    first, last = 0.0, np.inf
    for _ in range(2 * k * width):
        size = 0.0
        for j in range(width):
            mean = 0.0
            for c in range(k):
                mean += residual[c, j] / k
            for c in range(k):
                residual[c, j] -= mean
                size += residual[c, j] ** 2 / diagonal[j]
        first = first or size
        if not size > 1e-3 * first:
            break
        for c in range(k):
            for j in range(width):
                search[c, j] = size / last * search[c, j] - residual[c, j] / diagonal[j]
        moves = np.dot(search, design.T)
        for i in range(n):
            mean = 0.0
            for c in range(k):
                mean += shares[c, i] * moves[c, i]
            for c in range(k):
                moves[c, i] = costs[i] * shares[c, i] * (moves[c, i] - mean)
        bent, curvature = np.dot(moves, design), 0.0
        for c in range(k):
            for j in range(width):
                bent[c, j] += search[c, j] if j < width - 1 else 0.0
                curvature += bent[c, j] * search[c, j]
        if not curvature > 0:
            break
        for c in range(k):
            for j in range(width):
                step[c, j] += size / curvature * search[c, j]
                residual[c, j] += size / curvature * bent[c, j]
        last = size
    return step
