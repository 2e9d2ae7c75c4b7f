"""`gems ui`: MLflow's own pages on the workspace."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from typing import Annotated

import typer

from gemsdx.errors import GemsError
from gemsdx_app import console

_HOST = "127.0.0.1"


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 5000,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Browse and compare runs and models in MLflow's UI."""
    from gemsdx_registry.tracking import orphans, view, workspace

    orphans.close_abandoned()
    page = view.save()
    if server := workspace.server():
        _open(server + page, browser)
        return
    if _listening(port):
        raise GemsError(f"Port {port} is in use. Choose another with --port.")
    console.say(f"Starting MLflow's UI on {workspace.location()}. Ctrl-C stops it.")
    # MLflow's defaults start 16 processes. The URI may hold a password, so it is no argument.
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_BACKEND_STORE_URI": workspace.uri(),
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": workspace.artifact_root() or "",
    }
    arguments = ["--host", _HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    workspace.home().mkdir(parents=True, exist_ok=True)
    with (log := workspace.home() / "ui.log").open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mlflow", "server", *arguments],
            env=os.environ | settings,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        while process.poll() is None and not _listening(port):
            time.sleep(0.2)
        if process.poll() is None:
            _open(f"http://{_HOST}:{port}{page}", browser)
        while process.poll() is None:
            time.sleep(0.2)
        raise GemsError(f"MLflow's UI stopped. Its own messages are in {log}.")
    finally:
        process.terminate()
        process.wait()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _open(page: str, browser: bool) -> None:
    import webbrowser

    console.say(f"MLflow's UI is at {page}")
    if browser and sys.stdout.isatty():
        webbrowser.open(page)
