"""A run's report, and its short form for a notebook."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gemsdx.analyses import alternatives, genes
from gemsdx.analyses.enrichment import FEWEST_GENES, Enrichment, enrichment_of
from gemsdx.analyses.findings import Findings
from gemsdx.readers.describe import summary
from gemsdx.readers.gmt import Paths, paths_of
from gemsdx.report import cautions, methods
from gemsdx.report.formula import Formula, tabulated
from gemsdx.report.outcomes import page_values
from gemsdx.report.page import fill
from gemsdx.report.plots import Plots


def render(
    result: Findings,
    *,
    name: str | None = None,
    command: str | None = None,
    gene_sets: Paths | None = None,
    outputs: Mapping[str, str] | None = None,
    formula: Formula | None = None,
) -> str:
    """The report as one HTML text that fetches nothing.

    Parameters
    ----------
    result : Result
        A finished search.
    name : str, optional
        The page's title. By default it is the model's name, or else the data file's.
    command : str, optional
        Shown as the way to repeat the run.
    gene_sets : path or list of paths, optional
        GMT files to test the top genes against.
    outputs : dict, optional
        File names to list, with what each holds.
    formula : dict, optional
        A linear model's formula, as the registry gives it.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.report import render
    >>> from gemsdx.simulate import cohort
    >>> "<h1>tumours" in render(gemsdx.search(cohort(40, 50)), name="tumours")
    True
    """
    report = Report(result, methods.name_of(result, name), command, paths_of(gene_sets or ()))
    return fill(
        "gemsdx.report",
        "report.html.jinja",
        **_values(result),
        report=report,
        outputs=outputs or {},
        formula=formula and tabulated(formula),
        today=datetime.now(UTC).date().isoformat(),
        design=methods.design(result),
        summary=summary,
        by_method=alternatives.by_method,
        gene_table=genes.gene_table,
        fewest_genes=FEWEST_GENES,
    )


def notebook(result: Findings) -> str:
    """The answer, the cautions and the foremost plot, with no style that could leak out."""
    return fill("gemsdx.report", "notebook.html.jinja", **_values(result))


def _values(result: Findings) -> dict[str, Any]:
    return page_values(result.data.outcome, result.assessment, Plots(result)) | {
        "result": result,
        "data": result.data,
        "final": methods.final(result),
        "cautions": cautions.for_report(result),
    }


class Report:
    """What the template asks for beyond the result."""

    def __init__(
        self, result: Findings, name: str, command: str | None, gene_sets: list[Path]
    ) -> None:
        self.result, self.name, self.command, self.gene_sets = result, name, command, gene_sets
        self._described: dict[str, Any] = {}

    def enrichment(self) -> Enrichment:
        found = self._described["enrichment"] = enrichment_of(self.result, self.gene_sets)
        return found

    def panel(self) -> Any:
        found = self._described["panel"] = self.result.panel
        return found

    def methods(self) -> str:
        """It describes only the analyses that the report has shown."""
        return methods.paragraph(self.result, **self._described)

    def inputs(self) -> list[tuple[str, str]]:
        """The files that were read besides the tables, with what each is."""
        provenance = self.result.data.provenance
        given: dict[str, Any] = {
            "Outcomes and other columns": provenance.options.labels,
            "Gene map": provenance.options.gene_map,
            "The reference samples of the other lab": [provenance.site and provenance.site.path],
            "Gene sets": [path.name for path in self.gene_sets],
        }
        pairs = ((file, about) for about, files in given.items() for file in files)
        return [(file, about) for file, about in pairs if isinstance(file, str)]

    def choices(self) -> list[tuple[str, int]]:
        """The configurations that outer folds chose, commonest first."""
        chosen = Counter(each.choice.configuration for each in self.result.folds)
        return [(self.result.plan.label(each), n) for each, n in chosen.most_common()]

    def recipe(self, study: str, name: str) -> str:
        """The run's command with another study and name or, if it had none, the Python call."""
        if self.command is None:
            site = ", site=reference" if self.result.data.provenance.site else ""
            return f"gemsdx.run(data, gemsdx.Study.load({study!r}), name={name!r}{site})"
        changed, kept = {"study": study, "name": name}, []
        words = iter(shlex.split(self.command))
        for word in words:
            if word.startswith("-") and word.lstrip("-") in (*changed, "task"):
                next(words, None)
            else:
                kept.append(word)
        return shlex.join([*kept, *(word for k, v in changed.items() for word in (f"--{k}", v))])
