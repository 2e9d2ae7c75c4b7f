"""Sequential minimal optimization with second-order pair selection (Fan, Chen and Lin 2005).

It starts from zero, breaks ties and stops as LIBSVM does, so that where the tolerance decides a
prediction it mostly decides it the same way. Multipliers are signed: `beta` is label x alpha, and
the `residual` of a sample is its label less its decision value without the bias.
"""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Ints, jit, simd
from gemsdx_plugins.classifiers.kernels import (
    BALANCED,
    COST,
    KERNEL,
    LIMIT,
    TOLERANCE,
    kernel_matrix,
)

# Added to a residual to bar its sample from a choice. Finite, so that it can carry a tag.
_BARRED = 1e300
# LIBSVM's stand-in for a curvature that is not positive.
_FLAT = 1e-12


@jit
def solve_each(
    grams: Floats,
    norms: Floats,
    genes: Ints,
    y: Ints,
    signs: Floats,
    weights: Floats,
    kernels: Floats,
    solves: Floats,
) -> tuple[Floats, int]:
    """`solve_grid`'s values, one sample a row, and its stopped solves, for several matrices."""
    size = len(solves) * (grams.shape[1] - len(y))
    values, stopped = np.empty((len(grams) * size, len(signs))), 0
    flat = values.reshape(len(grams), size * len(signs))
    for place in range(len(grams)):
        solved = solve_grid(
            grams[place], norms[place], genes[place], y, signs, weights, kernels, solves
        )
        for at, value in enumerate(solved[2].ravel()):
            flat[place, at] = value
        stopped += solved[3]
    return values, stopped


@jit
def solve_grid(
    gram: Floats,
    norms: Floats,
    genes: int,
    y: Ints,
    signs: Floats,
    weights: Floats,
    kernels: Floats,
    solves: Floats,
) -> tuple[Floats, Floats, Floats, int]:
    """The fields of `Machines`, for every configuration of `Settings` and every row of `signs`.

    `signs` is machines x classes: a machine's value is positive for the classes marked -1,
    negative for those marked 1, and it is not trained on those marked 0.
    """
    n, machines = len(y), len(signs)
    coefficients = np.zeros((len(solves), machines, n))
    biases = np.zeros((len(solves), machines))
    values = np.empty((len(solves), len(gram) - n, machines))
    members, stopped = np.empty(n + 1, np.intp), 0
    # Machines that train on every sample share one matrix, and are solved together.
    together = machines if np.count_nonzero(signs) == signs.size else 1
    for place in range(len(kernels)):
        kernel = kernel_matrix(gram, norms, genes, kernels[place])
        chosen = np.flatnonzero(solves[:, KERNEL] == place)
        for first in range(0, machines, together):
            size = 0
            for t in range(n):
                members[size] = t
                size += signs[first, y[t]] != 0
            count = together * len(chosen)
            bounds, stops = np.empty((count, size)), np.empty((count, 2))
            for q in range(count):
                c, m = chosen[q // together], first + q % together
                stops[q, 0], stops[q, 1] = solves[c, TOLERANCE], solves[c, LIMIT]
                for t in range(size):
                    label = y[members[t]]
                    weight = weights[label] if solves[c, BALANCED] else 1.0
                    bounds[q, t] = signs[m, label] * solves[c, COST] * weight
            betas, offsets, unfinished = _solve(kernel, members[:size], bounds, stops)
            stopped += unfinished
            for q in range(count):
                c, m = chosen[q // together], first + q % together
                biases[c, m] = -offsets[q]
                for t in range(size):
                    coefficients[c, m, members[t]] = -betas[q, t]
                for row in range(n, len(kernel)):
                    sums, own = simd.fill(0.0), (c * machines + m) * n
                    for t in range(0, n, simd.WIDTH):
                        factor = simd.load_some(coefficients, own + t, n - t)
                        sums = simd.multiply_add(
                            simd.load_some(kernel, row * n + t, n - t), factor, sums
                        )
                    values[c, row - n, m] = simd.total(sums) + biases[c, m]
    return coefficients, biases, values, stopped


@jit
def _solve(
    kernel: Floats, members: Ints, bounds: Floats, stops: Floats
) -> tuple[Floats, Floats, int]:
    """Solve several problems on one kernel; each multiplier lies between 0 and its signed bound.

    One iteration is a chain of dependent steps, so the problems take turns at each step and the
    processor overlaps them. Returns multipliers, biases and how many met their iteration limit.
    """
    count, n = bounds.shape
    K, diagonal = simd.empty(n, n), simd.empty(1, n)
    width, mask = K.shape[1], simd.WIDTH - 1
    while mask < width - 1:
        mask = 2 * mask + 1
    residual, no_rise, no_fall = simd.empty(count, n), simd.empty(count, n), simd.empty(count, n)
    betas, biases = np.zeros((count, n)), np.full(count, np.nan)
    diagonal[:] = 0
    for i in range(n):
        if n == kernel.shape[1]:
            for t in range(0, n, simd.WIDTH):
                simd.store(K, i * width + t, simd.load_some(kernel, i * n + t, n - t))
        else:
            simd.store(K, (i + 1) * width - simd.WIDTH, simd.fill(0.0))
            for t in range(n):
                K[i, t] = kernel[np.uintp(members[i]), np.uintp(members[t])]
        diagonal[0, i] = K[i, i]
        if not abs(K[i, i]) < _BARRED:
            return betas, biases, 0
    for q in range(count):
        for t in range(width):
            label = np.sign(bounds[q, t]) if t < n else 0.0
            residual[q, t] = label
            no_rise[q, t] = 0.0 if label > 0 else _BARRED
            no_fall[q, t] = 0.0 if label < 0 else _BARRED

    live, rising, falling = np.arange(count), np.zeros(count, np.uintp), np.zeros(count, np.uintp)
    steps, alive, iteration, unfinished = np.zeros(count), count, 0, 0
    while alive:
        # Apply the last step, and find the multiplier that gains most from rising.
        for a in range(alive):
            p = np.uintp(live[a])
            own, first, second = (
                live[a] * width,
                np.intp(rising[p]) * width,
                np.intp(falling[p]) * width,
            )
            step, best = simd.fill(steps[p]), simd.fill(-np.inf)
            for t in range(0, width, simd.WIDTH):
                change = simd.load(K, second + t) - simd.load(K, first + t)
                moved = simd.multiply_add(step, change, simd.load(residual, own + t))
                simd.store(residual, own + t, moved)
                best = simd.greater(simd.tagged(moved - simd.load(no_rise, own + t), t, mask), best)
            rising[p] = simd.tag_of_greatest(best, mask)
        # Find the partner with which it lowers the objective most.
        for a in range(alive):
            p = np.uintp(live[a])
            high = rising[p]
            own, first = live[a] * width, np.intp(high) * width
            top, corner, best = (
                simd.fill(residual[p, high]),
                simd.fill(diagonal[0, high]),
                simd.fill(-1.0),
            )
            for t in range(0, width, simd.WIDTH):
                gap = simd.greater(
                    top - simd.load(residual, own + t) - simd.load(no_fall, own + t), simd.fill(0.0)
                )
                curve = simd.multiply_add(
                    simd.fill(-2.0), simd.load(K, first + t), corner + simd.load(diagonal, t)
                )
                best = simd.greater(
                    simd.tagged(gap * gap / simd.greater(curve, simd.fill(_FLAT)), t, mask), best
                )
            falling[p] = simd.tag_of_greatest(best, mask)
        # Move the pair, or finish.
        kept = 0
        for a in range(alive):
            p = np.uintp(live[a])
            high, low = rising[p], falling[p]
            top = residual[p, high] - no_rise[p, high]
            gap = top - residual[p, low] - no_fall[p, low]
            spent = iteration >= stops[p, 1]
            if spent or not gap >= stops[p, 0]:
                lowest = simd.fill(-np.inf)
                for t in range(live[a] * width, (live[a] + 1) * width, simd.WIDTH):
                    lowest = simd.greater(
                        simd.fill(0.0) - simd.load(residual, t) - simd.load(no_fall, t), lowest
                    )
                bottom = -simd.greatest(lowest)
                converged = not (top - bottom >= stops[p, 0] and gap > 0)
                if spent or converged:
                    unfinished += not converged
                    free, sums = 0, 0.0
                    for t in range(n):
                        inside = no_rise[p, t] + no_fall[p, t] == 0
                        free, sums = free + inside, sums + inside * residual[p, t]
                    biases[p] = sums / free if free else (top + bottom) / 2
                    continue
            ceiling, floor = max(bounds[p, high], 0.0), min(bounds[p, low], 0.0)
            up, down = ceiling - betas[p, high], betas[p, low] - floor
            curve = max(diagonal[0, high] + diagonal[0, low] - 2 * K[high, low], _FLAT)
            steps[p] = size = min(gap / curve, up, down)
            betas[p, high] = ceiling if size == up else betas[p, high] + size
            betas[p, low] = floor if size == down else betas[p, low] - size
            no_rise[p, high], no_fall[p, high] = _BARRED * (size == up), 0.0
            no_rise[p, low], no_fall[p, low] = 0.0, _BARRED * (size == down)
            live[kept] = live[a]
            kept += 1
        alive, iteration = kept, iteration + 1
    return betas, biases, unfinished
