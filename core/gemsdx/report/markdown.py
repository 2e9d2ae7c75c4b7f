"""Markdown in which users' names stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gemsdx.report.page import worded

# What Markdown could read as markup inside a line. An underscore within a word is safe.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])")
_VALIDATIONS = "External validation"


def inline(text: object) -> str:
    """One line of plain text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(worded(str(text)).split()))


def section(heading: str, items: Iterable[str]) -> str:
    """A heading over a list."""
    return f"\n## {heading}\n\n" + "".join(f"- {inline(item)}\n" for item in items)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A table, after an empty line."""
    lines = [map(inline, header), ["---"] * len(header), *(map(inline, row) for row in rows)]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def with_validations(card: str, validations: Sequence[Mapping[str, Any]]) -> str:
    """A model card that ends with these validations, and no others.

    Each has a `cohort`, a `date`, its number of `samples`, and `sentences` that name none of them.
    """
    card = card.partition(f"\n## {_VALIDATIONS}\n")[0]
    lines = [
        f"{each['cohort']} ({each['samples']:,} samples, {str(each['date'])[:10]}): "
        + " ".join(each["sentences"])
        for each in validations
    ]
    return card + section(_VALIDATIONS, lines) if lines else card


def adapted_card(card: str, name: str, parent: str, sentences: Sequence[str]) -> str:
    """The card of a version that was adapted to another lab, from its `parent`'s card."""
    sections = with_validations(card, []).split("\n## ")[1:]
    kept = [each for each in sections if not each.startswith(("Adaptation\n", "Formula\n"))]
    adaptation = [
        f"Adapted from {parent}.",
        *sentences,
        "What follows describes the model before adaptation, in the lab that trained it.",
    ]
    head = f"# Model card: {inline(name)}\n{section('Adaptation', adaptation)}"
    return "\n## ".join([head, *kept])
