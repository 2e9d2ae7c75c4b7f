"""The nested estimates of the alternatives within a study, which need no new fit."""

from __future__ import annotations

from typing import Any

from gemsdx.analyses.findings import Findings
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.plan import label

# A study of one method is compared by its settings, if they are no more than this.
_SETTINGS = 12
_KINDS = "classifier", "selector", "normalizer"


def by_method(findings: Findings) -> dict[str, Estimate]:
    """For each method that had an alternative, the study held to that method."""
    return findings.shared("by method", lambda: _by_method(findings))


def _by_method(findings: Findings) -> dict[str, Estimate]:
    plan = findings.plan
    found: dict[str, Estimate] = {}
    stages = dict(zip(_KINDS, (plan.classifiers, plan.selectors, plan.normalizers), strict=True))
    for kind, steps in stages.items():
        if len({step.name for step in steps}) > 1:
            found |= _by_name(findings, kind)
    if found:
        return found
    for kind, steps in stages.items():
        if 1 < sum(map(len, steps)) <= _SETTINGS:
            return _by_setting(findings, kind, [point for step in steps for point in step.points])
    return {}


def _by_name(findings: Findings, kind: str) -> dict[str, Estimate]:
    return findings.by(lambda configuration: f"{kind.title()} {configuration[kind]['name']}")


def _by_setting(findings: Findings, kind: str, points: list[dict[str, Any]]) -> dict[str, Estimate]:
    """Named by the settings that differ."""
    fixed = {key for key, value in points[0].items() if all(p.get(key) == value for p in points)}
    return findings.by(lambda c: label({k: v for k, v in c[kind].items() if k not in fixed}))


def by_gene_count(findings: Findings, metric: str) -> dict[str, dict[int, float]]:
    """For each selector of the study that takes a number of genes, the metric at each number."""
    if not any("genes" in step.points[0] for step in findings.plan.selectors):
        return {}
    curves: dict[str, dict[int, float]] = {}
    estimates = findings.by(lambda c: (c["selector"]["name"], c["selector"].get("genes")))
    for (name, genes), estimate in estimates.items():
        if isinstance(genes, int) and metric in estimate.metrics:
            curves.setdefault(name, {})[genes] = estimate.metrics[metric]
    return curves
