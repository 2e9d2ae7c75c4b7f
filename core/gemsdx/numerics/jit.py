"""The one way that loops are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, config

F = TypeVar("F", bound=Callable[..., Any])

# Whether numba compiles for AVX-512. Its cache is kept apart by the same list of features.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
WIDE_REGISTERS = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)


def jit(function: F) -> F:
    """Compile with numba: cached on disk, free of the GIL, and dividing by zero as NumPy does.

    An integer where a float was compiled compiles again, so coerce arguments before the call.
    """
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def brief(function: F) -> F:
    """`jit` for a call of a few microseconds, less than handing the GIL over and back costs."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A piece of a `jit` function that is compiled into its caller, for the innermost loops."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy")(function))
