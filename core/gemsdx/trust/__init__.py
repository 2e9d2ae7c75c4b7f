"""How far a result can be trusted: intervals, probabilities, no-calls and checks.

The search imports this package, so the work behind these two functions loads on first use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gemsdx.outcomes.classes.assessment import Assessment
    from gemsdx.outcomes.classes.calling import Caller
    from gemsdx.result import Result


def assess(result: Result) -> Assessment:
    """The intervals, calls and checks of a result. Each is computed once, when first read."""
    from gemsdx.outcomes.classes.assessment import Assessment

    return result.shared("assessment", lambda: Assessment(result))


def caller(result: Result) -> Caller:
    """The final model, with its probabilities, plausible diagnoses and statuses."""
    from gemsdx.outcomes.classes.fitting import final_caller

    return result.shared("caller", lambda: final_caller(result))
