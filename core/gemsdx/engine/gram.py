"""Gram matrices, a block of genes at a time, so that no normalized copy of the data is held.

An entry depends on its two samples alone, to the last bit: a held-out sample, however extreme,
cannot disturb the training block.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import binding

from gemsdx.arrays import Floats, Ints
from gemsdx.compiled import inline, jit
from gemsdx.engine.algebra import are_adjacent, gather, gather_row
from gemsdx.lanes import WIDTH, empty, fill, load, multiply_add, total

# The tiles below need AVX-512's 32 registers. There they outrun BLAS on few samples, which BLAS
# spends most of its time packing; anywhere else BLAS is quicker.
WIDE_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))

# A block of this many genes and a panel of this many samples fit the second-level cache.
_GENES, _PANEL = 384, 192


def products(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """Every row's inner products with the first `n` rows, and with itself."""
    return (by_tiles if WIDE_REGISTERS else by_blas)(values, rows, n, columns, shift, scale)


def by_blas(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    gram, norms = np.zeros((len(rows), n)), np.zeros(len(rows))
    for start in range(0, len(columns), 1024):
        part = slice(start, start + 1024)
        block = gather(values, rows, columns[part], shift[part], scale[part])
        gram[:n] += block[:n] @ block[:n].T
        gram[n:] += block[n:] @ block[:n].T
        norms[n:] += np.einsum("ij,ij->i", block[n:], block[n:])
    norms[:n] = gram.diagonal()
    return gram, norms


@jit
def by_tiles(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    m = len(rows)
    gram, norms = np.zeros((m, n)), np.zeros(m)
    block = empty(-(-m // 4) * 4, min(_GENES, len(columns)) + WIDTH)
    block[m:] = 0
    for start in range(0, len(columns), _GENES):
        part = slice(start, start + _GENES)
        chosen, less, times = columns[part], shift[part], scale[part]
        width, adjacent = len(chosen), are_adjacent(chosen)
        for i in range(m):
            gather_row(values[rows[i]], chosen, adjacent, less, times, block[i])
            for j in range(WIDTH):
                block[i, width + j] = 0
        for panel in range(0, n, _PANEL):
            for i in range(panel, m, 4):
                for j in range(panel, min(i + 1, n, panel + _PANEL), 4):
                    _add_tile(block, i, j, width, gram)
        for i in range(n, m):
            square = fill(0.0)
            for at in range(i * block.shape[1], i * block.shape[1] + width, WIDTH):
                square = multiply_add(load(block, at), load(block, at), square)
            norms[i] += total(square)
    for i in range(n):
        norms[i] = gram[i, i]
        for j in range(i):
            gram[j, i] = gram[i, j]
    return gram, norms


@inline
def _add_tile(block: Floats, i: int, j: int, width: int, gram: Floats) -> None:
    """Add the products of four rows from `i` with four from `j`, held in sixteen registers."""
    step, zero = block.shape[1], fill(0.0)
    s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
    for gene in range(0, width, WIDTH):
        a, b = i * step + gene, j * step + gene
        others = (
            load(block, b),
            load(block, b + step),
            load(block, b + 2 * step),
            load(block, b + 3 * step),
        )
        s0 = _add_row(load(block, a), others, s0)
        s1 = _add_row(load(block, a + step), others, s1)
        s2 = _add_row(load(block, a + 2 * step), others, s2)
        s3 = _add_row(load(block, a + 3 * step), others, s3)
    sums = (_totals(s0), _totals(s1), _totals(s2), _totals(s3))
    for down in range(min(4, gram.shape[0] - i)):
        for across in range(min(4, gram.shape[1] - j)):
            gram[i + down, j + across] += sums[down][across]


@inline
def _add_row(a: Any, b: Any, sums: Any) -> Any:
    return (
        multiply_add(a, b[0], sums[0]),
        multiply_add(a, b[1], sums[1]),
        multiply_add(a, b[2], sums[2]),
        multiply_add(a, b[3], sums[3]),
    )


@inline
def _totals(sums: Any) -> Any:
    return total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])
