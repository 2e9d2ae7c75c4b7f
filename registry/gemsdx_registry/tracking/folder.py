"""A result as the files of a run."""

from __future__ import annotations

import json
import platform
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

import gemsdx
from gemsdx.analyses.comparison.tested import held_out
from gemsdx.analyses.findings import Findings
from gemsdx.analyses.genes import selected_table
from gemsdx.api import Request
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.plan import label
from gemsdx.plain import plain
from gemsdx.readers.describe import describe
from gemsdx_registry.runtime import recognition, tally
from gemsdx_registry.tracking import documents, models, record

if TYPE_CHECKING:
    import pandas as pd

_LIBRARIES = ("numpy", "scipy", "sklearn", "numba", "onnx", "onnxruntime", "ndonnx", "skl2onnx")


def contents(
    result: Findings, request: Request, model: bytes | None
) -> tuple[record.Files, list[str]]:
    """Every file of a run, and warnings about any that failed. `model` is its ONNX file."""
    tables = _tables(result)
    files = {
        f"{name}.json": table.to_json(orient="split", index=False, double_precision=15).encode()
        for name, table in tables.items()
    }
    files[record.STUDY] = result.study.to_toml().encode()
    if result.folds:
        files[record.HELD_OUT] = json.dumps(plain(held_out(result))).encode()
    if model is not None:
        from gemsdx_registry.onnx.export import sketch

        files[record.ONNX] = model
        if sketched := sketch(result):
            files[recognition.FILE] = sketched
    warnings = documents.add(files, result, request)
    summary = {
        **outline(result, request),
        **summarize(result),
        "format": record.FORMAT,
        "command": request.command,
        "note": request.note,
        "checksum": model and models.checksum(model),
        "tables": list(tables),
        "counts": _counts(result) if model and result.folds else None,
        "versions": _versions(result),
    }
    summary["warnings"] += warnings
    return files | {record.SUMMARY: record.encode(summary)}, warnings


def outline(result: Findings, request: Request) -> dict[str, Any]:
    """The part of the summary that is known as soon as the search ends."""
    return {"name": request.name, "started": request.started, "folds": plain(_folds(result))}


def summarize(result: Findings) -> dict[str, Any]:
    """What a search found, as it is stored and as a run prints it in JSON."""
    data, plan, assessment = result.data, result.plan, result.assessment
    sizes = {}
    if data.outcome == "classes":
        sizes = dict(zip(data.classes.tolist(), np.bincount(data.codes), strict=True))
    read = {"digest": data.digest, "classes": sizes}
    return {
        "task": result.study.task,
        "outcome": data.outcome,
        "headline": assessment.headline,
        "data": describe(data) | read,
        "study": result.study.model_dump(),
        "configurations": plan.size,
        "models": plan.models,
        "metrics": result.metrics,
        "best": result.best,
        "label": plan.label(result.final.configuration),
        "selected_genes": len(result.genes),
        "input_genes": 0 if result.model is None else len(result.model.genes),
        "holds_samples": result.model is not None and result.model.holds_samples,
        "by_classifier": {name: each.metrics for name, each in result.by_classifier.items()},
        "cohorts": [each._asdict() for each in result.cohorts.each] if result.cohorts else [],
        "sentences": assessment.sentences,
        "assessment": assessment.to_dict(),
        "notes": result.notes,
        "warnings": list(result.warnings),
        "failures": result.failures,
    }


def _counts(result: Findings) -> dict[str, Any]:
    """The answers for the first repeat's held-out samples, which the monitor compares with."""
    first = len(result.outer[0].rows)
    outputs = {name: each[:first] for name, each in result.assessment.outer._asdict().items()}
    return tally.counts(result.caller.description, outputs)


def _tables(result: Findings) -> dict[str, pd.DataFrame]:
    import pandas as pd

    tables = {"configurations": result.configurations}
    if result.folds:
        tables |= {"predictions": _grouped(result, _calls(result)), "choices": result.choices}
    if result.by_classifier:
        tables["by_classifier"] = pd.concat(
            _grouped(each, each.predictions).assign(classifier=name)
            for name, each in result.by_classifier.items()
        )
    if result.model is not None:
        tables["genes"] = selected_table(result)
    return tables


def _calls(result: Findings) -> pd.DataFrame:
    """The held-out predictions with all that a model would have said, such as their status."""
    calls: pd.DataFrame = result.assessment.calls
    if "plausible" in calls:
        return calls.assign(plausible=calls["plausible"].map(" | ".join))
    return calls


def _grouped(estimate: Estimate, table: pd.DataFrame) -> pd.DataFrame:
    """With each sample's patient: its group, or else the first of that patient's samples."""
    data = estimate.data
    names = data.samples if data.groups is None else [str(each) for each in data.groups]
    _, first, patients = np.unique(data.patients, return_index=True, return_inverse=True)
    groups = {sample: names[row] for sample, row in zip(data.samples, first[patients], strict=True)}
    return table.assign(group=table["sample"].map(groups))


def _folds(result: Findings) -> list[dict[str, Any]]:
    folds = []
    for tested in result.folds:
        fold, choice = tested.fold, tested.choice
        pooled, best = result.outer[fold.repeat], result.plan.describe(choice.configuration)
        folds.append(
            {
                "repeat": fold.repeat,
                "fold": result.plan.layout.names[fold.number],
                "best": best,
                "label": " > ".join(map(label, best.values())),
                "inner_score": choice.inner_scores[choice.configuration],
                "samples": len(fold.test),
            }
        )
        if result.data.outcome == "classes":
            wrong = pooled.predicted[0] != pooled.truth
            folds[-1]["errors"] = wrong[pooled.fold == fold.number].sum()
    return folds


def _versions(result: Findings) -> dict[str, str]:
    """Of Python, of the numerical libraries that were used, and of each plugin."""
    used = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    plugins = {name: f"{o.package} {o.version}" for name, o in result.plan.origins.items()}
    return {"gemsdx": gemsdx.__version__, "python": platform.python_version(), **used, **plugins}
