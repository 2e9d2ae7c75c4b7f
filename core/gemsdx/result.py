"""What `search` and `run` return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gemsdx.analyses.findings import Findings
from gemsdx.analyses.genes import final_ranking
from gemsdx.engine.executors import Executor
from gemsdx.engine.search import Search
from gemsdx.report.document import notebook
from gemsdx.report.plots import Plots


class Stored(NamedTuple):
    """Where a registry put a result. `version` is None if no model was registered."""

    run_id: str | None = None
    name: str | None = None
    version: int | None = None
    report: str | None = None
    warnings: Sequence[str] = ()


class Result(Findings):
    """A search's estimate and model, with its assessment, panel and plots.

    Attributes
    ----------
    metrics : dict
        The nested estimate of every metric that fits the outcome.
    predictions : pandas.DataFrame
        Each sample's prediction by a model that never saw it.
    best : dict
        The final configuration: its `normalizer`, `selector` and `classifier`.
    genes : list of str
        The genes, or the features made of them, that the final classifier uses, best first.
    assessment
        Intervals, no-calls and checks, computed on first use.
    run_id, name, version, report
        Where `run` stored it. After `search` they are None.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> result = gemsdx.search(cohort(40, 100, 2), gemsdx.Study(design={"outer": 4}))
    >>> result.best["classifier"]["name"], len(result.predictions), result.version
    ('ridge', 40, None)
    """

    def __init__(
        self, search: Search, executor: Executor | None = None, stored: Stored | None = None
    ) -> None:
        super().__init__(search, executor)
        self.run_id, self.name, self.version, self.report, more = stored or Stored()
        self.warnings = [*self.warnings, *more]

    @property
    def genes(self) -> list[str]:
        """As the report ranks them, also where no selector did."""
        return [] if self.model is None else list(final_ranking(self).names)

    @property
    def plots(self) -> Plots:
        """The report's plots by name. Each shows in a notebook, and can `save` itself."""
        return Plots(self)

    def _repr_html_(self) -> str:
        return notebook(self)
