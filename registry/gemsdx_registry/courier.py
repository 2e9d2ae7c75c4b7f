"""Uploading from a second process, which imports MLflow while the first reads and searches.

Importing MLflow and opening its store take longer than most searches, and hold the GIL throughout.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from gemsdx_registry import workspace
from gemsdx_registry.upload import Stored, upload

_waiting: ContextVar[subprocess.Popen[str] | None] = ContextVar("courier", default=None)


@contextmanager
def waiting() -> Iterator[None]:
    """Start the process that will take the next folder. It never outlives its work."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # MLflow imports NumPy, whose idle BLAS threads would spin on the search's cores.
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    ) as process:
        token = _waiting.set(process)
        try:
            yield
        finally:
            _waiting.reset(token)
            process.terminate()


def deliver(folder: Path, run_id: str | None) -> Stored:
    """`upload`, by the waiting process if there is one."""
    process = _waiting.get()
    if process is None or process.poll() is not None:
        return upload(folder, run_id)
    answer = process.communicate(json.dumps([str(folder), run_id]))[0]
    if process.returncode:
        raise workspace.Unavailable(answer or "The process that logs the run was stopped.")
    return Stored(*json.loads(answer))


def _serve() -> int:
    # Only the answer may reach the pipe, whatever a library prints.
    pipe, sys.stdout = sys.stdout, sys.stderr
    with suppress(Exception):  # The upload meets the same failure, and reports it.
        workspace.client()
    if not (order := sys.stdin.read()):
        return 0
    folder, run_id = json.loads(order)
    try:
        print(json.dumps(upload(Path(folder), run_id)), file=pipe, flush=True)
    except Exception as error:
        print(workspace.unavailable(error), end="", file=pipe, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 1
    try:
        status = _serve()
    finally:
        os._exit(status)
