"""Diagnosing patients."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from gemsdx.data.dataset import Dataset
from gemsdx_app.service import patients, uploads
from gemsdx_app.service.forms import LIST_FLAGS, PredictForm
from gemsdx_app.service.guard import document
from gemsdx_app.service.sources import Source
from gemsdx_registry.runtime import Row, output
from gemsdx_registry.runtime.prediction import LoadedModel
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
        "application/json": {"schema": patients.Body.model_json_schema()},
    },
}


@router.post("/predict", openapi_extra={"requestBody": _BODY}, response_model=list[Row])
async def predict(request: Request) -> Response:
    """The rows of `gems predict --json`, each naming the exact version that answered.

    The header `X-Gems-Notes` is a JSON list of what was matched loosely, merged or filled.
    With `target` or `labels`, the model is also validated on the file, as on the command line.
    """
    kind = request.headers.get("content-type", "").lower()
    if not kind.startswith("multipart/"):
        body = await request.body()
        # `curl -d` calls its JSON a form.
        if "urlencoded" not in kind or body.startswith(b"{"):
            return await run_in_threadpool(_from_json, request, body)
    async with request.form() as fields:
        return await run_in_threadpool(_from_form, request, fields)


@contextmanager
def _validating() -> Iterator[None]:
    """FastAPI validates one kind of body for a route, and this route takes two."""
    try:
        yield
    except ValidationError as error:
        problems = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(problems) from None


def _from_json(request: Request, body: bytes) -> Response:
    with _validating():
        given = patients.parse(body)
    version, model = request.state.deployed.get(given.model)
    rows = model.rows(given.genes, given.values, given.samples)
    _audit(request, given.model, version, hashlib.sha256(body).hexdigest(), rows)
    return _noted(_table(rows, "json"), model.notes(given.genes))


def _from_form(request: Request, fields: FormData) -> Response:
    several = {name: fields.getlist(name) for name in LIST_FLAGS}
    with _validating():
        form = PredictForm.model_validate({**fields, **several})
    version, model = request.state.deployed.get(form.model)
    with uploads.receiving() as take:
        source = Source.of(form, take)
        data = source.read(model.read)
        with source.files[0][1].path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    notes = model.notes(data.genes) + data.notes
    if data.source["options"].keys() & {"target", "labels"}:
        from gemsdx_registry.runtime import validation

        validated = validation.validate(model, data)
        if validated.samples:
            validation.log(validated, version, data)
        rows, notes = validated.rows, notes + validated.sentences
    else:
        rows = model.rows_of(data)
    answer = _pages(model, data, rows) if form.format == "html" else _table(rows, form.format)
    _audit(request, form.model, version, digest, rows)
    return _noted(answer, notes)


def _table(rows: list[Row], kind: str) -> Response:
    content = to_json(rows) if kind == "json" else output.encode(rows, kind)
    return Response(content, media_type=_MEDIA[kind])


def _pages(model: LoadedModel, data: Dataset, rows: list[Row]) -> Response:
    from gemsdx_registry.runtime import patient_pages

    return document(patient_pages.render(model, data, rows))


def _audit(request: Request, asked: str, version: Version, digest: str, rows: list[Row]) -> None:
    facts = {"requested": asked, "input_sha256": digest, "samples": len(rows)}
    request.state.audit.record(request, "predict", version, **facts)


def _noted(answer: Response, notes: list[str]) -> Response:
    """Proxies commonly refuse an answer with more than 4 kB of headers."""
    notes = [note if len(note) <= 400 else f"{note[:400]}..." for note in notes]
    while len(text := json.dumps(notes)) > 3000:
        notes.pop()
    answer.headers["X-Gems-Notes"] = text
    return answer
