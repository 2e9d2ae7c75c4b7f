"""The API and the wizard as one ASGI application."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

import gemsdx
from gemsdx.errors import GemsError
from gemsdx_app.service import uploads
from gemsdx_app.service.audit import Audit
from gemsdx_app.service.deployed import Deployed
from gemsdx_app.service.guard import WIZARD, Guard
from gemsdx_app.service.jobs import Conflict, Jobs
from gemsdx_app.service.routes import jobs, models, predict, studies
from gemsdx_app.service.settings import Settings
from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import UnknownModel

_STATUS = {UnknownModel: 404, Conflict: 409, workspace.Unavailable: 503}
# Where `gems ui` listens by default.
_LOCAL_UI = "http://127.0.0.1:5000"


def create_app(settings: Settings) -> FastAPI:
    """The application, on the workspace that the environment names."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        workspace.client()
        with closing(Deployed()) as deployed, closing(Jobs(settings.scheduler)) as queue:
            tidying = asyncio.create_task(_expire_uploads())
            yield {"deployed": deployed, "jobs": queue, "audit": Audit()}
            tidying.cancel()

    app = FastAPI(
        title="gemsdx",
        version=gemsdx.__version__,
        description="Build diagnostic models from gene expression, and diagnose with them.",
        lifespan=lifespan,
        # FastAPI's own pages for the schema load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={
            GemsError: _refused,
            RequestValidationError: _malformed,
            ClientDisconnect: _gone,
        },
    )
    app.add_middleware(Guard, settings=settings)
    for module in (predict, models, jobs, studies):
        app.include_router(module.router, prefix="/api")

    @app.get("/api/health", tags=["server"])
    async def health() -> dict[str, Any]:
        """That the server answers, with its upload limit and where it logs."""
        return {
            "status": "ok",
            "version": gemsdx.__version__,
            "upload_mb": settings.upload_mb,
            "tracking_server": workspace.server(),
            "mlflow_ui": (settings.mlflow_ui or workspace.server() or _LOCAL_UI).rstrip("/"),
        }

    @app.get("/", include_in_schema=False)
    async def wizard() -> FileResponse:
        return FileResponse(WIZARD / "index.html")

    app.mount("/wizard", StaticFiles(directory=WIZARD))
    return app


async def _expire_uploads() -> None:
    while True:
        await asyncio.to_thread(uploads.expire)
        await asyncio.sleep(3600)


async def _refused(_: Request, error: GemsError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, _STATUS.get(type(error), 400))


async def _gone(_: Request, __: ClientDisconnect) -> JSONResponse:
    return JSONResponse({"detail": "The upload was cut short."}, 400)


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    """One sentence a field. FastAPI's own answer would repeat the input, however large."""
    problems = {str(e["loc"][:2][-1]): e["msg"] for e in reversed(error.errors())}
    detail = " ".join(f"Field '{name}': {text.lower()}." for name, text in problems.items())
    return JSONResponse({"detail": f"{detail} /openapi.json lists the fields."}, 422)
