"""What each alias of a model has named, kept in the model's tags.

MLflow cannot change a tag only if nobody else has. So each move adds a tag of its own, and moves
made at once from several machines are all kept. A tag holds steps: `3` is a promotion of version
3, `-3` a rollback to it, and `0` the alias's removal.
"""

from __future__ import annotations

import re
import secrets
from contextlib import suppress
from typing import Any

from gemsdx_registry.tracking import workspace

REMOVED = 0

_SEEN = "gemsdx.seen."
_REMEMBERED = 200


def _prefix(alias: str) -> str:
    return f"gemsdx.history.{alias}"


def _keys(model: Any, alias: str) -> list[str]:
    """Oldest first. Format 1 kept every step under the bare prefix."""
    return sorted(key for key in model.tags if f"{key}.".startswith(f"{_prefix(alias)}."))


def recorded(model: Any, alias: str) -> list[int]:
    """The versions that the alias was given and not rolled back from, oldest first."""
    named: list[int] = []
    for key in _keys(model, alias):
        for step in map(int, re.findall(r"-?\d+", model.tags[key])):
            if step < 0 and -step in named:
                while named[-1] != -step:
                    named.pop()
            elif named[-1:] != [abs(step)]:
                named.append(abs(step))
    return named


def last(model: Any, alias: str) -> int:
    """The version that the alias was last known to name, or `REMOVED`."""
    return int(model.tags.get(_SEEN + alias) or [REMOVED, *recorded(model, alias)][-1])


def notice(model: Any, alias: str) -> None:
    """Remember an alias that was set in MLflow's UI, if this user may write.

    That is no step: it could be a rollback whose own step is about to be added.
    """
    if last(model, alias) != int(current := model.aliases[alias]):
        with suppress(workspace.Unavailable), workspace.reaching():
            workspace.client().set_registered_model_tag(model.name, _SEEN + alias, current)


def add(model: Any, alias: str, step: int) -> None:
    """Record a step from the state in `model`, which MLflow's UI may have brought about."""
    client, keys = workspace.client(), _keys(model, alias)
    newest = re.search(r"\.(\d{6})-\w+$", keys[-1]) if keys else None
    key = f"{_prefix(alias)}.{int(newest[1]) + 1 if newest else 1:06}-{secrets.token_hex(3)}"
    before = int(model.aliases.get(alias, REMOVED))
    known = before == REMOVED or recorded(model, alias)[-1:] == [before]
    with workspace.reaching():
        client.set_registered_model_tag(model.name, key, step if known else f"{before} {step}")
        for old in (*keys[:-_REMEMBERED], *model.tags.keys() & {_SEEN + alias}):
            client.delete_registered_model_tag(model.name, old)


def release(model: Any, number: int) -> None:
    """Record that the aliases which a version has lost were removed, before it is erased."""
    aliases = {key.split(".")[2] for key in model.tags if key.startswith((_prefix(""), _SEEN))}
    for alias in aliases - model.aliases.keys():
        if last(model, alias) == number:
            add(model, alias, REMOVED)
