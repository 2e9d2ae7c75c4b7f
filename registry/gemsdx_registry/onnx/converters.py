"""Stock estimators as ONNX: by their own `to_onnx`, by skl2onnx, or by tracing their code."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import onnx

from gemsdx.arrays import Array
from gemsdx.catalog import stock
from gemsdx_registry.onnx.agreement import FLOAT32_TOLERANCE, ExportError, agree, brief
from gemsdx_registry.onnx.traced import Traced, inlined
from gemsdx_registry.runtime.graph import open_session

OPSETS = {"": 21, "ai.onnx.ml": 3}


def traced_call(X: Traced, estimator: Any, method: str) -> Array:
    """A fitted estimator's method, applied to an array that is being traced."""
    xp, problem = X.__array_namespace__(), "it does not say how many features it takes"
    for dtype in ("float64", "float32") if hasattr(estimator, "n_features_in_") else ():
        try:
            converted, name, width, columns = _checked_conversion(estimator, method, dtype)
        except Exception as error:
            problem = brief(error)
            continue
        output = inlined(converted, xp.astype(X, getattr(xp, dtype)))[name]
        return xp.reshape(xp.astype(output, xp.float64), (-1, width))[:, columns]
    try:
        return xp.astype(getattr(estimator, method)(X), xp.float64)
    except Exception as error:
        raise ExportError(
            f"{type(estimator).__name__} could not be converted ({problem}), and its {method} is "
            "not written against the array API; a to_onnx method can supply a converter"
        ) from error


def _checked_conversion(
    estimator: Any, method: str, dtype: str
) -> tuple[onnx.ModelProto, str, int, int | slice]:
    """A conversion, the name and width of its output that gives the method, and which columns."""
    probes = np.random.default_rng(0).uniform(0, 2, (8, estimator.n_features_in_))
    wanted, probes = stock.call(probes, estimator, method), probes.astype(dtype)
    with warnings.catch_warnings(action="ignore"):
        own = getattr(estimator, "to_onnx", None)
        converted = own(probes) if own else _by_skl2onnx(estimator, method, probes)
    session = open_session(converted.SerializeToString())
    results = session.run(None, {converted.graph.input[0].name: probes})
    # Labels come first, and a constant score could pass for them.
    order = list(zip(converted.graph.output, results, strict=True))
    for output, found in order if method == "predict" else order[::-1]:
        if not isinstance(found, np.ndarray):
            continue
        found = found.reshape(len(probes), -1)
        # One decision value comes as two columns, in an order that depends on the converter.
        for columns in range(found.shape[1]) if wanted.ndim == 1 else [slice(None)]:
            if agree(found[:, columns], wanted, FLOAT32_TOLERANCE):
                return converted, output.name, found.shape[1], columns
    raise ExportError(f"no output of its conversion gives the values of {method}")


def _by_skl2onnx(estimator: Any, method: str, sample: Any) -> Any:
    import skl2onnx

    choices: list[dict[str, bool]] = [{"zipmap": False}, {}]
    if method == "decision_function":
        choices.insert(0, {"zipmap": False, "raw_scores": True})
    for options in choices if method != "transform" else []:
        try:
            own = {id(stock.last_step(estimator)): options}
            return skl2onnx.to_onnx(estimator, sample, options=own, target_opset=OPSETS)
        except NameError:  # how skl2onnx refuses an option that a converter lacks
            continue
    return skl2onnx.to_onnx(estimator, sample, target_opset=OPSETS)
