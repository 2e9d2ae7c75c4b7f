"""The passes over an expression matrix. Each reads only the rows that it is given."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.compiled import inline, jit
from gemsdx.lanes import WIDTH, fill, greater, lesser, load_some, multiply_add, store_some

_BLOCK = 512


@inline
def gather_row(
    row: Floats, columns: Ints, adjacent: bool, shift: Floats, scale: Floats, out: Floats
) -> None:
    """(row[columns] - shift) * scale; `adjacent` columns are read as one run."""
    if adjacent:
        run = row[columns[0] :]
        for j in range(len(columns)):
            out[j] = (run[j] - shift[j]) * scale[j]
    else:
        for j in range(len(columns)):
            out[j] = (row[np.uintp(columns[j])] - shift[j]) * scale[j]


@inline
def are_adjacent(columns: Ints) -> bool:
    adjacent = len(columns) > 0
    for j in range(len(columns)):
        adjacent &= columns[j] == columns[0] + j
    return adjacent


@jit
def gather(values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats) -> Floats:
    """(values[rows, columns] - shift) * scale, in one pass."""
    out, adjacent = np.empty((len(rows), len(columns))), are_adjacent(columns)
    for i in range(len(rows)):
        gather_row(values[rows[i]], columns, adjacent, shift, scale, out[i])
    return out


@jit
def summarise(values: Floats, rows: Ints, y: Ints, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Class means, class sums of squared deviations, minima and maxima of every gene.

    Deviations are summed from the class's first sample, so a large mean costs no precision and a
    constant gene gets exactly zero.
    """
    p = values.shape[1]
    means, squares = np.empty((k, p)), np.empty((k, p))
    lows, highs = values[rows[0]].copy(), values[rows[0]].copy()
    members = np.empty(len(rows) + 1, np.intp)
    for c in range(k):
        count = 0
        for i in range(len(rows)):
            members[count] = rows[i] * p
            count += y[i] == c
        share = fill(1 / count)
        for j in range(0, p, WIDTH):
            left = p - j
            pivot = load_some(values, members[0] + j, left)
            low, high = (
                lesser(load_some(lows, j, left), pivot),
                greater(load_some(highs, j, left), pivot),
            )
            gaps = square = fill(0.0)
            for i in range(1, count):
                value = load_some(values, members[i] + j, left)
                gaps, square = (
                    gaps + (value - pivot),
                    multiply_add(value - pivot, value - pivot, square),
                )
                low, high = lesser(low, value), greater(high, value)
            store_some(means, c * p + j, left, pivot + gaps * share)
            store_some(squares, c * p + j, left, greater(square - gaps * gaps * share, fill(0.0)))
            store_some(lows, j, left, low)
            store_some(highs, j, left, high)
    return means, squares, lows, highs


def sort_genes(values: Floats) -> tuple[Labels, Bools]:
    """Genes x rows: the rows in rising order, and whether each ties with the next."""
    order, ties = np.empty(values.T.shape, np.uint32), np.zeros(values.T.shape, np.bool_)
    for start in range(0, len(order), _BLOCK):
        part = slice(start, start + _BLOCK)
        block = np.ascontiguousarray(values[:, part].T)
        order[part] = block.argsort(axis=1)
        block.sort(axis=1)
        ties[part, :-1] = block[:, 1:] == block[:, :-1]
    return order, ties
