"""Model versions and their aliases. All state is in MLflow's registry."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gemsdx.errors import GemsError, listed, suggestion
from gemsdx_registry import runs
from gemsdx_registry.tracking import record, workspace

CHAMPION = "champion"
CHECKSUM = "gemsdx.sha256"
MODEL_FOLDER = "model"

_VALIDATED = "gemsdx.model_run"
_HISTORY = "gemsdx.history."
_REMEMBERED = 200


class UnknownModel(GemsError):
    """No model, version or alias has that name."""


@dataclass(frozen=True)
class Version:
    """One registered version. `checksum` is the SHA-256 of its ONNX file."""

    name: str
    version: int
    run_id: str
    checksum: str
    created: str
    aliases: tuple[str, ...]
    description: str

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"


def _version(entity: Any, aliases: list[str] | None = None) -> Version:
    checksum = entity.tags.get(CHECKSUM)
    if checksum is None and entity.run_id:
        # A version that was registered in MLflow's UI has only its run's tags.
        run = workspace.found(workspace.client().get_run, entity.run_id)
        checksum = run and run.data.tags.get(CHECKSUM)
    return Version(
        entity.name,
        int(entity.version),
        entity.run_id or "",
        checksum or "",
        runs.timestamp(entity.creation_timestamp),
        tuple(sorted(entity.aliases if aliases is None else aliases)),
        entity.description or "",
    )


def check_name(name: str) -> None:
    """Refuse a name that a reference, a URL or MLflow could not carry."""
    if not isinstance(name, str) or not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name):
        raise GemsError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, spaces and . _ - +, "
            "starting with a letter or digit. Versions are numbered for you."
        )


def register(name: str, run_id: str, checksum: str, card: str = "") -> Version:
    """Make a run's model the next version of `name`. It appears whole or not at all.

    The `card` becomes its description, of which MLflow's database holds 5,000 characters.
    """
    client = workspace.client()
    with workspace.reaching():
        workspace.ensure(client.create_registered_model, name)
        source = f"runs:/{run_id}/{MODEL_FOLDER}"
        tags, text = {CHECKSUM: checksum}, card[:5000] or None
        return _version(client.create_model_version(name, source, run_id, tags, description=text))


def exists(name: str) -> bool:
    """Whether a model of that name has a version."""
    model = workspace.found(workspace.client().get_registered_model, name) if name else None
    return bool(model and model.latest_versions)


def _models() -> list[Any]:
    found = workspace.pages(workspace.client().search_registered_models)
    return [model for model in found if model.latest_versions]


def _model(name: str) -> Any:
    model = workspace.found(workspace.client().get_registered_model, name) if name else None
    if model is None or not model.latest_versions:
        names = [each.name for each in _models()]
        remedy = suggestion(name, names) if names else "Build one with `gems run` or `gems demo`."
        raise UnknownModel(f"There is no model '{name}' in {workspace.location()}. {remedy}")
    return model


def resolve(reference: str) -> Version:
    """The version meant by `NAME/3`, `NAME@alias`, or `NAME`: its champion, or else its newest."""
    text = str(reference).strip().removeprefix("models:/")
    parts = re.fullmatch(r"([^/@]+)(?:/[vV]?([0-9]{1,9})|[/@]((?i:latest))|@([^/@]+))?", text)
    if parts is None:
        raise UnknownModel(
            f"'{reference}' does not name a model. Write NAME, NAME/3 or NAME@alias; `gems models` "
            "lists them, and `gems models import` adds an exported folder."
        )
    name, number, latest, alias = parts.groups()
    if number is None:
        model = _model(name)
        number = None if latest else model.aliases.get(_alias(model, alias or CHAMPION))
        if number is None and alias:
            raise UnknownModel(
                f"The model '{name}' has no alias '{alias}' (it has: "
                f"{listed(model.aliases) or 'none'}). Set it with `gems models promote`."
            )
        number = number or max(int(each.version) for each in model.latest_versions)
    entity = workspace.found(workspace.client().get_model_version, name, str(int(number)))
    if entity is None:
        known = listed(each.version for each in list_versions(name))
        raise UnknownModel(f"The model '{name}' has no version {number}. It has: {known}.")
    return _version(entity)


def list_versions(name: str | None = None) -> list[Version]:
    """The versions of one model, or all that gemsdx built, by name and then newest first."""
    found = []
    for model in _models() if name is None else [_model(name)]:
        quoted = f'"{model.name}"' if "'" in model.name else f"'{model.name}'"
        for each in workspace.pages(workspace.client().search_model_versions, f"name = {quoted}"):
            aliases = [a for a, number in model.aliases.items() if int(number) == int(each.version)]
            found.append(_version(each, aliases))
    ours = [each for each in found if each.checksum or name]
    return sorted(ours, key=lambda each: (each.name, -each.version))


def fetch(version: Version) -> bytes:
    """The version's ONNX file, if it is still the one that was registered."""
    if not version.checksum or not version.run_id:
        raise GemsError(f"{version} was not built by gemsdx. `gems models` lists those that were.")
    content = runs.fetch(version.run_id, f"{MODEL_FOLDER}/{record.ONNX}")
    verify(content, version.checksum, version)
    return content


def verify(content: bytes, checksum: str, where: object) -> None:
    """Refuse an ONNX file that has changed."""
    if hashlib.sha256(content).hexdigest() != checksum:
        raise GemsError(
            f"The model file of {where} is damaged: its checksum is not the one recorded when it "
            "was built. Restore it from a copy, or use another version."
        )


def _alias(model: Any, alias: str) -> str:
    """The alias as the model spells it, which for a new one is in lower case."""
    alias = alias.strip().removeprefix("@")
    spelled = {each.lower(): each for each in model.aliases}
    return alias if alias in model.aliases else spelled.get(alias.lower(), alias.lower())


def _history(model: Any, alias: str) -> list[int]:
    """The versions that an alias has named, ending with today's even if MLflow's UI set it."""
    history = [int(number) for number in re.findall(r"\d+", model.tags.get(_HISTORY + alias, ""))]
    current = model.aliases.get(alias)
    return (
        history if current is None or history[-1:] == [int(current)] else [*history, int(current)]
    )


def _move(name: str, alias: str, history: list[int]) -> Version:
    client = workspace.client()
    with workspace.reaching():
        client.set_registered_model_alias(name, alias, str(history[-1]))
        _remember(name, alias, history)
    return resolve(f"{name}/{history[-1]}")


def _remember(name: str, alias: str, history: list[int]) -> None:
    text = " ".join(map(str, history[-_REMEMBERED:]))
    workspace.client().set_registered_model_tag(name, _HISTORY + alias, text)


def promote(reference: str, alias: str = CHAMPION) -> Version:
    """Point an alias at a version whose file is sound."""
    if not re.search("[/@]", reference):
        newest = resolve(f"{reference}/latest")
        raise GemsError(f"Say which version to promote, as in '{newest}', which is the newest.")
    version = resolve(reference)
    model = _model(version.name)
    alias = _alias(model, alias)
    if not re.fullmatch(r"(?!latest$|v\d+$)[\w-]{1,100}", alias, re.ASCII | re.IGNORECASE):
        raise GemsError(
            f"'{alias}' cannot be an alias. Use letters, digits, - and _, but not 'latest' or 'v3'."
        )
    fetch(version)
    history = _history(model, alias)
    repeated = history[-1:] == [version.version]
    return _move(version.name, alias, history if repeated else [*history, version.version])


def remove_alias(name: str, alias: str = CHAMPION) -> Version:
    """Remove an alias, and give the version that it named."""
    version, model = resolve(f"{name}@{alias.removeprefix('@')}"), _model(name)
    alias = _alias(model, alias)
    with workspace.reaching():
        _remember(name, alias, _history(model, alias))
        workspace.client().delete_registered_model_alias(name, alias)
    return resolve(str(version))


def rollback(name: str, alias: str = CHAMPION) -> Version:
    """Point an alias at the version that it named before it was last moved or removed."""
    model = _model(name)
    alias = _alias(model, alias)
    living = {each.version for each in list_versions(name)}
    history = [number for number in _history(model, alias) if number in living]
    while history and history[-1] == int(model.aliases.get(alias, 0)):
        history.pop()
    if not history:
        raise GemsError(
            f"{name}@{alias} has no earlier version to go back to. Choose one with "
            "`gems models promote`."
        )
    fetch(resolve(f"{name}/{history[-1]}"))
    return _move(name, alias, history)


def log_validation(
    version: Version,
    *,
    params: Mapping[str, Any],
    metrics: Mapping[str, float | None],
    files: Mapping[str, str | bytes],
) -> str:
    """Log an external validation against a version. Gives the id of its run."""
    return runs.log_analysis(
        f"{version} validation",
        "validation",
        params={"model": str(version), **params},
        metrics=metrics,
        files=files,
        tags={_VALIDATED: version.run_id},
    )


def validations(version: Version) -> list[runs.Run]:
    """The version's external validations, newest first."""
    found = runs.list_runs("validation", tags={_VALIDATED: version.run_id})
    return [run for run in found if run.status == "FINISHED"]
