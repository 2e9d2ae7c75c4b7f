"""`gems plugins`: list the installed algorithms, check them, or start a new one."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from gemsdx_app import console

command = typer.Typer(help="List the installed algorithms, check one, or start your own.")

_KINDS = "normalizer, selector, classifier or metric."
_LONGEST_LIST = 6


@command.callback(invoke_without_command=True)
def _root(context: typer.Context, json: console.Json = False) -> None:
    if context.invoked_subcommand is None:
        _list(json)
    elif json:
        context.default_map = {context.invoked_subcommand: {"json": True}}


def _list(json: bool) -> None:
    from gemsdx.catalog.describe import describe_plugins

    kinds, failures = describe_plugins()
    if json:
        console.print_json(kinds)
    else:
        for kind, plugins in kinds.items():
            console.table([kind.capitalize(), "From", ""], (r for p in plugins for r in _rows(p)))
            console.say()
    _name_broken(failures)


def _rows(plugin: dict[str, Any]) -> list[list[str]]:
    """The plugin, and under it its default grid and its other parameters' names."""
    grid = plugin.get("grid", {})
    lines = [f"grid: {name} = {_values(values)}" for name, values in grid.items()]
    if others := [name for name in plugin.get("parameters", ()) if name not in grid]:
        lines.append(f"{'also' if grid else 'takes'}: {_values(others, 8)}")
    first = [plugin["name"], f"{plugin['package']} {plugin['version']}", plugin["description"]]
    return [first, *(["", "", f"- {line}"] for line in lines)]


def _values(values: Any, longest: int = _LONGEST_LIST) -> str:
    listed = values if isinstance(values, list) else [values]
    words = [f"{value:g}" if isinstance(value, float) else str(value) for value in listed]
    if len(words) > longest:
        return f"{words[0]}, {words[1]}, ..., {words[-1]} ({len(words)} in all)"
    return ", ".join(words)


def _name_broken(failures: list[str]) -> None:
    for failure in failures:
        console.warn(f"A plugin failed to load, and is left out. {failure}")


@command.command()
def check(
    names: Annotated[
        list[str] | None, typer.Argument(help="Plugins or packages; by default, all.")
    ] = None,
    kind: Annotated[str | None, typer.Option(help=f"Only this kind: {_KINDS}")] = None,
    json: console.Json = False,
) -> None:
    """Hold plugins to the contract. Exits with 1 if any breaks a rule."""
    from gemsdx.catalog.discovery import catalog
    from gemsdx.testing.check import examine, named

    wanted = [key for name in names for key in named(name, kind)] if names else named(None, kind)
    verdicts = []
    for key in dict.fromkeys(wanted):
        verdict = examine(*key)
        verdicts.append(verdict)
        if not json:
            console.say(f"{'FAILED' if verdict.failures else 'ok':6}  {key[0][:-1]} {key[1]}")
            for rule, why in (verdict.failures | verdict.notes).items():
                console.paragraph(f"{rule}: {why}", indent=" " * 8)
    failed = sum(bool(verdict.failures) for verdict in verdicts)
    if json:
        console.print_json([asdict(each) | {"passed": not each.failures} for each in verdicts])
    else:
        console.say(f"\n{len(verdicts) - failed} passed, {failed} failed.")
    _name_broken(catalog().failures)
    if failed or (catalog().failures and not names):
        raise typer.Exit(1)


@command.command()
def new(
    name: Annotated[str, typer.Argument(help="The plugin's name, and its new folder's.")],
    kind: Annotated[str, typer.Option(help=_KINDS.capitalize())],
    into: Annotated[Path, typer.Option(help="Where to create the folder.")] = Path(),
    json: console.Json = False,
) -> None:
    """Write an installable package with a working plugin and its test."""
    from gemsdx.testing.scaffold import write_package

    files = write_package(name, kind, into)
    folder = files[0].parent
    if json:
        console.print_json({"name": folder.name, "path": str(folder), "files": [*map(str, files)]})
        return
    console.say(f"Wrote {folder}. Put your method in {files[0]}, then:\n")
    console.say(f"  cd {shlex.quote(str(folder))}")
    console.say('  python -m pip install -e ".[test]"')
    console.say("  python -m pytest")
