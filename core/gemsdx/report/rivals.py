"""The nested estimates of the parts of a study, which need no new fit."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from gemsdx.engine.estimate import Estimate
from gemsdx.engine.plan import label
from gemsdx.result import Result
from gemsdx.trust.intervals import Interval

# A study of one method is compared by its settings, if they are no more than this.
_SETTINGS = 12
_KINDS = "classifier", "selector", "normalizer"


def rivals(result: Result) -> dict[str, Estimate]:
    """For each method that had a rival, the study held to that method."""
    return result.shared("rivals", lambda: _rivals(result))


def _rivals(result: Result) -> dict[str, Estimate]:
    plan = result.plan
    found: dict[str, Estimate] = {}
    stages = dict(zip(_KINDS, (plan.classifiers, plan.selectors, plan.normalizers), strict=True))
    for kind, steps in stages.items():
        if len({step.name for step in steps}) > 1:
            found |= result.by(_named(kind, lambda entry: entry["name"]))
    for kind, steps in () if found else stages.items():
        if 1 < sum(map(len, steps)) <= _SETTINGS:
            return result.by(_named(kind, label, prefix=False))
    return found


def _named(
    kind: str, name: Callable[[dict[str, Any]], str], prefix: bool = True
) -> Callable[[dict[str, dict[str, Any]]], Hashable]:
    return lambda configuration: f"{kind.title()} " * prefix + name(configuration[kind])


def accuracy(result: Result, estimate: Estimate) -> Interval:
    """With an interval from the result's own resamples of patients."""
    rows = np.concatenate([each.rows for each in estimate.outer])
    hits = np.concatenate([each.predicted[0] == each.truth for each in estimate.outer])
    return result.assessment.resampler.share(rows, hits)


def by_gene_count(result: Result, metric: str) -> dict[str, dict[int, float]]:
    """For each selector of the study that takes a number of genes, the metric at each number."""
    if not any("genes" in step.points[0] for step in result.plan.selectors):
        return {}
    curves: dict[str, dict[int, float]] = {}
    estimates = result.by(lambda c: (c["selector"]["name"], c["selector"].get("genes")))
    for (name, genes), estimate in estimates.items():
        if isinstance(genes, int) and metric in estimate.metrics:
            curves.setdefault(name, {})[genes] = estimate.metrics[metric]
    return curves
