"""A result's final model as one ONNX file, with all that is needed to apply it by gene name."""

from __future__ import annotations

import json
import warnings
from typing import Any

import numpy as np

import gemsdx
from gemsdx.analyses.site import SitePlan
from gemsdx.arrays import Array, Floats, Ints
from gemsdx.catalog.steps import Step
from gemsdx.contracts.bases import Classifier, Selector
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine.executors import single_threaded_blas
from gemsdx.engine.folds import stratified
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError
from gemsdx.outcomes.classes.calling import CAUSES, STATUSES, Caller
from gemsdx.result import Result
from gemsdx.trust import caller
from gemsdx_registry import runtime
from gemsdx_registry.runtime import fingerprints

_CHECKED_SAMPLES, _TRIAL_SIZE = 16, 100


def export(result: Result, name: str | None = None) -> bytes:
    """The ONNX file, once it has given the Python model's answers."""
    from gemsdx_registry.onnx.tracing import ExportError, checked_graph

    final = caller(result)
    model = final.model
    rows = np.random.default_rng(0).permutation(model.rows)[:_CHECKED_SAMPLES]
    probes = _like(result.data.X[np.ix_(rows, model.inputs)])
    probes[-1, ::10] = np.nan

    def outputs(X: Array) -> dict[str, Array]:
        return final(X)._asdict()

    try:
        with single_threaded_blas():
            graph = checked_graph(outputs, probes)
    except ExportError as error:
        label = result.plan.label(result.final.configuration)
        raise GemsError(f"{label} cannot be exported: {error}. Choose other plugins.") from error
    stored = {
        "gemsdx_format": runtime.FORMAT,
        "name": name,
        "genes": model.genes,
        "classes": model.classes.tolist(),
        "statuses": STATUSES,
        "causes": list(CAUSES.values()),
        "training": _training(result.plan, final),
    }
    del graph.metadata_props[:]
    for key, value in stored.items():
        graph.metadata_props.add(key=key, value=json.dumps(value, default=str))
    graph.producer_name, graph.producer_version = "gemsdx", gemsdx.__version__
    return bytes(graph.SerializeToString())


def _like(X: Floats) -> Floats:
    """New samples near these. At a training sample itself, rounding alone can settle a tie."""
    return X * np.random.default_rng(0).uniform(0.99, 1.01, X.shape)


def _training(plan: Plan, final: Caller) -> dict[str, Any]:
    """What the model remembers of its training table: summaries and hashes, but no value."""
    model, data = final.model, plan.data
    raw = plan.training_set(model.rows).take(model.inputs)
    with warnings.catch_warnings(action="ignore"):
        moments = [(np.nanmean(block, 0), np.nanstd(block, 0)) for _, block in raw.blocks()]
        centre, spread = np.nan_to_num(np.hstack(moments).astype(np.float32)).astype(np.float64)
        signal = np.nan_to_num(final.profiles.std(axis=0) / spread, posinf=0)
    if model.selected:
        signal *= np.isin(model.genes, model.selected)
    measured = plan.measured if isinstance(plan, SitePlan) else data.X
    genes = set(model.genes)
    return {
        "merge": data.source.get("merge", "mean"),
        "repeated": sorted(genes.intersection(data.source.get("repeated", ()))),
        "lookalikes": runtime.lookalikes(genes, [g for g in data.genes if g not in genes]),
        "centre": runtime.packed(centre, "<f4"),
        "spread": runtime.packed(spread, "<f4"),
        "signal": runtime.packed(signal, "<f2"),
        "fingerprints": fingerprints.take(measured, model.rows, model.inputs),
    }


def check_exportable(plan: Plan) -> None:
    """Refuse, before the search, a plugin of another package whose model could not be exported."""
    origins = plan.origins
    for step in plan.steps:
        ours = origins[f"{step.kind}/{step.name.lower()}"].package == "gemsdx"
        if not ours and not isinstance(step.estimator, Selector):
            for place in _code_paths(step):
                _try_export(plan, step, place)


def _code_paths(step: Step) -> list[int]:
    """One point of the grid for each way of setting the parameters that are not numbers."""
    kinds = [
        repr({k: v for k, v in point.items() if type(v) not in (int, float)})
        for point in step.points
    ]
    return [kinds.index(kind) for kind in dict.fromkeys(kinds)]


def _try_export(plan: Plan, step: Step, place: int) -> None:
    from gemsdx_registry.onnx.tracing import ExportError, checked_graph

    X, y = _trial_data(plan)
    classifies = isinstance(step.estimator, Classifier)
    if classifies:
        X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9)
    try:
        with warnings.catch_warnings(action="ignore"):
            fitted = step.fit(TrainingSet.of(X, y), place)
            method = fitted.scores if classifies else fitted.apply
            method(X)
    except Exception:
        # That says nothing about exporting: the search reports a plugin that cannot be fitted.
        return
    try:
        checked_graph(lambda given: {"scores": method(given)}, _like(X[:_CHECKED_SAMPLES]))
    except ExportError as error:
        raise GemsError(
            f"No model can be built with '{step.name}', because {error}. It can still be estimated "
            'and compared: use --task estimate (task = "estimate"), or take it out of the study.'
        ) from error


def _trial_data(plan: Plan) -> tuple[Floats, Ints]:
    """A corner of the data, with every class."""
    codes = plan.data.codes
    parts = max(1, min(len(codes) // _TRIAL_SIZE, np.bincount(codes).min() // 2))
    everyone = np.arange(len(codes))
    rows = everyone[stratified(codes, everyone, parts, np.random.default_rng(0)) == 0]
    return np.nan_to_num(plan.data.X[rows, :_TRIAL_SIZE]), codes[rows]
