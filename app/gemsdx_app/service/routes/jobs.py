"""Submitting studies and following them. Runs made on the command line are listed too."""

from __future__ import annotations

import json
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse

import gemsdx
from gemsdx import api
from gemsdx_app.service import jobs, uploads
from gemsdx_app.service.forms import FORM, JobForm
from gemsdx_app.service.guard import document
from gemsdx_app.service.sources import Source
from gemsdx_registry import runs
from gemsdx_registry.runtime import output
from gemsdx_registry.tracking import orphans, record, workspace

router = APIRouter(prefix="/jobs", tags=["jobs"])

# The check traces a stranger's plugin to ONNX, which changes process-wide settings.
_checking = Lock()


def _find(id: str) -> runs.Run:
    run = workspace.found(workspace.client().get_run, id) if id.isalnum() else None
    if run is None or run.data.tags.get(runs.KIND) != "search":
        raise HTTPException(404, f"There is no job '{id}'. GET /api/jobs lists them.")
    return runs.Run.of(run)


Found = Annotated[runs.Run, Depends(_find)]


def _finished(run: Found) -> runs.Run:
    if run.status != "FINISHED":
        raise jobs.Conflict(f"The job has no result: its status is {jobs.STATUS[run.status]}.")
    return run


Finished = Annotated[runs.Run, Depends(_finished)]


def _described(request: Request, run: runs.Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "name": run.name,
        "status": jobs.STATUS[run.status],
        "started": run.started,
        "progress": request.state.jobs.progress(run.id) if run.status == "RUNNING" else None,
        "problem": run.tags.get(orphans.PROBLEM),
        "note": run.tags.get(jobs.NOTE),
        "keeps_input": jobs.JOB in run.tags,
        "data": run.params.get("data.file"),
        "classifier": run.params.get("best.classifier"),
        "metrics": record.plain(run.metrics),
        "mlflow_path": run.ui_path,
    }


@router.post("", status_code=202)
def submit(request: Request, form: Annotated[JobForm, FORM]) -> dict[str, Any]:
    """Queue a study. Data or a study that `gems run` would refuse is refused at once."""
    request.state.jobs.prepare()
    with uploads.receiving() as take:
        source, study = Source.of(form, take), form.chosen()
        plan = gemsdx.Plan(source.training_data(), study)
        name, gene_sets = form.name or api.default_name(plan.data), [*map(take, form.gene_sets)]
        with _checking, uploads.naming(gene_sets):
            api.registry().check(plan, api.Request(name, gene_sets=[g.path for g in gene_sets]))
        order = {
            "name": name,
            "study": study.to_toml(),
            "files": [(field, upload.path.name, upload.name) for field, upload in source.files],
            "options": json.loads(source.options),
            "gene_sets": {upload.path.name: upload.name for upload in gene_sets},
        }
        files = [*(upload for _, upload in source.files), *gene_sets]
        return _described(request, runs.get(request.state.jobs.submit(order, files, form.note)))


@router.get("")
def list_jobs(
    request: Request, limit: Annotated[int, Query(ge=1, le=10**6)] = 200
) -> list[dict[str, Any]]:
    """The latest runs, newest first."""
    orphans.close_abandoned()
    return [_described(request, run) for run in runs.list_runs(limit=limit)]


@router.get("/{id}")
def follow(request: Request, run: Found) -> dict[str, Any]:
    """A job's `status`: queued, running (with its `progress`), finished, failed or cancelled."""
    return _described(request, run)


@router.post("/{id}/cancel")
def cancel(request: Request, run: Found) -> dict[str, Any]:
    """Stop a job that is queued or running."""
    request.state.jobs.cancel(run.id)
    return _described(request, runs.get(run.id))


@router.post("/{id}/rerun", status_code=202)
def rerun(request: Request, run: Found) -> dict[str, Any]:
    """Queue a new job with this one's files and study."""
    return _described(request, runs.get(request.state.jobs.rerun(run)))


@router.get("/{id}/result")
def result(run: Finished) -> dict[str, Any]:
    """What the search found, its `model` if it built one, and its out-of-fold `predictions`."""
    return run.summary | {
        "run_id": run.id,
        "model": orphans.model_of(run.id),
        "predictions": _predictions(run) if "predictions" in run.summary["tables"] else [],
    }


@router.get("/{id}/report", response_class=HTMLResponse)
def report(run: Finished) -> Response:
    """The run's report."""
    return document(run.text(record.REPORT))


@router.get("/{id}/study.toml", response_class=Response)
def study(run: Finished) -> Response:
    """The study with every grid written out, for `gems run --study`."""
    return Response(run.text(record.STUDY), media_type="application/toml")


@router.get("/{id}/predictions.csv", response_class=Response)
def predictions(run: Finished) -> Response:
    """Each sample's out-of-fold prediction."""
    return Response(output.encode(_predictions(run), "csv"), media_type="text/csv")


def _predictions(run: runs.Run) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = record.plain(run.table("predictions").to_dict("records"))
    return rows
