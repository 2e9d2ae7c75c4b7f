"""The `gems` command. Command modules import their heavy libraries inside their functions."""

from __future__ import annotations

import atexit
import importlib.util
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

import gemsdx
from gemsdx.errors import GemsError
from gemsdx_app import console, startup

COMMANDS = "demo inspect run predict adapt compare sensitivity paper models erase plugins serve ui"

app = typer.Typer(
    help="Build, estimate and apply diagnostic models from gene expression.",
    epilog="Start with `gems demo`. This is research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for _name in COMMANDS.split():
    if not importlib.util.find_spec(f"gemsdx_app.commands.{_name}"):
        continue
    _module = importlib.import_module(f"gemsdx_app.commands.{_name}")
    if isinstance(_module.command, typer.Typer):
        app.add_typer(_module.command, name=_name)
    else:
        app.command(_name)(_module.command)


def _version(wanted: bool) -> None:
    if wanted:
        console.say(f"gemsdx {gemsdx.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def invoke(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status: 2, with no traceback, for bad input."""
    try:
        app(arguments, prog_name="gems")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            raise
        return stop.code or 0
    except GemsError as error:
        console.say(f"Error: {error}", err=True)
    except OSError as error:
        place = "" if error.filename is None else f"{os.fsdecode(error.filename)}: "
        console.say(f"Error: {place}{error.strerror or error}. Check the path.", err=True)
    return 2


def main() -> None:
    """The `gems` process."""
    startup.freeze_imports()
    # Being told to stop unwinds as Ctrl-C does, which ends child processes and removes drafts.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = invoke()
    # Python's own exit would wait for the search's threads, and take 0.4 s to unload the libraries.
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
