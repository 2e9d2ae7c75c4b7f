"""The process that carries out jobs, at a lower priority than the server's."""

from __future__ import annotations

import importlib
import json
import multiprocessing
import os
import shlex
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

import psutil

import gemsdx
from gemsdx_registry.tracking import record, workspace

# A job's folder among its run's artifacts, with its uploads and this file.
FOLDER = "job"
REQUEST = "request.json"

Progress = Callable[[int, int], None]


class Worker:
    """It takes jobs one after another, so that only the first pays for imports."""

    def __init__(self, scheduler: str | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        # A killed process cannot delete its own copies of patients' data.
        self._scratch = tempfile.mkdtemp(prefix="gems-")
        self._process = context.Process(target=_work, args=(theirs, scheduler, self._scratch))
        self._process.start()
        theirs.close()
        self._handle = psutil.Process(self._process.pid)

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def carry_out(self, run_id: str, progress: Progress) -> str | None:
        """Wait for a job to end; give the reason if it failed."""
        try:
            self._pipe.send(run_id)
            while isinstance(news := self._pipe.recv(), tuple):
                progress(*news)
        except (EOFError, OSError):
            self.kill()
            return "The job's process was killed, perhaps for lack of memory. Run it again."
        return None if news is None else str(news)

    def kill(self) -> None:
        """End the process, and delete what it left."""
        _kill(self._handle)
        self._process.join()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _kill(process: psutil.Process) -> None:
    """With any processes that a plugin started."""
    with suppress(psutil.NoSuchProcess):
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def _follow_server(scratch: str) -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    shutil.rmtree(scratch, ignore_errors=True)
    _kill(psutil.Process())


def _work(pipe: Connection, scheduler: str | None, scratch: str) -> None:
    # Ctrl-C reaches the whole process group, and the server decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    tempfile.tempdir = scratch
    follower = Thread(target=_follow_server, args=[scratch], daemon=True)
    follower.start()
    _warm_up()
    with suppress(EOFError, BrokenPipeError):
        while run_id := pipe.recv():
            problem = None
            try:
                _run(run_id, scheduler, lambda done, total: pipe.send((done, total)))
            except gemsdx.GemsError as error:
                problem = str(error)
            except Exception as error:
                traceback.print_exc()
                problem = f"{type(error).__name__}: {error}"
            pipe.send(problem)
    follower.join()


def _warm_up() -> None:
    """Import what a job needs while the user is still choosing."""
    for module in (
        "gemsdx.engine.nested",
        "gemsdx_registry.onnx.export",
        "gemsdx_registry.tracking.folder",
    ):
        importlib.import_module(module)
    with suppress(gemsdx.GemsError):
        workspace.client()


def _run(run_id: str, scheduler: str | None, progress: Progress) -> None:
    from gemsdx.engine.cluster import chosen_executor
    from gemsdx.readers.describe import flags
    from gemsdx_app.service.sources import Source
    from gemsdx_app.service.uploads import Upload

    with tempfile.TemporaryDirectory() as scratch:
        with workspace.reaching():
            folder = Path(workspace.client().download_artifacts(run_id, FOLDER, scratch))
        request = json.loads((folder / REQUEST).read_bytes())
        files = tuple((field, Upload(folder / at, name)) for field, at, name in request["files"])
        data = Source(files, json.dumps(request["options"])).read(gemsdx.read, unlabelled="drop")
        gene_sets = [Upload(folder / at, name) for at, name in request["gene_sets"].items()]
        words = ["gems", "run", data.source["path"], *flags(data), "--study", record.STUDY]
        words += [word for each in gene_sets for word in ("--gene-sets", each.name)]
        with chosen_executor(scheduler) as executor:
            gemsdx.run(
                data,
                gemsdx.Study.from_toml(request["study"]),
                name=request["name"],
                progress=progress,
                executor=executor,
                run_id=run_id,
                command=shlex.join([*words, "--name", request["name"]]),
                gene_sets=[
                    each.path.rename(folder / f"gene-sets-{number}.gmt")
                    for number, each in enumerate(gene_sets, 1)
                ],
            )
