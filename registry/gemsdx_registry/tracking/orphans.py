"""Ending every run, even one whose process was killed or whose server was down when it ended.

A process holds a token while it has open runs, and tags them with it. A run's end that cannot be
recorded waits in a file. The next process to look ends the one kind and delivers the other.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from gemsdx_registry.tracking import models, runs, scratch, workspace
from gemsdx_registry.tracking.runs import PROBLEM as PROBLEM

OWNER = "gemsdx.owner"
STOPPED = "The process stopped before the run had finished. Run it again."


def _owners() -> Path:
    """A folder for each store that this machine logs to."""
    if workspace.named_store() is None:
        return scratch.place("owners")
    return scratch.place(f"owners-{hashlib.sha256(workspace.location().encode()).hexdigest()[:12]}")


@contextmanager
def owning() -> Iterator[dict[str, str]]:
    """The tags for runs that must not stay open once the block, or the process, has ended."""
    close_abandoned()
    with ExitStack() as life:
        life.callback(_close_if_reachable)
        with workspace.reaching():
            token = life.enter_context(scratch.held(_owners()))
        yield {OWNER: token}


def _close_if_reachable() -> None:
    with suppress(workspace.Unavailable):
        close_abandoned()


@contextmanager
def attended(
    name: str,
    kind: str,
    tags: Mapping[str, str] | None = None,
    started: float | None = None,
    run_id: str | None = None,
) -> Iterator[runs.Run]:
    """A new run, or the queued one `run_id`, which ends with the block: as failed if that fails."""
    with owning() as owner, workspace.reaching():
        if run_id is None:
            run_id = runs.start(name, kind, {**(tags or {}), **owner}, started)
        elif tags:
            runs.log_values(run_id, {}, {}, tags)
        try:
            yield runs.get(run_id)
        except BaseException as error:
            problem = workspace.unavailable(error) if isinstance(error, Exception) else STOPPED
            end(run_id, "FAILED", str(problem))
            raise
        end(run_id, "FINISHED")


def close_abandoned() -> None:
    """End the runs, and delete the working folders, that were left behind. Quick if none were."""
    scratch.clear_abandoned()
    for note in _owners().glob("*.end"):
        # Another process took it, or the disk was too full for it: the run's token still ends it.
        with suppress(OSError, json.JSONDecodeError):
            _end(note.stem, *json.loads(note.read_bytes()))
        note.unlink(missing_ok=True)
    scratch.sweep(_owners(), _end_owned)


def _end_owned(token: str) -> None:
    for run in runs.list_runs(None, tags={OWNER: token}):
        if run.status in runs.OPEN:
            _end(run.id, "FAILED", STOPPED)


def model_of(run_id: str) -> dict[str, Any] | None:
    """The `name` and `version` that a run registered."""
    built = models.of_run(run_id)
    return {"name": built[0].name, "version": built[0].version} if built else None


def end(run_id: str, status: str, problem: str = "") -> None:
    """End a run and its folds: now or, if the store cannot be reached, as soon as it can."""
    try:
        _end(run_id, status, problem)
    except workspace.Unavailable:
        with suppress(OSError):
            draft = _owners() / f"{run_id}.draft"
            draft.write_text(json.dumps([status, problem]))
            draft.replace(draft.with_suffix(".end"))


def _end(run_id: str, status: str, problem: str) -> None:
    client = workspace.client()
    tags = {PROBLEM: problem or None}
    # A version is registered last, so a run that has one is whole.
    if built := models.of_run(run_id):
        status, tags = "FINISHED", dict.fromkeys(["mlflow.runName", runs.BUILT], str(built[0]))
    if status != "FINISHED":
        for fold in runs.list_runs("fold", tags={runs.PARENT: run_id}):
            if fold.status in runs.OPEN:
                workspace.found(client.set_terminated, fold.id, status)
    # A run that was deleted meanwhile is not found, and needs no end.
    if any(tags.values()):
        workspace.found(runs.log_values, run_id, {}, {}, tags)
    workspace.found(client.set_terminated, run_id, status)
