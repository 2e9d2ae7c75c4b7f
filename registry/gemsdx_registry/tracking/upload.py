"""Turning a run's files into an MLflow run and, last of all, a registered version."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gemsdx_registry.tracking import columns, experiments, models, orphans, record, runs, workspace

# A child run costs three transactions. The `choices` table has every fold, however many.
MAX_CHILD_RUNS = 250


class Logged(NamedTuple):
    """Where a run went. `report` is a path on this machine."""

    run_id: str
    name: str
    version: int | None
    report: str | None
    warnings: list[str]


def check_permitted(name: str | None) -> None:
    """Refuse what the server would refuse after the search: the run, or a version of `name`.

    One that cannot be reached may be back by then, and if not, the result is saved.
    """
    try:
        experiments.writable()
        if name is not None:
            models.check_writable(name)
    except workspace.NotPermitted:
        raise
    except workspace.Unavailable:
        return


def upload(
    outline: Mapping[str, Any], ready: Callable[[], record.Files], run_id: str | None = None
) -> Logged:
    """Log files as a new run, or into `run_id`, and register their model if they hold one.

    The `outline` is the summary's name, start and folds, which are logged before the files are
    asked for: another process may still be making them.
    """
    name, version, warning = outline["name"], None, None
    with orphans.attended(name, "search", started=outline["started"], run_id=run_id) as run:
        _log_folds(run, outline)
        files = ready()
        summary = record.parse_summary(files[record.SUMMARY], name)
        runs.log_values(run.id, *columns.of_search(summary, files))
        _log_dataset(run.id, summary["data"])
        runs.log_files(run.id, {k: v for k, v in files.items() if k != record.ONNX})
        if summary["checksum"]:
            warning = models.other_classes(name, summary["data"]["classes"], summary["outcome"])
            version = models.register(run, summary, files)
        report = None
        # The run is whole by now, and must not be reported as lost.
        with suppress(workspace.Unavailable), workspace.reaching():
            if record.REPORT in files:
                page = _stamped(files[record.REPORT], run, version, summary["note"])
                runs.log_files(run.id, {record.REPORT: page})
                report = str(runs.viewable(run.id, record.REPORT))
    number = version.version if version else None
    return Logged(run.id, name, number, report, [warning] if warning else [])


def _stamped(
    page: bytes, run: runs.Run, version: models.Version | None = None, note: str | None = None
) -> bytes:
    """A page that names its run, its version and its note."""
    from gemsdx.report.page import stamped

    about = str(version) if version else None, note or run.tags.get(runs.NOTE)
    return stamped(page.decode(errors="replace"), run.id, *about).encode(errors="replace")


def _log_dataset(run_id: str, data: Mapping[str, Any]) -> None:
    from mlflow.entities import Dataset, DatasetInput

    dataset = Dataset(
        name=record.data_name(data)[:500],
        digest=data["digest"][:32],
        source_type="local",
        source=json.dumps({"uri": data.get("path") or ""}),
        profile=json.dumps({"num_rows": data["samples"], "genes": data["genes"]}),
    )
    workspace.client().log_inputs(run_id, [DatasetInput(dataset)])


def _log_folds(run: runs.Run, outline: Mapping[str, Any]) -> None:
    repeated = any(fold["repeat"] for fold in outline["folds"])
    for place, fold in enumerate(outline["folds"][:MAX_CHILD_RUNS], 1):
        title = f"{outline['name']} fold {fold['fold']}"
        if repeated:
            title += f", repeat {fold['repeat']}"
        started = outline["started"] + place / 500  # The UI lists them by this.
        child = runs.start(title, "fold", {runs.PARENT: run.id}, started, run.experiment_id)
        runs.log_values(child, *columns.of_fold(fold))
        workspace.client().set_terminated(child)


def log_analysis(
    name: str,
    kind: str,
    *,
    params: Mapping[str, Any],
    metrics: Mapping[str, float | None],
    files: Mapping[str, str | bytes],
    tags: Mapping[str, str] | None = None,
    run_id: str | None = None,
) -> str:
    """Log a whole run, such as a sensitivity analysis, or fill the queued one. Gives its id."""
    with orphans.attended(name, kind, tags, run_id=run_id) as run:
        contents = {k: v.encode() if isinstance(v, str) else v for k, v in files.items()}
        pages = {k: _stamped(v, run) for k, v in contents.items() if k.endswith(".html")}
        runs.log_values(run.id, params, metrics, {runs.HAS_REPORT: bool(pages)})
        runs.log_files(run.id, contents | pages)
    return run.id
