"""`gems paper`: a stored run's figures, tables and checklist."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from gemsdx_app import console


def command(
    run: Annotated[
        str,
        typer.Argument(help="A run by id or name, a model such as NAME/2, or a validation's id."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.")
    ] = Path("paper"),
    json: console.Json = False,
) -> None:
    """Write a run's figures, a workbook of its tables, its methods and a TRIPOD+AI checklist."""
    from gemsdx_registry import analyses

    paths = analyses.paper(run, output)
    if json:
        console.print_json({"folder": str(output), "files": [str(path) for path in paths]})
        return
    console.say(f"Wrote {len(paths)} files to {output}:")
    for path in paths:
        if path.suffix != ".png":
            console.say(f"  {path.name}{' and .png' if path.suffix == '.pdf' else ''}")
