"""Gram matrices, a block of genes at a time, so that no normalized copy of the data is held.

An entry depends on the values of its two samples alone, to the last bit: a held-out sample,
however extreme, cannot disturb the training block.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Floats, Ints
from gemsdx.numerics.algebra import gather_into
from gemsdx.numerics.jit import WIDE_REGISTERS, inline, jit
from gemsdx.numerics.simd import (
    WIDTH,
    add_totals,
    empty,
    fill,
    load,
    multiply_add,
    multiply_add_singles,
    store,
    total,
    widened,
)

# A tile is this many rows by four: as many sums as the registers hold beside their factors. On few
# samples tiles outrun BLAS, which spends much of its time packing.
_DOWN = 4 if WIDE_REGISTERS else 3
# A block of this many genes and a panel of this many tiles fit the second-level cache.
_GENES, _PANEL = 384, 48 if WIDE_REGISTERS else 24

# From this many samples BLAS is the quicker, on blocks of this many genes and panels of rows.
_BLAS_SAMPLES, _BLAS_GENES, _BLAS_ROWS = 256, 1024, 512
# Single precision needs this many genes to pay, and a variance of this share of the squared length.
_ROUGH_GENES, _CENTRED = 1024, 0.05


def rough_products(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> NDArray[np.floating[Any]] | None:
    """Each row's products with the first `n`, in single precision and half the time.

    None where that saves little, or where those `n` rows would leave it too few digits.
    """
    if len(columns) < _ROUGH_GENES:
        return None
    chosen = np.zeros(len(shift), np.bool_)
    chosen[columns] = True
    # In the table's order they are quicker to read. A gene may also have been taken twice.
    view = (
        chosen.nonzero()[0] if np.count_nonzero(chosen) == len(columns) else columns,
        shift,
        scale,
    )
    gram = np.zeros((len(rows), n), np.float64 if n < _BLAS_SAMPLES else np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if n < _BLAS_SAMPLES:
            _add_tiles(values, rows, *view, gram, np.zeros(len(rows)), True)
        else:
            _add_panels(values, rows, *view, gram)
        length, common = float(gram.trace()) / n, float(gram[:n].sum()) / n**2
    return gram if 1e-12 < length < 1e12 and common < (1 - _CENTRED) * length else None


def _add_panels(
    values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats, gram: NDArray[Any]
) -> None:
    n = gram.shape[1]
    edges = [*range(0, n, _BLAS_ROWS), n]
    for start in range(0, len(columns), _BLAS_GENES):
        some = columns[start : start + _BLAS_GENES]
        block = np.empty((len(rows), len(some)), np.float32)
        _round_into(values, rows, some, shift, scale, block)
        for top, end in itertools.pairwise(edges):
            gram[top:end, top:end] += block[top:end] @ block[top:end].T
            gram[top:end, :top] += block[top:end] @ block[:top].T
        gram[n:] += block[n:] @ block[:n].T
    for top, end in itertools.pairwise(edges):
        gram[:top, top:end] = gram[top:end, :top].T


@jit
def _round_into(
    values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats, out: NDArray[Any]
) -> None:
    """`gather_into` float32, with zeros to the rows' ends. Values that would overflow are cut."""
    width = len(columns)
    own, less, times = np.empty(width), np.empty(width), np.empty(width)
    for j in range(width):
        less[j], times[j] = shift[np.uintp(columns[j])], scale[np.uintp(columns[j])]
    for i in range(len(rows)):
        source, target = values[rows[i]], out[i]
        for j in range(width):
            own[j] = source[np.uintp(columns[j])]
        for j in range(width):
            target[j] = min(max((own[j] - less[j]) * times[j], -1e24), 1e24)
        target[width:] = 0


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
    _add_tiles(values, rows, columns, shift, scale, gram, norms, False)


@jit
def _add_tiles(
    values: Floats,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    gram: Floats,
    norms: Floats,
    single: bool | np.bool_,
) -> None:
    """In `single` precision each cell of a block holds two genes, and `norms` mean nothing."""
    (m, n), genes = gram.shape, 2 * _GENES if single else _GENES
    down, across = -(-m // _DOWN), -(-n // 4)
    tiles = empty(down * across, 4 * _DOWN)
    tiles[:] = 0
    block = empty(max(_DOWN * down, 4 * across), min(_GENES, len(columns)) + WIDTH)
    block[m:] = 0
    for start in range(0, len(columns), genes):
        some, step = columns[start : start + genes], block.shape[1]
        width = (len(some) + 1) // 2 if single else len(some)
        if single:
            _round_into(values, rows, some, shift, scale, block.view(np.float32))
        else:
            gather_into(values, rows, some, shift, scale, block)
            for i in range(m):
                store(block, i * step + width, fill(0.0))
        for panel in range(0, across, _PANEL):
            for i in range(4 * panel // _DOWN, down):
                for j in range(panel, min((_DOWN * (i + 1) + 3) // 4, across, panel + _PANEL)):
                    at = 4 * _DOWN * (i * across + j)
                    # Each is compiled with its own constant, which leaves no branch in its loop.
                    if single:
                        _add_tile(block, _DOWN * i, 4 * j, width, tiles, at, True)
                    else:
                        _add_tile(block, _DOWN * i, 4 * j, width, tiles, at, False)
        for i in range(m if single else n, m):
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
        some = columns[start:end]
        # A literal False would have numba compile the callee a second time.
        _add_tiles(values, rows, some, shift, scale, grams[place], norms[place], np.bool_(False))


@inline
def _add_tile(
    block: Floats, i: int, j: int, width: int, tiles: Floats, at: int, single: bool
) -> None:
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
        s0 = _add_column(own, load(block, b), s0, single)
        s1 = _add_column(own, load(block, b + step), s1, single)
        s2 = _add_column(own, load(block, b + 2 * step), s2, single)
        s3 = _add_column(own, load(block, b + 3 * step), s3, single)
    if single:
        s0, s1, s2, s3 = _widened(s0), _widened(s1), _widened(s2), _widened(s3)
    add_totals(tiles, at, (s0[:_DOWN] + s1[:_DOWN]) + (s2[:_DOWN] + s3[:_DOWN]))


@inline
def _add_column(a: Any, b: Any, sums: Any, single: bool) -> Any:
    if single:
        return (
            multiply_add_singles(a[0], b, sums[0]),
            multiply_add_singles(a[1], b, sums[1]),
            multiply_add_singles(a[2], b, sums[2]),
            multiply_add_singles(a[3], b, sums[3]),
        )
    return (
        multiply_add(a[0], b, sums[0]),
        multiply_add(a[1], b, sums[1]),
        multiply_add(a[2], b, sums[2]),
        multiply_add(a[3], b, sums[3]),
    )


@inline
def _widened(sums: Any) -> Any:
    return widened(sums[0]), widened(sums[1]), widened(sums[2]), widened(sums[3])
