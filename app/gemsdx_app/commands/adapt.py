"""`gems adapt`: a version of a model for another lab."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options


@with_data_options("folds", "batch", "covariates", "drop_absent", "clinical", "outcome", "pool")
def command(
    model: Annotated[str, typer.Argument(help="NAME, NAME/3 or NAME@alias.")],
    reference: Annotated[Path, typer.Argument(help="A table of the lab's own samples.")],
    data_options: DataOptions,
    mix: Annotated[
        str | None,
        typer.Option(metavar="A=0.7,B=0.3", help="The classes' shares among undiagnosed samples."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Register it under this name, not as the next version.")
    ] = None,
    json: console.Json = False,
) -> None:
    """Make a version of a model for another lab, from about 20 of its samples.

    They need no diagnoses. If some or all have one, name its column with --target.
    """
    from gemsdx_registry.versions.adapting import adapt

    done = adapt(model, reference, mix=mix, name=name, **data_options)
    for note in done.notes:
        console.paragraph(note, indent="Note: ", err=True)
    if json:
        console.print_json(done.to_dict())
        return
    for sentence in done.sentences:
        console.paragraph(sentence)
    apply = shlex.join(["gems", "predict", str(done), "NEW_DATA"])
    console.say(f"Registered {done}, adapted from {done.parent} ({apply}).")
