"""What finished runs and validations have found."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import Field

from gemsdx.plain import plain
from gemsdx_app.service import archives, jobs
from gemsdx_app.service.forms import FORM, Strict
from gemsdx_app.service.orders import SENSITIVITY
from gemsdx_app.service.responses import document, download
from gemsdx_app.service.routes.jobs import Found
from gemsdx_app.wording import worded
from gemsdx_registry import versions
from gemsdx_registry.runtime import output
from gemsdx_registry.tracking import orphans, record, runs

router = APIRouter(tags=["results"])


def _finished(run: Found) -> runs.Run:
    if run.status != "FINISHED":
        raise versions.Conflict(f"The job has no result: its status is {jobs.STATUS[run.status]}.")
    return run


def _validation(id: str) -> runs.Run:
    run = runs.find(id) if id.isalnum() else None
    if run is None or run.tags.get(runs.KIND) != "validation":
        raise HTTPException(404, f"There is no validation '{id}'. It may have been erased.")
    return run


Finished = Annotated[runs.Run, Depends(_finished)]
Validation = Annotated[runs.Run, Depends(_validation)]


def _file_name(run: runs.Run, ending: str) -> str:
    """A run that built a version is named after it, as in `tumour/2`."""
    return f"{run.name.replace('/', '-v', 1)}-{ending}"


def _page(run: runs.Run, file: str) -> Response:
    try:
        return document(run.text(file), _file_name(run, "report.html"))
    except runs.NoSuchFile:
        if run.has_report:
            raise
        raise HTTPException(
            404, f"{run.name} has no report. An imported or adapted version has only its card."
        ) from None


def _predictions(run: runs.Run) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = plain(run.table("predictions").to_dict("records"))
    return rows


@router.get("/jobs/{id}/result")
def result(run: Finished) -> Any:
    """What the job found, as its command prints it with `--json`."""
    if run.tags[runs.KIND] == SENSITIVITY:
        from gemsdx_registry import analyses

        return json.loads(run.text(analyses.SENSITIVITY)) | {"run_id": run.id}
    return {
        **run.summary,
        "run_id": run.id,
        "model": orphans.model_of(run.id),
        "predictions": _predictions(run) if "predictions" in run.summary["tables"] else [],
    }


@router.get("/jobs/{id}/report")
def report(run: Finished) -> Response:
    """The run's report, as HTML."""
    if run.tags[runs.KIND] == SENSITIVITY:
        from gemsdx_registry import analyses

        return _page(run, analyses.SENSITIVITY_PAGE)
    return _page(run, record.REPORT)


@router.get("/jobs/{id}/study.toml")
def study(run: Finished) -> Response:
    """The study with every grid written out, for `gems run --study`."""
    return download(run.text(record.STUDY), _file_name(run, record.STUDY))


@router.get("/jobs/{id}/predictions.csv")
def predictions(run: Finished) -> Response:
    """Each sample's prediction by a model that never saw it."""
    table = output.encode(worded(_predictions(run)), "csv")
    return download(table, _file_name(run, "held-out.csv"))


@router.get("/jobs/{id}/paper.zip")
def paper(run: Finished) -> Response:
    """The figures, tables and checklist of `gems paper`."""
    from gemsdx_registry import analyses

    with tempfile.TemporaryDirectory() as scratch:
        analyses.paper(run.id, folder := Path(scratch, "paper"))
        return download(archives.zipped(folder), _file_name(run, "paper.zip"))


class CompareForm(Strict):
    runs: list[str] = Field(description="Runs by id or name, or models such as NAME/2.")
    metric: str | None = None
    permutations: int = 10_000
    seed: int = Field(0, ge=0)
    same_samples: bool = False


@router.post("/compare")
def compare(form: Annotated[CompareForm, FORM]) -> Any:
    """Compare runs' methods, with a permutation test against the best."""
    from gemsdx_registry import analyses

    return plain(analyses.compare(form.runs, **form.model_dump(exclude={"runs"})).to_dict())


@router.get("/validations/{id}")
def validation(run: Validation) -> Any:
    """An external validation's figures."""
    return json.loads(run.text("validation.json")) | {"run_id": run.id}


@router.get("/validations/{id}/report")
def validation_report(run: Validation) -> Response:
    """Its report, as HTML."""
    return _page(run, record.REPORT)


@router.get("/validations/{id}/predictions.csv")
def validation_predictions(run: Validation) -> Response:
    """Its rows, with each sample's known outcome."""
    return download(runs.fetch(run.id, "predictions.csv"), _file_name(run, "predictions.csv"))
