"""The sensitivity suite's page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gemsdx.analyses.factors import ANALYSES, FIT, Finding
from gemsdx.report import charts
from gemsdx.report.page import fill
from gemsdx.report.svg import Plot

if TYPE_CHECKING:
    from gemsdx.analyses.suite import Sensitivity


def render(found: Sensitivity) -> str:
    """A sentence and a plot for each finding, in HTML that needs no other file."""
    data = found.plan.data
    return fill(
        "gemsdx.report",
        "sensitivity.html.jinja",
        name=Path(data.source.get("path") or "").name,
        data=data,
        patients=int(data.patients.max()) + 1,
        found=found,
        study=found.plan.study.to_toml(),
        sections=[(ANALYSES[k][0], f.sentence, _plot(f)) for k, f in found.findings.items()],
    )


def _plot(finding: Finding) -> Plot | None:
    measured = " and ".join(name for name in finding.series if name != FIT)
    if not measured:
        return None
    log = finding.axis == "genes"
    return charts.series(finding.series, finding.axis, measured, log=log, fitted={FIT})
