"""What only model files of format 1 need: they held hashes of their training samples."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Bools, Floats
from gemsdx_registry.runtime.graph import unpacked

_BLOCK, _PHASE, _UNKNOWN = 4, 0.37, 0
_MIX = np.uint64(0x9E3779B97F4A7C15)


def stripped(model: bytes) -> bytes:
    """The file without the hashes, from which training values can be worked out."""
    import onnx

    proto = onnx.load_from_string(model)
    entry = next(each for each in proto.metadata_props if each.key == "training")
    training = json.loads(entry.value)
    if training.pop("fingerprints", None) is None:
        return model
    entry.value = json.dumps(training)
    proto.metadata_props.add(key="holds_samples", value=json.dumps(holds_samples(model)))
    return bytes(proto.SerializeToString())


def holds_samples(model: bytes) -> bool:
    """Whether the graph may hold training samples. In doubt, it is taken to.

    A linear model's matrices have a line for each class or pair of classes. Support vectors and
    neighbours have one for each sample.
    """
    import onnx

    proto = onnx.load_from_string(model)
    stored = {each.key: json.loads(each.value) for each in proto.metadata_props}
    classes, hashed = len(stored["classes"]), stored["training"].get("fingerprints")
    summaries = {*range(classes + 1), classes * (classes - 1) // 2}
    samples = hashed and len(unpacked(hashed["hashes"], "<u4")) // -(-len(hashed["genes"]) // 4)
    attributes = [attribute for node in proto.graph.node for attribute in node.attribute]
    tensors = [*proto.graph.initializer, *(attribute.t for attribute in attributes)]
    shapes = [list(tensor.dims) for tensor in tensors if len(tensor.dims) > 1]
    return any(attribute.name == "support_vectors" for attribute in attributes) or any(
        sum(length not in summaries for length in shape) > 1
        or (samples in shape and samples != len(stored["genes"]))
        for shape in shapes
    )


def recognise(stored: dict[str, Any], values: Floats) -> Bools:
    """Which samples, given by the model's genes, have the hashes of a training sample."""
    hashes = _hashes(values[:, stored["genes"]], np.array(stored["steps"]))
    trained = unpacked(stored["hashes"], "<u4").reshape(-1, hashes.shape[1])
    usable, known = trained != _UNKNOWN, np.zeros(len(values), bool)
    for i, sample in enumerate(hashes):
        compared = usable & (sample != _UNKNOWN)
        needed = np.maximum(compared.sum(axis=1) / 3, min(2, len(sample)))
        known[i] = (((trained == sample) & compared).sum(axis=1) >= needed).any()
    return known


def _hashes(values: Floats, steps: Floats) -> NDArray[np.uint32]:
    """Samples x blocks of genes. A block with a missing value, or several zeros, says nothing."""
    with np.errstate(over="ignore"):
        cells = np.nan_to_num(np.floor(values / steps + _PHASE))
    rounded, blocks = cells.clip(-1e18, 1e18).astype(np.int64), []
    for start in range(0, len(steps), _BLOCK):
        part, state = slice(start, start + _BLOCK), np.ones(len(values), np.uint64)
        for column in rounded.view(np.uint64).T[part]:
            state = (state + column) * _MIX
            state ^= state >> np.uint64(29)
        silent = np.isnan(values[:, part]).any(axis=1) | ((values[:, part] == 0).sum(axis=1) > 1)
        blocks.append(np.where(silent, _UNKNOWN, state * _MIX >> np.uint64(32)))
    return np.column_stack(blocks).astype(np.uint32)
