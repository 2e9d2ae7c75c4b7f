"""Gram matrices, a block of genes at a time, so that no normalized copy of the data is held.

An entry depends on its two samples alone, to the last bit: a held-out sample, however extreme,
cannot disturb the training block.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Floats, Ints
from gemsdx.numerics.algebra import gather_into
from gemsdx.numerics.jit import WIDE_REGISTERS, inline, jit
from gemsdx.numerics.simd import WIDTH, add_totals, empty, fill, load, multiply_add, store, total

# A tile is this many rows by four: as many sums as the registers hold beside their factors. On few
# samples tiles outrun BLAS, which spends much of its time packing.
_DOWN = 4 if WIDE_REGISTERS else 3
# A block of this many genes and a panel of this many tiles fit the second-level cache.
_GENES, _PANEL = 384, 48 if WIDE_REGISTERS else 24

# Single precision takes this many genes and rows at a time, which keeps BLAS near its peak.
_ROUGH_GENES, _ROUGH_ROWS = 1024, 512
# It is used only where the samples' variance is at least this share of their squared length.
_CENTRED = 0.05


def rough_products(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> NDArray[np.float32] | None:
    """Each row's products with the first `n`, in single precision and half the time.

    None where that saves little, or where those `n` rows would leave it too few digits.
    """
    if len(columns) < _ROUGH_GENES:
        return None
    columns, gram = np.sort(columns), np.zeros((len(rows), n), np.float32)
    edges = [*range(0, n, _ROUGH_ROWS), n]
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(columns), _ROUGH_GENES):
            block = _rounded(values, rows, columns[start : start + _ROUGH_GENES], shift, scale)
            for top, end in itertools.pairwise(edges):
                gram[top:end, top:end] += block[top:end] @ block[top:end].T
                if top:
                    gram[top:end, :top] += block[top:end] @ block[:top].T
            gram[n:] += block[n:] @ block[:n].T
        for top, end in itertools.pairwise(edges[1:]):
            gram[:top, top:end] = gram[top:end, :top].T
        length = float(gram.trace()) / n
        usable = 1e-12 < length < 1e12 and gram[:n].mean() < (1 - _CENTRED) * length
    return gram if usable else None


@jit
def _rounded(
    values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats
) -> NDArray[np.float32]:
    """`gather` in single precision, with values that would overflow it cut short."""
    width = len(columns)
    out, own = np.empty((len(rows), width), np.float32), np.empty(width)
    less, times = np.empty(width), np.empty(width)
    for j in range(width):
        less[j], times[j] = shift[np.uintp(columns[j])], scale[np.uintp(columns[j])]
    for i in range(len(rows)):
        source, target = values[rows[i]], out[i]
        for j in range(width):
            own[j] = source[np.uintp(columns[j])]
        for j in range(width):
            target[j] = min(max((own[j] - less[j]) * times[j], -1e24), 1e24)
    return out


@jit
def add_products(
    values: Floats,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    gram: Floats,
    norms: Floats,
) -> None:
    """Add to `gram` each row's products with the first rows, and to `norms` that with itself."""
    m, n = gram.shape
    down, across = -(-m // _DOWN), -(-n // 4)
    tiles = empty(down * across, 4 * _DOWN)
    tiles[:] = 0
    block = empty(max(_DOWN * down, 4 * across), min(_GENES, len(columns)) + WIDTH)
    block[m:] = 0
    for start in range(0, len(columns), _GENES):
        width, step = min(_GENES, len(columns) - start), block.shape[1]
        gather_into(values, rows, columns[start : start + width], shift, scale, block)
        for i in range(m):
            store(block, i * step + width, fill(0.0))
        for panel in range(0, across, _PANEL):
            for i in range(4 * panel // _DOWN, down):
                for j in range(panel, min((_DOWN * (i + 1) + 3) // 4, across, panel + _PANEL)):
                    _add_tile(block, _DOWN * i, 4 * j, width, tiles, 4 * _DOWN * (i * across + j))
        for i in range(n, m):
            square = fill(0.0)
            for at in range(i * step, i * step + width, WIDTH):
                square = multiply_add(load(block, at), load(block, at), square)
            norms[i] += total(square)
    for i in range(m):
        first, row = i // _DOWN * across, i % _DOWN
        for j in range(min(i + 1, n)):
            gram[i, j] += tiles[np.uintp(first + (j >> 2)), np.uintp(row + _DOWN * (j & 3))]
    for i in range(n):
        norms[i] = gram[i, i]
        for j in range(i):
            gram[j, i] = gram[i, j]


@jit
def add_several(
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


@inline
def _add_tile(block: Floats, i: int, j: int, width: int, tiles: Floats, at: int) -> None:
    """Add the products of `_DOWN` rows from `i` with four from `j`, summed in registers."""
    step, zero = block.shape[1], fill(0.0)
    s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
    for gene in range(0, width, WIDTH):
        a, b = i * step + gene, j * step + gene
        own = (
            load(block, a),
            load(block, a + step),
            load(block, a + 2 * step),
            load(block, a + 3 * step) if _DOWN == 4 else zero,
        )
        s0 = _add_column(own, load(block, b), s0)
        s1 = _add_column(own, load(block, b + step), s1)
        s2 = _add_column(own, load(block, b + 2 * step), s2)
        s3 = _add_column(own, load(block, b + 3 * step), s3)
    add_totals(tiles, at, (s0[:_DOWN] + s1[:_DOWN]) + (s2[:_DOWN] + s3[:_DOWN]))


@inline
def _add_column(a: Any, b: Any, sums: Any) -> Any:
    return (
        multiply_add(a[0], b, sums[0]),
        multiply_add(a[1], b, sums[1]),
        multiply_add(a[2], b, sums[2]),
        multiply_add(a[3], b, sums[3]),
    )
