"""The one way that loops are compiled."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen

F = TypeVar("F", bound=Callable[..., Any])

_config: Any = numba.config

# Whether numba compiles for AVX-512. Its cache is kept apart by the same list of features.
_FEATURES = _config.CPU_FEATURES
WIDE_REGISTERS = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)


def jit(function: F) -> F:
    """Compile with numba: cached on disk, free of the GIL, and dividing by zero as NumPy does.

    Parameters
    ----------
    function : callable
        A loop over numbers and NumPy arrays. An integer where a float was compiled compiles
        again, so coerce arguments before the call.

    Examples
    --------
    >>> import gemsdx
    >>> @gemsdx.jit
    ... def ratio(a, b):
    ...     return a / b
    >>> ratio(1.0, 0.0)
    inf
    """
    return _cached(function, nogil=True)


def brief(function: F) -> F:
    """`jit` for a call of a few microseconds, less than handing the GIL over and back costs.

    Parameters
    ----------
    function : callable
        As for `jit`. Other threads wait while it runs.

    Examples
    --------
    >>> import gemsdx
    >>> gemsdx.brief(lambda low, high: high - low)(1.0, 3.0)
    2.0
    """
    return _cached(function, nogil=False)


def inline(function: F) -> F:
    """A piece of a `jit` function that is compiled into its caller, for the innermost loops.

    Parameters
    ----------
    function : callable
        As for `jit`.

    Examples
    --------
    >>> import gemsdx
    >>> square = gemsdx.inline(lambda x: x * x)
    >>> gemsdx.jit(lambda x, y: square(x) + square(y))(3.0, 4.0)
    25.0
    """
    return cast(F, numba.njit(forceinline=True, error_model="numpy")(function))


def _cached(function: F, nogil: bool) -> F:
    """numba caches beside the source or in the home folder, and raises if it can write to neither.

    The temporary folder then serves, and failing that every process compiles afresh.
    """
    compiled, usual = numba.njit(nogil=nogil, error_model="numpy")(function), _config.CACHE_DIR
    if compiled is function:  # NUMBA_DISABLE_JIT is set.
        return function
    try:
        compiled.enable_caching()
    except RuntimeError:
        with suppress(OSError, RuntimeError):
            _config.CACHE_DIR = str(_private_folder())
            compiled.enable_caching()
        _config.CACHE_DIR = usual
    return cast(F, compiled)


def _private_folder() -> Path:
    """A cache is code, so nobody else may be able to write to it."""
    if not hasattr(os, "getuid"):  # Windows gives each user a temporary folder.
        return Path(tempfile.gettempdir(), "gemsdx-numba")
    folder = Path(tempfile.gettempdir(), f"gemsdx-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder
