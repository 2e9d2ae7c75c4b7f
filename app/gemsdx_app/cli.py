"""The `gems` command. Command modules import their heavy libraries inside their functions."""

from __future__ import annotations

import errno
import gc
import importlib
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
from gemsdx_app import console
from gemsdx_app.wording import COMMANDS

_INTERRUPTED = 130


def _version(wanted: bool) -> None:
    if wanted:
        console.say(f"gemsdx {gemsdx.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    """`gems` with these commands, each from the module of its name."""
    app = typer.Typer(
        callback=_root,
        help="Build, estimate and apply diagnostic and prognostic models from gene expression.",
        epilog="Start with `gems demo`. This is research software, not a medical device.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in commands:
        command = importlib.import_module(f"gemsdx_app.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def invoke(arguments: Sequence[str]) -> int:
    """Run a command and give its exit status: 2, with no traceback, for bad input."""
    # A command does not wait for the others' imports.
    named = [word for word in arguments[:1] if word in COMMANDS]
    try:
        application(named or COMMANDS)(arguments, prog_name="gems")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            raise
        return stop.code or 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except GemsError as error:
        console.say(f"Error: {error}", err=True)
    except OSError as error:
        place = "" if error.filename is None else f"{os.fsdecode(error.filename)}: "
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space, and try again." if full else "Check the path."
        console.say(f"Error: {place}{error.strerror or error}. {remedy}", err=True)
    return 2


def _freeze_imports() -> None:
    """Keep the garbage collector away from what imports create, which never dies."""
    modules = 0

    def freeze(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        if modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze)
    gc.set_threshold(10_000)


def main() -> None:
    """The `gems` process."""
    _freeze_imports()
    # Being told to stop unwinds as Ctrl-C does, which ends child processes and removes drafts.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = invoke(sys.argv[1:])
    if status == _INTERRUPTED:
        # Python's own exit would wait for the search's threads to finish their fits.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
