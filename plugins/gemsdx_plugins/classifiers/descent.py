"""The elastic net's path by coordinate descent (Friedman, Hastie and Tibshirani 2010)."""

from __future__ import annotations

from bisect import bisect_right
from operator import neg
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gemsdx import Floats, Ints, TrainingSet, inline, jit, simd
from gemsdx_plugins.classifiers.clinical import apart
from gemsdx_plugins.classifiers.common import FAINT_PENALTY
from gemsdx_plugins.classifiers.hazards import RiskSets, hazards, risk_sets

GAUSSIAN, BINOMIAL, MULTINOMIAL, COX = range(4)

# The path always steps down these penalties, so a fit does not depend on the rest of its grid.
LADDER = [float(f"{10 ** (-rung / 10):.2g}") for rung in range(1, 41)]

# Newton's step is trusted until it moves a logit or a log hazard this far.
_FURTHEST = 2.0
# A sample that is fitted perfectly keeps this much curvature.
_FLATTEST = 1e-5


class Problem(NamedTuple):
    """`columns` is features x samples, padded with zeros: `genes` centred genes, then free terms.

    `targets` is outputs x samples, and `costs` weighs each sample.
    """

    family: int
    columns: Floats
    genes: int
    targets: Floats
    costs: Floats
    sets: RiskSets


class State(NamedTuple):
    """Outputs x features `weights` and gradient `slopes`, and outputs x samples `predictors`."""

    weights: Floats
    slopes: Floats
    predictors: Floats


class Design:
    """A training set laid out for the descent, once for all of a grid."""

    def __init__(self, train: TrainingSet) -> None:
        self.split, n = apart(train), train.n
        genes, free = train.without_clinical, self.split.free
        self.genes, self.means = genes.n_genes, np.empty(genes.n_genes)
        self.columns = np.zeros((self.genes + free.shape[1], -(-n // simd.WIDTH) * simd.WIDTH))
        self.held_out = np.empty((len(self.columns), train.n_held_out))
        for part, block in genes.blocks(200):
            _centre_into(block, self.means[part], self.columns[part], self.held_out[part])
        self.columns[self.genes :, :n], self.held_out[self.genes :] = free[:n].T, free[n:].T


@jit
def _centre_into(block: Floats, means: Floats, columns: Floats, held_out: Floats) -> None:
    n = len(block) - held_out.shape[1]
    # Measured from the first sample, a constant gene is exactly zero.
    gaps = np.zeros(block.shape[1])
    for i in range(n):
        for j in range(len(gaps)):
            gaps[j] += block[i, j] - block[0, j]
    for j in range(len(gaps)):
        means[j] = mean = block[0, j] + gaps[j] / n
        for i in range(n):
            columns[j, i] = block[i, j] - mean
        for i in range(n, len(block)):
            held_out[j, i - n] = block[i, j] - mean


class Path:
    """The fits of one mix of penalties. Each starts from the rung of `LADDER` above it."""

    def __init__(
        self, train: TrainingSet, l1_ratio: float, costs: Floats, tol: float, max_iter: int
    ) -> None:
        self.design = design = train.shared("descent", lambda: Design(train))
        self._mean, self._unit = 0.0, 1.0
        if train.target is None:
            family = BINOMIAL if train.n_classes == 2 else MULTINOMIAL
            targets = np.eye(train.n_classes)[1 if family == BINOMIAL else 0 :, train.y]
        elif train.events is None:
            self._mean, self._unit = train.target.mean(), train.target.std() or 1.0
            family, targets = GAUSSIAN, (train.target[None] - self._mean) / self._unit
        else:
            family, targets = COX, np.zeros((1, train.n))
        targets, sets = np.ascontiguousarray(targets), risk_sets(train)
        self._problem = Problem(family, design.columns, design.genes, targets, costs, sets)
        self._limits, self.stopped, self.passes = (float(tol * train.n), int(max_iter)), False, 0
        zeros = np.zeros((len(targets), len(design.columns)))
        self._top = self._solved(State(zeros, zeros, np.zeros(targets.shape)), np.inf, 0.0)
        self._state, self._rung = self._top, 0
        if l1_ratio:
            self._l1 = float(np.abs(self._top.slopes[:, : design.genes]).max())
            self._l2 = self._l1 * (1 - l1_ratio) / l1_ratio
        else:
            self._l1, self._l2 = 0.0, float(np.vecdot(*[design.columns[: design.genes]] * 2).sum())
            self._l2 /= train.n

    def weights(self, penalty: float) -> Floats:
        """Scores x the design's features."""
        rungs = bisect_right(LADDER, -penalty, key=neg) if self._l1 else 0
        if rungs < self._rung:
            self._state, self._rung = self._top, 0
        for rung in LADDER[self._rung : rungs]:
            self._state = self._solved(self._state, rung * self._l1, rung * self._l2)
        state, self._rung = self._state, rungs
        if not rungs or LADDER[rungs - 1] != penalty:
            state = self._solved(state, penalty * self._l1, penalty * self._l2)
        weights = state.weights * self._unit
        weights[:, self.design.genes] += self._mean
        if self._problem.family == COX:
            weights[:, self.design.genes] = 0.0
        if self._problem.family == BINOMIAL:
            return np.concatenate([-weights, weights]) / 2
        return weights

    def _solved(self, start: State, l1: float, l2: float) -> State:
        state = State(*(part.copy() for part in start))
        passes = _solve(self._problem, state, float(l1), float(l2), *self._limits)
        self.passes, self.stopped = self.passes + passes, self.stopped or passes >= self._limits[1]
        return state


@jit
def _solve(
    problem: Problem, state: State, l1: float, l2: float, tolerance: float, limit: int
) -> int:
    """Solve among the genes that look likely, until no other gene wants to enter."""
    (k, features), width = state.weights.shape, problem.columns.shape[1]
    working, passes, entering = np.empty((k, features), np.bool_), 0, True
    for c in range(k):
        for j in range(features):
            free = j >= problem.genes
            working[c, j] = free | (state.weights[c, j] != 0) | (abs(state.slopes[c, j]) > l1)
    while entering:
        residuals, count = _newton(
            problem, working, l1, l2, tolerance, limit - passes, state.weights, state.predictors
        )
        passes, entering = passes + count, False
        for j in range(features):
            for c in range(k):
                state.slopes[c, j] = _dot(problem.columns, j * width, residuals, c * width, width)
                if abs(state.slopes[c, j]) > l1 and not working[c, j]:
                    working[c, j] = entering = True
    return passes


@jit
def _newton(
    problem: Problem,
    working: NDArray[np.bool_],
    l1: float,
    l2: float,
    tolerance: float,
    limit: int,
    weights: Floats,
    predictors: Floats,
) -> tuple[Floats, int]:
    """The outputs take turns to descend a quadratic model of the loss, in place.

    Returns the residuals, whose products with a column are its slopes, and the number of passes.
    """
    (k, n), width = predictors.shape, problem.columns.shape[1]
    residuals, curvature, left = np.zeros((k, width)), np.zeros(width), np.zeros(width)
    odds, passes, change = np.ones((k, n)), 0, np.inf
    chosen = [np.flatnonzero(working[c]) for c in range(k)]
    for c in range(k):
        _exponentiate(problem, predictors[c], odds[c])
    while change > tolerance and passes < limit:
        change = 0.0
        for c in range(k):
            _model(problem, predictors[c], odds, c, residuals[c], curvature)
            own, features = weights[c], chosen[c]
            moved = np.empty(len(features))
            for at in range(len(features)):
                moved[at] = own[features[at]]
            for i in range(n):
                left[i] = residuals[c, i]
            first, count = _descend(problem, features, curvature, l1, l2, tolerance, moved, left)
            change, passes, furthest = max(change, first), passes + count, 0.0
            for i in range(n):
                left[i] = (residuals[c, i] - left[i]) / curvature[i]
                furthest = max(furthest, abs(left[i]))
            share = 1.0 if problem.family == GAUSSIAN else _FURTHEST / max(furthest, _FURTHEST)
            for at in range(len(features)):
                own[features[at]] = share * moved[at] + (1 - share) * own[features[at]]
            for i in range(n):
                predictors[c, i] += share * left[i]
            _exponentiate(problem, predictors[c], odds[c])
    for c in range(k):
        _model(problem, predictors[c], odds, c, residuals[c], curvature)
    return residuals, passes


@jit
def _exponentiate(problem: Problem, predictor: Floats, odds: Floats) -> None:
    if problem.family in (BINOMIAL, MULTINOMIAL):
        for i in range(len(odds)):
            odds[i] = np.exp(min(max(predictor[i], -500.0), 500.0))


@jit
def _model(
    problem: Problem, predictor: Floats, odds: Floats, c: int, residual: Floats, curvature: Floats
) -> None:
    """For each sample, minus the loss's slope in output `c`, and its curvature or a bound on it."""
    if problem.family == COX:
        expected = hazards(problem.sets, predictor).expected
        for i in range(len(predictor)):
            residual[i] = problem.sets.events[i] - expected[i]
            curvature[i] = max(expected[i], _FLATTEST)
        return
    for i in range(len(predictor)):
        mean, variance = predictor[i], 1.0
        if problem.family != GAUSSIAN:
            total = 1.0 if problem.family == BINOMIAL else 0.0
            for other in range(len(odds)):
                total += odds[other, i]
            mean = odds[c, i] / total
            variance = max(mean * (1 - mean), _FLATTEST)
        residual[i] = problem.costs[i] * (problem.targets[c, i] - mean)
        curvature[i] = problem.costs[i] * variance


@jit
def _descend(
    problem: Problem,
    features: Ints,
    curvature: Floats,
    l1: float,
    l2: float,
    tolerance: float,
    weights: Floats,
    residual: Floats,
) -> tuple[float, int]:
    """One pass over `features`, then a few over those that it kept.

    Returns the largest gain of the first pass, and the number of passes. The model is only a
    model, so it is left once the gains have fallen well below the first.
    """
    columns, width = problem.columns, problem.columns.shape[1]
    bends, live = np.full(len(features), np.nan), np.arange(len(features))
    count, first = len(live), 0.0
    for passes in range(1, 101):
        largest, kept = 0.0, 0
        for place in range(count):
            at = live[place]
            start, cut, ridge = features[at] * width, l1, l2
            if features[at] >= problem.genes:
                cut, ridge = 0.0, 0.0 if features[at] == problem.genes else FAINT_PENALTY
            slope = _dot(columns, start, residual, 0, width)
            if weights[at] == 0 and abs(slope) <= cut:
                continue
            if passes == 1:
                bends[at] = _weighted_square(columns, start, curvature)
            pull = slope + bends[at] * weights[at]
            new = np.sign(pull) * max(abs(pull) - cut, 0.0) / (bends[at] + ridge)
            step, weights[at] = weights[at] - new, new
            for i in range(0, width, simd.WIDTH):
                shift = simd.load(columns, start + i) * simd.load(curvature, i)
                moved = simd.multiply_add(simd.fill(step), shift, simd.load(residual, i))
                simd.store(residual, i, moved)
            largest = max(largest, (bends[at] + ridge) * step * step)
            live[kept], kept = at, kept + 1
        count, first = kept, first or largest
        if largest <= max(tolerance, 0.05 * first):
            break
    return first, passes


@inline
def _dot(a: Floats, from_a: int, b: Floats, from_b: int, width: int) -> float:
    sums = simd.fill(0.0)
    for i in range(0, width, simd.WIDTH):
        sums = simd.multiply_add(simd.load(a, from_a + i), simd.load(b, from_b + i), sums)
    total: float = simd.total(sums)
    return total


@inline
def _weighted_square(columns: Floats, start: int, weights: Floats) -> float:
    sums = simd.fill(0.0)
    for i in range(0, len(weights), simd.WIDTH):
        value = simd.load(columns, start + i)
        sums = simd.multiply_add(value * value, simd.load(weights, i), sums)
    total: float = simd.total(sums)
    return total
