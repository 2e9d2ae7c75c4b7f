"""The process that carries out jobs, at a lower priority than the server's."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread

import psutil

import gemsdx
from gemsdx.api import fulfil
from gemsdx_app import stages
from gemsdx_app.service.orders import SEARCH, Order
from gemsdx_registry.tracking import workspace

# A change in a job's progress: its `stage`, or how much is `done` of the `total`.
News = dict[str, int | str]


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

    def carry_out(self, run_id: str, tell: Callable[[News], None]) -> str | None:
        """Wait for a job to end; give the reason if it failed."""
        try:
            self._pipe.send(run_id)
            while isinstance(news := self._pipe.recv(), dict):
                tell(news)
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
    sending = Lock()

    def tell(news: News) -> None:
        with sending:
            pipe.send(news)

    with suppress(EOFError, BrokenPipeError):
        while run_id := pipe.recv():
            problem = None
            try:
                _run(run_id, scheduler, tell)
            except gemsdx.GemsError as error:
                problem = str(error)
            except OSError as error:
                problem = str(workspace.unavailable(error))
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


def _run(run_id: str, scheduler: str | None, tell: Callable[[News], None]) -> None:
    from gemsdx.engine.cluster import chosen_executor

    def progress(done: int, total: int) -> None:
        tell({"done": done, "total": total})

    def enter(stage: str) -> None:
        tell({"stage": stage})

    with tempfile.TemporaryDirectory() as scratch:
        order = Order.fetch(run_id, scratch)
        plan = order.plan(order.source.read(gemsdx.read, unlabelled="drop"))
        request = order.request(order.source.rename(plan.data), run_id)
        with chosen_executor(scheduler) as executor, order.source.naming(), ExitStack() as stage:

            def found(_: object) -> None:
                stage.close()
                enter(stages.STORING)

            enter(stages.SEARCHING)
            stage.enter_context(stages.telling_of_compiling(stages.SEARCHING, enter))
            if order.kind == SEARCH:
                fulfil(plan, request, executor, progress, found)
            else:
                from gemsdx_registry import analyses

                suite = gemsdx.sensitivity(
                    plan.data, order.chosen(), **order.suite, executor=executor, progress=progress
                )
                found(suite)
                counts = {key: order.suite[key] for key in ("draws", "permutations")}
                analyses.log_sensitivity(suite, order.name, run_id, **counts)
