"""The passes over an expression matrix. Each reads only the rows that it is given."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.compiled import jit

# Genes a block: the running sums of one block stay in the fastest cache.
_BLOCK = 512


@jit
def gather(values: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats) -> Floats:
    """(values[rows, columns] - shift) * scale, in one pass."""
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        row = values[rows[i]]
        for j in range(len(columns)):
            out[i, j] = (row[np.uintp(columns[j])] - shift[j]) * scale[j]
    return out


@jit
def summarise(values: Floats, rows: Ints, y: Ints, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Class means, class sums of squared deviations, minima and maxima of every gene.

    Deviations are summed from the class's first sample, so a large mean costs no precision and a
    constant gene gets exactly zero.
    """
    p = values.shape[1]
    means, squares = np.zeros((k, p)), np.zeros((k, p))
    low, high = values[rows[0]].copy(), values[rows[0]].copy()
    for c in range(k):
        members = rows[y == c]
        for start in range(0, p, _BLOCK):
            block = slice(start, start + _BLOCK)
            pivot, total, square = values[members[0], block], means[c, block], squares[c, block]
            lo, hi = low[block], high[block]
            for member in members:
                row = values[member, block]
                for j in range(len(row)):
                    total[j] += row[j] - pivot[j]
                    square[j] += (row[j] - pivot[j]) ** 2
                    lo[j], hi[j] = min(lo[j], row[j]), max(hi[j], row[j])
            for j in range(len(pivot)):
                square[j] = max(square[j] - total[j] * total[j] / len(members), 0.0)
                total[j] = pivot[j] + total[j] / len(members)
    return means, squares, low, high


def products(
    values: Floats, rows: Ints, n: int, columns: Ints, shift: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """Every row's inner products with the first `n` rows, and with itself."""
    gram, norms = np.zeros((len(rows), n)), np.zeros(len(rows))
    for start in range(0, len(columns), 2048):
        part = slice(start, start + 2048)
        block = gather(values, rows, columns[part], shift[part], scale[part])
        gram[:n] += block[:n] @ block[:n].T
        gram[n:] += block[n:] @ block[:n].T
        norms += np.einsum("ij,ij->i", block, block)
    return gram, norms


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
