"""Each kind of failure as an HTTP status and a message with its remedy."""

from __future__ import annotations

from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from gemsdx.errors import GemsError
from gemsdx_app.service.responses import problem
from gemsdx_registry import versions
from gemsdx_registry.tracking import workspace

# The narrower kinds come first.
_STATUS = {
    versions.UnknownModel: 404,
    versions.Conflict: 409,
    workspace.DiskFull: 507,
    workspace.Unavailable: 503,
    GemsError: 400,
}
_COMPLAINTS = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field, and /openapi.json lists those that there are",
    "int_parsing": "give a whole number",
    "bool_parsing": "give true or false",
}


async def _refused(_: Request, error: GemsError) -> Response:
    return problem(next(s for kind, s in _STATUS.items() if isinstance(error, kind)), str(error))


async def _system(request: Request, error: OSError) -> Response:
    return await _refused(request, workspace.unavailable(error))


async def _http(request: Request, error: HTTPException) -> Response:
    # FastAPI blames the body when the disk has no room for it.
    if isinstance(error.__cause__, OSError):
        return await _system(request, error.__cause__)
    answer = problem(error.status_code, error.detail)
    answer.headers.update(error.headers or {})
    return answer


async def _gone(_: Request, __: ClientDisconnect) -> Response:
    return problem(400, "The upload was cut short.")


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    """One sentence a field. FastAPI's own answer would repeat the input, however large."""
    complaints: dict[str, str] = {}
    for each in error.errors():
        complaint = _COMPLAINTS.get(each["type"]) or each["msg"].lower().replace("input", "it", 1)
        complaints.setdefault(str(each["loc"][:2][-1]), complaint)
    message = " ".join(f"Field '{name}': {text}." for name, text in complaints.items())
    return problem(422, message, next(iter(complaints)))


async def _unforeseen(_: Request, error: Exception) -> Response:
    """The traceback still goes to the server's log."""
    return problem(500, f"The server failed with {type(error).__name__}. Its log has the details.")


HANDLERS: dict[Any, Any] = {
    GemsError: _refused,
    OSError: _system,
    HTTPException: _http,
    ClientDisconnect: _gone,
    RequestValidationError: _malformed,
    Exception: _unforeseen,
}
