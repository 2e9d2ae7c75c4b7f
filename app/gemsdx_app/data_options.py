"""The flags that say how to read a data file, declared once for every command that reads one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from gemsdx_app.options import Command, with_options

# Keyword arguments of `gemsdx.read`, holding only the flags that were given.
DataOptions: TypeAlias = dict[str, Any]

FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "target": (str, "COL", "The column, row or field that holds the diagnoses or measurements."),
    "labels": (list[str], "FILE", "A sample sheet, joined by sample id, or a CLS file."),
    "outcome": (str, "classes|continuous", "What the target is, if its values leave a doubt."),
    "time": (str, "COL", "For survival: the column of follow-up times."),
    "event": (str, "COL", "For survival: the column that says whether the event happened."),
    "event_value": (str, "VALUE", "The value that means the event, if that could be doubted."),
    "class_pattern": (str, "REGEX", "Take the diagnosis from this part of the sample id."),
    "groups": (str, "COL", "The patient column: a patient's samples stay in one fold."),
    "group_pattern": (str, "REGEX", "Take the patient from this part of the sample id."),
    "folds": (str, "COL", "A column of your own fold ids, or of 'train' and 'test'."),
    "batch": (str, "COL", "The column that names each sample's batch."),
    "covariates": (list[str], "COL", "Clinical columns to weigh the genes against."),
    "clinical": (list[str], "COL", "Clinical columns that the model uses beside the genes."),
    "exclude": (list[str], "COL", "Columns, genes or samples to leave out; * stands for any text."),
    "keep": (list[str], "COL", "Columns to use as genes or samples, though they look otherwise."),
    "gene_map": (list[str], "FILE", "A table of probes or transcripts, and their genes."),
    "pool": (bool, None, "Several tables are one cohort, as one lab's monthly files are."),
    "ct": (bool, None, "The values are qPCR cycles, with Undetermined below detection."),
    "samples_in": (str, "rows|columns", "Where the samples are, if the table is ambiguous."),
    "id_column": (str, "COL", "The column that names the table's rows, or the genes."),
    "sheet": (str, "NAME", "The worksheet, layer, assay or variable to read."),
    "strand": (str, "unstranded|forward|reverse", "The column of STAR's counts to read."),
    "drop_classes": (list[str], "CLASS", "Leave out the samples of these classes."),
    "keep_classes": (list[str], "CLASS", "Use only the samples of these classes."),
    "merge_classes": (list[str], "NEW=A,B", "Merge classes A and B into the class NEW."),
    "drop_absent": (bool, None, "Drop probes that a RES file calls absent in every sample."),
}


def with_data_options(*without: str) -> Callable[[Command], Command]:
    """Give a command the data flags, but for those named, in place of its `data_options`."""
    return with_options("data_options", {k: v for k, v in FLAGS.items() if k not in without})
