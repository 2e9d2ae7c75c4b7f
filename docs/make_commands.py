"""Write commands.md from the commands' own help."""

import contextlib
import io
from pathlib import Path

import typer.main

from gemsdx_app.cli import application, invoke


def commands(command=None, words=()):
    """Every command with the words that call it."""
    command = command or typer.main.get_command(application())
    yield words, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, (*words, name))


def section(words):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        invoke([*words, "--help"])
    return f"## {' '.join(['gems', *words])}\n\n```text\n{text.getvalue().rstrip()}\n```\n"


if __name__ == "__main__":
    opening = (
        "# Commands\n\nThis page is each command's `--help`. Bad input exits with 2. "
        "With `--json`, a command\nprints nothing else on standard output.\n"
    )
    page = "\n".join([opening, *(section(words) for words, _ in commands())])
    Path(__file__).with_name("commands.md").write_text(page, "utf-8")
