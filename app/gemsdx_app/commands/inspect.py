"""`gems inspect`: what was read, and how."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import gemsdx
from gemsdx.errors import listed, setting
from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options


@with_data_options()
def command(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Expression tables, or folders of samples."),
    ],
    data_options: DataOptions,
    as_json: console.Json = False,
) -> None:
    """Show what is read from a file, and how."""
    from gemsdx.readers.describe import describe

    found = describe(gemsdx.read(data, **data_options))
    if as_json:
        console.print_json(found)
        return
    for title, text in _facts(found).items():
        console.paragraph(text, indent=f"{title:<13}")
    if found["columns"]:
        console.say()
        rows = [
            [name, column["distinct"], column["missing"], listed(column["examples"])[:60]]
            for name, column in found["columns"].items()
        ]
        console.table(["Other column", "Values", "Missing", "Commonest"], rows)
    for title, items in (("Notes", found["notes"]), ("Settle before a run", found["blockers"])):
        if items:
            console.say(f"\n{title}", bold=True)
        for item in items:
            console.paragraph(item, indent="- ")


def _facts(found: dict[str, Any]) -> dict[str, str]:
    from gemsdx.readers.describe import tally

    def some(n: int, first: list[str]) -> str:
        return f"{n:,}: {', '.join(first)}" + (", ..." if n > len(first) else "")

    share = found["missing"] / (found["samples"] * found["genes"])
    facts = {
        "Format": f"{found['format']}, {found['orientation']}",
        "Samples": some(found["samples"], found["first_samples"]),
        "Genes": some(found["genes"], found["first_genes"]),
        "Scale": f"looks like {found['scale']}{_span(found['range'])}",
        "Missing": f"{found['missing']:,} ({share:.2%} of the values)" if share else "none",
        "Target": _target(found),
    }
    if found["classes"]:
        unlabelled = {"no label": found["unlabelled"]} if found["unlabelled"] else {}
        facts["Classes"] = tally(found["classes"] | unlabelled, 40)
    if found["event"]:
        facts["Events"] = f"{found['events']:,} in '{found['event']}'"
    if found["patients"] < found["samples"]:
        facts["Patients"] = f"{found['patients']:,}"
    if found["copies"]:
        facts["Copies"] = listed((" = ".join(same) for same in found["copies"]), 6)
    if found["clinical"]:
        facts["Clinical"] = listed(found["clinical"])
    return facts | {
        name.title(): tally(found[name]) for name in ("cohorts", "folds", "batches") if found[name]
    }


def _span(extent: list[float] | None) -> str:
    return ", from {:,.6g} to {:,.6g}".format(*extent) if extent else ""


def _target(found: dict[str, Any]) -> str:
    others = listed((f"'{c}'" for c in found["candidates"] if c != found["target"]), 20)
    if found["outcome"] != "classes":
        return f"'{found['target']}' ({found['outcome']}){_span(found['target_range'])}"
    if found["target"]:
        return f"'{found['target']}'" + (
            f"; {setting('target')} can name {others}" if others else ""
        )
    if others:
        return f"ambiguous; name one with {setting('target')}: {others}"
    ways = f"give the diagnoses with {setting('labels')} or {setting('class_pattern')}"
    if found["gene_columns"]:
        ways += f", or name {listed(found['gene_columns'])} with {setting('target')}"
    return f"none found; {ways}"
