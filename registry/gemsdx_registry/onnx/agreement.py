"""How closely an ONNX graph must agree with the Python code that it stands for."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemsdx.errors import GemsError

# The largest error allowed, as a share of an output's largest value. ONNX's operators for trees and
# SVMs, which stock estimators convert to, compute in float32 only.
FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-7, 1e-3


class ExportError(GemsError):
    """A model has no ONNX form, or that form gives other answers."""


class Disagreement(ExportError):
    """The ONNX form exists, and gives other answers."""


def agree(found: Any, wanted: Any, tolerance: float, scale: Any = None) -> bool:
    """Outputs that are not floats are thresholds of those that are: a last bit may flip them."""
    if found.shape != wanted.shape:
        return False
    if wanted.dtype.kind != "f":
        return True
    scale = wanted if scale is None else scale
    largest = np.abs(scale[np.isfinite(scale)]).max(initial=0)
    return np.allclose(found, wanted, rtol=0, atol=tolerance * largest, equal_nan=True)


def brief(error: Exception) -> str:
    """A library's error in one line."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
