"""The `gems` command. Command modules import their heavy libraries inside their functions."""

from __future__ import annotations

import importlib
import sys

import typer

from gemsdx.errors import GemsError

COMMANDS = "demo inspect run predict compare sensitivity models plugins serve ui"

app = typer.Typer(
    help="Build, estimate and apply diagnostic models from gene expression.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in COMMANDS.split():
    try:
        _module = importlib.import_module(f"gemsdx_app.commands.{_name}")
    except ModuleNotFoundError:
        continue
    if isinstance(_module.command, typer.Typer):
        app.add_typer(_module.command, name=_name)
    else:
        app.command(_name)(_module.command)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    """Run the command line; bad input exits with 2 and no traceback."""
    try:
        app(prog_name="gems")
    except GemsError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
