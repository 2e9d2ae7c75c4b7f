"""`gems predict`: task IV."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gemsdx.errors import GemsError
from gemsdx_app import console, wording
from gemsdx_app.data_options import DataOptions, with_data_options

if TYPE_CHECKING:
    from gemsdx_registry.runtime.prediction import LoadedModel
    from gemsdx_registry.versions import Version

MODEL_HELP = "NAME, NAME/3, NAME@alias, or an exported folder."


@with_data_options("folds", "batch", "covariates", "drop_absent", "clinical", "outcome", "pool")
def command(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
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
    """Predict for new patients. Given their known outcomes, also validate the model on them."""
    from gemsdx_registry.runtime import answers
    from gemsdx_registry.runtime import output as files

    if output is not None:
        files.format_of(output)
        _refuse_overwriting(output, data, data_options)
    loaded, version = load(model)
    table = loaded.read(data, **data_options)
    answer = answers.answer(loaded, table, validate=answers.wants_validation(data_options))
    rows, validation = answer.rows, answer.validation

    for note in answer.notes:
        console.paragraph(note, indent="Note: ", err=True)
    if output is not None:
        files.write([row | {"message": wording.worded(row["message"])} for row in rows], output)
    if json:
        console.print_json(rows)
    elif output is None:
        _show(loaded, rows)
    for sentence in (*answer.sentences, *(validation.sentences if validation else ())):
        console.paragraph(sentence, err=json)
    if answer.foreign:
        console.say(f"To adapt it: {_adapt_command(model, version, data, data_options)}", err=json)
    if output is not None:
        console.say(f"Wrote {output}.", err=json)
    if report is not None:
        from gemsdx_registry.runtime import patient_pages

        console.say(f"Wrote {patient_pages.write(loaded, table, rows, report)}.", err=json)
    if validation is not None and validation.samples and version is not None:
        from gemsdx_registry import runs, versions

        run_id = versions.log_validation(version, validation, table)
        console.say(f"Logged the validation against {version} as run {run_id}.", err=json)
        console.say(f"Report: {runs.viewable(run_id, 'report.html')}", err=json)


def load(model: str) -> tuple[LoadedModel, Version | None]:
    """An exported folder's model, which needs no MLflow, or else a registered version."""
    from gemsdx_registry.runtime import prediction

    # No model's name begins as a path does.
    if model.startswith((".", "/")) or (
        len(model) < 255 and Path(model, prediction.ONNX).is_file()
    ):
        console.paragraph(f"Using the exported folder {model}.", indent="Note: ", err=True)
        return prediction.open_folder(model), None
    from gemsdx_registry import versions

    version = versions.resolve(model)
    return versions.load_version(version), version


def _refuse_overwriting(output: Path, data: Path, options: DataOptions) -> None:
    given = [options.get(name, []) for name in ("labels", "gene_map")]
    others = [each for one in given for each in ([one] if isinstance(one, str) else one)]
    inputs = [path for path in map(Path, [data, *others]) if path.exists()]
    if output.exists() and any(map(output.samefile, inputs)):
        raise GemsError(f"{output} is an input of this command. Give -o another file.")


def _adapt_command(model: str, version: Version | None, data: Path, options: DataOptions) -> str:
    adapt = [str(data), *wording.flags(options)]
    if version is not None:
        return shlex.join(["gems", "adapt", str(version), *adapt])
    name = "imported"
    first = shlex.join(["gems", "models", "import", model, "--name", name])
    return f"{first} && {shlex.join(['gems', 'adapt', name, *adapt])}"


def _show(model: LoadedModel, rows: list[dict[str, Any]]) -> None:
    if model.classes:
        rows = [row | {"probability": row[f"p_{row['prediction']}"]} for row in rows]
        header = ["sample", "prediction", "status", "probability", "plausible"]
    else:
        header = ["sample", *(column["name"] for column in model.columns)]
    if any(row["filled"] for row in rows):
        header.append("filled")
    header += [name for name in ("truth", "event") if name in rows[0]]
    console.table(header, ([row[key] for key in header] for row in rows))
    console.say()
