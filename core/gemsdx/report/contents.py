"""What a run stores for a paper: its plots' data, its tables, and its answers to the checklist."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gemsdx.analyses import alternatives, genes
from gemsdx.analyses.enrichment import Enrichment, enrichment_of
from gemsdx.analyses.findings import Findings
from gemsdx.errors import listed
from gemsdx.plain import plain
from gemsdx.readers.gmt import Paths, paths_of
from gemsdx.report import cautions, methods
from gemsdx.report.formula import Formula, tabulated
from gemsdx.report.outcomes import VIEWS
from gemsdx.report.outcomes.view import Table, from_frame, with_ends
from gemsdx.report.paper import Manuscript
from gemsdx.report.plots import Plots
from gemsdx.version import __version__

# The checklist's items to which a run knows only a part of the answer.
_PARTIAL = ("1", "4", "5a", "7", "8a", "9a", "10", "11", "12e", "18f", "20a", "23a", "26", "27b")


def paper_contents(
    result: Findings,
    name: str | None = None,
    gene_sets: Paths | None = None,
    formula: Formula | None = None,
) -> Manuscript:
    """As JSON holds it. It has every sample's prediction, so it must stay out of exports."""
    plots, paths = Plots(result), paths_of(gene_sets or ())
    panel = result.panel if result.assessment.better_than_chance else None
    enrichment = enrichment_of(result, paths) if paths else None
    tables = dict(_tables(result, panel, enrichment))
    if formula:
        shown = tabulated(formula)
        tables["Formula"] = [shown.header, *shown.rows, *([step] for step in shown.steps)]
    answers = {item: " ".join(text) for item, text in _answers(result, bool(formula))}
    worded = result.assessment, result.cohorts, panel
    return {
        "title": methods.name_of(result, name),
        "methods": methods.paragraph(result, panel, enrichment),
        "results": [line for each in worded if each for line in each.sentences],
        "cautions": cautions.for_report(result),
        "plots": {key: plot.to_dict() for key, plot in plots.items()},
        "tables": tables,
        "answers": {item: text for item, text in answers.items() if text},
        "partial": [item for item in _PARTIAL if answers.get(item)],
    }


def _tables(
    result: Findings, panel: Any, enrichment: Enrichment | None
) -> Iterator[tuple[str, Table]]:
    if result.folds:
        yield from ((name, plain(table)) for name, table in _performance(result))
        yield "Samples", from_frame(result.assessment.calls)
        yield "Folds", from_frame(result.choices)
    found = genes.gene_table(result)
    means = genes.group_means(result.data, result.plan.layout.final).round(4).add_prefix("mean in ")
    headings = {
        "rank": "rank in the model",
        "median_rank": f"median rank in {found.folds} folds",
        "kept": "stability: share of folds that kept it",
        "top": f"stability: share of folds with it in the top {len(found.ranking.top)}",
    }
    yield "Genes", from_frame(found.table.rename(columns=headings).join(means, on="gene"))
    if panel:
        rows = [[gene, ", ".join(panel.stand_ins.get(gene, ()))] for gene in panel.genes]
        yield "Panel", [["gene", "could be replaced by"], *rows]
    if enrichment and enrichment.sets:
        header = ["gene set", "measured genes", "top genes", "expected", "p", "adjusted p"]
        yield "Enrichment", from_frame(pd.DataFrame(enrichment.sets, columns=header))


def _performance(result: Findings) -> Iterator[tuple[str, Table]]:
    yield from VIEWS[result.data.outcome].tables(result.assessment)
    if found := result.cohorts:
        rows = [
            [one.name, one.samples, name, *one.intervals.get(name, (value, None, None))]
            for one in found.each
            for name, value in one.metrics.items()
        ]
        rows += [[f"within {found.kind}", None, name, *own] for name, own in found.within.items()]
        yield "Cohorts", [[found.kind, "samples", "metric", *with_ends("estimate")], *rows]
    if added := result.assessment.covariates:
        rows = [
            [k, part, *own] for k, parts in added.metrics.items() for part, own in parts.items()
        ]
        yield "Clinical columns", [["metric", "model", *with_ends("estimate")], *rows]
    if estimates := alternatives.by_method(result):
        rows = [[name, *map(own.metrics.get, result.metrics)] for name, own in estimates.items()]
        yield "Methods compared", [["method", *result.metrics], *rows]


def _answers(result: Findings, has_formula: bool) -> Iterator[tuple[str, list[str]]]:
    data, assessment, view = result.data, result.assessment, VIEWS[result.data.outcome]
    size = f"{len(data.X):,} samples of {int(data.patients.max()) + 1:,} patients"
    had, dropped = f"There were {size}, with {view.described(data)}.", data.notes
    tested = "built and internally validated" if result.folds else "built"
    yield "1", [f"A {view.kind} was {tested}. From gene expression, it {view.purpose(data)}."]
    yield "4", [f"A model was {tested}."]
    yield "5a", [f"The data were read from {methods.sources(data)}."]
    yield "7", dropped
    yield "8a", [f"The model {view.purpose(data)}."]
    clinical = f", and the clinical columns {listed(data.clinical)}" if data.clinical else ""
    yield "9a", [f"The candidates were the {len(data.genes):,} genes of the data{clinical}."]
    yield "10", [had]
    yield "11", [methods.missing_values(result)]
    yield "12a", list(methods.validation(result))
    yield "12b", [f"Normalization: {methods.described(result.plan.normalizers)}."]
    yield "12c", [*methods.candidates(result.plan), *methods.final_model(result)]
    if result.folds:
        yield "12e", [f"The metrics were {listed(assessment.intervals, 30)}, with 95% intervals."]
        yield "12g", ["Each sample was predicted by a model that was fitted without its patient."]
        yield "23a", assessment.sentences
    if found := result.cohorts:
        yield (
            "12d",
            [f"Performance was worked out for each {found.kind}, by {methods.design(result)}."],
        )
        yield "23b", found.sentences
    yield "15", [f"It gives {view.answer}.", *assessment.methods]
    yield (
        "18f",
        [f"The analysis used gemsdx {__version__}. The run's study.toml repeats it."],
    )
    yield "20a", [had]
    yield "26", cautions.anonymous(result)
    if (model := result.model) is not None:
        yield "21", [had, f"The final model was trained on {len(model.rows):,} of the samples."]
        sheet = " Its formula is in the workbook." if has_formula else ""
        yield "22", [f"The model, {methods.final(result)}, can be exported as an ONNX file.{sheet}"]
        yield "27a", ["A sample unlike those of training is marked 'unfamiliar', and gets no call."]
        yield "27b", [f"The model needs {methods.inputs(result)}, measured as in training."]
