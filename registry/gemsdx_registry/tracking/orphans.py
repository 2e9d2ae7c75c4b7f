"""Closing the runs that a killed process left open.

A process holds a lock file while it has open runs, and tags them with that file's name. So the next
one can tell abandoned runs from those of a living process on the same store.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gemsdx_registry import runs
from gemsdx_registry.tracking import workspace

OWNER = "gemsdx.owner"
PROBLEM = "gemsdx.problem"
STOPPED = "The process stopped before the run had finished. Run it again."

_OPEN = ("SCHEDULED", "RUNNING")


def _locks() -> Path:
    return workspace.home() / "owners"


@contextmanager
def owning() -> Iterator[dict[str, str]]:
    """The tags for runs that must not stay open once the block, or the process, has ended."""
    from filelock import FileLock

    close_abandoned()
    lock = _locks() / f"{secrets.token_hex(8)}.lock"
    with workspace.reaching():
        life = FileLock(lock, thread_local=False).acquire()
    with life:
        yield {OWNER: lock.stem}
    # A run whose end could not be recorded, as when the store was down, is still open.
    with suppress(workspace.Unavailable):
        close_abandoned()


def close_abandoned() -> None:
    """End the open runs of every process that is gone."""
    from filelock import FileLock

    for lock in _locks().glob("*.lock"):
        # Its owner lives (filelock's Timeout is an OSError), or the workspace is read-only.
        with suppress(OSError):
            with FileLock(lock, blocking=False):
                for run in runs.list_runs(tags={OWNER: lock.stem}):
                    if run.status in _OPEN:
                        end(run.id, "FAILED", STOPPED)
            lock.unlink(missing_ok=True)


def model_of(run_id: str) -> dict[str, Any] | None:
    """The `name` and `version` that a run registered."""
    for each in workspace.pages(workspace.client().search_model_versions, f"run_id = '{run_id}'"):
        return {"name": each.name, "version": int(each.version)}
    return None


def end(run_id: str, status: str, problem: str) -> None:
    """Close a search and its folds. A version is registered last, so a run with one is whole."""
    client = workspace.client()
    with workspace.reaching():
        if model_of(run_id):
            status, problem = "FINISHED", ""
        if problem:
            runs.log_values(run_id, {}, {}, {PROBLEM: problem})
        for fold in runs.list_runs("fold", tags={"mlflow.parentRunId": run_id}):
            if fold.status in _OPEN:
                client.set_terminated(fold.id, status)
        client.set_terminated(run_id, status)
