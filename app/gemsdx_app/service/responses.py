"""What the server answers with: JSON whose remedies suit the client, problems, pages and files."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote

from pydantic_core import from_json, to_json
from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import Receive, Scope, Send

from gemsdx.errors import Remedy, parts
from gemsdx.plain import plain
from gemsdx_app.wording import with_flags, worded

_MEDIA = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "toml": "application/toml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}


class Json(JSONResponse):
    """Messages name flags or, for a client that sends `X-Gems-Remedies: parts`, come as data."""

    def render(self, content: Any) -> bytes:
        return to_json(content, inf_nan_mode="null", fallback=plain)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if b"`" in self.body:
            as_data = Headers(scope=scope).get("x-gems-remedies") == "parts"
            content = worded(from_json(bytes(self.body)), _in_parts if as_data else with_flags)
            self.body = self.render(content)
            self.headers["content-length"] = str(len(self.body))
        await super().__call__(scope, receive, send)


def _in_parts(message: str) -> Any:
    found = parts(message)
    return message if found == [message] else {"text": with_flags(message), "parts": plain(found)}


def problem(status: int, message: str, field: str | None = None) -> Response:
    """A refusal. Its `field` is by default the first setting that the message names."""
    found = parts(message)
    settings = (p.name for p in found if isinstance(p, Remedy) and p.kind == "setting")
    field = field or next(settings, None)
    content = {"detail": with_flags(message), "parts": plain(found), "field": field}
    return JSONResponse(content, status)


def document(html: str, name: str) -> Response:
    """A report. Anyone who can write to the store can write one, so it gets no script or origin."""
    policy = (
        "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
        "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
    )
    headers = {"Content-Security-Policy": policy} | _disposition("inline", name)
    return HTMLResponse(html, headers=headers)


def download(content: bytes | str, name: str) -> Response:
    """A file to save under this name."""
    media = _MEDIA[name.rpartition(".")[2]]
    return Response(content, media_type=media, headers=_disposition("attachment", name))


def _disposition(kind: str, name: str) -> dict[str, str]:
    name = re.sub(r"[^\w.+-]+", "-", name)
    value = f'{kind}; filename="{name.encode("ascii", "replace").decode().replace("?", "_")}"'
    if not name.isascii():
        value += f"; filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": value}
