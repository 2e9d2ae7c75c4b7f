"""The array that a model's code is traced with: ndonnx's, with a shorter way for five operations.

ndonnx guards each product and each extreme with a branch for empty inputs, and building those
branches takes most of its time. An axis whose length is known and not zero needs no guard, so there
the plain ONNX operator is used.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import ndonnx as ndx
import onnx
import spox.opset.ai.onnx.v21

# Typed, it would hide the operators that it inherits from earlier opsets.
op: Any = spox.opset.ai.onnx.v21

_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
_OTHERS = "eq ne lt le gt ge neg pos abs invert getitem setitem bool int float index len array"


class Traced:
    """Wraps an ndonnx `array`, and gives its own namespace to the code that it passes through."""

    __array_ufunc__ = None  # NumPy's arrays then leave mixed arithmetic to this one.

    def __init__(self, array: ndx.Array) -> None:
        self.array = array

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return _NAMESPACE

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _wrapped(getattr(self.array, name))

    def __matmul__(self, other: Any) -> Any:
        return _NAMESPACE.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _NAMESPACE.matmul(other, self)


def inlined(model: onnx.ModelProto, *inputs: Traced) -> dict[str, Traced]:
    """The outputs of another ONNX model, as part of the graph that is being traced."""
    outputs = spox.inline(model)(*(each.array.unwrap_spox() for each in inputs))
    tensors = {name: each for name, each in outputs.items() if isinstance(each.type, spox.Tensor)}
    return {name: Traced(ndx.asarray(each)) for name, each in tensors.items()}


def distinct(X: Traced) -> Traced:
    """The same values as a tensor of their own, which can be given a name."""
    return Traced(ndx.asarray(op.identity(X.array.unwrap_spox())))


def _bare(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_bare, value))
    return value.array if isinstance(value, Traced) else value


def _wrapped(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_wrapped, value))
    if isinstance(value, ndx.Array):
        return Traced(value)
    return _lifted(value) if callable(value) and not isinstance(value, type) else value


def _lifted(function: Callable[..., Any]) -> Callable[..., Any]:
    def lifted(*args: Any, **keywords: Any) -> Any:
        return _wrapped(function(*_bare(args), **{k: _bare(v) for k, v in keywords.items()}))

    return lifted


for _name in (*_BINARY.split(), *(f"r{name}" for name in _BINARY.split()), *_OTHERS.split()):
    if _method := getattr(ndx.Array, f"__{_name}__", None):
        setattr(Traced, f"__{_name}__", _lifted(_method))


def _is_full(length: int | None) -> bool:
    return isinstance(length, int) and length > 0


def _matmul(a: Any, b: Any) -> ndx.Array:
    a, b = ndx.asarray(a), ndx.asarray(b)
    if a.dtype == b.dtype == ndx.float64 and b.ndim <= 2 and all(map(_is_full, b.shape)):
        return ndx.asarray(op.matmul(a.unwrap_spox(), b.unwrap_spox()))
    return ndx.matmul(a, b)


def _reduced(name: str, x: ndx.Array, *, axis: Any = None, keepdims: bool = False) -> Any:
    kind = ndx.bool if name in ("any", "all") else ndx.float64
    if x.dtype != kind or not isinstance(axis, int) or not _is_full(x.shape[axis]):
        return getattr(ndx, name)(x, axis=axis, keepdims=keepdims)
    reduce = op.reduce_max if name in ("max", "any") else op.reduce_min
    return ndx.asarray(reduce(x.unwrap_spox(), op.const([axis % x.ndim]), keepdims=keepdims))


class _Namespace:
    def __init__(self) -> None:
        self.matmul = _lifted(_matmul)
        for name in ("max", "min", "any", "all"):
            setattr(self, name, _lifted(partial(_reduced, name)))

    def __getattr__(self, name: str) -> Any:
        return _wrapped(getattr(ndx, name))


_NAMESPACE = _Namespace()
