"""LAPACK's Cholesky routines, in place and while other threads run.

SciPy's Python wrappers hold the GIL, so its Cython entry points are called through ctypes.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from gemsdx import Floats, jit
from gemsdx_plugins.classifiers.common import Matrix


class Cholesky:
    """A positive definite matrix as L @ L.T. It takes over the matrix, in either precision.

    Fortran sees each array transposed, so its upper factor is L and its columns are our rows.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._factor, self._n = np.ascontiguousarray(matrix), len(matrix)
        failed = np.zeros(1, np.int64)
        self._call("lapack", "potrf", b"U", self._n, self._factor, self._n, failed)
        if failed.any():
            raise ValueError("rounding outweighs its penalty. Raise the penalty or normalize")

    def solve(self, columns: Floats) -> Floats:
        """The matrix's inverse times some columns."""
        n, rows = self._n, np.array(columns.T, self._factor.dtype, order="C")
        self._call("lapack", "potrs", b"U", n, len(rows), self._factor, n, rows, n, 0)
        return rows.T.astype(np.float64)

    def quadratic_forms(self, rows: Floats) -> Floats:
        """row @ inverse @ row, for each row."""
        n, out = self._n, np.array(rows, self._factor.dtype, order="C")
        how, one = (b"L", b"U", b"T", b"N"), np.ones(1, out.dtype)
        self._call("blas", "trsm", *how, n, len(out), one, self._factor, n, out, n)
        return np.asarray(np.vecdot(out, out), np.float64)

    def inverse_diagonal(self) -> Floats:
        """The diagonal of the inverse. It uses the factor up, so it must be the last call."""
        root = self._factor
        self._call("lapack", "trtri", b"U", b"N", self._n, root, self._n, 0)
        del self._factor
        return _column_squares(root)

    def _call(self, library: str, name: str, *arguments: Any) -> None:
        routine = _routine(library, ("s" if self._factor.itemsize == 4 else "d") + name)
        routine(*map(_pointer, arguments))


@cache
def _routine(library: str, name: str) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None)(address)


def _pointer(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    # On a little-endian processor this serves 32-bit and 64-bit builds of LAPACK alike.
    return ctypes.byref(ctypes.c_int64(argument)) if isinstance(argument, int) else argument


@jit
def _column_squares(lower: Matrix) -> Floats:
    """Each column's sum of squares from the diagonal down."""
    sums = np.zeros(len(lower))
    for i in range(len(lower)):
        row = lower[i]
        for j in range(i + 1):
            sums[j] += row[j] * row[j]
    return sums
