"""Which version, or which run, a user's words mean."""

from __future__ import annotations

import os
import re
from typing import Any

from gemsdx.errors import GemsError, action, listed, suggestion
from gemsdx_registry.tracking import models, record, runs, workspace
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import history

CHAMPION = "champion"


class UnknownModel(GemsError):
    """No model, version or alias has that name."""


class Conflict(GemsError):
    """A version or an alias is not in a state that allows this."""


def exists(name: str) -> bool:
    """Whether a model of that name has a version."""
    return bool((model := models.registered(name)) and model.latest_versions)


def _models() -> list[Any]:
    found = workspace.pages(workspace.client().search_registered_models)
    return [model for model in found if model.latest_versions]


def model_named(name: str) -> Any:
    """MLflow's registered model, if it has a version."""
    model = models.registered(name)
    if model is None or not model.latest_versions:
        names = [each.name for each in _models()]
        remedy = suggestion(name, names) if names else f"Build one with {action('run')}."
        if os.path.isfile(os.path.join(name, record.ONNX)):
            remedy = f"To use the folder of that name, first add it with {action('import_model')}."
        raise UnknownModel(f"There is no model '{name}' in {workspace.location()}. {remedy}")
    return model


def spelled(model: Any, alias: str) -> str:
    """The alias as the model spells it, which for a new one is in lower case."""
    alias = alias.strip().removeprefix("@")
    known = {each.lower(): each for each in model.aliases}
    return alias if alias in model.aliases else known.get(alias.lower(), alias.lower())


def resolve(reference: str) -> Version:
    """The version meant by `NAME/3`, `NAME@alias`, or `NAME`: its champion, or else its newest."""
    text = str(reference).strip().removeprefix("models:/")
    parts = re.fullmatch(r"([^/@]+)(?:/[vV]?([0-9]{1,9})|[/@]((?i:latest))|@([^/@]+))?", text)
    if parts is None:
        raise UnknownModel(
            f"'{reference}' does not name a model. Write NAME, NAME/3 or NAME@alias: "
            f"{action('models')} lists them, and {action('import_model')} adds an exported folder."
        )
    name, number, latest, alias = parts.groups()
    if number is None:
        model = model_named(name)
        number = None if latest else _aliased(model, alias)
        number = number or max(int(each.version) for each in model.latest_versions)
    if (version := _numbered(name, int(number))) is None:
        known = listed(each.version for each in list_versions(name))
        raise UnknownModel(f"The model '{name}' has no version {number}. It has: {known}.")
    return version


def _numbered(name: str, number: int) -> Version | None:
    entity = workspace.found(workspace.client().get_model_version, name, str(number))
    return None if entity is None else Version.of(entity)


def _aliased(model: Any, asked: str | None) -> int | None:
    """The version of an alias, or of the champion if none was asked for. None means the newest."""
    alias = spelled(model, asked or CHAMPION)
    if alias in model.aliases:
        history.notice(model, alias)
        return int(model.aliases[alias])
    # Deleting a version drops its aliases, and then only the history knows that it had one.
    last = history.last(model, alias)
    if last != history.REMOVED and _numbered(model.name, last) is None:
        raise UnknownModel(
            f"The {alias} of '{model.name}' was version {last}, which has been deleted. No other "
            f"version was approved in its place: choose one with {action('promote')}, or go back "
            f"to the one before with {action('rollback')}."
        )
    if asked:
        raise UnknownModel(
            f"The model '{model.name}' has no alias '{asked}' (it has: "
            f"{listed(model.aliases) or 'none'}). Set it with {action('promote')}."
        )
    return None


def list_versions(name: str | None = None) -> list[Version]:
    """The versions of one model, or all that gemsdx built, by name and then newest first."""
    wanted = {each.name: each for each in (_models() if name is None else [model_named(name)])}
    # MLflow's filters cannot quote every name that its registry accepts.
    query = f"name = '{name}'" if name and re.fullmatch(r"[\w .+-]+", name) else None
    found = []
    for each in workspace.pages(workspace.client().search_model_versions, query):
        if model := wanted.get(each.name):
            aliases = [a for a, number in model.aliases.items() if int(number) == int(each.version)]
            found.append(Version.of(each, aliases))
    ours = [each for each in found if each.checksum or name]
    return sorted(ours, key=lambda each: (each.name, -each.version))


def load_run(reference: str) -> runs.Run:
    """A search, by its id or the start of it, by the model that it built, or by its name."""
    reference = reference.strip()
    if re.fullmatch(r"[0-9a-fA-F]{32}", reference):
        return runs.get(reference.lower())
    if re.search("[/@]", reference) or exists(reference):
        version = resolve(reference)
        if (run := runs.find(version.run_id)) is None:
            raise GemsError(
                f"The run that built {version} has been deleted. The model still predicts. For its "
                "figures and tables, run the study again."
            )
        return run
    finished = [run for run in runs.list_runs() if run.status == "FINISHED"]
    named = next((run for run in finished if run.name == reference), None)
    return named or run_starting(reference, finished)


def run_starting(start: str, among: list[runs.Run]) -> runs.Run:
    """The one run whose id starts with these four characters or more."""
    matches = [run for run in among if len(start) >= 4 and run.id.startswith(start.lower())]
    if len(matches) != 1:
        latest = listed(f"{run.id[:8]} ({run.name})" for run in matches or among) or "none"
        raise UnknownModel(
            f"'{start}' names {len(matches) or 'no'} runs in {workspace.location()}. Give a run's "
            f"id, or a model such as NAME/2. The latest runs: {latest}."
        )
    return matches[0]
