"""`WIDTH` float64 at a time, for compiled loops that are too short for numba to vectorise well.

A solver's passes run over a few dozen samples, where an automatically vectorised loop spends most
of its time in its scalar remainder. LLVM maps these operations onto whatever registers the
processor has. They work only inside `gemsdx.jit` functions, and check no bounds.

Vectors come from `fill`, `load` and `load_some`, and go back by `store` and `store_some`. They
take `+`, `-`, `*`, `/`, `multiply_add`, `greater` and `lesser`. `total` and `greatest` make a
number of one.

Examples
--------
>>> import numpy as np
>>> from gemsdx import jit, simd
>>> @jit
... def add_up(values):
...     sums = simd.fill(0.0)
...     for at in range(0, len(values), simd.WIDTH):
...         sums = sums + simd.load_some(values, at, len(values) - at)
...     return simd.total(sums)
>>> add_up(np.arange(11.0))
55.0
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from gemsdx.arrays import Floats
from gemsdx.numerics.jit import WIDE_REGISTERS, jit

WIDTH = 8 if WIDE_REGISTERS else 4
_HALVINGS = [WIDTH >> step for step in range(1, WIDTH.bit_length())]

# Untyped, because callers do not pass the typing context that an intrinsic's signature begins with.
_numba: Any = extending
intrinsic: Callable[[Callable[..., Any]], Any] = _numba.intrinsic

_FLOATS, _BITS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_PLACES, _SINGLES = ir.VectorType(ir.IntType(32), WIDTH), ir.VectorType(ir.FloatType(), 2 * WIDTH)


class _Vector(types.Type):
    pass


VECTOR = _Vector("vector")


class _Model(_numba.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_numba.register_model(_Vector)(_Model)


def _emit(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of one fixed signature from a function that builds its instructions."""

    def decorate(build: Callable[..., Any]) -> Any:
        typed = result(*arguments), lambda context, builder, _, values: build(builder, *values)
        typers = (
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
        )
        return intrinsic(typers[len(arguments) - 1])

    return decorate


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`WIDTH` values of a C-ordered array, from a position counted over all its axes."""
    return VECTOR(array, types.intp), lambda *call: call[1].load(_pointer(*call), align=8)


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=8)

    return types.void(array, types.intp, VECTOR), build


def _masked(builder: Any, operation: str, pointer: Any, count: Any, vector: Any) -> Any:
    mask = builder.icmp_signed("<", ir.Constant(_BITS, list(range(WIDTH))), _repeat(builder, count))
    alignment = ir.IntType(32)(8)
    if operation == "load":
        result, values = _FLOATS, [pointer, alignment, mask, vector]
    else:
        result, values = ir.VoidType(), [vector, pointer, alignment, mask]
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.masked.{operation}.v{WIDTH}f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic
def load_some(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`load` that reads at most `count` values, and gives zeros for the rest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values)
        return _masked(builder, "load", pointer, values[2], ir.Constant(_FLOATS, None))

    return VECTOR(array, types.intp, types.int64), build


@intrinsic
def store_some(_: Any, array: Any, start: Any, count: Any, vector: Any) -> Any:
    """`store` that writes at most `count` values."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, (count, vector) = _pointer(context, builder, signature, values), values[2:]
        if WIDE_REGISTERS:
            _masked(builder, "store", pointer, count, vector)
            return
        # Without AVX-512, a masked store can cost as much as ten plain ones.
        whole = builder.icmp_signed(">=", count, count.type(WIDTH))
        with builder.if_else(whole, likely=True) as (plain, partial):
            with plain:
                builder.store(vector, pointer, align=8)
            with partial:
                _masked(builder, "store", pointer, count, vector)

    return types.void(array, types.intp, types.int64, VECTOR), build


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_PLACES, None))


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, vector: Any, join: Callable[[Any, Any], Any]) -> Any:
    for distance in _HALVINGS:
        partners = ir.Constant(_PLACES, [place ^ distance for place in range(WIDTH)])
        vector = join(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, ir.IntType(32)(0))


fill = _emit(VECTOR, types.float64)(_repeat)
greater = _emit(VECTOR, VECTOR, VECTOR)(_greater)


@_emit(VECTOR, VECTOR, VECTOR)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_emit(VECTOR, VECTOR, VECTOR, VECTOR)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(function, [a, b, c])


@_emit(VECTOR, VECTOR, VECTOR, VECTOR)
def multiply_add_singles(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`multiply_add` on vectors whose bits are twice as many float32."""
    kind = ir.FunctionType(_SINGLES, [_SINGLES] * 3)
    name = f"llvm.fmuladd.v{2 * WIDTH}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    result = builder.call(function, [builder.bitcast(each, _SINGLES) for each in (a, b, c)])
    return builder.bitcast(result, _FLOATS)


@_emit(VECTOR, VECTOR)
def widened(builder: Any, vector: Any) -> Any:
    """A vector of float32 as one of float64 with the same total."""
    singles = builder.bitcast(vector, _SINGLES)
    places = (ir.Constant(_PLACES, list(range(start, start + WIDTH))) for start in (0, WIDTH))
    halves = [builder.shuffle_vector(singles, singles, each) for each in places]
    return builder.fpext(builder.fadd(*halves), _FLOATS)


def _greatest(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, lambda a, b: _greater(builder, a, b))


greatest = _emit(types.float64, VECTOR)(_greatest)


@_emit(types.float64, VECTOR)
def total(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, builder.fadd)


def _totals(builder: Any, parts: list[Any]) -> Any:
    for distance in reversed(_HALVINGS):
        own = [p + (WIDTH - distance) * bool(p & distance) for p in range(WIDTH)]
        picks = ir.Constant(_PLACES, own), ir.Constant(_PLACES, [p + distance for p in own])
        parts = [
            builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))
            for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


@intrinsic
def add_totals(_: Any, array: Any, start: Any, several: Any) -> Any:
    """Add to an array the `total` of each of a multiple of `WIDTH`: far quicker than singly."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _pointer(context, builder, signature, values)
        parts = cgutils.unpack_tuple(builder, values[2])
        for at in range(0, len(parts), WIDTH):
            pointer = cgutils.gep(builder, first, at // WIDTH)
            sums = _totals(builder, parts[at : at + WIDTH])
            builder.store(builder.fadd(builder.load(pointer, align=8), sums), pointer, align=8)

    return types.void(array, types.intp, several), build


@_emit(VECTOR, VECTOR, types.int64, types.int64)
def tagged(builder: Any, vector: Any, start: Any, mask: Any) -> Any:
    """Finite values with their positions, from `start`, in the low bits that `mask` covers.

    A running `greater` then carries each maximum's position along, with no branch.
    """
    kept = builder.and_(builder.bitcast(vector, _BITS), _repeat(builder, builder.not_(mask)))
    places = builder.or_(_repeat(builder, start), ir.Constant(_BITS, list(range(WIDTH))))
    return builder.bitcast(builder.or_(kept, places), _FLOATS)


@_emit(types.int64, VECTOR, types.int64)
def tag_of_greatest(builder: Any, vector: Any, mask: Any) -> Any:
    """The position that `tagged` gave the greatest value; of equal positive ones, the last."""
    return builder.and_(builder.bitcast(_greatest(builder, vector), ir.IntType(64)), mask)


def _define(operation: Any, instruction: str) -> None:
    compute = _emit(VECTOR, VECTOR, VECTOR)(
        lambda builder, a, b: getattr(builder, instruction)(a, b)
    )
    _numba.overload(operation)(
        lambda a, b: (lambda a, b: compute(a, b)) if a == b == VECTOR else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@jit
def empty(rows: int, columns: int) -> Floats:
    """A matrix whose rows are padded to whole vectors and aligned as a register is."""
    width = -(-columns // WIDTH) * WIDTH
    memory = np.empty(rows * width + WIDTH)
    skip = np.intp(WIDTH - 1) & -(np.intp(memory.ctypes.data) // 8)
    return memory[skip : skip + rows * width].reshape(rows, width)
