"""`gems serve`: the API and the wizard."""

from __future__ import annotations

import gc
import socket
from contextlib import suppress
from typing import Annotated

import typer

from gemsdx.errors import GemsError
from gemsdx_app import console
from gemsdx_app.service.settings import UPLOAD_MB, Settings


def command(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback, a token is required.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="GEMS_TOKEN", help="Guards the pages and the API.")
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that clients use, such as a proxy's."),
    ] = None,
    upload_mb: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest request, in megabytes.")
    ] = UPLOAD_MB,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run jobs on a Dask scheduler's workers.")
    ] = None,
    mlflow_ui: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the links into MLflow's UI lead.")
    ] = None,
) -> None:
    """Serve the wizard for the browser, and the API for predictions and jobs."""
    names = tuple(allow_host or ())
    settings = Settings(host.strip("[]"), token, names, upload_mb, scheduler, mlflow_ui)
    with _listen(settings.host, port) as listener:
        import uvicorn

        from gemsdx_app.service.app import create_app
        from gemsdx_registry.tracking import workspace

        if scheduler:
            from gemsdx.engine.cluster import Cluster

            Cluster(scheduler).close()
        workspace.client()
        config = uvicorn.Config(
            create_app(settings),
            log_level="warning",
            access_log=False,
            lifespan="on",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        # The libraries' objects never die, and walking them would pause a request.
        gc.freeze()
        shown = f"[{settings.host}]" if ":" in settings.host else settings.host
        console.say(f"GEMS is at http://{shown}:{listener.getsockname()[1]}/", bold=True)
        console.say(f"Workspace: {workspace.location()}. Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Before the slow imports, so that a busy port is refused at once and early clients wait."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise GemsError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or "
            "--host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
