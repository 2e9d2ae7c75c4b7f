"""The passes over an expression matrix. Each reads only the rows that it is given."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.numerics.jit import brief, jit
from gemsdx.numerics.simd import WIDTH, fill, greater, lesser, load_some, multiply_add, store_some

_BLOCK = 512
# A processor fetches ahead along only a few rows at once.
_STREAMS = 6


@jit
def gather_into(
    values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats, out: Floats
) -> None:
    """(values - shift) * scale at some rows and columns, into the top left of `out`."""
    adjacent, less, times = len(columns) > 0, np.empty(len(columns)), np.empty(len(columns))
    for j in range(len(columns)):
        adjacent &= columns[j] == columns[0] + j
        less[j], times[j] = shift[np.uintp(columns[j])], scale[np.uintp(columns[j])]
    for i in range(len(rows)):
        if adjacent:
            source, target = rows[i] * values.shape[1] + columns[0], i * out.shape[1]
            for j in range(0, len(columns), WIDTH):
                left = len(columns) - j
                shifted = load_some(values, source + j, left) - load_some(less, j, left)
                store_some(out, target + j, left, shifted * load_some(times, j, left))
        else:
            row = np.uintp(rows[i])
            for j in range(len(columns)):
                out[i, j] = (values[row, np.uintp(columns[j])] - less[j]) * times[j]


def gather(values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats) -> Floats:
    """`gather_into` a new matrix."""
    out = np.empty((len(rows), len(columns)))
    gather_into(values, rows, columns, shift, scale, out)
    return out


@jit
def summarise(values: Floats, rows: Ints, y: Ints, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Class means, class sums of squared deviations, minima and maxima of every gene.

    Deviations are summed from the class's first sample, so a large mean costs no precision and a
    constant gene gets exactly zero.
    """
    p = values.shape[1]
    means, squares = np.zeros((k, p)), np.zeros((k, p))
    lows, highs = values[rows[0]].copy(), values[rows[0]].copy()
    members = np.empty(len(rows) + _STREAMS, np.intp)
    for c in range(k):
        count = 0
        for i in range(len(rows)):
            members[count] = rows[i] * p
            count += y[i] == c
        # The first sample fills up the last group: its deviations are zero.
        members[count:] = members[0]
        for first in range(0, count, _STREAMS):
            for j in range(0, p, WIDTH):
                left, at = p - j, c * p + j
                pivot = load_some(values, members[0] + j, left)
                gaps, square = load_some(means, at, left), load_some(squares, at, left)
                low, high = load_some(lows, j, left), load_some(highs, j, left)
                for i in range(_STREAMS):
                    value = load_some(values, members[np.uintp(first + i)] + j, left)
                    gap = value - pivot
                    gaps, square = gaps + gap, multiply_add(gap, gap, square)
                    low, high = lesser(low, value), greater(high, value)
                if first + _STREAMS >= count:
                    share = fill(1 / count)
                    square = greater(square - gaps * gaps * share, fill(0.0))
                    gaps = pivot + gaps * share
                store_some(means, at, left, gaps)
                store_some(squares, at, left, square)
                store_some(lows, j, left, low)
                store_some(highs, j, left, high)
    return means, squares, lows, highs


@brief
def pool(counts: Ints, means: Floats, squares: Floats) -> tuple[Floats, Floats, Floats]:
    """Each gene's mean, between-class and within-class sum of squares over these classes."""
    p, first = means.shape[1], means[0]
    mean, between, within = np.zeros(p), np.zeros(p), np.zeros(p)
    for c in range(1, len(counts)):
        share, own = counts[c] / counts.sum(), means[c]
        for j in range(p):
            mean[j] += share * (own[j] - first[j])
    for j in range(p):
        mean[j] += first[j]
    for c in range(len(counts)):
        size, own, square = float(counts[c]), means[c], squares[c]
        for j in range(p):
            between[j] += size * (own[j] - mean[j]) ** 2
            within[j] += square[j]
    return mean, between, within


def sort_genes(values: Floats) -> tuple[Labels, Bools]:
    """Genes x rows: the rows in rising order, and whether each ties with the next."""
    order, ties = np.empty(values.T.shape, np.uint32), np.zeros(values.T.shape, np.bool_)
    for start in range(0, len(order), _BLOCK):
        part = slice(start, start + _BLOCK)
        block = values[:, part].T.copy()
        order[part] = block.argsort(axis=1)
        block.sort(axis=1)
        ties[part, :-1] = block[:, 1:] == block[:, :-1]
    return order, ties
