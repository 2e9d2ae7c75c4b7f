"""Tests of whether a gene depends on a target, given some other genes.

A test gives its statistic over the critical value, so more than 1 means dependent. The genes in
play sit in numbered slots, whose products are computed once for the many subsets that are tried.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gemsdx import Floats, Ints, TrainingSet, jit

# A gene with less than this share of its variance left is determined by the genes given.
_DETERMINED = 1e-10

# G-squared is trusted with this many samples for each degree of freedom.
_SAMPLES_A_DEGREE = 5


class Evidence(NamedTuple):
    """What the tests against one target read. Fisher's z fills the first two, G-squared the next.

    `unit` is genes x samples, centred and of length 1, and `explained` their products with an
    orthonormal basis of the target. `codes` is genes x samples of `levels` values, and `target`
    has `states` values; `terms` is n log n for each count. `critical` is by the number of genes
    given, or by degrees of freedom. `deepest` is the most genes that a test can be given.
    """

    unit: Floats
    explained: Floats
    codes: Any
    target: Any
    levels: int
    states: int
    terms: Floats
    critical: Floats
    deepest: int


_NO_FLOATS = np.empty((1, 0))
_NO_COUNTS = np.empty((1, 0), np.uint8), np.empty(0, np.intp), 0, 0, np.empty(0)


class FisherZ:
    """Partial correlation. More than two classes take its multiple form, an F test."""

    def __init__(self, train: TrainingSet, alpha: float, depth: int) -> None:
        self._train, self._alpha, self._depth = train, alpha, depth
        self._unit = train.shared("unit genes", lambda: _unit_genes(train))

    def against(self, gene: int | None) -> Evidence:
        """The evidence with a gene as the target, or with the diagnosis."""
        train = self._train
        if gene is None:
            basis = np.eye(train.n_classes)[train.y] / np.sqrt(train.samples.counts)
            freedom = train.n_classes - 1
        else:
            basis, freedom = self._unit[gene][:, None], 1
        # The critical values of r^2 / (1 - r^2), where r is the partial correlation.
        left = train.n - np.arange(min(self._depth, train.n) + 1) - max(3, freedom + 1)
        deepest, left = int(np.count_nonzero(left[1:] > 0)), np.maximum(left, 1)
        if freedom == 1:
            critical = np.sinh(-special.ndtri(self._alpha / 2) / np.sqrt(left)) ** 2
        else:
            critical = 1 / special.betaincinv(left / 2, freedom / 2, self._alpha) - 1
        explained = self._unit @ basis
        return Evidence(self._unit, explained, *_NO_COUNTS, critical, deepest)


def _unit_genes(train: TrainingSet) -> Floats:
    length = np.where(train.deviation > 0, train.deviation * np.sqrt(train.n), np.inf)
    unit = np.empty((train.n_genes, train.n))
    for part, block in train.blocks():
        unit[part] = ((block[: train.n] - train.mean[part]) / length[part]).T
    return unit


class GSquared:
    """The likelihood-ratio test on genes cut into `levels` at their training quantiles."""

    def __init__(self, train: TrainingSet, alpha: float, depth: int, levels: int) -> None:
        self._train, self._alpha, self._depth = train, alpha, depth
        self._codes = train.shared(("levels", levels), lambda: discretise(train.X.T, levels))

    def against(self, gene: int | None) -> Evidence:
        """The evidence with a gene as the target, or with the diagnosis."""
        train = self._train
        target = train.y if gene is None else self._codes[gene]
        states, used = int(target.max()) + 1, max(int(self._codes.max()) + 1, 2)
        freedom, deepest = (used - 1) * max(states - 1, 1), 0
        while deepest < self._depth and freedom * used * _SAMPLES_A_DEGREE <= train.n:
            freedom, deepest = freedom * used, deepest + 1
        critical = special.chdtri(np.arange(freedom + 1), self._alpha)
        counts = np.arange(train.n + 1)
        tables = self._codes, target.astype(np.intp), used, states, special.xlogy(counts, counts)
        return Evidence(_NO_FLOATS, _NO_FLOATS, *tables, critical, deepest)


def discretise(genes: Floats, levels: int) -> Any:
    """Genes x samples in groups of equal size. A gene with few distinct values keeps them apart."""
    rising = np.sort(genes, axis=1)
    distinct = np.cumsum(np.diff(rising, axis=1, prepend=rising[:, :1]) > 0, axis=1)
    few, codes = distinct[:, -1] < levels, np.zeros(genes.shape, np.uint8)
    for level in range(1, levels):
        below = np.where(few, (distinct < level).sum(axis=1), -(-level * genes.shape[1] // levels))
        codes += genes > np.take_along_axis(rising, below[:, None] - 1, axis=1)
    return codes


class Slots(NamedTuple):
    """The `genes` in play, their `products` before and after removing the target, and scratch."""

    genes: Ints
    products: Floats
    matrix: Floats
    table: Ints


def make_slots(evidence: Evidence, count: int) -> Slots:
    """Room for `count` genes."""
    size = evidence.deepest + 1
    cells = evidence.levels**size * evidence.states
    table = np.zeros(cells, np.intp)
    return Slots(
        np.zeros(count, np.intp), np.zeros((2, count, count)), np.zeros((size, size)), table
    )


@jit
def seat(evidence: Evidence, slots: Slots, slot: int, gene: int) -> None:
    """Put a gene in a slot, beside the genes in the slots before it."""
    genes, products, unit, explained = (
        slots.genes,
        slots.products,
        evidence.unit,
        evidence.explained,
    )
    genes[slot] = gene
    if evidence.levels:
        return
    for other in range(slot + 1):
        whole, part, partner = 0.0, 0.0, genes[other]
        for i in range(unit.shape[1]):
            whole += unit[gene, i] * unit[partner, i]
        for i in range(explained.shape[1]):
            part += explained[gene, i] * explained[partner, i]
        products[0, slot, other] = products[0, other, slot] = whole
        products[1, slot, other] = products[1, other, slot] = whole - part


@jit
def dependence(evidence: Evidence, slots: Slots, chosen: Ints, given: int) -> float:
    """The test of the slot `chosen[given]`, given the slots before it in `chosen`."""
    if evidence.levels:
        return _g_squared(evidence, slots, chosen, given)
    before = _residual(slots.products, 0, slots.matrix, chosen, given)
    if before < _DETERMINED:
        return 0.0
    after = max(_residual(slots.products, 1, slots.matrix, chosen, given), _DETERMINED * before)
    return float((before / after - 1) / evidence.critical[given])


@jit
def _residual(products: Floats, side: int, matrix: Floats, chosen: Ints, given: int) -> float:
    """The last chosen gene's sum of squares after regression on the others, by elimination."""
    for i in range(given + 1):
        for j in range(i + 1):
            matrix[i, j] = products[side, chosen[i], chosen[j]]
    for k in range(given):
        if matrix[k, k] > _DETERMINED:
            for i in range(k + 1, given + 1):
                factor = matrix[i, k] / matrix[k, k]
                for j in range(k + 1, i + 1):
                    matrix[i, j] -= factor * matrix[j, k]
    return float(matrix[given, given])


@jit
def _g_squared(evidence: Evidence, slots: Slots, chosen: Ints, given: int) -> float:
    """An empty row or column of a stratum adds no degrees of freedom."""
    codes, levels, states, table = evidence.codes, evidence.levels, evidence.states, slots.table
    terms, cells = evidence.terms, levels * states
    for _ in range(given):
        cells *= levels
    for cell in range(cells):
        table[cell] = 0
    for i in range(codes.shape[1]):
        cell = 0
        for k in range(given + 1):
            cell = cell * levels + codes[slots.genes[chosen[k]], i]
        table[cell * states + evidence.target[i]] += 1
    statistic, freedom = 0.0, 0
    for start in range(0, cells, levels * states):
        rows, columns, total = 0, 0, 0
        for level in range(levels):
            count = 0
            for state in range(states):
                count += table[start + level * states + state]
                statistic += terms[table[start + level * states + state]]
            rows, total, statistic = rows + (count > 0), total + count, statistic - terms[count]
        for state in range(states):
            count = 0
            for level in range(levels):
                count += table[start + level * states + state]
            columns, statistic = columns + (count > 0), statistic - terms[count]
        if total:
            statistic += terms[total]
            freedom += (rows - 1) * (columns - 1)
    return 2 * statistic / evidence.critical[freedom] if freedom else 0.0
