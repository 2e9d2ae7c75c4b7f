"""The stretch of a model's graph between some of its named tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from gemsdx.arrays import Floats
from gemsdx_registry.runtime.graph import open_session


def nodes_within(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """A node, and those in its branches, which may use any tensor of the graph around them."""
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from nodes_within(inner)


def is_linear(
    function: Callable[..., Floats], near: Floats, far: Floats, tolerance: float = 1e-9
) -> bool:
    """Whether a function of samples is a straight line between each of `near` and one of `far`."""
    with np.errstate(all="ignore"):
        try:
            here, there, between = map(function, (near, far, 0.7 * near + 0.3 * far))
        except ValueError:  # A linear function takes any values.
            return False
        errors = np.abs(0.7 * here + 0.3 * there - between).max(axis=1)
        return bool((errors <= tolerance * np.abs([here, there]).max(axis=(0, 2))).all())


class Part:
    """Computes the tensor `end` from those of `starts` that the model has.

    `onnx.utils.Extractor` would lose the tensors that only a branch uses.
    """

    def __init__(self, model: bytes, starts: Sequence[str], end: str) -> None:
        self.proto = onnx.load_from_string(model)
        graph = self.proto.graph
        known = {each.name: each for each in (*graph.input, *graph.value_info, *graph.output)}
        self.starts = [name for name in starts if name in known]
        needed, nodes = {end}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output).difference(starts):
                nodes.append(node)
                needed.update(name for each in nodes_within(node) for name in each.input)
        constants = [each for each in graph.initializer if each.name in needed]
        inputs = [known[name] for name in self.starts]
        graph.CopyFrom(onnx.helper.make_graph(nodes[::-1], end, inputs, [known[end]], constants))
        del self.proto.metadata_props[:]

    def __call__(self, *values: Floats) -> Floats:
        """Give an array for each of `starts`. Any more are ignored."""
        given = dict(zip(self.starts, map(np.ascontiguousarray, values), strict=False))
        found: Floats = self._session.run(None, given)[0]
        return found

    @cached_property
    def _session(self) -> Any:
        return open_session(self.proto.SerializeToString())
