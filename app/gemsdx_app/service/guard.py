"""What every request passes first: Host, Origin, the token and the upload limit."""

from __future__ import annotations

import hmac
import secrets
from pathlib import Path
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gemsdx_app.service.responses import problem
from gemsdx_app.service.settings import Settings, hostname

WIZARD = Path(__file__).parents[1] / "wizard"
COOKIE = "gems_session"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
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


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _sign_in_page(path: str, complaint: str) -> Response:
    root = "../" * (path.count("/") - 1) or "./"
    page = (WIZARD / "sign-in.html").read_text("utf-8")
    page = page.replace("{problem}", complaint).replace("{root}", root)
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})


class Guard:
    """ASGI middleware. A response keeps any of the `HEADERS` that it sets itself."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.token = settings.token or ""
        self.signed_out: set[str] = set()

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
        if not self.settings.answers_to(hostname(host)):
            remedy = "If it is this server's own, start `gems serve` with --allow-host NAME."
            return problem(400, f"The request's Host is not a name of this server. {remedy}")
        if (origin := request.headers.get("origin")) is None:
            return None
        # A browser knows the address that it sees, whatever a proxy makes of it, and no page can
        # set this header. It is sent only over TLS or to loopback.
        site = request.headers.get("sec-fetch-site")
        if site == "same-origin" or (site is None and self.settings.is_own_page(origin, host)):
            return None
        return problem(403, "The request came from another site's page (its Origin).")

    async def _locked(self, request: Request) -> Response | None:
        path, posted = request.scope["path"], request.method == "POST"
        session = request.cookies.get(COOKIE, "")
        if not self.token or path in OPEN:
            return None
        if path == SIGN_OUT and posted:
            return self._sign_out(session)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given.strip(), self.token):
            return None
        # The sign-in page stands in for any page, and posts to that page's address.
        page = path == SIGN_IN or "text/html" in request.headers.get("accept", "")
        plain = request.headers.get("content-type") == "application/x-www-form-urlencoded"
        if page and posted and plain:
            return await self._sign_in(request)
        if self._is_open(session):
            return None
        if page:
            return _sign_in_page(path, "")
        refusal = problem(401, "This server needs its token: send 'Authorization: Bearer TOKEN'.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _session(self, nonce: str) -> str:
        """Browsers send a cookie to every port of a host, so it is not the token itself."""
        return f"{nonce}.{hmac.new(self.token.encode(), nonce.encode(), 'sha256').hexdigest()}"

    def _is_open(self, session: str) -> bool:
        genuine = _same(session, self._session(session.partition(".")[0]))
        return genuine and session not in self.signed_out

    async def _sign_in(self, request: Request) -> Response:
        path, length = request.scope["path"], request.headers.get("content-length", "")
        short = length.isdecimal() and int(length) <= MAX_SIGN_IN_BYTES
        given = str((await request.form()).get("token", "")) if short else ""
        if not _same(given.strip(), self.token):
            return _sign_in_page(path, "That is not this server's token.")
        # Relative, since a proxy may serve us under a path of its own.
        asked = "" if path == SIGN_IN else quote(path.rpartition("/")[2])
        query = request.scope["query_string"].decode("latin-1")
        welcome = RedirectResponse(f"./{asked}?{query}" if query else f"./{asked}", 303)
        secure = request.headers.get("origin", request.url.scheme).startswith("https")
        session = self._session(secrets.token_hex(16))
        welcome.set_cookie(COOKIE, session, httponly=True, samesite="strict", secure=secure)
        return welcome

    def _sign_out(self, session: str) -> Response:
        if self._is_open(session):
            self.signed_out.add(session)
        farewell = Response(status_code=204)
        farewell.delete_cookie(COOKIE)
        return farewell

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
