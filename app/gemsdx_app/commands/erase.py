"""`gems erase`: remove a run or a version for good."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from gemsdx_app import console


def command(
    reference: Annotated[
        str, typer.Argument(metavar="RUN_OR_VERSION", help="A run's id, or a version as NAME/3.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask at a terminal.")] = False,
    json: console.Json = False,
) -> None:
    """Erase a run or a version, with its files, validations and uploads. It cannot be undone."""
    from gemsdx_registry.versions import erasing

    if not yes and sys.stdin.isatty():
        for sentence in erasing.preview(reference)["sentences"]:
            console.paragraph(sentence, err=True)
        typer.confirm("This cannot be undone. Erase?", abort=True, err=True)
    erased = erasing.erase(reference)
    if json:
        console.print_json(erased)
    else:
        for sentence in erased["sentences"]:
            console.paragraph(sentence)
