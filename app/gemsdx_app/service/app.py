"""The API and the wizard as one ASGI application."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import gemsdx
from gemsdx_app.service import problems, uploads
from gemsdx_app.service.audit import Audit
from gemsdx_app.service.deployed import Deployed
from gemsdx_app.service.guard import WIZARD, Guard
from gemsdx_app.service.jobs import Jobs
from gemsdx_app.service.responses import Json
from gemsdx_app.service.routes import aliases, jobs, models, predict, results, studies
from gemsdx_app.service.settings import Settings
from gemsdx_registry.tracking import scratch, workspace

# Where `gems ui` listens by default.
_LOCAL_UI = "http://127.0.0.1:5000"


def create_app(settings: Settings) -> FastAPI:
    """The application, on the workspace that the environment names."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        workspace.client()
        with (
            _own_temporary_folder(),
            closing(Deployed()) as deployed,
            closing(Jobs(settings.scheduler)) as queue,
        ):
            tidying = asyncio.create_task(_expire_uploads())
            yield {"deployed": deployed, "jobs": queue, "audit": Audit()}
            tidying.cancel()

    app = FastAPI(
        title="gemsdx",
        version=gemsdx.__version__,
        description="Build models from gene expression, and answer for new patients with them.",
        lifespan=lifespan,
        # FastAPI's own pages for the schema load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=problems.HANDLERS,
        default_response_class=Json,
    )
    app.add_middleware(Guard, settings=settings)
    for module in (predict, aliases, models, jobs, results, studies):
        app.include_router(module.router, prefix="/api")

    @app.get("/api/health", tags=["server"])
    async def health() -> dict[str, Any]:
        """That the server answers, with its upload limit and where it logs."""
        return {
            "status": "ok",
            "version": gemsdx.__version__,
            "upload_mb": settings.upload_mb,
            "signed_in": bool(settings.token),
            "tracking_server": workspace.server(),
            "mlflow_ui": (settings.mlflow_ui or workspace.server() or _LOCAL_UI).rstrip("/"),
        }

    @app.get("/", include_in_schema=False)
    async def wizard() -> FileResponse:
        return FileResponse(WIZARD / "index.html")

    app.mount("/wizard", StaticFiles(directory=WIZARD))
    return app


@contextmanager
def _own_temporary_folder() -> Iterator[None]:
    """Requests and jobs copy patients' files, which a kill would leave in the system's folder."""
    with scratch.folder() as folder:
        usual, tempfile.tempdir = tempfile.tempdir, str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = usual


async def _expire_uploads() -> None:
    while True:
        await asyncio.to_thread(uploads.expire)
        await asyncio.sleep(3600)
