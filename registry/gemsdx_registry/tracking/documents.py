"""The files of a run that are for people: its model card, its panel's study and its report."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from gemsdx import report
from gemsdx.api import Request
from gemsdx.result import Result
from gemsdx_registry import versions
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


def write(result: Result, request: Request, folder: Path) -> None:
    """Add them to a folder that holds the tables and the model. A failure is only a warning."""

    def page() -> str:
        outputs = {record.REPORT: "This report", record.SUMMARY: "The estimates and the checks"}
        if (folder / record.ONNX).exists():
            outputs[f"{versions.MODEL_FOLDER}/{record.ONNX}"] = f"The model '{request.name}'"
        outputs |= {file: about for file, about in _CONTENTS.items() if (folder / file).exists()}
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
    for file, make in makers.items():
        try:
            if text := make():
                (folder / file).write_text(text, "utf-8", "replace")
        except Exception as error:
            result.warnings.append(f"The run has no {file}. {type(error).__name__}: {error}")
