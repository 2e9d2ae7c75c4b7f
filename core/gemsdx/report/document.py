"""A run's report, and its short form for a notebook."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from markupsafe import Markup

from gemsdx.analyses.enrichment import FEWEST_GENES, Enrichment, enrich, top_of
from gemsdx.analyses.panel import TOLERANCE
from gemsdx.api import default_name
from gemsdx.caching import once
from gemsdx.catalog.discovery import catalog
from gemsdx.readers.describe import summary
from gemsdx.readers.gmt import Paths, paths_of, read_gene_sets
from gemsdx.report import methods
from gemsdx.report.genes import top_genes
from gemsdx.report.page import fill
from gemsdx.report.plots import HEAT_MAP_SAMPLES, STEADY_BIN
from gemsdx.report.rivals import rivals
from gemsdx.report.samples import samples
from gemsdx.result import Result

_FAILURES = 5
_SECTION = Markup('<section id="{}"><h2>{}</h2>\n{}</section>\n')
_FAILED = Markup('<p class="warning failed">This section could not be made. {}: {}</p>')


def render(
    result: Result,
    *,
    name: str | None = None,
    command: str | None = None,
    gene_sets: Paths | None = None,
    outputs: Mapping[str, str] | None = None,
) -> str:
    """The report as one HTML text that fetches nothing.

    It shows `command` as the way to repeat the run, tests the top genes against the GMT files
    `gene_sets`, and lists `outputs`, which are file names with what each holds.
    """
    report = Report(result, name or result.name, command, paths_of(gene_sets or ()))
    return fill(
        __package__,
        "report.html.jinja",
        report=report,
        result=result,
        data=result.data,
        assessment=result.assessment,
        outputs=outputs or {},
        metrics=catalog().plugins["metrics"],
        final=methods.final(result),
        summary=summary,
        design=methods.design(result),
        cautions=_cautions(result),
        rivals=rivals,
        top_genes=top_genes,
        samples=samples,
        limits={
            "tolerance": TOLERANCE,
            "heat_map": HEAT_MAP_SAMPLES,
            "set": FEWEST_GENES,
            "bin": STEADY_BIN,
        },
    )


def notebook(result: Result) -> str:
    """The answer, the checks and the confusion matrix, with no style that could leak out."""
    values = {
        "assessment": result.assessment,
        "final": methods.final(result),
        "cautions": _cautions(result),
    }
    return fill(__package__, "notebook.html.jinja", result=result, **values)


def _cautions(result: Result) -> list[str]:
    failures = [f"Left out of the choice: {failure}" for failure in result.failures[:_FAILURES]]
    if more := result.failures[_FAILURES:]:
        failures.append(f"The run's summary lists {len(more):,} more failures.")
    checks = [check.message for check in result.assessment.checks]
    return [*checks, *methods.untrained(result), *result.warnings, *failures]


class Report:
    """What the template asks for beyond the result. `contents` lists the sections made so far."""

    def __init__(
        self, result: Result, name: str | None, command: str | None, gene_sets: list[Path]
    ) -> None:
        self.result, self.command, self.gene_sets = result, command, gene_sets
        self.name = name or default_name(result.data)
        self.contents: dict[str, str] = {}
        self._failed: set[str] = set()

    def section(self, key: str, title: str, caller: Callable[[], str]) -> Markup:
        """A section, or the reason why it failed: one failure must not cost the others."""
        self.contents[key] = title
        try:
            body = caller()
        except Exception as error:
            self._failed.add(key)
            body = _FAILED.format(type(error).__name__, error)
        return _SECTION.format(key, title, body)

    def _made(self, key: str) -> bool:
        return key in self.contents and key not in self._failed

    @once
    def enrichment(self) -> Enrichment:
        genes = self.result.data.genes
        top = top_of(top_genes(self.result).ranking.columns, len(genes))
        return enrich(genes, top, read_gene_sets(self.gene_sets))

    def methods(self) -> str:
        """It describes only the analyses that the report holds."""
        panel = self.result.panel if self._made("panel") else None
        enrichment = self.enrichment if self.gene_sets and self._made("enrichment") else None
        return methods.paragraph(self.result, panel, enrichment)

    def inputs(self) -> list[tuple[str, str]]:
        """The files that were read besides the table, with what each is."""
        source = self.result.data.source
        options = source.get("options", {})
        given = {
            "Diagnoses and other columns": options.get("labels"),
            "Gene map": options.get("gene_map"),
            "The reference samples of the other lab": source.get("site", {}).get("path"),
            "Gene sets": [path.name for path in self.gene_sets],
        }
        return [
            (str(file), about)
            for about, files in given.items()
            for file in (files if isinstance(files, list) else [files])
            if isinstance(file, str)
        ]

    def choices(self) -> list[tuple[str, int]]:
        """The configurations that outer folds chose, commonest first."""
        chosen = Counter(each.choice.configuration for each in self.result.folds)
        return [(self.result.plan.label(each), n) for each, n in chosen.most_common()]

    def recipe(self, study: str, name: str) -> str:
        """The run's command with another study and name or, if it had none, the Python call."""
        if self.command is None:
            site = ", site=reference" * ("site" in self.result.data.source)
            return f"gemsdx.run(data, gemsdx.Study.load({study!r}), name={name!r}{site})"
        kept, words = [], iter(shlex.split(self.command))
        for word in words:
            if word in ("--study", "--name", "--task"):
                next(words, None)
            else:
                kept.append(word)
        return shlex.join([*kept, "--study", study, "--name", name])
