"""Answering for new patients."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from gemsdx.plain import plain
from gemsdx_app.service import patients, uploads
from gemsdx_app.service.forms import LISTS, PredictForm
from gemsdx_app.service.responses import Json, document, download
from gemsdx_app.service.sources import Source
from gemsdx_app.wording import with_flags, worded
from gemsdx_registry import versions
from gemsdx_registry.runtime import answers, output
from gemsdx_registry.runtime.answers import Answer
from gemsdx_registry.runtime.graph import Row
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.versions import Version

router = APIRouter(tags=["predictions"])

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
    With `target`, `labels` or `time`, the model is also validated on the file.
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
    answer = answers.answer_values(model, given.genes, given.values, given.samples)
    _audit(request, given.model, version, hashlib.sha256(body).hexdigest(), answer.rows)
    return _noted(Json(answer.rows), answer.notes)


def _from_form(request: Request, fields: FormData) -> Response:
    several = {name: fields.getlist(name) for name in LISTS if name in fields}
    with _validating():
        form = PredictForm.model_validate({**fields, **several})
    version, model = request.state.deployed.get(form.model, not form.again)
    with uploads.receiving() as take:
        source = Source.of(form, take)
        data = source.patients(model)
        digest = source.tables[0].digest()
    answer = answers.answer(model, data, validate=answers.wants_validation(source.given()))
    notes, validation = answer.notes, None
    if found := answer.validation:
        run_id = versions.log_validation(version, found, data) if found.samples else None
        notes, validation = notes + found.sentences, found.to_dict() | {"run_id": run_id}

    stem = f"{version.name}-v{version.version}"
    if form.format == "json":
        response: Response = Json(answer.rows)
    elif form.format == "full":
        response = Json(_in_full(model, answer) | {"validation": plain(validation)})
    elif form.format == "html":
        from gemsdx_registry.runtime import patient_pages

        pages = patient_pages.render(model, data, worded(answer.rows))
        response = document(pages, f"{stem}-patients.html")
    else:
        table = output.encode(worded(answer.rows), form.format)
        response = download(table, f"{stem}-predictions.{form.format}")
    _audit(request, form.model, version, digest, answer.rows)
    return _noted(response, notes)


def _in_full(model: LoadedModel, answer: Answer) -> dict[str, Any]:
    about = ("name", "version", "outcome", "classes", "clinical")
    return {
        "model": {name: getattr(model, name) for name in about},
        "columns": model.columns,
        "rows": answer.rows,
        "notes": answer.notes,
        "summary": answer.sentences,
        "foreign": answer.foreign,
    }


def _audit(request: Request, asked: str, version: Version, digest: str, rows: list[Row]) -> None:
    facts = {"requested": asked, "input_sha256": digest, "samples": len(rows)}
    request.state.audit.record(request, "predict", version, **facts)


def _noted(answer: Response, notes: list[str]) -> Response:
    """Proxies commonly refuse an answer with more than 4 kB of headers."""
    notes = [note if len(note) <= 400 else f"{note[:400]}..." for note in map(with_flags, notes)]
    while len(text := json.dumps(notes)) > 3000:
        notes.pop()
    answer.headers["X-Gems-Notes"] = text
    return answer
