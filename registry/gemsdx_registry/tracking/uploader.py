"""Uploading from a second process, which imports MLflow while the first reads and searches.

Importing MLflow and opening its store take longer than most searches, and hold the GIL throughout.
The two processes exchange pickles over the second's standard streams; none is ever stored.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import IO, Any

from gemsdx_registry.tracking import orphans, record, upload, workspace

_waiting: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("uploader", default=None)


@contextmanager
def waiting() -> Iterator[None]:
    """Start the process that will take the next run's files. It never outlives the block."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # MLflow imports NumPy, whose idle BLAS threads would spin on the search's cores.
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    token = _waiting.set(process)
    try:
        yield
    finally:
        _waiting.reset(token)
        process.terminate()
        process.communicate()


def check_permitted(name: str | None) -> None:
    """`upload.check_permitted`, by the waiting process if there is one."""
    if (process := _living()) is None:
        upload.check_permitted(name)
    else:
        _send(process.stdin, ("check", name))
        _answer(process)


def begin(
    outline: Mapping[str, Any], run_id: str | None
) -> Callable[[record.Files], upload.Logged]:
    """Let the waiting process, if there is one, start an upload. Gives the way to finish it."""
    if (process := _living()) is None:
        return lambda files: upload.upload(outline, lambda: files, run_id)
    _send(process.stdin, ("upload", outline, run_id))

    def finish(files: record.Files) -> upload.Logged:
        _send(process.stdin, files)
        logged: upload.Logged = _answer(process)
        return logged

    return finish


def _living() -> subprocess.Popen[bytes] | None:
    process = _waiting.get()
    return process if process is not None and process.poll() is None else None


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe is not None
    with suppress(OSError):  # If the other process has just ended, its answer says why.
        pickle.dump(message, pipe)
        pipe.flush()


def _answer(process: subprocess.Popen[bytes]) -> Any:
    assert process.stdout is not None
    try:
        answer = pickle.load(process.stdout)
    except EOFError:
        raise workspace.Unavailable("The process that logs the run was stopped.") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    with suppress(workspace.Unavailable):  # It may be back by the time that it is needed.
        workspace.client()
    for module in ("mlflow.pyfunc", "gemsdx.report.page", "gemsdx_registry.onnx.packaging"):
        importlib.import_module(module)
    while True:
        kind, *arguments = pickle.load(requests)
        answer: object = None
        try:
            if kind == "check":
                upload.check_permitted(*arguments)
            else:
                with _unwinding_when_stopped():
                    answer = upload.upload(arguments[0], partial(_files, requests), arguments[1])
        except Exception as error:
            _send(answers, workspace.unavailable(error))
            if kind == "upload":
                return  # Its files may still be on their way, and are no request.
        else:
            _send(answers, answer)


def _files(requests: IO[bytes]) -> record.Files:
    try:
        files: record.Files = pickle.load(requests)
    except (EOFError, pickle.UnpicklingError):
        raise workspace.Unavailable(orphans.STOPPED) from None
    return files


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """An open run must be ended. At any other time, SIGTERM can end the process at once."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


if __name__ == "__main__":
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Only answers may reach the pipe, whatever a library prints.
    _answers, sys.stdout = sys.stdout, sys.stderr
    _serve(sys.stdin.buffer, _answers.buffer)
