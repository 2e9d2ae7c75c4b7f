"""The MLflow experiments that hold gemsdx's runs. A tag marks them, whatever their names."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any

from gemsdx_registry.tracking import record, upgrade, workspace

DEFAULT = "gemsdx"

# The name that an experiment had when gemsdx first wrote to it.
_NAME = "gemsdx.name"


def ours() -> list[Any]:
    """Every experiment that gemsdx has logged to, whoever the user was."""
    query = f"tags.`{record.FORMAT_TAG}` LIKE '%'"
    found = list(workspace.pages(workspace.client().search_experiments, filter_string=query))
    if DEFAULT in (each.name for each in found):
        return found
    # Format 1 did not tag an experiment that someone had created for it.
    with suppress(workspace.NotPermitted):
        found += filter(None, [workspace.found(workspace.client().get_experiment_by_name, DEFAULT)])
    return found


def writable() -> str:
    """The id of the experiment for new runs: `$MLFLOW_EXPERIMENT_NAME`, or else `gemsdx`.

    On a server with accounts that is its first user's, and everyone else gets `gemsdx-USER`.
    """
    if not (name := os.environ.get("MLFLOW_EXPERIMENT_NAME")):
        with suppress(workspace.NotPermitted):
            return _claim(DEFAULT)
        name = f"{DEFAULT}-{_user()}"
    try:
        return _claim(name)
    except workspace.NotPermitted as error:
        raise workspace.NotPermitted(
            f"Cannot log to the experiment '{name}'. {error} Or name an experiment of your own in "
            "MLFLOW_EXPERIMENT_NAME."
        ) from error


def _user() -> str:
    from mlflow.utils.credentials import read_mlflow_creds

    in_address = re.search(r"://([^/:@]+)[^/]*@", workspace.uri())
    return read_mlflow_creds().username or (in_address[1] if in_address else "guest")


def _claim(name: str) -> str:
    client = workspace.client()
    with workspace.reaching():
        while (experiment := _find(name)) is None:
            tags = {record.FORMAT_TAG: str(record.FORMAT), _NAME: name}
            tags["mlflow.experimentKind"] = "custom_model_development"
            workspace.ensure(client.create_experiment, name, workspace.artifact_root(), tags)
        found = str(experiment.experiment_id)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(found)
        if record.FORMAT_TAG not in experiment.tags:
            client.set_experiment_tag(found, record.FORMAT_TAG, upgrade.GUEST)
        # On a server, the only way to learn whether this user may write is to try.
        if workspace.server() or _NAME not in experiment.tags:
            client.set_experiment_tag(found, _NAME, experiment.tags.get(_NAME, name))
    return found


def _find(name: str) -> Any:
    if experiment := workspace.client().get_experiment_by_name(name):
        return experiment
    return next((each for each in ours() if each.tags.get(_NAME, DEFAULT) == name), None)
