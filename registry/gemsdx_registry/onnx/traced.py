"""The array that a model's code is traced with: ndonnx's, with a shorter way for common operations.

Most of ndonnx's time goes into two things. It guards each product and each extreme with a branch
for empty inputs, which an axis of known length does not need. And it runs onnxruntime for every
constant, of which one index such as `[:, 0]` makes a dozen. So plain cases go straight to ONNX's
operators, with constants that are made once. Every other case is left to ndonnx.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import ndonnx as ndx
import numpy as np
import onnx
import spox.opset.ai.onnx.v21

# Typed, it would hide the operators that it inherits from earlier opsets.
op: Any = spox.opset.ai.onnx.v21

_ARITHMETIC = ["add", "sub", "mul", "truediv"]
_REFLECTED = [*_ARITHMETIC, "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
_OTHERS = [
    "neg",
    "pos",
    "abs",
    "invert",
    "setitem",
    "bool",
    "int",
    "float",
    "index",
    "len",
    "array",
]
_REDUCTIONS = {
    "sum": (ndx.float64, op.reduce_sum),
    "mean": (ndx.float64, op.reduce_mean),
    "max": (ndx.float64, op.reduce_max),
    "min": (ndx.float64, op.reduce_min),
    "any": (ndx.bool, op.reduce_max),
    "all": (ndx.bool, op.reduce_min),
}
_END = 2**63 - 1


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

    def __getitem__(self, key: Any) -> Traced:
        return Traced(_indexed(self.array, _bare(key)))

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


@lru_cache(maxsize=256)
def _integers(*values: int) -> Any:
    return op.const(values, np.int64)


@lru_cache(maxsize=256)
def _number(hexadecimal: str) -> Any:
    """By its text, since 0.0 and -0.0 are equal and NaN is not."""
    return op.const(float.fromhex(hexadecimal), np.float64)


def _beside(array: Any, other: Any) -> Any:
    """A Python number as a constant, if it meets an array of floats."""
    floats = isinstance(array, ndx.Array) and array.dtype == ndx.float64
    if floats and isinstance(other, int | float) and not isinstance(other, bool):
        return ndx.asarray(_number(float(other).hex()))
    return other


def _operator(name: str) -> Callable[[ndx.Array, Any], Any]:
    return lambda x, other: getattr(x, f"__{name}__")(_beside(x, other))


def _where(condition: ndx.Array, a: Any, b: Any) -> ndx.Array:
    return ndx.where(condition, _beside(b, a), _beside(a, b))


def _indexed(x: ndx.Array, key: Any) -> ndx.Array:
    items = key if type(key) is tuple else (key,)
    given = [item for item in items if item is not None]
    if len(given) != x.ndim or not all(map(_is_plain, given)):
        return x[key]
    found = x.unwrap_spox()
    for axis, item in reversed(list(enumerate(given))):
        if isinstance(item, int):
            found = op.squeeze(op.gather(found, _integers(item), axis=axis), _integers(axis))
        elif item != slice(None):
            ends = item.start or 0, _END if item.stop is None else item.stop
            found = op.slice(found, *map(_integers, (*ends, axis)))
    left = [item for item in items if not isinstance(item, int)]
    new = [axis for axis, item in enumerate(left) if item is None]
    return ndx.asarray(op.unsqueeze(found, _integers(*new)) if new else found)


def _stack(arrays: Sequence[ndx.Array], *, axis: int = 0) -> ndx.Array:
    columns = [ndx.asarray(op.unsqueeze(each.unwrap_spox(), _integers(axis))) for each in arrays]
    return ndx.concat(columns, axis=axis)


def _is_plain(item: Any) -> bool:
    if isinstance(item, slice):
        return item.step is None and {type(item.start), type(item.stop)} <= {int, type(None)}
    return type(item) is int


def _is_full(length: int | None) -> bool:
    return isinstance(length, int) and length > 0


def _matmul(a: Any, b: Any) -> ndx.Array:
    a, b = ndx.asarray(a), ndx.asarray(b)
    if a.dtype == b.dtype == ndx.float64 and b.ndim <= 2 and all(map(_is_full, b.shape)):
        return ndx.asarray(op.matmul(a.unwrap_spox(), b.unwrap_spox()))
    return ndx.matmul(a, b)


def _reduced(name: str, x: ndx.Array, axis: Any = None, keepdims: bool = False, **more: Any) -> Any:
    dtype, reduce = _REDUCTIONS[name]
    if more or x.dtype != dtype or not isinstance(axis, int) or not _is_full(x.shape[axis]):
        return getattr(ndx, name)(x, axis=axis, keepdims=keepdims, **more)
    return ndx.asarray(reduce(x.unwrap_spox(), _integers(axis % x.ndim), keepdims=keepdims))


class _Namespace:
    def __init__(self) -> None:
        self.matmul, self.stack, self.where = _lifted(_matmul), _lifted(_stack), _lifted(_where)
        for name in _REDUCTIONS:
            setattr(self, name, _lifted(partial(_reduced, name)))

    def __getattr__(self, name: str) -> Any:
        return _wrapped(getattr(ndx, name))


_NAMESPACE = _Namespace()

for _name in (*_REFLECTED, *(f"r{name}" for name in _REFLECTED), *_COMPARISONS, *_OTHERS):
    if _name in _COMPARISONS or _name.removeprefix("r") in _ARITHMETIC:
        setattr(Traced, f"__{_name}__", _lifted(_operator(_name)))
    elif hasattr(ndx.Array, f"__{_name}__"):
        setattr(Traced, f"__{_name}__", _lifted(getattr(ndx.Array, f"__{_name}__")))
