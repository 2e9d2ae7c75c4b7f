"""Jobs. Each is an MLflow run that keeps its input, so there is no second store to go stale."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import RLock

from gemsdx.errors import GemsError
from gemsdx_app import stages
from gemsdx_app.service.orders import Order
from gemsdx_app.service.worker import News, Worker
from gemsdx_registry import versions
from gemsdx_registry.tracking import orphans, runs, workspace

JOB = "gemsdx.job"

STATUS = {
    "SCHEDULED": "queued",
    "RUNNING": "running",
    "FINISHED": "finished",
    "FAILED": "failed",
    "KILLED": "cancelled",
}


@dataclass
class _Job:
    """What only this server knows of a job that has not ended."""

    ended: Future[None] = field(init=False)
    progress: News = field(default_factory=lambda: {"done": 0, "total": 0, "stage": stages.READING})
    verdict: tuple[str, str] | None = None


class Jobs:
    """A queue that runs one job at a time, since a search uses every core."""

    def __init__(self, scheduler: str | None) -> None:
        self._scheduler = scheduler
        self._queue = ThreadPoolExecutor(1)
        self._jobs: dict[str, _Job] = {}
        self._current: _Job | None = None
        self._worker: Worker | None = None
        self._guard = RLock()
        self._life = ExitStack()
        self._tags = self._life.enter_context(orphans.owning()) | {JOB: "true"}

    def close(self) -> None:
        """Stop at once; what had not finished has failed."""
        for run_id in reversed(list(self._jobs)):
            self._stop(run_id, ("FAILED", orphans.STOPPED))
        self._queue.shutdown()
        if self._worker is not None:
            self._worker.kill()
        self._life.close()

    def prepare(self) -> Worker:
        """Start the worker, if need be. A server that only predicts never has one."""
        with self._guard:
            if self._worker is None or not self._worker.alive:
                if self._worker is not None:
                    self._worker.kill()
                self._worker = Worker(self._scheduler)
            return self._worker

    def submit(self, order: Order, about: Mapping[str, str]) -> str:
        """Queue a job, with tags that say what it is `about`; give its run's id."""
        self.prepare()
        note = {runs.NOTE: order.note} if order.note else {}
        run_id = runs.start(order.name, order.kind, {**self._tags, **about, **note})
        try:
            with workspace.reaching():
                workspace.client().update_run(run_id, "SCHEDULED")
                order.keep(run_id)
        except GemsError as error:
            orphans.end(run_id, "FAILED", str(error))
            raise
        with self._guard:
            job = self._jobs[run_id] = _Job()
            job.ended = self._queue.submit(self._attend, run_id, job)
        return run_id

    def cancel(self, run_id: str) -> None:
        """Stop a job, and wait until its run says so."""
        if not self._stop(run_id, ("KILLED", "")):
            raise versions.Conflict(
                "This server is not running that job: it has ended, or is another's."
            )

    def progress(self, run_id: str) -> News | None:
        """Its `stage`, and how much is `done` of the `total`, while this server runs the job."""
        job = self._jobs.get(run_id)
        return None if job is None else dict(job.progress)

    def _attend(self, run_id: str, job: _Job) -> None:
        try:
            problem = self._carry_out(run_id, job)
        except GemsError as error:
            problem = str(error)
        except Exception as error:
            logging.getLogger("uvicorn.error").exception("Cannot start the job %s", run_id)
            problem = f"{type(error).__name__}: {error}"
        try:
            if problem is not None:
                orphans.end(run_id, *(job.verdict or ("FAILED", problem)))
        finally:
            del self._jobs[run_id]

    def _carry_out(self, run_id: str, job: _Job) -> str | None:
        """Give the reason if the job did not finish."""
        with self._guard:
            if job.verdict:
                return ""
            self._current, worker = job, self.prepare()
        try:
            with workspace.reaching():
                workspace.client().update_run(run_id, "RUNNING")
            return worker.carry_out(run_id, job.progress.update)
        finally:
            with self._guard:
                self._current = None

    def _stop(self, run_id: str, verdict: tuple[str, str]) -> bool:
        with self._guard:
            if (job := self._jobs.get(run_id)) is None:
                return False
            job.verdict = verdict
            if waiting := job.ended.cancel():
                del self._jobs[run_id]
            elif job is self._current and self._worker is not None:
                self._worker.kill()
        if waiting:
            orphans.end(run_id, *verdict)
        else:
            job.ended.result()
        return True
