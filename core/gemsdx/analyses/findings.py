"""A finished search with all that is worked out from it, each part on first use."""

from __future__ import annotations

from gemsdx import outcomes
from gemsdx.analyses.cohorts import Cohorts, compare_cohorts
from gemsdx.analyses.panel import Panel, find_panel
from gemsdx.caching import Sharing, once
from gemsdx.engine.executors import Executor, Threads
from gemsdx.engine.search import Search
from gemsdx.trust.assessment import Assessment
from gemsdx.trust.calling import Caller


class Findings(Search, Sharing):
    """Parts that fit models again do so on `executor`, by default this process's threads."""

    def __init__(self, search: Search, executor: Executor | None = None) -> None:
        vars(self).update(vars(search))
        self.executor = executor or Threads()

    @once
    def assessment(self) -> Assessment:
        """The intervals, calls and checks."""
        found: Assessment = outcomes.assess(self, self.executor)
        return found

    @once
    def caller(self) -> Caller:
        """The final model with its head: all that a registered model says of a sample."""
        return outcomes.caller(self, self.executor)

    @once
    def panel(self) -> Panel | None:
        """The smallest panel that does about as well, from a small search of its own."""
        return find_panel(self, self.assessment, self.executor)

    @once
    def cohorts(self) -> Cohorts | None:
        """Each cohort's or left-out batch's own figures."""
        return compare_cohorts(self, self.assessment, self.executor)
