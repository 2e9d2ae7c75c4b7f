"""Turning a run's folder into an MLflow run and, last of all, a registered version."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import orphans, record, workspace

# A child run costs three transactions. The `choices` table has every fold, however many.
MAX_CHILD_RUNS = 250


class Stored(NamedTuple):
    """Where a folder went. `report` is a path on this machine."""

    run_id: str
    version: int | None
    report: str | None


def upload(outline: Mapping[str, Any], ready: Callable[[], Path], run_id: str | None) -> Stored:
    """Log a folder as a new run, or into `run_id`, and register its model if it has one.

    The `outline` is the summary's name, start and folds, which are logged before the folder is
    asked for: another process may still be writing it.
    """
    if run_id is not None:
        return _fill(run_id, outline, ready)
    workspace.client()
    with orphans.owning() as tags:
        run_id = runs.start(outline["name"], "search", tags, outline["started"])
        return _fill(run_id, outline, ready)


def _fill(run_id: str, outline: Mapping[str, Any], ready: Callable[[], Path]) -> Stored:
    client, name, version, report = workspace.client(), outline["name"], None, None
    with runs.finishing(run_id):
        _log_folds(run_id, outline)
        summary = record.read_summary(folder := ready())
        runs.log_values(run_id, _params(summary), _metrics(summary), _tags(summary))
        _log_dataset(run_id, summary["data"])
        tables = [f"{table}.json" for table in record.TABLES]
        documents = record.REPORT, record.CARD, record.PANEL
        for file in (record.SUMMARY, record.STUDY, *documents, *tables):
            if (folder / file).exists():
                client.log_artifact(run_id, str(folder / file))
        if (folder / record.REPORT).exists():
            report = str(runs.viewable(run_id, record.REPORT))
        if checksum := summary["checksum"]:
            _log_model(run_id, (folder / record.ONNX).read_bytes())
            card = folder / record.CARD
            text = card.read_text("utf-8", "replace") if card.exists() else ""
            version = versions.register(name, run_id, checksum, text).version
            client.update_run(run_id, name=f"{name}/{version}")
    return Stored(run_id, version, report)


def _params(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The same keys whatever the study, so that MLflow's UI lines two runs up."""
    study, data = summary["study"], summary["data"]
    grids = {k: v for k, v in study.items() if isinstance(v, list)}
    return {
        **{k: v for k, v in study.items() if k not in grids and k != "design"},
        **{f"design.{k}": v for k, v in study["design"].items()},
        **{f"study.{k}": ", ".join(dict.fromkeys(e["name"] for e in v)) for k, v in grids.items()},
        "study.configurations": summary["configurations"],
        "data.file": _file(data),
        **{f"data.{key}": data.get(key) for key in ("digest", "samples", "genes", "target")},
        "data.classes": len(data["classes"]),
        **dict(_chosen(summary["best"])),
        "best.genes": summary["selected_genes"] or None,
    }


def _metrics(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """The estimates under their own names, with what it takes to judge them."""
    if not summary["metrics"]:
        return {}
    assessment = summary["assessment"]
    ends = {
        f"interval.{name}.{end}": assessment["intervals"].get(name, {}).get(end)
        for name in ("accuracy", summary["study"]["metric"])
        for end in ("low", "high")
    }
    calls = {f"calls.{name}": each["value"] for name, each in assessment["calling"].items()}
    baseline = {"baseline.accuracy": assessment["baseline"]["metrics"]["accuracy"]}
    return {**summary["metrics"], **ends, **calls, **baseline}


def _file(data: Mapping[str, Any]) -> str:
    return Path(data.get("path") or "in memory").name


def _chosen(best: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[str, Any]]:
    for kind, entry in best.items():
        for key, value in entry.items():
            text = " & ".join(member["name"] for member in value) if key == "members" else value
            yield f"best.{kind}" if key == "name" else f"best.{kind}.{key}", text


def _tags(summary: Mapping[str, Any]) -> dict[str, Any]:
    from mlflow import __version__

    tables = [{"path": f"{name}.json", "type": "table"} for name in summary["tables"]]
    return {
        runs.KIND: "search",
        versions.CHECKSUM: summary["checksum"],
        "mlflow.source.name": "gemsdx",
        "mlflow.loggedArtifacts": json.dumps(tables),
        "version.mlflow": __version__,
        **{f"version.{name}": version for name, version in summary["versions"].items()},
    }


def _log_dataset(run_id: str, data: Mapping[str, Any]) -> None:
    from mlflow.entities import Dataset, DatasetInput

    dataset = Dataset(
        name=_file(data),
        digest=data["digest"][:32],
        source_type="local",
        source=json.dumps({"uri": data.get("path") or ""}),
        profile=json.dumps({"num_rows": data["samples"], "genes": data["genes"]}),
    )
    workspace.client().log_inputs(run_id, [DatasetInput(dataset)])


def _log_folds(run_id: str, outline: Mapping[str, Any]) -> None:
    """Their metrics are not named as a search's are, so no chart takes one for an estimate."""
    name, repeated = outline["name"], any(fold["repeat"] for fold in outline["folds"])
    for place, fold in enumerate(outline["folds"][:MAX_CHILD_RUNS], 1):
        title = f"{name} fold {fold['fold']}" + f", repeat {fold['repeat']}" * repeated
        started = outline["started"] + place / 500  # The UI lists them by this.
        child = runs.start(title, "fold", {"mlflow.parentRunId": run_id}, started)
        with runs.finishing(child):
            runs.log_values(
                child,
                {"repeat": fold["repeat"], "fold": fold["fold"], **dict(_chosen(fold["best"]))},
                {f"fold.{key}": fold[key] for key in ("inner_score", "samples", "errors")},
            )


def _log_model(run_id: str, model: bytes) -> None:
    from gemsdx_registry.onnx.packaging import write_model

    with tempfile.TemporaryDirectory() as scratch:
        write_model(model, packaged := Path(scratch) / versions.MODEL_FOLDER)
        workspace.client().log_artifacts(run_id, str(packaged), versions.MODEL_FOLDER)
