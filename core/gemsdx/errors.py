"""The errors that are the user's to fix."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class GemsError(ValueError):
    """Bad input. The message names the place and the remedy, and is shown without a traceback."""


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
