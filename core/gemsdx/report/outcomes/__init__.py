"""How each outcome is shown. Its sections of a page are `templates/outcomes/NAME.html.jinja`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gemsdx.report.outcomes.classes import Classes
from gemsdx.report.outcomes.continuous import Continuous
from gemsdx.report.outcomes.survival import Survival
from gemsdx.report.outcomes.view import Evaluation, View, is_share, meaning
from gemsdx.report.page import Sections
from gemsdx.report.plotting.plot import Plot

VIEWS: dict[str, View] = {"classes": Classes(), "continuous": Continuous(), "survival": Survival()}


def page_values(outcome: str, evaluation: Evaluation, plots: Mapping[str, Plot]) -> dict[str, Any]:
    """What an outcome's template reads, in a run's report and in a validation's."""
    return {
        "outcome": outcome,
        "view": VIEWS[outcome],
        "evaluation": evaluation,
        "plots": plots,
        "section": Sections(),
        "meaning": meaning,
        "is_share": is_share,
    }
