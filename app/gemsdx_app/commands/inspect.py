"""`gems inspect`: what was read, and how."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import gemsdx
from gemsdx.errors import listed
from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options


@with_data_options()
def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The expression table.")],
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
        return f"{n:,}: {', '.join(first)}{', ...' * (n > len(first))}"

    share = found["missing"] / (found["samples"] * found["genes"])
    extent = ", from {:,.6g} to {:,.6g}".format(*found["range"]) if found["range"] else ""
    others = listed((f"'{c}'" for c in found["candidates"] if c != found["target"]), 20)
    facts = {
        "Format": f"{found['format']}, {found['orientation']}",
        "Samples": some(found["samples"], found["first_samples"]),
        "Genes": some(found["genes"], found["first_genes"]),
        "Scale": f"looks like {found['scale']}{extent}",
        "Missing": f"{found['missing']:,} ({share:.2%} of the values)" if share else "none",
    }
    if found["target"]:
        facts["Target"] = f"'{found['target']}'" + (f"; --target can name {others}" * bool(others))
        unlabelled = {"no label": found["unlabelled"]} if found["unlabelled"] else {}
        facts["Classes"] = tally(found["classes"] | unlabelled, 40)
    elif others:
        facts["Target"] = f"ambiguous; name one with --target: {others}"
    else:
        facts["Target"] = "none found; give the diagnoses with --labels or --class-pattern"
    if found["patients"] < found["samples"]:
        facts["Patients"] = f"{found['patients']:,}"
    return facts | {
        name.title(): tally(found[name]) for name in ("folds", "batches") if found[name]
    }
