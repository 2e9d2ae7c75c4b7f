"""`gems models`: the registered versions and their aliases."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gemsdx.errors import listed
from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options

if TYPE_CHECKING:
    from gemsdx_registry.versions import Version

command = typer.Typer(help="List, show, promote, compare, export and import model versions.")

Model = Annotated[str, typer.Argument(help="NAME/3, NAME@alias or NAME.")]
Name = Annotated[str, typer.Argument(help="A model's name, or NAME@alias.")]
Alias = Annotated[str, typer.Argument(help="An alias.")]


@command.callback(invoke_without_command=True)
def _root(context: typer.Context, json: console.Json = False) -> None:
    if context.invoked_subcommand is None:
        _list(None, json)
    elif json:
        context.default_map = {context.invoked_subcommand: {"json": True}}


@command.command("list")
def _list(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    json: console.Json = False,
) -> None:
    """List every version with its aliases and its nested estimate."""
    from gemsdx_registry import versions
    from gemsdx_registry.tracking import orphans, workspace
    from gemsdx_registry.versions import lineage

    orphans.close_abandoned()
    found = [lineage.outline(version) for version in versions.list_versions(name)]
    if json:
        console.print_json(found)
    elif not found:
        console.say(f"No models in {workspace.location()} yet. Try `gems demo` or `gems run`.")
    else:
        shown = ["accuracy", "balanced-accuracy"]
        rows = (
            [
                f"{each['name']}/{each['version']}",
                ", ".join(each["aliases"]),
                _when(each["created"]),
                *map(each["metrics"].get, shown),
                each["classifier"],
                each["trained_on"],
            ]
            for each in found
        )
        console.table(["model", "aliases", "created", *shown, "classifier", "trained on"], rows)


def _when(timestamp: str) -> str:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


@command.command()
def show(model: Model, json: console.Json = False) -> None:
    """Show a version's card, lineage, estimate and external validations."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import lineage

    version = versions.resolve(model)
    found = lineage.details(version)
    if json:
        console.print_json(found)
        return
    console.say(" @".join([str(version), *version.aliases]), bold=True)
    if version.description not in found["card"]:
        console.paragraph(version.description)
    console.say(f"\n{found['card'].strip()}")
    console.say("\nLineage", bold=True)
    for key, value in {"created": _when(version.created), **found["lineage"]}.items():
        if value is not None:
            console.say(f"  {key.replace('_', ' '):<15}{value}")
    console.say("\nExternal validations", bold=True)
    if not found["validations"]:
        console.say(f"  None yet. Run: gems predict {version} NEW_DATA --target COLUMN")
        return
    shown = ["accuracy", "balanced-accuracy"]
    rows = (
        [_when(v["created"]), v["data"], v["samples"], *map(v["metrics"].get, shown), v["run_id"]]
        for v in found["validations"]
    )
    console.table(["when", "data", "samples", *shown, "run"], rows, indent="  ")


@command.command()
def promote(
    model: Annotated[str, typer.Argument(help="The version, as NAME/3 or NAME@alias.")],
    alias: Alias = "champion",
    json: console.Json = False,
) -> None:
    """Point an alias at a version. The bare NAME means its champion."""
    from gemsdx_registry import versions

    version = versions.promote(model, alias)
    _done(version, f"{version.name}@{alias} is now {version}.", json)


@command.command()
def demote(name: Name, alias: Alias = "champion", json: console.Json = False) -> None:
    """Remove an alias. Its version stays."""
    from gemsdx_registry import versions

    name, alias = _split(name, alias)
    version = versions.remove_alias(name, alias)
    now = f"'{name}' now means {versions.resolve(name)}"
    _done(version, f"Removed {name}@{alias}, which was {version}; {now}.", json)


@command.command()
def rollback(name: Name, alias: Alias = "champion", json: console.Json = False) -> None:
    """Point an alias at the version that it named before."""
    from gemsdx_registry import versions

    name, alias = _split(name, alias)
    version = versions.rollback(name, alias)
    _done(version, f"{name}@{alias} is {version} again.", json)


def _split(name: str, alias: str) -> tuple[str, str]:
    name, _, given = name.partition("@")
    return name, given or alias


def _done(version: Version, message: str, json: bool, **more: Any) -> None:
    if json:
        console.print_json(asdict(version) | more)
    else:
        console.say(message)


@command.command()
@with_data_options("folds", "batch", "covariates", "drop_absent")
def compare(
    first: Model,
    second: Model,
    data: Annotated[Path, typer.Argument(help="A cohort's expression table.")],
    data_options: DataOptions,
    json: console.Json = False,
) -> None:
    """Apply two versions to one cohort. With --target or --labels, say which does better."""
    from gemsdx_registry.runtime.head_to_head import contrast
    from gemsdx_registry.runtime.prediction import load_model

    models = [load_model(first), load_model(second)]
    tables = [model.read(data, **data_options) for model in models]
    for model, table in zip(models, tables, strict=True):
        for note in model.notes(table.genes):
            console.paragraph(note, indent=f"Note on {model}: ", err=True)
    found = contrast(models, tables, judge=bool(data_options.keys() & {"target", "labels"}))
    if json:
        console.print_json(found)
    else:
        _show_contrast(found)


def _show_contrast(found: dict[str, Any]) -> None:
    names = found["models"]
    console.say(
        f"{names[0]} and {names[1]} give the same diagnosis to {found['agreement']:.1%} of "
        f"{found['samples']:,} samples."
    )
    if rows := [
        [row["sample"], *map("{} ({})".format, row["predictions"], row["statuses"])]
        for row in found["differing"]
    ]:
        console.say()
        console.table(["sample", *names], rows, indent="  ")
    if "metrics" not in found:
        console.say("\nTo learn which does better, name the known diagnoses with --target.")
        return
    console.say(f"\nOn {found['judged']:,} samples new to both, with 95% intervals")
    first, second = found["metrics"]
    stated = "{value:.3f} ({low:.3f} to {high:.3f})".format_map
    rows = [[name, stated(first[name]), stated(second[name])] for name in first if name in second]
    console.table(["metric", *names], rows, indent="  ")
    wins, p_value = found["better_for"], found["p_value"]
    verdict = f"{names[wins[1] > wins[0]]} is better" if p_value < 0.05 else "that may be chance"
    console.paragraph(
        f"Patients diagnosed better by {names[0]}: {wins[0]}; by {names[1]}: {wins[1]}. "
        f"By the sign test, {verdict} (p = {p_value:.2g})."
    )
    if left := found["left_out"]:
        console.paragraph(f"Left out as trained on, or of no class known to both: {listed(left)}.")


@command.command()
def export(
    model: Model,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    json: console.Json = False,
) -> None:
    """Write a version as a folder that runs with onnxruntime alone."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import transfer

    version = versions.resolve(model)
    files = transfer.export(version, folder)
    message = f"Exported {version} to {folder}: {', '.join(files)}."
    _done(version, message, json, folder=folder, files=files)


@command.command("import")
def _import(
    folder: Annotated[
        Path, typer.Argument(help="An exported model, or a run that was not logged.")
    ],
    name: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Register it under another name.")
    ] = None,
    json: console.Json = False,
) -> None:
    """Add a folder's model to this workspace, as the next version of its name."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import transfer

    name, stored = transfer.adopt(folder, name)
    if stored.version is not None:
        version = versions.resolve(f"{name}/{stored.version}")
        _done(version, f"Imported {folder} as {version}.", json)
    elif json:
        console.print_json({"name": name, "version": None, "run_id": stored.run_id})
    else:
        console.say(f"Logged {folder} as run {stored.run_id}. It holds no model.")
