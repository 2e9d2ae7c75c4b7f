"""The files of a run that are for people: its model card, its panel's study and its report."""

from __future__ import annotations

from collections.abc import Callable

from gemsdx import report
from gemsdx.analyses.findings import Findings
from gemsdx.api import Request
from gemsdx_registry.tracking import record

_CONTENTS = {
    record.CARD: "The model card",
    record.STUDY: "The study, with every default written out",
    record.PANEL: "The study that builds the smallest panel",
    "predictions.json": "Each sample's held-out prediction",
    "by_classifier.json": "The same for each classifier alone",
    "choices.json": "What each outer fold chose",
    "configurations.json": "Inner scores, which are no estimates of performance",
    "genes.json": "Every gene that the final classifier uses, best first",
}


def add(files: record.Files, result: Findings, request: Request) -> list[str]:
    """Add them to the tables and the model. A failure is only a warning, which is returned."""

    def page() -> str:
        outputs = {record.REPORT: "This report", record.SUMMARY: "The estimates and the checks"}
        if record.ONNX in files:
            outputs[f"{record.MODEL}/{record.ONNX}"] = f"The model '{request.name}'"
        outputs |= {file: about for file, about in _CONTENTS.items() if file in files}
        return report.render(
            result,
            name=request.name,
            command=request.command,
            gene_sets=request.gene_sets,
            outputs=outputs,
        )

    makers: dict[str, Callable[[], str | None]] = {
        record.CARD: lambda: report.model_card(result, request.name),
        record.PANEL: lambda: None if result.panel is None else result.panel.study.to_toml(),
        record.REPORT: page,
    }
    warnings = []
    for file, make in makers.items():
        try:
            if text := make():
                files[file] = text.encode(errors="replace")
        except Exception as error:
            warnings.append(f"The run has no {file}. {type(error).__name__}: {error}")
    return warnings
