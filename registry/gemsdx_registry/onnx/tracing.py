"""Turning array-API code into an ONNX graph, and checking the graph against that code."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import ndonnx as ndx
import numpy as np
import onnx
import spox

from gemsdx.arrays import Array, Floats
from gemsdx.catalog import stock
from gemsdx.engine.model import Model
from gemsdx.errors import GemsError
from gemsdx_registry.onnx.shortcuts import quick_tracing
from gemsdx_registry.runtime import INPUT, open_session

OPSETS = {"": 21, "ai.onnx.ml": 3}

# The largest error allowed, as a share of an output's largest value. ONNX's operators for trees and
# SVMs, which stock estimators convert to, compute in float32 only.
FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-7, 1e-3

Function = Callable[[Array], Mapping[str, Array]]


class ExportError(GemsError):
    """A model has no ONNX form, or that form gives other answers."""


class Disagreement(ExportError):
    """The ONNX form exists, and gives other answers."""


def export_scores(model: Model, X: Floats) -> bytes:
    """A bare model's `scores` as ONNX, checked on the samples `X` of the model's genes."""
    graph = checked_graph(lambda values: {"scores": model.scores(values)}, X)
    return bytes(graph.SerializeToString())


def checked_graph(function: Function, X: Floats) -> onnx.ModelProto:
    """The graph of a function, which gave its answers for `X` together and for one sample alone.

    Outputs that are not floats are thresholds of those that are, and a last bit may flip them.
    """
    try:
        with quick_tracing():
            values = ndx.argument(shape=("samples", X.shape[1]), dtype=ndx.float64)
            graph = ndx.build({INPUT: values}, dict(function(values)))
        _share_constants(graph.graph)
        session = open_session(graph.SerializeToString())
        names = [output.name for output in graph.graph.output]
        together, alone = (session.run(names, {INPUT: part}) for part in (X, X[:1]))
    except ExportError:
        raise
    except Exception as error:
        raise ExportError(f"it cannot be turned into ONNX ({_brief(error)})") from error
    expected = function(X)
    tolerance = FLOAT32_TOLERANCE if _uses_float32(graph) else FLOAT64_TOLERANCE
    for name, many, one in zip(names, together, alone, strict=True):
        wanted = np.asarray(expected[name])
        if not (_agree(many, wanted, tolerance) and _agree(one, wanted[:1], tolerance, wanted)):
            raise Disagreement(f"its ONNX form and its Python form give different {name}")
    return graph


def _agree(found: Any, wanted: Any, tolerance: float, scale: Any = None) -> bool:
    if found.shape != wanted.shape:
        return False
    if wanted.dtype.kind != "f":
        return True
    scale = wanted if scale is None else scale
    largest = np.abs(scale[np.isfinite(scale)]).max(initial=0)
    return np.allclose(found, wanted, rtol=0, atol=tolerance * largest, equal_nan=True)


def _uses_float32(graph: onnx.ModelProto) -> bool:
    """Whether a stock estimator brought in float32. Array-API code is held to float64."""
    return any(
        node.name.startswith("Inline")
        and (node.domain == "ai.onnx.ml" or any(map(_is_float32, node.attribute)))
        for node in graph.graph.node
    )


def _is_float32(attribute: onnx.AttributeProto) -> bool:
    single = onnx.TensorProto.FLOAT
    return bool(attribute.t.data_type == single or (attribute.name, attribute.i) == ("to", single))


def _share_constants(graph: onnx.GraphProto) -> None:
    """Store each large array once, however often the traced code used it."""
    homes: dict[bytes, str] = {}
    for node in graph.node:
        if node.op_type == "Constant" and node.ByteSize() > 1024:
            home = homes.setdefault(node.attribute[0].SerializeToString(), node.output[0])
            if home != node.output[0]:
                node.CopyFrom(onnx.helper.make_node("Identity", [home], node.output, node.name))


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"


@stock.call.register
def _traced_call(X: ndx.Array, estimator: Any, method: str) -> ndx.Array:
    """A stock estimator's method: by skl2onnx's converter, or else by tracing its own code."""
    for splice in _conversions(estimator, method):
        return splice(X)
    try:
        traced = getattr(estimator, method)(X)
    except Exception as error:
        raise ExportError(
            f"skl2onnx cannot convert {type(estimator).__name__}, and its {method} is not written "
            f"against the array API ({_brief(error)})"
        ) from error
    return ndx.astype(traced, ndx.float64)


def _conversions(estimator: Any, method: str) -> Iterator[Callable[[ndx.Array], ndx.Array]]:
    """The conversions that load and give the method's values, the most precise first."""
    if not hasattr(estimator, "n_features_in_"):
        return
    probes = np.random.default_rng(0).uniform(0, 2, (8, estimator.n_features_in_))
    wanted = stock.call(probes, estimator, method)
    for dtype in (np.float64, np.float32):
        try:
            converted = _convert(estimator, method, probes.astype(dtype))
            source, name = converted.graph.input[0].name, converted.graph.output[-1].name
            name = converted.graph.output[0].name if method == "predict" else name
            session = open_session(converted.SerializeToString())
            found = session.run([name], {source: probes.astype(dtype)})[0].reshape(len(probes), -1)
        except Exception:
            continue
        # One decision value comes as two columns, in an order that depends on the converter.
        for column in range(found.shape[1]) if wanted.ndim == 1 else [slice(None)]:
            if _agree(found[:, column], wanted, FLOAT32_TOLERANCE):
                yield _splice(converted, name, dtype, found.shape[1], column)


def _convert(estimator: Any, method: str, sample: Any) -> Any:
    import skl2onnx

    choices: list[dict[str, bool]] = [{"zipmap": False}, {}]
    if method == "decision_function":
        choices.insert(0, {"zipmap": False, "raw_scores": True})
    with warnings.catch_warnings(action="ignore"):
        for options in choices if method != "transform" else []:
            try:
                own = {id(stock.last_step(estimator)): options}
                return skl2onnx.to_onnx(estimator, sample, options=own, target_opset=OPSETS)
            except NameError:  # how skl2onnx refuses an option that a converter lacks
                continue
        return skl2onnx.to_onnx(estimator, sample, target_opset=OPSETS)


def _splice(
    converted: onnx.ModelProto, name: str, dtype: Any, width: int, column: int | slice
) -> Callable[[ndx.Array], ndx.Array]:
    def splice(X: ndx.Array) -> ndx.Array:
        given = ndx.astype(X, ndx.float64 if dtype is np.float64 else ndx.float32)
        output = ndx.asarray(spox.inline(converted)(given.unwrap_spox())[name])
        return ndx.reshape(ndx.astype(output, ndx.float64), (-1, width))[:, column]

    return splice
