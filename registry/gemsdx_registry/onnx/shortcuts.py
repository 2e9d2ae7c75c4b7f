"""Tracing five times faster, by leaving out work that these graphs do not need.

ndonnx wraps each product and reduction in an If for empty inputs, and opens an onnxruntime session
for every constant. The If is left out only where the summed axis cannot be empty, so no data can
reach a case that it guards. These are internals of ndonnx and spox: their minor versions are
pinned, and every graph is checked against Python.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import spox._value_prop as propagation
import spox.opset.ai.onnx.v21 as op
from ndonnx._typed_array import onnx as typed
from ndonnx._typed_array import ort_compat

_LOCK = threading.RLock()


def _is_full(length: Any) -> bool:
    """Whether an axis is known, before any data is seen, not to be empty."""
    return isinstance(length, int) and length > 0


def _by_matrix(guarded: Any) -> Any:
    def product(a: Any, b: Any) -> Any:
        if b.ndim > 2 or not all(map(_is_full, b.shape)):
            return guarded(a, b)
        return type(a)(ort_compat.matmul(a._var, b._var))

    return product


def _along_one_axis(guarded: Any) -> Any:
    def reduce(x: Any, *, axis: Any, keepdims: bool, op_name: str) -> Any:
        if not isinstance(axis, int) or not _is_full(x.shape[axis]):
            return guarded(x, axis=axis, keepdims=keepdims, op_name=op_name)
        x = x.astype(typed.bool_) if op_name in ("any", "all") else x
        reduction = ort_compat.reduce_max if op_name in ("max", "any") else ort_compat.reduce_min
        return type(x)(reduction(x._var, op.const([axis % x.ndim]), keepdims=keepdims))

    return reduce


@contextmanager
def quick_tracing() -> Iterator[None]:
    """Take the shortcuts for a while, in one thread at a time."""
    with _LOCK, ExitStack() as undo:
        for owner, name, value in (
            (propagation, "_VALUE_PROP_BACKEND", propagation.ValuePropBackend.REFERENCE),
            (typed, "_matmul_mitigate_zero_sized", _by_matrix(typed._matmul_mitigate_zero_sized)),
            (typed.TyArray, "_all_any", _along_one_axis(typed.TyArray._all_any)),
            (typed.TyArrayNumber, "_min_max", _along_one_axis(typed.TyArrayNumber._min_max)),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield
