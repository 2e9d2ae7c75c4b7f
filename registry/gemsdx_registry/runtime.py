"""Applying a gemsdx model. This file needs only NumPy and onnxruntime, and travels with the model."""

from __future__ import annotations

import os
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

INPUT = "values"


def open_session(model: bytes) -> Any:
    """An onnxruntime session that keeps float64: fuller optimisation folds factors into float32."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
