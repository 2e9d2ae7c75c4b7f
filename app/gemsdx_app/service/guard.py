"""What every request passes first: Host, Origin, the token and the upload limit."""

from __future__ import annotations

import hmac
from pathlib import Path
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gemsdx_app.service.settings import Settings

WIZARD = Path(__file__).parents[1] / "wizard"
COOKIE = "gems_session"
SIGN_IN = "/sign-in"
# What the sign-in page is drawn with.
OPEN = ("/wizard/style.css", "/wizard/icon.svg")
MAX_SIGN_IN_BYTES = 4096

HEADERS = {
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; form-action 'self'; "
    b"frame-ancestors 'none'; object-src 'none'",
    b"cache-control": b"no-store",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
}


def document(html: str) -> Response:
    """A report. Anyone who can write to the store can write one, so it gets no script or origin."""
    policy = (
        "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
        "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)


def _hostname(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


class Guard:
    """ASGI middleware. A response keeps any of the `HEADERS` that it sets itself."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.token = settings.token or ""
        # Browsers send a cookie to every port of a host, so it is not the token itself.
        self.session = hmac.new(self.token.encode(), COOKIE.encode(), "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                added = [header for header in HEADERS.items() if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        request = Request(scope, receive)
        answer = self._foreign(request) or await self._locked(request)
        await (answer or self.app)(scope, self._limited(request), send_guarded)

    def _foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if not self.settings.answers_to(_hostname(host)):
            remedy = "If it is this server's own, start `gems serve` with --allow-host NAME."
            return _refusal(400, f"The request's Host is not a name of this server. {remedy}")
        if (origin := request.headers.get("origin")) is not None:
            # A reverse proxy may replace Host with the address that it forwards to.
            ours = (host, *(name.lower() for name in self.settings.names))
            if origin.lower().partition("://")[2] not in ours:
                return _refusal(403, "The request came from another site's page (its Origin).")
        return None

    async def _locked(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if not self.token or path in OPEN:
            return None
        if path == SIGN_IN and request.method == "POST":
            return await self._sign_in(request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given.strip(), self.token):
            return None
        if _same(request.cookies.get(COOKIE, ""), self.session):
            return None
        if "text/html" in request.headers.get("accept", ""):
            return self._sign_in_page("")
        refusal = _refusal(401, "This server needs its token: send 'Authorization: Bearer TOKEN'.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    async def _sign_in(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        plain = request.headers.get("content-type") == "application/x-www-form-urlencoded"
        if plain and length.isdecimal() and int(length) <= MAX_SIGN_IN_BYTES:
            given = str((await request.form()).get("token", ""))
            if _same(given.strip(), self.token):
                welcome = RedirectResponse("/", 303)
                secure = request.url.scheme == "https"
                welcome.set_cookie(
                    COOKIE, self.session, httponly=True, samesite="strict", secure=secure
                )
                return welcome
        return self._sign_in_page("That is not this server's token.")

    @staticmethod
    def _sign_in_page(problem: str) -> Response:
        page = (WIZARD / "sign-in.html").read_text("utf-8").replace("{problem}", problem)
        return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})

    def _limited(self, request: Request) -> Receive:
        """Refuse a long body by its declared length, or else as soon as it has passed the limit."""
        length, limit = request.headers.get("content-length", ""), self.settings.upload_mb
        declared, seen = int(length) if length.isdecimal() else 0, 0

        async def receive() -> Message:
            nonlocal seen
            if declared <= limit * 2**20:
                message = await request.receive()
                seen += len(message.get("body", b""))
                if seen <= limit * 2**20:
                    return message
            remedy = "Compress the file with gzip, or start `gems serve` with a higher --upload-mb."
            raise HTTPException(
                413, f"The upload is over this server's limit of {limit} MB. {remedy}"
            )

        return receive
