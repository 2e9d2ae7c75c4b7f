"""Ranks within each sample, on NumPy arrays and in a traced graph."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.numerics.jit import jit


def doubled_ranks(X: Array) -> Array:
    """Twice each value's mean rank in its row, counting from zero: whole even where tied.

    Parameters
    ----------
    X : array
        Samples by genes, from NumPy or being traced to ONNX.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> gemsdx.doubled_ranks(np.array([[7.0, 1.0, 7.0, 9.0]])).tolist()
    [[3, 0, 3, 6]]
    """
    if isinstance(X, np.ndarray):
        return _walk_ties(np.sort(X, axis=1), np.argsort(X, axis=1))
    # A graph has no loops, but its sort is stable: the k-th of some tied genes is k-th from the
    # bottom of their run when rising and k-th from its top when falling, and k cancels.
    xp = X.__array_namespace__()
    rising = xp.argsort(xp.argsort(X, axis=1), axis=1)
    falling = xp.argsort(xp.argsort(X, axis=1, descending=True), axis=1)
    return rising + (X.shape[1] - 1 - falling)


@jit
def _walk_ties(rising: Floats, order: Ints) -> Ints:
    ranks, width = np.empty_like(order), order.shape[1]
    for i in range(len(order)):
        first = 0
        for last in range(width):
            if last + 1 == width or rising[i, last + 1] != rising[i, last]:
                for place in range(first, last + 1):
                    ranks[i, order[i, place]] = first + last
                first = last + 1
    return ranks
