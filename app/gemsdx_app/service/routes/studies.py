"""Preparing a study: what a file holds, what can be tried, and what that would cost."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, File, Request, UploadFile
from starlette.concurrency import run_in_threadpool

import gemsdx
from gemsdx.errors import GemsError, setting
from gemsdx.plain import plain
from gemsdx_app import stages
from gemsdx_app.data_options import FLAGS
from gemsdx_app.service import sources, uploads
from gemsdx_app.service.forms import FORM, LISTS, OPTIONS, DataForm, JobForm, read_study
from gemsdx_app.service.orders import Order
from gemsdx_app.service.sources import Source
from gemsdx_app.study_options import EXTRAS, SCHEMAS, choices
from gemsdx_registry import versions

router = APIRouter(tags=["studies"])

_BINARY = {"type": "string", "format": "binary"}
_UPLOAD = {"properties": {"file": _BINARY, "files": {"type": "array", "items": _BINARY}}}
_BODY = {"required": True, "content": {"multipart/form-data": {"schema": _UPLOAD}}}


@router.post("/uploads", status_code=201, openapi_extra={"requestBody": _BODY})
async def upload(request: Request) -> dict[str, Any]:
    """Hold a `file`, or a folder's `files` with their paths as their names, for a day.

    Its `id` can stand for it in any form.
    """
    # FastAPI's own parsing stops at 1,000 files.
    async with request.form(max_files=uploads.MAX_FILES) as form:
        fields = form.multi_items()
        files = [each for _, each in fields if not isinstance(each, str)]
        folder = set(form) == {"files"}
        if len(files) < len(fields) or not (folder or [name for name, _ in fields] == ["file"]):
            raise GemsError(f"Send one {setting('file')}, or a folder's {setting('files')}.")
        held = await run_in_threadpool(uploads.hold, files if folder else files[0])
    await run_in_threadpool(request.state.jobs.prepare)
    return {"id": held.id, "name": held.name, "files": len(files)}


@router.delete("/uploads/{id}", status_code=204)
def discard(id: str) -> None:
    """Delete a held upload now."""
    uploads.discard(id)
    sources.forget()


@router.post("/inspect")
def inspect(form: Annotated[DataForm, FORM]) -> Any:
    """What `gems inspect` shows, and the `name` that a model would get."""
    from gemsdx.api import default_name
    from gemsdx.readers.describe import describe

    with uploads.receiving() as take:
        data = Source.of(form, take).shown()
    return plain(describe(data) | {"name": default_name(data)})


@router.post("/plan")
def plan(form: Annotated[JobForm, FORM]) -> Any:
    """How many models a job would build, how, and roughly how many `seconds` it would search.

    `other_classes` warns if the model of that name has so far answered another question.
    """
    from gemsdx.engine.budget import estimated_seconds

    with uploads.receiving() as take:
        order = Order.of(form, take)
        found = order.plan(data := order.source.training_data())
    classes = data.classes.tolist() if data.outcome == "classes" else []
    return plain(
        {
            "configurations": found.size,
            "training_sets": found.training_sets,
            "models": found.models,
            "seconds": estimated_seconds(found),
            "design": found.layout.design.model_dump(),
            "validation": stages.validation(found),
            "outcome": data.outcome,
            "study": found.study.model_dump(),
            "name": order.name,
            "other_classes": versions.other_classes(order.name, classes, data.outcome)
            if found.builds
            else None,
        }
    )


def _described(name: str) -> dict[str, Any]:
    _, takes, text = OPTIONS[name]
    return {"takes": takes, "repeats": name in LISTS, "help": text}


@router.get("/catalog")
def catalog() -> Any:
    """The installed plugins with their parameters, the presets, and the forms' fields."""
    from gemsdx.analyses.sensitivity.factors import ANALYSES
    from gemsdx.catalog.describe import describe_plugins

    plugins, failures = describe_plugins()
    return {
        **plugins,
        "failures": failures,
        "presets": {name: read_study(name).model_dump() for name in gemsdx.Study.presets()},
        "flags": {name: _described(name) for name in FLAGS},
        "extras": {name: _described(name) for name in EXTRAS},
        "settings": {
            name: _described(name) | {"choices": choices(schema), "default": schema.get("default")}
            for name, schema in SCHEMAS.items()
        },
        "analyses": {
            name: {"title": each.title, "needs_classes": each.needs_classes}
            for name, each in ANALYSES.items()
        },
    }


@router.post("/study")
def convert(study: Annotated[UploadFile | str, File()]) -> Any:
    """A study in any of its forms, as JSON (`study`) and as the command line's `toml`."""
    found = read_study(study)
    return plain({"study": found.model_dump(exclude_unset=True), "toml": found.to_toml()})
