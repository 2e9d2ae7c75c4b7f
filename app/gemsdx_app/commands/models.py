"""`gems models`: the registered versions and their aliases."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gemsdx.errors import listed
from gemsdx_app import console
from gemsdx_app.commands import formula
from gemsdx_app.data_options import DataOptions, with_data_options

if TYPE_CHECKING:
    from gemsdx_registry.versions import Version

command = typer.Typer(help="List, promote, monitor, compare, export and import model versions.")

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
        rows = (
            [
                f"{each['name']}/{each['version']}",
                ", ".join(each["aliases"]),
                _when(each["created"]),
                _estimate(each),
                each["classifier"],
                each["trained_on"],
                each["note"],
            ]
            for each in found
        )
        header = ["model", "aliases", "created", "estimate", "classifier", "trained on", "note"]
        console.table(header, rows)


def _estimate(found: dict[str, Any]) -> str | None:
    from gemsdx_registry.versions.validating import stated

    if found.get("adapted_from"):
        return f"adapted from {found['adapted_from']}"
    return stated(found["estimate"]) if found["estimate"] else None


def _when(timestamp: str) -> str:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


@command.command()
def show(model: Model, json: console.Json = False) -> None:
    """Show a version's card, lineage, estimate and external validations."""
    from gemsdx_registry import runs, versions
    from gemsdx_registry.tracking import record
    from gemsdx_registry.versions import lineage, validating

    version = versions.resolve(model)
    found = lineage.details(version)
    if json:
        console.print_json(found)
        return
    console.say(" @".join([str(version), *version.aliases]), bold=True)
    if not found["card"].startswith(validating.on_card(version.description, [])):
        console.paragraph(version.description)
    console.say(f"\n{found['card'].strip()}")
    console.say("\nLineage", bold=True)
    for key, value in {"created": _when(version.created), **found["lineage"]}.items():
        if value is not None:
            console.say(f"  {key.replace('_', ' '):<19}{value}")
    console.say("\nExternal validations", bold=True)
    if not found["validations"]:
        known = "--time COLUMN --event" if found["outcome"] == "survival" else "--target"
        console.say(f"  None yet. Run: gems predict {version} NEW_DATA {known} COLUMN")
        return
    header = ["when", "data", "samples", "called", "estimate", "auc", "run"]
    if all(each["auc"] is None for each in found["validations"]):
        header.remove("auc")
    shown = (
        each
        | {"when": _when(each["created"]), "called": _percent(each["called"])}
        | {"estimate": _estimate(each), "run": each["run_id"]}
        for each in found["validations"]
    )
    console.table(header, ([each[key] for key in header] for each in shown), indent="  ")
    if (latest := found["validations"][0])["has_report"]:
        console.say(f"  The latest one's report: {runs.viewable(latest['run_id'], record.REPORT)}")


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


@command.command()
def promote(
    model: Annotated[str, typer.Argument(help="The version, as NAME/3 or NAME@alias.")],
    alias: Alias = "champion",
    force: Annotated[
        bool, typer.Option("--force", help="Even if its last validation was no better than chance.")
    ] = False,
    json: console.Json = False,
) -> None:
    """Point an alias at a version. The bare NAME means its champion."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import lineage

    move = _previewed(lineage.promotion(model, alias), json)
    _moved(versions.promote(model, alias, force), move, json)


def _previewed(move: dict[str, Any], json: bool) -> dict[str, Any]:
    """Set the evidence for the two versions side by side."""
    sides = [side for side in ("current", "candidate") if move[side]]
    if not json:
        header = ["", *(f"{move[side]['name']}/{move[side]['version']}" for side in sides)]
        console.table(header, ([row["title"], *map(row.get, sides)] for row in move["evidence"]))
        console.say()
    return move


def _moved(version: Version, move: dict[str, Any], json: bool) -> None:
    before = move["current"] and f"{version.name}/{move['current']['version']}"
    message = f"{version.name}@{move['alias']} is now {version}"
    if before and before != str(version):
        message += f", in place of {before}"
    _done(version, f"{message}.", json, replaces=before, evidence=move["evidence"])


@command.command()
def demote(name: Name, alias: Alias = "champion", json: console.Json = False) -> None:
    """Remove an alias. Its version stays."""
    from gemsdx_registry import versions

    name, alias = _split(name, alias)
    version = versions.remove_alias(name, alias)
    message = f"Removed {name}@{alias}, which was {version}"
    if alias.lower() == versions.CHAMPION:
        message += f"; '{name}' now means {versions.resolve(name)}"
    _done(version, f"{message}.", json)


@command.command()
def rollback(name: Name, alias: Alias = "champion", json: console.Json = False) -> None:
    """Point an alias at the version that it named before."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import lineage

    name, alias = _split(name, alias)
    move = _previewed(lineage.rollback(name, alias), json)
    _moved(versions.rollback(name, alias), move, json)


def _split(name: str, alias: str) -> tuple[str, str]:
    name, _, given = name.partition("@")
    return name, given or alias


def _done(version: Version, message: str, json: bool, **more: Any) -> None:
    if json:
        console.print_json(asdict(version) | more)
    else:
        console.say(message)


@command.command()
def monitor(
    name: Annotated[str, typer.Argument(help="A model's name, or one version.")],
    weeks: Annotated[int, typer.Option(metavar="N", min=1, max=5000, help="How far back.")] = 26,
    json: console.Json = False,
) -> None:
    """Show what a model has been answering, week by week, and whether that has drifted."""
    from gemsdx_registry.versions.monitor import summary

    found = summary(name, weeks)
    if json:
        console.print_json(found)
        return
    training = [{"week": "training", "version": k, **v} for k, v in found["training"].items()]
    if found["weeks"]:
        rows = (
            [
                *(each["week"], each["version"], each["samples"]),
                *(_percent(each[rate]) for rate in ("no_calls", "unfamiliar", "novel")),
                "yes" if each.get("drift") else None,
                listed(f"{answer} {share:.0%}" for answer, share in each["answers"].items()),
            ]
            for each in (*reversed(training), *found["weeks"])
        )
        rates = "not called", "unfamiliar", "novel"
        console.table(["week", "version", "samples", *rates, "drift", "calls"], rows)
        console.say()
    for sentence in found["sentences"]:
        console.paragraph(sentence)


@command.command()
@with_data_options("folds", "batch", "covariates", "drop_absent", "clinical", "outcome", "pool")
def compare(
    first: Model,
    second: Model,
    data: Annotated[Path, typer.Argument(help="A cohort's expression table.")],
    data_options: DataOptions,
    json: console.Json = False,
) -> None:
    """Apply two versions to one cohort. Given its known outcomes, say which does better."""
    from gemsdx_registry import versions
    from gemsdx_registry.runtime import answers, head_to_head

    chosen = map(versions.resolve, (first, second))
    models = [versions.load_version(each, counted=False) for each in chosen]
    tables = [model.read(data, **data_options) for model in models]
    for model, table in zip(models, tables, strict=True):
        for note in model.notes(table.genes):
            console.paragraph(note, indent=f"Note on {model}: ", err=True)
    found = head_to_head.compare(models, tables, judge=answers.wants_validation(data_options))
    if json:
        console.print_json(found)
    else:
        _show_comparison(found)


def _show_comparison(found: dict[str, Any]) -> None:
    from gemsdx_registry.versions.validating import figure

    names, (agreement, *verdict) = found["models"], found["sentences"]
    console.paragraph(agreement)
    if rows := [[row["sample"], *row["results"]] for row in found["differing"]]:
        console.say()
        console.table(["sample", *names], rows, indent="  ")
    if "metrics" not in found:
        console.say(
            "\nTo learn which does better, name the known outcomes with --target or --time."
        )
        return
    console.say(f"\nOn {found['judged']:,} samples new to both, with 95% intervals")
    first, second = found["metrics"]
    rows = [[name, figure(first[name]), figure(second[name])] for name in first if name in second]
    console.table(["metric", *names], rows, indent="  ")
    for sentence in verdict:
        console.paragraph(sentence)


command.command("formula")(formula.command)


@command.command()
def export(
    model: Model,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    with_samples: Annotated[
        bool, typer.Option("--with-samples", help="Even if the model holds its training samples.")
    ] = False,
    json: console.Json = False,
) -> None:
    """Write a version as a folder that runs with onnxruntime alone."""
    from gemsdx_registry import versions
    from gemsdx_registry.versions import transfer

    version = versions.resolve(model)
    files = transfer.export(version, folder, with_samples)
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

    logged = transfer.adopt(folder, name)
    for warning in logged.warnings:
        console.warn(warning)
    if logged.version is not None:
        version = versions.resolve(f"{logged.name}/{logged.version}")
        _done(version, f"Imported {folder} as {version}.", json)
    elif json:
        console.print_json({"name": logged.name, "version": None, "run_id": logged.run_id})
    else:
        console.say(f"Logged {folder} as run {logged.run_id}. It holds no model.")
