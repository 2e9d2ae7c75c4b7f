"""Each cohort's or batch's own figures, and what it costs a model to be new to one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Labels
from gemsdx.contracts.hooks import Metric
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.executors import Executor
from gemsdx.engine.nested import carry_out
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.errors import listed
from gemsdx.trust.assessment import Assessment
from gemsdx.trust.intervals import Interval, digits

_WITHIN_FOLDS = 5


class Cohort(NamedTuple):
    """A cohort's held-out `metrics`, and `intervals` for the study's own and for AUC's like."""

    name: str
    samples: int
    metrics: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True, eq=False)
class Cohorts:
    """The figures of `each` cohort or batch, which is its `kind`.

    If they were left out in turn, `within` is the estimate for new patients of cohorts that the
    model was trained on, by ordinary folds. `sentences` compare them by the study's `metric`.
    """

    kind: str
    metric: str
    each: list[Cohort]
    within: dict[str, Interval]
    sentences: list[str]


def compare_cohorts(search: Search, assessment: Assessment, executor: Executor) -> Cohorts | None:
    """None unless there are several cohorts, or batches that are left out in turn."""
    data, outer = search.data, search.study.design.outer
    kind, names = ("batch", data.batches) if outer == "batch" else ("cohort", data.cohorts)
    if names is None or len(np.unique(names)) < 2 or data.provenance.site:
        return None
    metric, each = search.plan.metric, []
    shown = [m for m in search.plan.metrics if m is metric or (m.within_fold and not m.by_class)]

    def intervals(estimate: Estimate, own: Bools, crossed: bool) -> dict[str, Interval]:
        parts = [repeat.take(own[repeat.rows]) for repeat in estimate.outer]
        drawn = type(assessment.resampler)(data.patients, parts[0].rows, search.study.seed, crossed)
        return {m.name: drawn.interval(m, parts) for m in shown if _defined(m, estimate, own)}

    for name in dict.fromkeys(names.tolist()) if search.folds else ():
        own = names == name
        if count := int(own[search.outer[0].rows].sum()):
            measured = [m for m in search.plan.metrics if m.name in search.metrics]
            values = {m.name: _value(m, search, own) for m in measured}
            values = {key: value for key, value in values.items() if np.isfinite(value)}
            each.append(Cohort(str(name), count, values, intervals(search, own, outer != kind)))
    within = {}
    if each and outer == kind:
        study = search.study.replace(task="estimate", design={"outer": _WITHIN_FOLDS})
        ordinary = carry_out(Plan(data, study), executor)
        within = intervals(ordinary, np.ones(len(names), bool), True)
    sentences = _compared(kind, metric, each, within)
    if within and len(each) == 2:
        sentences.append(
            f"Each {kind} was tested by a model of the other alone, to which any new {kind} may be "
            "unfamiliar. The final model's calls are calibrated on both."
        )
    sentences += _lone_classes(search, kind, names)
    return Cohorts(kind, metric.name, each, within, sentences)


def _value(metric: Metric, estimate: Estimate, own: Bools) -> float:
    parts = [repeat.take(own[repeat.rows]) for repeat in estimate.outer]
    with np.errstate(all="ignore"):
        return float(np.mean([metric.value(part) for part in parts]))


def _defined(metric: Metric, estimate: Estimate, own: Bools) -> bool:
    return metric.name in estimate.metrics and bool(np.isfinite(_value(metric, estimate, own)))


def _compared(
    kind: str, metric: Metric, each: list[Cohort], within: dict[str, Interval]
) -> list[str]:
    scores = {one.name: one.metrics[metric.name] for one in each if metric.name in one.metrics}
    if not scores:
        return []

    def shown(value: float) -> str:
        return f"{value:.1%}" if metric.share else digits(value)

    order = sorted(scores, key=scores.__getitem__)
    ends = (f"{shown(scores[name])} in {name}" for name in (order[0], order[-1]))
    mean = shown(float(np.mean(list(scores.values()))))
    if metric.name not in within:
        return [f"The {metric.name} runs from {' to '.join(ends)}."]
    return [
        f"In a {kind} that the model has not seen, the {metric.name} is {mean} on average, from "
        f"{' to '.join(ends)}. For new patients of a {kind} that it was trained on, it is "
        f"{shown(within[metric.name].value)}."
    ]


def _lone_classes(search: Search, kind: str, names: Labels) -> list[str]:
    data = search.data
    if data.outcome != "classes":
        return []
    homes = {c: np.unique(names[data.codes == code]) for code, c in enumerate(data.classes)}
    lone = [f"{name} (from {own[0]})" for name, own in homes.items() if len(own) == 1]
    if not lone:
        return []
    return [
        f"These classes come from one {kind} only: {listed(lone)}. The model may have learned that "
        f"{kind} in place of the class, and cannot find the class when that {kind} is left out. "
        f"Add patients of the class from another {kind}."
    ]
