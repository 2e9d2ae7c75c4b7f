"""Submitting studies and following them. Runs made on the command line are listed too."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from gemsdx import api
from gemsdx.errors import GemsError, setting
from gemsdx_app.service import jobs, uploads
from gemsdx_app.service.forms import FORM, JobForm, SensitivityForm, StudyForm
from gemsdx_app.service.orders import SEARCH, SENSITIVITY, Order
from gemsdx_app.service.routes.models import erase
from gemsdx_registry.tracking import orphans, runs
from gemsdx_registry.versions import Conflict, erasing

router = APIRouter(tags=["jobs"])

# The check traces a stranger's plugin to ONNX, which changes process-wide settings.
_checking = Lock()


def _find(id: str) -> runs.Run:
    orphans.close_abandoned()
    run = runs.find(id) if id.isalnum() else None
    if run is None or run.tags.get(runs.KIND) not in (SEARCH, SENSITIVITY):
        raise HTTPException(404, f"There is no job '{id}'. It may have been erased.")
    return run


Found = Annotated[runs.Run, Depends(_find)]


def _described(request: Request, run: runs.Run) -> dict[str, Any]:
    return run.outline() | {
        "status": jobs.STATUS[run.status],
        "progress": request.state.jobs.progress(run.id) if run.status == "RUNNING" else None,
        "keeps_input": jobs.JOB in run.tags,
        "classifier": run.params.get("best.classifier"),
    }


def _queued(request: Request, order: Order) -> dict[str, Any]:
    """Data or a study that the command line would refuse is refused at once."""
    plan = order.plan(order.source.training_data())
    if order.kind == SEARCH:
        with _checking, order.source.naming():
            api.registry().check(plan, order.request(plan.data))
    else:
        from gemsdx.analyses.sensitivity import suite

        if plan.data.provenance.site:
            raise GemsError(f"The sensitivity suite examines one lab. Leave out {setting('site')}.")
        suite.choose(plan.data, **order.suite)
    about = {
        "data.file": ", ".join(upload.name for upload in order.source.tables)[:1000],
        "data.samples": str(len(plan.data.samples)),
        "outcome": plan.data.outcome,
    }
    return _described(request, runs.get(request.state.jobs.submit(order, about)))


@router.post("/jobs", status_code=202)
def submit(request: Request, form: Annotated[JobForm, FORM]) -> Any:
    """Queue what `gems run` does."""
    request.state.jobs.prepare()
    with uploads.receiving() as take:
        return _queued(request, Order.of(form, take))


@router.post("/sensitivity", status_code=202)
def submit_sensitivity(request: Request, form: Annotated[SensitivityForm, FORM]) -> Any:
    """Queue what `gems sensitivity` does."""
    request.state.jobs.prepare()
    suite = {"only": form.only or None, "draws": form.draws, "permutations": form.permutations}
    with uploads.receiving() as take:
        return _queued(request, replace(Order.of(form, take), kind=SENSITIVITY, suite=suite))


@router.get("/jobs")
def list_jobs(request: Request, limit: Annotated[int, Query(ge=1, le=10**6)] = 200) -> Any:
    """The latest runs, newest first."""
    orphans.close_abandoned()
    return [_described(request, run) for run in runs.list_runs([SEARCH, SENSITIVITY], limit)]


@router.get("/jobs/{id}")
def follow(request: Request, run: Found) -> Any:
    """A job's `status`: queued, running (with its `progress`), finished, failed or cancelled."""
    return _described(request, run)


@router.post("/jobs/{id}/cancel")
def cancel(request: Request, run: Found) -> Any:
    """Stop a job that is queued or running."""
    # A job's process records its end a moment before this server hears of it.
    if run.status not in runs.OPEN:
        raise Conflict(f"The job cannot be cancelled: its status is {jobs.STATUS[run.status]}.")
    request.state.jobs.cancel(run.id)
    return _described(request, runs.get(run.id))


@router.post("/jobs/{id}/rerun", status_code=202)
def rerun(request: Request, run: Found, form: Annotated[StudyForm, FORM]) -> Any:
    """Queue a new job with this one's files and study, and any settings given, such as `panel`."""
    with tempfile.TemporaryDirectory() as scratch, uploads.receiving() as take:
        order = replace(Order.fetch(run.id, scratch), note=run.tags.get(runs.NOTE))
        return _queued(request, order.updated(form, take))


@router.get("/jobs/{id}/erasure")
def job_erasure(run: Found) -> Any:
    """What erasing the run would erase."""
    return erasing.preview(run.id)


@router.delete("/jobs/{id}")
def erase_job(request: Request, run: Found) -> Any:
    """Erase a run that has ended, with its version and uploads, unless that has an alias."""
    return erase(request, run.id)
