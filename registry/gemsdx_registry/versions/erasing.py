"""Erasing a run or a version, with every file that the workspace holds for it."""

from __future__ import annotations

import re
import shutil
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from gemsdx.errors import GemsError, action, listed
from gemsdx_registry.tracking import models, orphans, runs, scratch, workspace
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import counts, history, references
from gemsdx_registry.versions.references import Conflict

# The service keeps a job's input in this folder of its run, and what waits for one in `uploads`.
JOB_FOLDER = "job"


class _Doomed(NamedTuple):
    versions: list[Version]
    runs: list[runs.Run]


def preview(reference: str) -> dict[str, Any]:
    """What `erase` would erase, or its refusal."""
    return _described(_doomed(reference), "This erases")


def erase(reference: str) -> dict[str, Any]:
    """Erase the version `NAME/3`, or a run by its id or the start of that.

    A version and the run that built it go together, with their validations and uploads. The
    records go last, so that erasing again completes what was interrupted.
    """
    client = workspace.client()
    with scratch.locked("aliases"):
        doomed = _doomed(reference)
        for run in doomed.runs:
            _delete_files(run)
        for version in doomed.versions:
            # Its files went with its run, unless `mlflow gc` had taken that.
            orphaned = version.run_id not in (run.id for run in doomed.runs)
            if version.model_id and orphaned and not _shared(version, doomed):
                _delete_all(version.location() or "")
                workspace.found(client.delete_logged_model, version.model_id)
            history.release(references.model_named(version.name), version.version)
        for run in reversed(doomed.runs):
            _delete_record(run)
        for version in doomed.versions:
            client.delete_model_version(version.name, str(version.version))
    return _described(doomed, "Erased")


def _doomed(reference: str) -> _Doomed:
    orphans.close_abandoned()
    reference = reference.strip()
    if re.search("[/@]", reference):
        versions = [references.resolve(reference)]
        if not versions[0].checksum:
            raise GemsError(f"{versions[0]} was not built by gemsdx. Delete it in MLflow's UI.")
        # MLflow's UI can register one run twice.
        alone = len(models.of_run(versions[0].run_id)) == 1
        root = versions[0].run_id if alone else None
    elif references.exists(reference):
        newest = references.resolve(f"{reference}/latest")
        raise GemsError(f"Say which version to erase, as in '{newest}', which is the newest.")
    else:
        root = _run(reference).id
        versions = [references.resolve(str(each)) for each in models.of_run(root)]
    for version in versions:
        if version.aliases:
            raise Conflict(
                f"{version} is in use as {listed(f'{version.name}@{a}' for a in version.aliases)}. "
                f"First move the alias with {action('promote')}, or remove it with "
                f"{action('demote')}."
            )
    found = [] if root is None else _family(root)
    if busy := [run for run in found if run.status in runs.OPEN]:
        raise Conflict(f"Run {busy[0].id} has not ended. Cancel it, or wait until it has.")
    return _Doomed(versions, found)


def _run(reference: str) -> runs.Run:
    if re.fullmatch(r"[0-9a-fA-F]{32}", reference):
        run = runs.get(reference.lower())
        if runs.KIND not in run.tags:
            raise GemsError(f"Run {run.id} was not made by gemsdx. Delete it in MLflow's UI.")
        if parent := run.tags.get(runs.PARENT):
            raise GemsError(f"Run {run.id} is one fold of a search. Give that search: {parent}.")
        return run
    every = runs.list_runs(None, deleted=True)
    return references.run_starting(reference, [run for run in every if runs.PARENT not in run.tags])


def _family(run_id: str) -> list[runs.Run]:
    """A run, the runs about its version, and its folds, whether or not the UI has deleted them."""
    family = [run] if (run := runs.find(run_id)) else []
    for tag in (runs.ABOUT, runs.PARENT):
        family += runs.list_runs(None, tags={tag: run_id}, deleted=True)
    return family


def _shared(version: Version, doomed: _Doomed) -> bool:
    return len(models.of_run(version.run_id)) > len(doomed.versions)


def _delete_files(run: runs.Run) -> None:
    if runs.PARENT in run.tags:
        return
    client = workspace.client()
    location = client.get_run(run.id).info.artifact_uri
    for kept in runs.repository(location).list_artifacts(JOB_FOLDER):
        if upload_id := re.match(r"[0-9a-f]{32}", PurePosixPath(kept.path).name):
            for held in (workspace.home() / "uploads").glob(f"{upload_id[0]}*"):
                if held.is_dir():
                    shutil.rmtree(held)
                else:
                    held.unlink(missing_ok=True)
    _delete_all(location)
    # A run that failed may have logged its model without registering it.
    model_id = run.tags.get(models.MODEL_ID)
    if logged := model_id and workspace.found(client.get_logged_model, model_id):
        _delete_all(logged.artifact_location)
        client.delete_logged_model(logged.model_id)
    shutil.rmtree(runs.downloads(run.id), ignore_errors=True)
    counts.forget(run.id)


def _delete_all(location: str) -> None:
    """Delete the files under an artifact URI, and make sure that they are gone."""
    files = runs.repository(location)
    if not files.list_artifacts():
        return
    if hasattr(files, "artifact_dir"):
        shutil.rmtree(files.artifact_dir)  # MLflow's own deletion misreads a path with # or %.
    else:
        files.delete_artifacts()
    if files.list_artifacts():
        raise workspace.Unavailable(f"The store has kept the files in {location}. Erase again.")


def _delete_record(run: runs.Run) -> None:
    """MLflow only marks a run as deleted, so the tags that may hold users' words go first."""
    client = workspace.client()
    if runs.PARENT not in run.tags:
        client.restore_run(run.id)  # A run that the UI has deleted cannot be changed.
        for tag in run.tags.keys() & {runs.NOTE, runs.PROBLEM}:
            client.delete_tag(run.id, tag)
        client.set_tag(run.id, runs.ERASED, "true")
    client.delete_run(run.id)


def _described(doomed: _Doomed, verb: str) -> dict[str, Any]:
    shown = [run for run in doomed.runs if runs.PARENT not in run.tags]
    things = [
        *(f"the version {version}" for version in doomed.versions),
        *(f"the {run.tags[runs.KIND]} run {run.id[:8]} ({run.name})" for run in shown),
    ]
    return {
        "versions": [str(version) for version in doomed.versions],
        "runs": [run.id for run in shown],
        "sentences": [f"{verb} {listed(things, 20)}, with all files and uploads."],
    }
