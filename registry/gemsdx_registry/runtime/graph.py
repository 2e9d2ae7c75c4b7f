"""A model's ONNX file: what it says of itself, and running it."""

from __future__ import annotations

import base64
import json
import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Floats
from gemsdx.errors import GemsError, action

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

FORMAT = 2
INPUT = "values"
# Tensors inside the graph: the genes with none missing, those after the last step that is not
# linear, what the classifier receives of them and of the clinical columns, and what it gives.
COMPLETE, TRANSFORMED, FEATURES = "complete", "transformed", "features"
CLINICAL, RAW_SCORES = "clinical", "raw_scores"

# Values given to the graph at once, few enough to stay in the cache.
_BATCH_VALUES = 2**17
# Larger values are no more familiar, and their squares would overflow.
LARGEST = 1e100

Row: TypeAlias = dict[str, Any]
Outputs: TypeAlias = dict[str, NDArray[Any]]


def open_session(model: bytes) -> Any:
    """An onnxruntime session that keeps float64: fuller optimisation folds factors into float32."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def packed(values: NDArray[Any], dtype: str) -> str:
    """An array as text for the model's metadata."""
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def unpacked(text: str, dtype: str) -> NDArray[Any]:
    """The flat array that `packed` stored."""
    return np.frombuffer(base64.b64decode(text), dtype)


def summaries(stored: dict[str, Any]) -> tuple[Floats, Floats, Floats]:
    """Each column's training mean (NaN for text), its deviation, and its signal.

    The signal is the share of the deviation that lies between classes; 0 if it was not selected.
    """
    kinds = {"centre": "<f4", "spread": "<f4", "signal": "<f2"}
    centre, spread, signal = (unpacked(stored[k], kind).astype(float) for k, kind in kinds.items())
    return centre, spread, signal


class Graph:
    """An ONNX file's bytes, opened. Its `metadata` is in today's format, whatever the file's."""

    def __init__(self, model: bytes) -> None:
        try:
            self._session = open_session(model)
        except Exception as error:
            raise GemsError(f"The file is not an ONNX model that can be run: {error}") from None
        self.metadata = _metadata(self._session.get_modelmeta().custom_metadata_map)
        self.genes: list[str] = self.metadata["genes"]
        self.clinical: list[dict[str, Any]] = self.metadata["clinical"]
        self.inputs: list[str] = self.genes + [column["name"] for column in self.clinical]
        self.description: dict[str, Any] = self.metadata["description"]
        self.classes: list[Any] = self.description.get("classes", [])
        self.training: dict[str, Any] = self.metadata["training"]
        self.centre, self.spread, self.signal = summaries(self.training)
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, values: Floats) -> Outputs:
        """Every output, for samples by `inputs`."""
        if not len(values):
            raise GemsError("The table has no samples.")
        # The graph copies an incomplete sample for each class.
        copies = max(1, len(self.classes)) if np.isnan(values).any() else 1
        step = max(1, _BATCH_VALUES // len(self.inputs) // copies)
        batches = (values[start : start + step] for start in range(0, len(values), step))
        parts = [
            self._session.run(None, {INPUT: np.ascontiguousarray(batch.clip(-LARGEST, LARGEST))})
            for batch in batches
        ]
        return dict(zip(self._outputs, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _metadata(stored: dict[str, str]) -> dict[str, Any]:
    version = stored.get("gemsdx_format")
    if version is None:
        raise GemsError(f"This ONNX file names no genes. Build a model with {action('run')}.")
    if version not in map(str, range(1, FORMAT + 1)):
        raise GemsError(
            f"The model has format {version}, and this gemsdx reads up to format {FORMAT}. "
            "Upgrade gemsdx."
        )
    try:
        metadata = {key: json.loads(text) for key, text in stored.items()}
    except ValueError:
        raise GemsError("The model file's metadata is damaged. Restore it from a copy.") from None
    return _from_format_1(metadata) if version == "1" else metadata


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only classes, and did not describe its columns."""
    classes = old["classes"]

    def column(name: str, kind: str, **more: Any) -> dict[str, Any]:
        return {"name": name, "title": name.capitalize(), "output": name, "kind": kind} | more

    probabilities = [
        column(f"p_{name}", "probability", title=str(name), output="probabilities", index=place)
        for place, name in enumerate(classes)
    ]
    description = {
        "outcome": "classes",
        "classes": classes,
        "statuses": old["statuses"],
        "causes": dict(zip(("scale", "profile", "class"), old["causes"], strict=True)),
        "answer": "prediction",
        "columns": [
            column("prediction", "label", labels=classes),
            column("status", "label", labels=old["statuses"]),
            *probabilities,
            column("plausible", "set", labels=classes),
        ],
    }
    training = old["training"] | {"reading": {"merge": old["training"]["merge"]}}
    return old | {"clinical": [], "description": description, "training": training}
