"""Diagnosing patients."""

from __future__ import annotations

import hashlib
import json
from typing import get_args, get_origin

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from gemsdx.errors import GemsError
from gemsdx_app.service import patients, uploads
from gemsdx_app.service.forms import PredictForm, Source
from gemsdx_registry import output
from gemsdx_registry.runtime import Row
from gemsdx_registry.versions import Version

router = APIRouter(tags=["predictions"])

_MEDIA = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": PredictForm.model_json_schema()},
        "application/json": {"schema": patients.SCHEMA},
    },
}
_LISTS = [
    name
    for name, field in PredictForm.model_fields.items()
    if any(get_origin(each) is list for each in get_args(field.annotation))
]


@router.post("/predict", openapi_extra={"requestBody": _BODY}, response_model=list[Row])
async def predict(request: Request) -> Response:
    """The rows of `gems predict --json`, each naming the exact version that answered.

    The header `X-Gems-Notes` is a JSON list of what was matched loosely, merged or filled.
    """
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith("application/json"):
        return await run_in_threadpool(_from_json, request, await request.body())
    if not kind.startswith(("multipart/form-data", "application/x-www-form-urlencoded")):
        raise GemsError("Send a form with `model` and `file`, or Content-Type: application/json.")
    async with request.form() as fields:
        return await run_in_threadpool(_from_form, request, _form(fields))


def _form(fields: FormData) -> PredictForm:
    given = {
        name: fields.getlist(name) if name.replace("-", "_") in _LISTS else fields[name]
        for name in fields
    }
    try:
        return PredictForm.model_validate(given)
    except ValidationError as error:
        raise RequestValidationError(
            [e | {"loc": ("body", *e["loc"])} for e in error.errors()]
        ) from None


def _from_json(request: Request, body: bytes) -> Response:
    given = patients.parse(body)
    version, model = request.state.deployed.get(given.model)
    rows = model.rows(given.genes, given.values, given.samples)
    digest = hashlib.sha256(body).hexdigest()
    return _answer(request, given.model, version, digest, rows, model.notes(given.genes))


def _from_form(request: Request, form: PredictForm) -> Response:
    version, model = request.state.deployed.get(form.model)
    with uploads.receiving() as take:
        source = Source.of(form, take)
        data = source.read(model.read)
        with source.files[0][1].path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    rows, notes = model.rows_of(data), model.notes(data.genes) + data.notes
    return _answer(request, form.model, version, digest, rows, notes, form.format)


def _answer(
    request: Request,
    reference: str,
    version: Version,
    digest: str,
    rows: list[Row],
    notes: list[str],
    kind: str = "json",
) -> Response:
    content = msgspec.json.encode(rows) if kind == "json" else output.encode(rows, kind)
    facts = {"requested": reference, "input_sha256": digest, "samples": len(rows)}
    request.state.audit.record(request, "predict", version, **facts)
    # Proxies commonly refuse an answer with more than 4 kB of headers.
    notes = [note if len(note) <= 400 else f"{note[:400]}..." for note in notes]
    while len(noted := json.dumps(notes)) > 3000:
        notes.pop()
    return Response(content, headers={"X-Gems-Notes": noted}, media_type=_MEDIA[kind])
