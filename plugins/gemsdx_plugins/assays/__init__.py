"""The built-ins for a model that must work in another lab, or as an assay of a few genes."""

from __future__ import annotations

from gemsdx import OUTCOMES, Plugin, hookimpl
from gemsdx_plugins.assays.panel import Panel
from gemsdx_plugins.assays.portable import Agreeing, CohortRidge
from gemsdx_plugins.assays.scales import Housekeeping, OwnLog


@hookimpl
def register_normalizers() -> list[Plugin]:
    return [
        Plugin("own-log", OwnLog(), description="Logarithms of each sample that is linear"),
        Plugin("housekeeping", Housekeeping(), description="Logs relative to reference genes"),
        Plugin("panel", Panel(), description="Keep a few genes, then normalize", outcomes=OUTCOMES),
    ]


@hookimpl
def register_selectors() -> list[Plugin]:
    description = "Weights genes by the effect that the cohorts have in common"
    return [Plugin("agreeing", Agreeing(), description=description, outcomes=OUTCOMES)]


@hookimpl
def register_classifiers() -> list[Plugin]:
    description = "Ridge regression in which every cohort and class counts alike"
    return [Plugin("cohort-ridge", CohortRidge(), description=description, outcomes=OUTCOMES)]
