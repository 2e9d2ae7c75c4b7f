"""The problems that are the user's to fix, apart from how an interface words their remedies.

A message names a remedy with `setting` or `action`. Its text then reads as Python, survives being
joined, pickled and stored, and comes apart again with `parts`, so that the command line can show
a flag and the browser a link to the control.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterable
from typing import NamedTuple

_REMEDY = re.compile(r'`([a-z][a-z_]*)(?:(\(\))|=("(?:[^"\\]|\\.)*"|[-\d.e]+|True)?)`')


class Remedy(NamedTuple):
    """A `setting`, perhaps with the `value` to give it, or an `action` such as adapt."""

    kind: str
    name: str
    value: str | float | bool | None = None


class GemsError(ValueError):
    """Bad input. The message names the place and the remedy, and is shown without a traceback.

    Examples
    --------
    >>> import gemsdx
    >>> try:
    ...     gemsdx.Study(seed=-1)
    ... except gemsdx.GemsError as error:
    ...     print(error.remedies[0].name)
    seed
    """

    @property
    def remedies(self) -> list[Remedy]:
        """The settings and actions that the message names."""
        return [part for part in parts(str(self)) if isinstance(part, Remedy)]


def setting(name: str, value: str | float | bool | None = None) -> str:
    """A keyword of `read`, `Study` or `run`, for a message.

    The command line shows it as a flag, and the browser as a link to its control.

    Examples
    --------
    >>> import gemsdx
    >>> print(f"Validate with {gemsdx.setting('outer', 'batch')}.")
    Validate with `outer="batch"`.
    """
    shown = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
    return f"`{name}={'' if shown is None else shown}`"


def action(name: str) -> str:
    """Something else to do, such as `adapt` or `erase`, for a message."""
    return f"`{name}()`"


def parts(message: str) -> list[str | Remedy]:
    """A message as its plain text and its remedies, in order."""
    found: list[str | Remedy] = []
    end = 0
    for match in _REMEDY.finditer(message):
        name, called, shown = match.groups()
        try:
            value = shown and (shown == "True" or json.loads(shown))
        except ValueError:  # A user's own text that only looks like a remedy.
            continue
        remedy = Remedy("action" if called else "setting", name, value)
        found += [message[end : match.start()], remedy]
        end = match.end()
    return [part for part in (*found, message[end:]) if part]


def listed(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, for a message."""
    items = [str(name) for name in names]
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def suggestion(name: str, known: Iterable[str], limit: int = 30) -> str:
    """A sentence that offers the nearest known name, and the choices."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), folded, n=1)
    hint = f"Did you mean '{folded[near[0]]}'? " if near else ""
    return f"{hint}Choose from: {listed(choices, limit)}." if choices else "There are none."
