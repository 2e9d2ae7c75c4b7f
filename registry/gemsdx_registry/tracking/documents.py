"""The files of a run that are for people: its card, its report, its figures and a paper's data."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gemsdx import report
from gemsdx.analyses.findings import Findings
from gemsdx.api import Request
from gemsdx.errors import GemsError
from gemsdx_registry.tracking import record

# Unless it is a panel's, a longer formula is left out: working it out takes time for each gene.
_FORMULA_GENES = 50

_CONTENTS = {
    record.CARD: "The model card",
    record.STUDY: "The study, with every default written out",
    record.PANEL: "The study that builds the smallest panel",
    "predictions.json": "Each sample's held-out prediction",
    "by_classifier.json": "The same for each classifier alone",
    "choices.json": "What each outer fold chose",
    "configurations.json": "Inner scores, which are no estimates of performance",
    record.HELD_OUT: "Held-out scores, for comparing runs",
    "genes.json": "Every gene that the final classifier uses, best first",
}


def add(files: record.Files, result: Findings, request: Request) -> list[str]:
    """Add them to the tables and the model. Gives a warning for each that could not be made."""
    from gemsdx.report.plots import Plots

    warnings = []

    @contextmanager
    def optional(file: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warnings.append(f"The run has no {file}. {type(error).__name__}: {error}")

    def keep(file: str, text: str) -> None:
        files[file] = text.encode(errors="replace")

    about: dict[str, Any] = {"name": request.name, "formula": None}
    with optional("formula"):
        about["formula"] = _formula(result, files.get(record.ONNX))
    with optional(record.CARD):
        keep(record.CARD, report.model_card(result, **about))
    with optional(record.PANEL):
        if result.panel is not None:
            keep(record.PANEL, result.panel.study.to_toml())
    about["gene_sets"] = request.gene_sets
    with optional(record.REPORT):
        outputs = _outputs(files, request.name)
        keep(
            record.REPORT, report.render(result, command=request.command, outputs=outputs, **about)
        )
    with optional(record.PAPER):
        keep(record.PAPER, json.dumps(report.paper_contents(result, **about)))
    with optional(record.FIGURES):
        plots = Plots(result)
        files |= {f"{record.FIGURES}/{name}.png": plots[name].png() for name in plots.main}
    return warnings


def _formula(result: Findings, model: bytes | None) -> dict[str, Any] | None:
    if model is None or result.model is None:
        return None
    if result.study.panel or len(result.model.genes) <= _FORMULA_GENES:
        from gemsdx_registry.runtime import formula
        from gemsdx_registry.runtime.prediction import LoadedModel

        with suppress(GemsError):  # The model is not linear.
            return formula.of(LoadedModel(model)).to_dict()
    return None


def _outputs(files: record.Files, name: str) -> dict[str, str]:
    outputs = {record.REPORT: "This report", record.SUMMARY: "The estimates and the checks"}
    if record.ONNX in files:
        outputs[f"{record.MODEL}/{record.ONNX}"] = f"The model '{name}'"
    return outputs | {file: about for file, about in _CONTENTS.items() if file in files}
