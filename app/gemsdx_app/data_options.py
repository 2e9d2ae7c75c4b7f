"""The flags that say how to read a data file, declared once for every command that reads one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

# Keyword arguments of `gemsdx.read`, holding only the flags that were given.
DataOptions: TypeAlias = dict[str, Any]

# Each flag's type, placeholder and help. A list is given by repeating the flag.
FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "target": (str, "COL", "The column, row or metadata field that holds the diagnoses."),
    "labels": (str, "FILE", "A CLS file, or a sample sheet joined by sample id."),
    "class_pattern": (str, "REGEX", "Take the diagnosis from this part of the sample id."),
    "groups": (str, "COL", "The patient column: a patient's samples stay in one fold."),
    "group_pattern": (str, "REGEX", "Take the patient from this part of the sample id."),
    "folds": (str, "COL", "A column of your own fold ids, or of 'train' and 'test'."),
    "batch": (str, "COL", "The column that names each sample's batch."),
    "covariates": (list[str], "COL", "Clinical columns to weigh the genes against."),
    "exclude": (list[str], "COL", "Columns, genes or samples to leave out."),
    "keep": (list[str], "COL", "Columns to use as they are, though their names look clinical."),
    "gene_map": (list[str], "FILE", "A table of probes and their genes; one for each platform."),
    "samples_in": (str, "rows|columns", "Where the samples are, if the table is ambiguous."),
    "id_column": (str, "COL", "The column of ids that names the table's rows."),
    "sheet": (str, "NAME", "The worksheet, h5ad layer or MATLAB variable to read."),
    "drop_classes": (list[str], "CLASS", "Leave out the samples of these classes."),
    "keep_classes": (list[str], "CLASS", "Use only the samples of these classes."),
    "merge_classes": (list[str], "NEW=A,B", "Merge classes A and B into the class NEW."),
    "drop_absent": (bool, None, "Drop probes that a RES file calls absent in every sample."),
}


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = FLAGS[name]
    option = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, option],
    )


def with_data_options(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the data flags, but for those named, in place of its `data_options`."""
    names = [name for name in FLAGS if name not in without]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command, eval_str=True).parameters.values()
        parameters = [p for p in own if p.name != "data_options"] + [*map(_parameter, names)]

        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name, None))}
            command(**arguments, data_options=given)

        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate
