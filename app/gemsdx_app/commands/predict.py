"""`gems predict`: task IV."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from gemsdx.errors import GemsError, listed
from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options

_MESSAGES_SHOWN = 5


@with_data_options("folds", "batch", "covariates", "drop_absent")
def command(
    model: Annotated[str, typer.Argument(help="NAME, NAME/3 or NAME@alias.")],
    data: Annotated[Path, typer.Argument(help="The new patients' expression table.")],
    data_options: DataOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .json file."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER|FILE.html", help="Write a page for each patient."),
    ] = None,
    json: console.Json = False,
) -> None:
    """Diagnose new patients. With --target or --labels, also validate the model on them."""
    from gemsdx_registry import versions
    from gemsdx_registry.runtime import output as files
    from gemsdx_registry.runtime import prediction

    if output is not None:
        files.format_of(output)
        read = map(
            Path, [data, data_options.get("labels", data), *data_options.get("gene_map", ())]
        )
        if output.exists() and any(each.exists() and output.samefile(each) for each in read):
            raise GemsError(f"{output} is an input of this command. Give -o another file.")
    version = versions.resolve(model)
    loaded = prediction.load_version(version)
    table = loaded.read(data, **data_options)
    for note in (*table.notes, *loaded.notes(table.genes)):
        console.paragraph(note, indent="Note: ", err=True)

    validated = None
    if data_options.keys() & {"target", "labels", "class_pattern"}:
        from gemsdx_registry.runtime import validation

        validated = validation.validate(loaded, table)
    rows = loaded.rows_of(table) if validated is None else validated.rows

    if output is not None:
        files.write(rows, output)
    if json:
        console.print_json(rows)
    elif output is None:
        _show(rows)
    said = [*_summary(rows), *(validated.sentences if validated else ())]
    said += [f"Wrote {output}."] * (output is not None)
    for sentence in said:
        console.paragraph(sentence, err=json)
    if report is not None:
        from gemsdx_registry.runtime import patient_pages

        console.say(f"Wrote {patient_pages.write(loaded, table, rows, report)}.", err=json)
    if validated is not None and validated.samples:
        run_id = validation.log(validated, version, table)
        console.say(f"Logged the validation against {version} as run {run_id}.", err=json)


def _show(rows: list[dict[str, Any]]) -> None:
    lines = [row | {"probability": row[f"p_{row['prediction']}"]} for row in rows]
    header = ["sample", "prediction", "status", "probability", "plausible"]
    header += ["filled"] * any(row["filled"] for row in rows) + ["truth"] * ("truth" in rows[0])
    console.table(header, ([line[key] for key in header] for line in lines))
    console.say()


def _summary(rows: list[dict[str, Any]]) -> list[str]:
    counts = Counter(row["status"] for row in rows)
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    reasons: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda row: row["status"] != "unfamiliar"):
        if row["message"]:
            reasons.setdefault(row["message"], []).append(row["sample"])
    lines = [f"{listed(samples, 4)}: {message}" for message, samples in reasons.items()]
    if len(lines) > _MESSAGES_SHOWN:
        lines[_MESSAGES_SHOWN:] = ["The rows of -o FILE or --json hold each sample's message."]
    return [f"{rows[0]['model']}/{rows[0]['version']}: {tally}.", *lines]
