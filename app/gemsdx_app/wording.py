"""The remedies that messages name, worded as the command line's flags and commands."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gemsdx.errors import Remedy, action, parts

COMMANDS = (
    *("demo", "inspect", "run", "predict", "adapt", "compare", "sensitivity", "paper"),
    *("models", "erase", "plugins", "serve", "ui"),
)
_UNDER_MODELS = ("show", "promote", "demote", "rollback", "monitor", "formula", "export")
# What follows `gems`, for each action that a message can name.
_ACTIONS = {
    **{name: name for name in COMMANDS},
    **{name: f"models {name}" for name in _UNDER_MODELS},
    "import_model": "models import",
    "validate": "predict MODEL DATA --target COLUMN",
}


def flag(name: str) -> str:
    """The flag for a keyword."""
    return "--" + name.replace("_", "-")


def flags(settings: Mapping[str, Any]) -> Iterator[str]:
    """The arguments that give these settings."""
    for name, value in settings.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            if each is True:
                yield flag(name)
            elif each is not None and each is not False:
                yield from (flag(name), str(each))


def _spelled(part: str | Remedy) -> str:
    if isinstance(part, str):
        return part
    if part.kind == "action":
        return f"`gems {_ACTIONS[part.name]}`" if part.name in _ACTIONS else action(part.name)
    return shlex.join(flags({part.name: True if part.value is None else part.value}))


def with_flags(message: str) -> str:
    """One message as the command line says it."""
    return "".join(map(_spelled, parts(message)))


def worded(value: Any, word: Callable[[str], Any] = with_flags) -> Any:
    """Text, or lists and dictionaries that hold some, with each message put through `word`."""
    if isinstance(value, str):
        return word(value) if "`" in value else value
    if isinstance(value, dict):
        return {key: worded(each, word) for key, each in value.items()}
    if isinstance(value, list):
        return [worded(each, word) for each in value]
    return value
