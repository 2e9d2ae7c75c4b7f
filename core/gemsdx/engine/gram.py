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
from gemsdx.engine.algebra import gather, gather_into
from gemsdx.lanes import WIDTH, empty, fill, load, multiply_add, store, total, totals

# The tiles below need AVX-512's 32 registers. There they outrun BLAS on few samples, which BLAS
# spends most of its time packing; anywhere else BLAS is quicker.
WIDE_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))

# A block of this many genes and a panel of this many tiles fit the second-level cache.
_GENES, _PANEL = 384, 48


def by_blas(
    values: Floats,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    gram: Floats,
    norms: Floats,
) -> None:
    n = gram.shape[1]
    for start in range(0, len(columns), 1024):
        block = gather(values, rows, columns[start : start + 1024], shift, scale)
        gram[:n] += block[:n] @ block[:n].T
        gram[n:] += block[n:] @ block[:n].T
        norms[n:] += np.einsum("ij,ij->i", block[n:], block[n:])
    norms[:n] = gram.diagonal()


@jit
def by_tiles(
    values: Floats,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    gram: Floats,
    norms: Floats,
) -> None:
    m, n = gram.shape
    down, across = -(-m // 4), -(-n // 4)
    tiles = empty(down * across, 16)
    block = empty(4 * down, min(_GENES, len(columns)) + WIDTH)
    block[m:] = 0
    for start in range(0, len(columns), _GENES):
        width, step = min(_GENES, len(columns) - start), block.shape[1]
        gather_into(values, rows, columns[start : start + width], shift, scale, block)
        for i in range(m):
            store(block, i * step + width, fill(0.0))
        for panel in range(0, across, _PANEL):
            for i in range(panel, down):
                for j in range(panel, min(i + 1, across, panel + _PANEL)):
                    at, (upper, lower) = 16 * (i * across + j), _tile(block, 4 * i, 4 * j, width)
                    if start:
                        upper, lower = upper + load(tiles, at), lower + load(tiles, at + WIDTH)
                    store(tiles, at, upper)
                    store(tiles, at + WIDTH, lower)
        for i in range(n, m):
            square = fill(0.0)
            for at in range(i * step, i * step + width, WIDTH):
                square = multiply_add(load(block, at), load(block, at), square)
            norms[i] += total(square)
    for i in range(m if len(columns) else 0):
        for j in range(min(i + 1, n)):
            tile, place = np.uintp((i >> 2) * across + (j >> 2)), np.uintp(4 * (i & 3) + (j & 3))
            gram[i, j] += tiles[tile, place]
    for i in range(n):
        norms[i] = gram[i, i]
        for j in range(i):
            gram[j, i] = gram[i, j]


# Adds to `gram` every row's inner products with the first rows, and to `norms` those with itself.
add_products = by_tiles if WIDE_REGISTERS else by_blas


def _several(
    values: Floats,
    rows: Ints,
    columns: Ints,
    spans: Ints,
    shift: Floats,
    scale: Floats,
    grams: Floats,
    norms: Floats,
) -> None:
    """A matrix for each span: where its `columns` start and end, and if it extends the last."""
    for place in range(len(spans)):
        start, end, extends = spans[place]
        if extends:
            for i in range(len(rows)):
                norms[place, i] = norms[place - 1, i]
                for j in range(grams.shape[2]):
                    grams[place, i, j] = grams[place - 1, i, j]
        add_products(values, rows, columns[start:end], shift, scale, grams[place], norms[place])


add_several = jit(_several) if WIDE_REGISTERS else _several


@inline
def _tile(block: Floats, i: int, j: int, width: int) -> tuple[Any, Any]:
    """The products of four rows from `i` with four from `j`, summed in sixteen registers."""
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
    return totals(s0 + s1), totals(s2 + s3)


@inline
def _add_row(a: Any, b: Any, sums: Any) -> Any:
    return (
        multiply_add(a, b[0], sums[0]),
        multiply_add(a, b[1], sums[1]),
        multiply_add(a, b[2], sums[2]),
        multiply_add(a, b[3], sums[3]),
    )
