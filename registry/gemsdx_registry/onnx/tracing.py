"""Turning array-API code into an ONNX graph, and checking the graph against that code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

import ndonnx as ndx
import numpy as np
import onnx

from gemsdx.arrays import Array, Floats
from gemsdx.catalog import stock
from gemsdx_registry.onnx.agreement import (
    FLOAT32_TOLERANCE,
    FLOAT64_TOLERANCE,
    Disagreement,
    ExportError,
    agree,
    brief,
)
from gemsdx_registry.onnx.converters import traced_call
from gemsdx_registry.onnx.traced import Traced
from gemsdx_registry.runtime.graph import INPUT, open_session
from gemsdx_registry.runtime.parts import nodes_within

stock.call.register(Traced, traced_call)


def checked_graph(
    function: Callable[[Array], Mapping[str, Array]], X: Floats, inner: Collection[str] = ()
) -> onnx.ModelProto:
    """The graph of a function, which gave its answers for `X` together and for one sample alone.

    Results that are named in `inner` are no outputs, but give their names to tensors inside.
    """
    try:
        values = ndx.argument(shape=("samples", X.shape[1]), dtype=ndx.float64)
        results = {name: each.array for name, each in function(Traced(values)).items()}
        graph = ndx.build({INPUT: values}, results)
        _keep_inside(graph.graph, inner)
        _share_constants(graph.graph)
        session = open_session(graph.SerializeToString())
        names = [output.name for output in graph.graph.output]
        together, alone = (session.run(names, {INPUT: part}) for part in (X, X[:1]))
    except ExportError:
        raise
    except Exception as error:
        raise ExportError(f"it cannot be turned into ONNX ({brief(error)})") from error
    expected = function(X)
    tolerance = FLOAT32_TOLERANCE if _uses_float32(graph) else FLOAT64_TOLERANCE
    for name, many, one in zip(names, together, alone, strict=True):
        wanted = np.asarray(expected[name])
        if not (agree(many, wanted, tolerance) and agree(one, wanted[:1], tolerance, wanted)):
            raise Disagreement(f"its ONNX form and its Python form give different {name}")
    return graph


def _keep_inside(graph: onnx.GraphProto, names: Collection[str]) -> None:
    """Each output is a copy of a tensor. For these, drop the copy and rename that tensor."""
    renamed = {}
    for node in [node for node in graph.node if node.output[0] in names]:
        renamed[node.input[0]] = node.output[0]
        graph.node.remove(node)
    for node in (inner for outer in graph.node for inner in nodes_within(outer)):
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for output in [output for output in graph.output if output.name in names]:
        graph.value_info.append(output)
        graph.output.remove(output)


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
