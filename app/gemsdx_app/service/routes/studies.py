"""Preparing a study: what a file holds, what can be tried, and what that would cost."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, File, Request, UploadFile

import gemsdx
from gemsdx_app.data_options import FLAGS
from gemsdx_app.service import uploads
from gemsdx_app.service.forms import FORM, LIST_FLAGS, DataForm, PlanForm, read_study
from gemsdx_app.service.sources import Source
from gemsdx_registry.tracking.record import plain

router = APIRouter(tags=["studies"])


@router.post("/uploads", status_code=201)
def upload(request: Request, file: UploadFile) -> dict[str, str]:
    """Hold a file for a day. Its `id` can stand for it in any form."""
    held = uploads.keep(file)
    request.state.jobs.prepare()
    return {"id": held.id, "name": held.name}


@router.post("/inspect")
def inspect(form: Annotated[DataForm, FORM]) -> dict[str, Any]:
    """What `gems inspect` shows, and the `name` that a model would get."""
    from gemsdx.api import default_name
    from gemsdx.readers.describe import describe

    with uploads.receiving() as take:
        data = Source.of(form, take).training_data()
    return {**plain(describe(data)), "name": default_name(data)}


@router.post("/plan")
def plan(form: Annotated[PlanForm, FORM]) -> dict[str, Any]:
    """How many models a study would build, and roughly how many `seconds` its search would take."""
    from gemsdx.engine.budget import estimated_seconds

    with uploads.receiving() as take:
        found = gemsdx.Plan(Source.of(form, take).training_data(), form.chosen())
    return {
        "configurations": found.size,
        "training_sets": found.training_sets,
        "models": found.models,
        "seconds": estimated_seconds(found),
    }


@router.get("/catalog")
def catalog() -> dict[str, Any]:
    """The installed plugins with their parameters, the preset studies, and the data flags."""
    from gemsdx.catalog.describe import describe_plugins

    plugins, failures = describe_plugins()
    return {
        **plugins,
        "failures": failures,
        "presets": {name: read_study(name).model_dump() for name in gemsdx.Study.presets()},
        "flags": {
            name: {"takes": metavar, "repeats": name in LIST_FLAGS, "help": text}
            for name, (_, metavar, text) in FLAGS.items()
        },
    }


@router.post("/study")
def convert(study: Annotated[UploadFile | str, File()]) -> dict[str, Any]:
    """A study in any of its forms, as JSON (`study`) and as the command line's `toml`."""
    found = read_study(study)
    return {"study": plain(found.model_dump()), "toml": found.to_toml()}
