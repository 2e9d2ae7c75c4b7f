"""A final model as one ONNX file, with all that is needed to apply it by gene name.

The file holds summaries of the training table, and nothing of any one sample unless the model's
plugins keep samples, which it then says.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import gemsdx
from gemsdx.analyses.adaptation.memory import remember
from gemsdx.analyses.findings import Findings
from gemsdx.analyses.site import SitePlan
from gemsdx.arrays import Array, Floats, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import lookalikes
from gemsdx.engine import clinical
from gemsdx.engine.executors import single_threaded_blas
from gemsdx.engine.model import Model
from gemsdx.errors import GemsError
from gemsdx.plain import plain
from gemsdx_registry.onnx import stages
from gemsdx_registry.onnx.agreement import ExportError
from gemsdx_registry.onnx.tracing import checked_graph
from gemsdx_registry.runtime import recognition
from gemsdx_registry.runtime.graph import FORMAT, packed

_CHECKED_SAMPLES, _BLOCK_VALUES = 16, 2**18


def export(found: Findings, name: str | None = None) -> bytes:
    """The ONNX file of a search's final model."""

    def for_adapting(steps: list[Any]) -> dict[str, Any]:
        return {"adaptation": remember(found, found.caller, steps)}

    try:
        return export_caller(found.caller, found.data, for_adapting, name=name)
    except ExportError as error:
        label = found.plan.label(found.final.configuration)
        raise GemsError(f"{label} cannot be exported: {error}. Choose other plugins.") from error


def sketch(found: Findings) -> bytes | None:
    """What recognises the final model's training samples. It belongs in no export."""
    model = found.caller.model
    data = found.plan.measured if isinstance(found.plan, SitePlan) else found.data
    return recognition.sketch(data, model.rows, model.genes)


def export_caller(
    caller: Any,
    data: Dataset,
    more: Callable[[list[Any]], dict[str, Any]] = lambda steps: {},
    **metadata: Any,
) -> bytes:
    """The ONNX file of a caller, once it has given the caller's own answers.

    The model's `rows` and `inputs` are places in `data`. `more` gives further metadata from the
    steps that end in the tensor `transformed`.
    """
    model: Model = caller.model
    codes = clinical.encode(data)[1] if model.clinical else np.empty((len(data.X), 0))

    def inputs(rows: Ints) -> Floats:
        return np.hstack([data.X[np.ix_(rows, model.inputs)], codes[rows]])

    rng, genes = np.random.default_rng(0), len(model.genes)
    probes = inputs(rng.permutation(model.rows)[:_CHECKED_SAMPLES])
    # At a training sample itself, rounding alone can settle a tie.
    probes[:, :genes] *= rng.uniform(0.99, 1.01, (len(probes), genes))
    probes[-1, ::10] = np.nan
    inner: dict[str, Array] = {}
    with single_threaded_blas():
        transform = stages.transform_of(model, probes)
        marked = replace(caller, model=stages.marked(model, len(transform.steps), inner))

        def outputs(X: Array) -> dict[str, Array]:
            return {**marked(X)._asdict(), **inner}

        graph = checked_graph(outputs, probes, stages.NAMES)
        stored = {
            "gemsdx_format": FORMAT,
            "name": None,
            "genes": model.genes,
            "clinical": model.clinical,
            "description": caller.description,
            "linear": caller.linear,
            "holds_samples": model.holds_samples,
            "transform": transform.formulas,
            "fills_as_measured": model.own_scale is None,
            "training": _reading(model, data) | _summaries(model, inputs, data),
        }
        stored |= more(transform.steps) | metadata
    del graph.metadata_props[:]
    for key, value in stored.items():
        graph.metadata_props.add(
            key=key, value=json.dumps(value if key == "genes" else plain(value))
        )
    graph.producer_name, graph.producer_version = "gemsdx", gemsdx.__version__
    return bytes(graph.SerializeToString())


def _reading(model: Model, data: Dataset) -> dict[str, Any]:
    """What it takes to read new tables as the training table was read."""
    genes = set(model.genes)
    return {
        "reading": data.provenance.reading,
        "repeated": sorted(genes.intersection(data.provenance.repeated)),
        "lookalikes": lookalikes(genes, [gene for gene in data.genes if gene not in genes]),
    }


def _summaries(model: Model, inputs: Callable[[Ints], Floats], data: Dataset) -> dict[str, Any]:
    """The mean, deviation and signal of each input, and of each feature made from the genes.

    Every summary covers all of the training samples: the difference between a mean of all and a
    mean of all but one would be that one.
    """
    strata = _strata(data)
    given, made = _Moments(strata.max() + 1), _Moments(strata.max() + 1)
    for rows in np.array_split(model.rows, 1 + len(model.rows) * len(model.genes) // _BLOCK_VALUES):
        if len(rows):
            given.add(values := inputs(rows), strata[rows])
            made.add(model.features(model.measured(values)), strata[rows])
    centre, spread, signal = given.summary()
    if model.used.genes is not None:
        selected = set(model.selected)
        signal[: len(model.genes)] *= [gene in selected for gene in model.genes]
    text = [len(model.genes) + j for j, column in enumerate(model.clinical) if column.levels]
    centre[text] = np.nan
    # Most models' features are their genes, whose names are not worth storing twice.
    names = None if model.selected == model.genes else model.selected
    return _packed(centre, spread, signal) | {
        "features": _packed(*made.summary()) | {"names": names}
    }


def _strata(data: Dataset) -> Ints:
    """The samples that a model is adapted with may have no outcome, or only some of them."""
    if data.y is None:
        return np.zeros(len(data.X), np.intp)
    return np.unique(data.y, return_inverse=True)[1] if data.outcome == "classes" else data.codes


def _packed(centre: Floats, spread: Floats, signal: Floats) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        return {
            "centre": packed(centre, "<f4"),
            "spread": packed(spread, "<f4"),
            "signal": packed(signal, "<f2"),
        }


class _Moments:
    """Counts, sums and squares by stratum of the values that are not missing, block by block."""

    def __init__(self, strata: int) -> None:
        self._strata = np.arange(strata)[:, None]
        self._totals: Any = 0.0

    def add(self, values: Floats, strata: Ints) -> None:
        members, seen = (self._strata == strata).astype(np.float64), ~np.isnan(values)
        values = np.where(seen, values, 0)
        self._totals += np.array([members @ each for each in (1.0 * seen, values, values * values)])

    def summary(self) -> tuple[Floats, Floats, Floats]:
        """Each column's mean, its deviation, and the share of that which lies between strata."""
        counts, sums, squares = self._totals
        count = np.maximum(counts.sum(axis=0), 1)
        centre = sums.sum(axis=0) / count
        variance = np.maximum(squares.sum(axis=0) / count - centre**2, 0)
        between = (counts * (sums / np.maximum(counts, 1) - centre) ** 2).sum(axis=0) / count
        signal = np.sqrt(between / np.where(variance > 0, variance, np.inf))
        return centre, np.sqrt(variance), signal.clip(max=1)
