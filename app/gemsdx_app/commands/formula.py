"""`gems models formula`."""

from __future__ import annotations

import json as json_module
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from gemsdx.errors import GemsError
from gemsdx_app import console
from gemsdx_app.commands.predict import MODEL_HELP, load

_GENES_SHOWN = 50


def command(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="An .xlsx calculator, or a .json or .txt file."
        ),
    ] = None,
    json: console.Json = False,
) -> None:
    """Write out a linear model: its weights, its cutoffs, and one patient worked through."""
    from gemsdx_registry.runtime import calculator, formula
    from gemsdx_registry.runtime.equation import Formula
    from gemsdx_registry.runtime.output import replace

    writers: dict[str, Callable[[Formula], bytes]] = {
        ".xlsx": calculator.workbook,
        ".json": lambda found: json_module.dumps(found.to_dict(), indent=2).encode(),
        ".txt": lambda found: found.text().encode(),
    }
    if output is not None and output.suffix.lower() not in writers:
        raise GemsError(f"Cannot tell the format of {output}. End it in .xlsx, .json or .txt.")
    loaded, _ = load(model)
    found = formula.of(loaded)
    if output is not None:
        replace(output, writers[output.suffix.lower()](found))
        console.say(f"Wrote {output}.", err=json)
    if json:
        console.print_json(found.to_dict())
    elif output is None:
        console.say(found.text(_GENES_SHOWN).rstrip())
        if len(loaded.genes) > _GENES_SHOWN:
            console.say(f"\nThese are the {_GENES_SHOWN} heaviest genes. -o FILE writes them all.")
