"""Sequential minimal optimization with second-order pair selection (Fan, Chen and Lin 2005)."""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Ints, jit
from gemsdx_plugins.classifiers.kernels import (
    BALANCED,
    COST,
    KERNEL,
    LIMIT,
    TOLERANCE,
    kernel_matrix,
)


@jit
def solve(
    K: Floats, sign: Floats, cost: Floats, tolerance: float, limit: int
) -> tuple[Floats, float, bool]:
    n = len(sign)
    beta, f = np.zeros(n), sign.copy()
    upper, lower = np.where(sign > 0, cost, 0.0), np.where(sign > 0, 0.0, -cost)
    done = False
    for _ in range(limit):
        i, top, bottom, j, gain = -1, -np.inf, np.inf, -1, 0.0
        for t in range(n):
            if beta[t] < upper[t] and f[t] >= top:
                i, top = t, f[t]
        for t in range(n):
            if beta[t] > lower[t]:
                bottom = min(bottom, f[t])
                if f[t] < top:
                    g = (top - f[t]) ** 2 / max(K[i, i] + K[t, t] - 2 * K[i, t], 1e-12)
                    if g >= gain:
                        j, gain = t, g
        if top - bottom < tolerance or j < 0:
            done = True
            break
        step = (top - f[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min(step, upper[i] - beta[i], beta[j] - lower[j])
        beta[i] = upper[i] if step == upper[i] - beta[i] else beta[i] + step
        beta[j] = lower[j] if step == beta[j] - lower[j] else beta[j] - step
        for t in range(n):
            f[t] -= step * (K[i, t] - K[j, t])
    free = (beta > lower) & (beta < upper)
    return beta, f[free].mean() if free.any() else (top + bottom) / 2, done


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
    n = len(y)
    coefficients = np.zeros((len(solves), len(signs), n))
    biases = np.zeros((len(solves), len(signs)))
    values = np.zeros((len(solves), len(gram) - n, len(signs)))
    stopped = 0
    for place in range(len(kernels)):
        K = kernel_matrix(gram, norms, genes, kernels[place])
        for m in range(len(signs)):
            members = np.flatnonzero(signs[m][y])
            part = np.ascontiguousarray(K[members][:, members])
            for c in range(len(solves)):
                if solves[c, KERNEL] == place:
                    cost = solves[c, COST] * (
                        weights[y[members]] if solves[c, BALANCED] else np.ones(len(members))
                    )
                    beta, bias, done = solve(
                        part,
                        signs[m][y[members]],
                        cost,
                        solves[c, TOLERANCE],
                        int(solves[c, LIMIT]),
                    )
                    stopped += not done
                    coefficients[c, m][members], biases[c, m] = -beta, -bias
                    for t in range(n, len(K)):
                        values[c, t - n, m] = (K[t] * coefficients[c, m]).sum() - bias
    return coefficients, biases, values, stopped
