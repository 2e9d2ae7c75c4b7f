"""Multiclass SVMs that solve one problem for all classes at once.

Both duals have a coefficient for each sample and class. A sample's coefficients sum to zero, and
those of its wrong classes are not positive; the two differ in how the cost bounds them.
"""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Grid, Ints, TrainingSet, inline, jit
from gemsdx_plugins.classifiers.common import shuffle
from gemsdx_plugins.classifiers.kernels import (
    BALANCED,
    COST,
    KERNEL,
    LIMIT,
    TOLERANCE,
    KernelMachine,
    Machines,
    kernel_matrix,
    settings,
)


class WestonWatkins(KernelMachine):
    """Weston and Watkins (1999), in the bounded form of Hsu and Lin (2002) that BSVM solves.

    Minimises sum(|w_m|^2 + b_m^2) / 2 + C * sum(slack), with a slack for each sample and wrong
    class that makes up a margin of 2.
    """

    def machines(self, train: TrainingSet, grid: Grid) -> Machines:
        return _joint_machines(train, grid, one_slack=False)


class CrammerSinger(KernelMachine):
    """Crammer and Singer (2001), which has no bias.

    Minimises sum(|w_m|^2) / 2 + C * sum(slack), with one slack for each sample that makes up a
    margin of 1 over its strongest wrong class.
    """

    def machines(self, train: TrainingSet, grid: Grid) -> Machines:
        return _joint_machines(train, grid, one_slack=True)


def _joint_machines(train: TrainingSet, grid: Grid, one_slack: bool) -> Machines:
    kernels, solves = settings(grid)
    n, k = train.n, train.n_classes
    # A regularised bias is the weight of one more, constant, feature.
    constant = 0.0 if one_slack else 1.0
    coefficients = np.zeros((len(grid), k, n))
    values = np.empty((len(grid), train.n_held_out, k))
    weights, stopped = train.samples.balancing_weights[train.y], 0
    for place, kernel in enumerate(kernels):
        K = kernel_matrix(train.gram, train.norms, train.n_genes, kernel)[:, :n] + constant
        own = (solves[:, KERNEL] == place).nonzero()[0]
        stopped += _solve_costs(K[:n], train.y, weights, one_slack, solves, own, coefficients)
        values[own] = K[n:] @ coefficients[own].transpose(0, 2, 1)
    return Machines(coefficients, constant * coefficients.sum(axis=2), values, stopped)


@jit
def _solve_costs(
    K: Floats, y: Ints, weights: Floats, one_slack: bool, solves: Floats, own: Ints, out: Floats
) -> int:
    """Solve the configurations that share a kernel; count those that reached their limit.

    K is split into `rest` + u u', where u is each sample's extent along the mean sample.
    """
    n = len(y)
    u, rest, costs, total, trace = np.zeros(n), np.empty((n, n)), np.empty(n), 0.0, 0.0
    for i in range(n):
        for j in range(n):
            u[j] += K[i, j]
        trace += abs(K[i, i])
    if not trace < np.inf:
        raise ValueError("the kernel overflows; normalize the genes")
    for i in range(n):
        total += u[i]
    for i in range(n):
        u[i] = u[i] / np.sqrt(total) if total > 1e-6 * trace else 0.0
    for i in range(n):
        for j in range(n):
            rest[i, j] = K[i, j] - u[i] * u[j]
    stopped = 0
    for c in own:
        for i in range(n):
            costs[i] = solves[c, COST] * (weights[i] if solves[c, BALANCED] else 1.0)
        limit = int(solves[c, LIMIT])
        stopped += not _descend(rest, u, y, costs, one_slack, solves[c, TOLERANCE], limit, out[c])
    return stopped


@jit
def _descend(
    rest: Floats,
    u: Floats,
    y: Ints,
    costs: Floats,
    one_slack: bool,
    tolerance: float,
    limit: int,
    beta: Floats,
) -> bool:
    """Block coordinate descent on the dual, a sample at a time, in a new order on every pass.

    Expression profiles are much alike, so u u' dwarfs the rest of the kernel, and plain descent
    crawls. Only a `share` of that term is therefore kept in each step. The remainder acts through
    a shadow of each class's sum along u, updated after each pass, which leaves the optimum where it
    is. The share rises while the shadows lag behind, and its floor creeps up to 1, where this is
    plain descent and sure to converge.
    """
    k, n = beta.shape
    margin = 1.0 if one_slack else 2.0
    values, along, shadows = np.zeros((k, n)), np.zeros(k), np.zeros(k)
    wants, order = np.empty(k), np.empty(n, np.intp)
    spread, extent, reach = 0.0, 0.0, 0.0
    for i in range(n):
        order[i], reach = i, max(reach, abs(u[i]))
        spread, extent = spread + abs(rest[i, i]), extent + u[i] * u[i]
    flattest = 1e-9 * (spread + extent) / n + 1e-300
    share = floor = min(1.0, max(0.1 * spread / extent, 1e-4)) if extent > 0 else 1.0
    state, steps = 1, 0
    while steps < limit:
        state, moved, lag, unit = shuffle(order, n, state), 0.0, 0.0, 1.0
        for place in range(n):
            i = order[place]
            own, cost = y[i], costs[i]
            curvature = max(rest[i, i] + share * u[i] * u[i], flattest)
            inverse, lowest = 1 / curvature, np.inf
            for m in range(k):
                felt = shadows[m] + share * (along[m] - shadows[m])
                wants[m] = (values[m, i] + u[i] * felt) * inverse - beta[m, i]
                lowest = min(lowest, wants[m])
            # A lift beyond this one also meets every bound, and would round a small cost away.
            lift = min(margin * inverse - wants[own], k * cost - lowest)
            for m in range(k):
                wants[m] += lift
            wants[own] = 0.0
            _project(wants, cost, one_slack)
            total, change = 0.0, 0.0
            for m in range(k):
                total += wants[m]
            wants[own] = -total
            for m in range(k):
                change = max(change, abs(wants[m] + beta[m, i]))
            # At a low cost every decision value is tiny, and so must the tolerance be.
            unit, change = min(1.0, cost * curvature), change / min(inverse, cost)
            moved = max(moved, change)
            if change < 0.1 * tolerance * share:
                continue
            steps += 1
            for m in range(k):
                step = -wants[m] - beta[m, i]
                if step != 0:
                    beta[m, i] = -wants[m]
                    along[m] += step * u[i]
                    for j in range(n):
                        values[m, j] += step * rest[i, j]
        for m in range(k):
            lag = max(lag, abs(along[m] - shadows[m]) * reach / unit)
            shadows[m] += share * (along[m] - shadows[m])
        if max(moved, (1 - share) * lag) < tolerance:
            return True
        steps += 1
        if share * lag > 3 * moved:
            share *= 2
        elif share * lag < 0.75 * moved:
            share /= 1.5
        floor = min(1.004 * floor, 1.0)
        share = min(max(share, floor), 1.0)
    return False


@inline
def _project(wants: Floats, cost: float, one_slack: bool) -> None:
    """Replace each wish v by its multiplier a, minimising (|a|^2 + sum(a)^2) / 2 - v.a.

    The multipliers are not negative, and the cost bounds their sum (one slack) or each of them.
    All are max(v - level, 0) at one level, which Newton's method finds exactly.
    """
    ceiling, level = np.inf, 0.0
    while True:
        level, before = 0.0, -1
        while True:
            free, total = 0, 0.0
            for m in range(len(wants)):
                v = wants[m]
                if v >= ceiling:
                    total += cost
                elif v > level:
                    free, total = free + 1, total + v
            if free == before:
                break
            before, level = free, max(level, total / (free + 1))
            if one_slack and free:
                level = max(level, (total - cost) / free)
        lowest = ceiling
        for m in range(0 if one_slack else len(wants)):
            if level + cost < wants[m] < lowest:
                lowest = wants[m]
        if lowest == ceiling:
            break
        ceiling = lowest
    for m in range(len(wants)):
        wants[m] = min(max(wants[m] - level, 0.0), cost)
