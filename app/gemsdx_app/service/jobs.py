"""Jobs. Each is an MLflow run that keeps its input, so there is no second store to go stale."""

from __future__ import annotations

import json
import logging
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import Any

from gemsdx.errors import GemsError
from gemsdx_app.service.uploads import Upload
from gemsdx_app.service.worker import FOLDER, REQUEST, Worker
from gemsdx_registry import runs
from gemsdx_registry.tracking import orphans, workspace

JOB = "gemsdx.job"
NOTE = "mlflow.note.content"

STATUS = {
    "SCHEDULED": "queued",
    "RUNNING": "running",
    "FINISHED": "finished",
    "FAILED": "failed",
    "KILLED": "cancelled",
}


class Conflict(GemsError):
    """The job is not in a state that allows this."""


@dataclass
class _Job:
    """What only this server knows of a job that has not ended."""

    ended: Future[None] = field(init=False)
    done: int = 0
    total: int = 0
    verdict: tuple[str, str] | None = None

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total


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

    def submit(self, request: dict[str, Any], uploads: Sequence[Upload], note: str | None) -> str:
        """Queue a job; give its run's id."""

        def keep(run_id: str) -> None:
            for upload in uploads:
                client.log_artifact(run_id, str(upload.path), FOLDER)
            client.log_dict(run_id, request, f"{FOLDER}/{REQUEST}")

        client = workspace.client()
        return self._enqueue(request["name"], note, keep)

    def rerun(self, run: runs.Run) -> str:
        """Queue a new job with an earlier one's input."""
        client = workspace.client()
        with tempfile.TemporaryDirectory(prefix="gems-") as scratch, workspace.reaching():
            kept = [each.path for each in client.list_artifacts(run.id, FOLDER)]
            if f"{FOLDER}/{REQUEST}" not in kept:
                raise Conflict("This run has not kept its input. Submit the data again.")
            folder = client.download_artifacts(run.id, FOLDER, scratch)
            name = json.loads(Path(folder, REQUEST).read_bytes())["name"]
            return self._enqueue(
                name, run.tags.get(NOTE), lambda new: client.log_artifacts(new, folder, FOLDER)
            )

    def cancel(self, run_id: str) -> None:
        """Stop a job, and wait until its run says so."""
        if not self._stop(run_id, ("KILLED", "")):
            raise Conflict("This server is not running that job: it has ended, or is another's.")

    def progress(self, run_id: str) -> dict[str, int] | None:
        """Training sets `done` of the `total`, while this server runs the job."""
        job = self._jobs.get(run_id)
        return None if job is None else {"done": job.done, "total": job.total}

    def _enqueue(self, name: str, note: str | None, keep: Callable[[str], None]) -> str:
        self.prepare()
        run_id = runs.start(name, "search", self._tags | ({NOTE: note} if note else {}))
        try:
            with workspace.reaching():
                workspace.client().update_run(run_id, "SCHEDULED")
                keep(run_id)
        except GemsError as error:
            orphans.end(run_id, "FAILED", str(error))
            raise
        with self._guard:
            job = self._jobs[run_id] = _Job()
            job.ended = self._queue.submit(self._attend, run_id, job)
        return run_id

    def _attend(self, run_id: str, job: _Job) -> None:
        try:
            with self._guard:
                self._current, worker = job, None if job.verdict else self.prepare()
            problem = ""
            if worker is not None:
                workspace.client().update_run(run_id, "RUNNING")
                problem = worker.carry_out(run_id, job.advance) or ""
            with self._guard:
                self._current = None
            if problem or worker is None:
                orphans.end(run_id, *(job.verdict or ("FAILED", problem)))
        except Exception:
            logging.getLogger("uvicorn.error").exception("Cannot record the job %s", run_id)
        finally:
            del self._jobs[run_id]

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
