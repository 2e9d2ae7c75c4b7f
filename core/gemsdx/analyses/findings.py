"""A finished search with all that is worked out from it, each part on first use."""

from __future__ import annotations

from typing import Any

from gemsdx import outcomes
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
        return outcomes.assess(self, self.executor)

    @once
    def caller(self) -> Caller:
        """The final model with its head: all that a registered model says of a sample."""
        return outcomes.caller(self, self.executor)

    @once
    def panel(self) -> Any:
        """The smallest panel that does about as well, from a small search of its own."""
        from gemsdx.analyses.panel import find_panel

        return find_panel(self)
