"""Finding out before a search, and not after it, that its model could not be exported."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gemsdx.catalog.steps import Step
from gemsdx.contracts.bases import Classifier, Selector
from gemsdx.contracts.splitting import stratified
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine.inspection import keeps_samples
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError, setting
from gemsdx_registry.onnx.agreement import ExportError
from gemsdx_registry.onnx.tracing import checked_graph

# Protocol buffers, in which ONNX is written, end here.
LARGEST_FILE = 2**31

_TRIAL_SAMPLES, _TRIAL_GENES, _CHECKED_SAMPLES = 60, 100, 8
_ESTIMATE = f"It can still be estimated and compared, with {setting('task', 'estimate')}."


def check_exportable(plan: Plan) -> None:
    """Fit each plugin on a corner of the data, and refuse one whose model has no ONNX file."""
    raw, standard = _trial_sets(plan)
    # An ensemble's members come first, so that the refusal names the one at fault.
    for step in reversed(plan.steps):
        if isinstance(step.estimator, Selector):
            continue
        train = standard if isinstance(step.estimator, Classifier) else raw
        for place in _code_paths(step):
            _try_export(plan, step, place, train)


def _code_paths(step: Step) -> list[int]:
    """One point of the grid for each way of setting the parameters that are not numbers."""
    kinds = [
        repr({k: v for k, v in point.items() if type(v) not in (int, float)})
        for point in step.points
    ]
    return [kinds.index(kind) for kind in dict.fromkeys(kinds)]


def _trial_sets(plan: Plan) -> tuple[TrainingSet, TrainingSet]:
    """A few genes of some samples of every class: as they are, and standardized."""
    codes = plan.data.codes
    parts = max(1, min(len(codes) // _TRIAL_SAMPLES, np.bincount(codes).min() // 2))
    everyone = np.arange(len(codes))
    rows = everyone[stratified(codes, everyone, parts, np.random.default_rng(0)) == 0]
    train = plan.training_set(rows).take(np.arange(min(_TRIAL_GENES, len(plan.data.genes))))
    X = np.nan_to_num(train.X)
    standard = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9)
    return train.with_values(X), train.with_values(standard)


def _try_export(plan: Plan, step: Step, place: int, train: TrainingSet) -> None:
    classifies = isinstance(step.estimator, Classifier)
    probes = train.X[:_CHECKED_SAMPLES]
    # At a training sample itself, rounding alone can settle a tie.
    probes = probes * np.random.default_rng(0).uniform(0.99, 1.01, probes.shape)
    try:
        with warnings.catch_warnings(action="ignore"):
            fitted = step.fit(train, place)
            method = fitted.scores if classifies else fitted.apply
            method(probes)
    except Exception:
        # That says nothing about exporting: the search reports a plugin that cannot be fitted.
        return
    _check_size(plan, step, fitted, train)
    try:
        checked_graph(lambda given: {"scores": method(given)}, probes)
    except ExportError as error:
        raise GemsError(
            f"No model can be built with '{step.name}', because {error}. {_ESTIMATE}"
        ) from error


def _check_size(plan: Plan, step: Step, fitted: Any, train: TrainingSet) -> None:
    """Only a plugin that keeps the training samples comes near the limit."""
    samples, genes = plan.data.X.shape
    if isinstance(step.estimator, Classifier):
        chosen = max(_most_genes([each], genes) for each in plan.selectors)
        genes = min(chosen, max(_most_genes(chain.links, genes) for chain in plan.normalizers))
    if 8 * samples * genes >= LARGEST_FILE and keeps_samples(fitted, train):
        raise GemsError(
            f"A model with '{step.name}' keeps the training samples: {samples:,} by {genes:,} "
            f"genes would take {8 * samples * genes / 2**30:.1f} GB, and ONNX's limit is 2 GB. "
            f"Keep fewer genes with {setting('selectors')}, or use a linear model. {_ESTIMATE}"
        )


def _most_genes(steps: list[Any], genes: int) -> int:
    """How many genes can pass some steps in turn, as far as their `genes` parameters say."""
    for step in steps:
        sizes = [params.get("genes") for params in step.grid]
        if all(isinstance(size, int) for size in sizes):
            genes = min(genes, max(sizes))
    return genes
