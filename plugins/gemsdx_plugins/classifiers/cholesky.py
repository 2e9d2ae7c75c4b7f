"""LAPACK's Cholesky routines for compiled loops: in place, and in either precision.

SciPy's Python wrappers hold the GIL, and numba's own copy the matrix. Fortran sees each array
transposed, so its upper factor is our lower one, and its columns are our rows.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from gemsdx import Floats, jit
from gemsdx_plugins.classifiers.common import Matrix


def _routine(library: str, name: str, arguments: int) -> Any:
    """Linked by name, since numba cannot cache a loop that holds an address."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    add_symbol(f"gemsdx_{name}", address)
    return types.ExternalFunction(f"gemsdx_{name}", types.void(*[types.voidptr] * arguments))


_spotrf, _dpotrf = _routine("lapack", "spotrf", 5), _routine("lapack", "dpotrf", 5)
_spotrs, _dpotrs = _routine("lapack", "spotrs", 8), _routine("lapack", "dpotrs", 8)
_strtri, _dtrtri = _routine("lapack", "strtri", 6), _routine("lapack", "dtrtri", 6)
_dtrsm = _routine("blas", "dtrsm", 11)

_UPPER, _PLAIN, _TRANSPOSED, _LEFT = b"UNTL"


@jit
def _cell(value: int) -> Any:
    """Fortran takes everything by reference. Being little-endian, this serves as a letter too."""
    cell = np.empty(1, np.int64)
    cell[0] = value
    return cell


@jit
def solve(matrix: Matrix, rows: Matrix) -> None:
    """Replace a positive definite matrix by its factor, and `rows` by rows @ its inverse."""
    upper, n, count, failed = _cell(_UPPER), _cell(len(matrix)), _cell(len(rows)), _cell(0)
    half, size, factor, out = upper.ctypes, n.ctypes, matrix.ctypes, rows.ctypes
    if matrix.itemsize == 4:
        _spotrf(half, size, factor, size, failed.ctypes)
    else:
        _dpotrf(half, size, factor, size, failed.ctypes)
    if failed[0]:
        raise ValueError("rounding outweighs its penalty. Raise the penalty or normalize the genes")
    if matrix.itemsize == 4:
        _spotrs(half, size, count.ctypes, factor, size, out, size, failed.ctypes)
    else:
        _dpotrs(half, size, count.ctypes, factor, size, out, size, failed.ctypes)


@jit
def inverse_diagonal(factor: Matrix) -> Floats:
    """The diagonal of the inverse of the matrix that `solve` factorized. It uses the factor up."""
    upper, plain, n, failed = _cell(_UPPER), _cell(_PLAIN), _cell(len(factor)), _cell(0)
    if factor.itemsize == 4:
        _strtri(upper.ctypes, plain.ctypes, n.ctypes, factor.ctypes, n.ctypes, failed.ctypes)
    else:
        _dtrtri(upper.ctypes, plain.ctypes, n.ctypes, factor.ctypes, n.ctypes, failed.ctypes)
    sums = np.zeros(len(factor))
    for i in range(len(factor)):
        row = factor[i]
        for j in range(i + 1):
            sums[j] += row[j] * row[j]
    return sums


@jit
def whiten(factor: Floats, rows: Floats) -> None:
    """Rotate `rows` so that each one's squared length is row @ the matrix's inverse @ row."""
    how = _cell(_LEFT).ctypes, _cell(_UPPER).ctypes, _cell(_TRANSPOSED).ctypes, _cell(_PLAIN).ctypes
    n, count, one = _cell(len(factor)).ctypes, _cell(len(rows)).ctypes, np.ones(1).ctypes
    _dtrsm(*how, n, count, one, factor.ctypes, n, rows.ctypes, n)
