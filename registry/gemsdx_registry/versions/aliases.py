"""Moving an alias: promoting, rolling back and removing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gemsdx.errors import GemsError, action, setting
from gemsdx_registry.tracking import models, scratch, workspace
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import history, references, validating
from gemsdx_registry.versions.references import CHAMPION, Conflict, resolve


class NeedsForce(Conflict):
    """The evidence is against promoting this version."""


def candidate(reference: str) -> Version:
    """The version to promote, which must be named exactly."""
    if not re.search("[/@]", reference):
        newest = resolve(f"{reference}/latest")
        raise GemsError(f"Say which version to promote, as in '{newest}', which is the newest.")
    return resolve(reference)


def holder(name: str, alias: str) -> Version | None:
    """The version that has an alias now."""
    model = references.model_named(name)
    number = model.aliases.get(references.spelled(model, alias))
    return None if number is None else resolve(f"{name}/{number}")


def objection(version: Version) -> str | None:
    """Why promoting a version must be forced."""
    checked = validating.validations(version)
    if not checked or validating.better_than_chance(checked[0]):
        return None
    return (
        f"The last validation of {version}, on {checked[0].params['data']}, did not show it to be "
        f"better than chance. To promote it all the same, use {setting('force', True)}."
    )


def predecessor(name: str, alias: str) -> Version:
    """The version that a rollback would return to."""
    model = references.model_named(name)
    alias = references.spelled(model, alias)
    living = {each.version: each for each in references.list_versions(name)}
    for number in reversed(history.recorded(model, alias)):
        if number in living and alias not in living[number].aliases:
            return living[number]
    raise Conflict(
        f"{name}@{alias} has no earlier version to go back to. Choose one with {action('promote')}."
    )


@contextmanager
def moving(name: str, alias: str, replaces: int | None = None) -> Iterator[tuple[Any, str]]:
    """The model and its spelling of the alias, while nothing else on this machine moves one."""
    with scratch.locked("aliases"):
        model = references.model_named(name)
        alias = references.spelled(model, alias)
        if replaces not in (None, now := int(model.aliases.get(alias, 0))):
            state = f"is {name}/{now}" if now else "has been removed"
            raise Conflict(f"Nothing was changed, because {name}@{alias} {state} by now.")
        yield model, alias


def promote(
    reference: str, alias: str = CHAMPION, force: bool = False, replaces: int | None = None
) -> Version:
    """Point an alias at a version whose file is sound.

    `replaces` is the version that the caller believes to have the alias, or 0 for none.
    """
    version = candidate(reference)
    with moving(version.name, alias, replaces) as (model, alias):
        if not re.fullmatch(r"(?!latest$|v\d+$)[\w-]{1,100}", alias, re.ASCII | re.IGNORECASE):
            raise GemsError(
                f"'{alias}' cannot be an alias. Use letters, digits, - and _, but not 'latest' or "
                "'v3'."
            )
        if not force and (reason := objection(version)):
            raise NeedsForce(reason)
        return _point(model, alias, version, version.version)


def rollback(name: str, alias: str = CHAMPION, replaces: int | None = None) -> Version:
    """Point an alias at the version that it named before it was last moved or removed."""
    with moving(name, alias, replaces) as (model, alias):
        version = predecessor(name, alias)
        return _point(model, alias, version, -version.version)


def _point(model: Any, alias: str, version: Version, step: int) -> Version:
    models.fetch(version)
    workspace.client().set_registered_model_alias(version.name, alias, str(version.version))
    history.add(model, alias, step)
    return resolve(str(version))


def remove_alias(name: str, alias: str = CHAMPION) -> Version:
    """Remove an alias, and give the version that it named."""
    with moving(name, alias) as (model, alias):
        version = holder(name, alias) or resolve(f"{name}@{alias}")
        history.add(model, alias, history.REMOVED)
        workspace.client().delete_registered_model_alias(name, alias)
    return resolve(str(version))
