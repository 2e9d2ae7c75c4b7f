"""Uploading from a second process, which imports MLflow while the first reads and searches.

Importing MLflow and opening its store take longer than most searches, and hold the GIL throughout.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from gemsdx_registry.tracking import record, workspace
from gemsdx_registry.tracking.upload import Stored, upload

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


def begin(outline: Mapping[str, Any], run_id: str | None) -> Callable[[Path], Stored]:
    """Let the waiting process, if there is one, start an upload. Gives the way to finish it."""
    process = _waiting.get()
    if process is None or process.poll() is not None:
        return lambda folder: upload(outline, lambda: folder, run_id)
    with suppress(OSError):  # If it has just died, finishing says so.
        print(json.dumps([record.plain(outline), run_id]), file=process.stdin, flush=True)

    def finish(folder: Path) -> Stored:
        answer = process.communicate(json.dumps(str(folder)))[0]
        if process.returncode:
            raise workspace.Unavailable(answer or "The process that logs the run was stopped.")
        return Stored(*json.loads(answer))

    return finish


def _serve() -> int:
    # Only the answer may reach the pipe, whatever a library prints.
    pipe, sys.stdout = sys.stdout, sys.stderr
    with suppress(workspace.Unavailable):  # It may be back by the time that it is needed.
        workspace.client()
        importlib.import_module("mlflow.pyfunc")
    try:
        outline, run_id = json.loads(sys.stdin.readline())
        stored = upload(outline, lambda: Path(json.loads(sys.stdin.read())), run_id)
    except Exception as error:
        print(workspace.unavailable(error), end="", file=pipe, flush=True)
        return 1
    print(json.dumps(stored), file=pipe, flush=True)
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
