"""Writing a result as the folder of files that becomes an MLflow run."""

from __future__ import annotations

import hashlib
import platform
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import gemsdx
from gemsdx.analyses.pairing import fingerprints
from gemsdx.api import Request
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.plan import label
from gemsdx.readers.describe import describe
from gemsdx.result import Result
from gemsdx_registry.tracking import documents, record

if TYPE_CHECKING:
    import pandas as pd

_LIBRARIES = ("numpy", "scipy", "sklearn", "numba", "onnx", "onnxruntime", "ndonnx", "skl2onnx")


def write(result: Result, request: Request, model: bytes | None, folder: Path) -> None:
    """Write every file of a run. `model` is the ONNX file, if there is one."""
    tables = _tables(result)
    for name, table in tables.items():
        table.to_json(folder / f"{name}.json", orient="split", index=False, double_precision=15)
    (folder / record.STUDY).write_text(result.study.to_toml(), "utf-8")
    if model is not None:
        (folder / record.ONNX).write_bytes(model)
    documents.write(result, request, folder)
    summary = {
        **outline(result, request),
        **summarize(result),
        "format": record.FORMAT,
        "command": request.command,
        "checksum": model and hashlib.sha256(model).hexdigest(),
        "tables": list(tables),
        "fingerprints": fingerprints(result.data),
        "versions": _versions(result),
    }
    record.write_json(folder / record.SUMMARY, summary)


def outline(result: Result, request: Request) -> dict[str, Any]:
    """The part of the summary that is known as soon as the search ends."""
    return {"name": request.name, "started": request.started, "folds": _folds(result)}


def summarize(result: Result) -> dict[str, Any]:
    """What a search found, as it is stored and as `gems run --json` prints it."""
    data, plan, assessment = result.data, result.plan, result.assessment
    shape = {"samples": len(data.samples), "genes": len(data.genes), "digest": data.digest}
    classes = dict(zip(data.classes.tolist(), np.bincount(data.codes), strict=True))
    return {
        "task": result.study.task,
        "data": describe(data) | shape | {"classes": classes},
        "study": result.study.model_dump(),
        "configurations": plan.size,
        "models": plan.models,
        "metrics": result.metrics,
        "best": result.best,
        "label": plan.label(result.final.configuration),
        "selected_genes": len(result.genes),
        "input_genes": 0 if result.model is None else len(result.model.genes),
        "by_classifier": {name: each.metrics for name, each in result.by_classifier.items()},
        "sentences": assessment.sentences,
        "assessment": assessment.to_dict(),
        "warnings": result.warnings,
        "failures": result.failures,
    }


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    import pandas as pd

    tables = {"configurations": result.configurations}
    if result.folds:
        tables |= {"predictions": _predictions(result), "choices": result.choices}
    if own := [_predictions(e).assign(classifier=name) for name, e in result.by_classifier.items()]:
        tables["by_classifier"] = pd.concat(own)
    if result.model is not None:
        ranks = range(1, len(result.genes) + 1)
        tables["genes"] = pd.DataFrame({"rank": ranks, "gene": result.genes})
    return tables


def _predictions(estimate: Estimate) -> pd.DataFrame:
    data, table = estimate.data, estimate.predictions
    groups = data.samples if data.groups is None else map(str, data.groups)
    return table.assign(group=table["sample"].map(dict(zip(data.samples, groups, strict=True))))


def _folds(result: Result) -> list[dict[str, Any]]:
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
                "inner_score": choice.merits[choice.configuration],
                "samples": len(fold.test),
                "errors": (pooled.predicted[0] != pooled.truth)[pooled.fold == fold.number].sum(),
            }
        )
    return folds


def _versions(result: Result) -> dict[str, str]:
    """Of Python, of the numerical libraries that were used, and of each plugin."""
    used = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    plugins = {name: f"{o.package} {o.version}" for name, o in result.plan.origins.items()}
    return {"gemsdx": gemsdx.__version__, "python": platform.python_version(), **used, **plugins}
