"""Tables with no header: HTSeq's counts, and GEMS's own layout."""

from __future__ import annotations

import re

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.names import sample_of_file
from gemsdx.data.vocabulary import count
from gemsdx.errors import listed
from gemsdx.readers.draft import numbered_ids
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.header import Head
from gemsdx.readers.text import trimmed


def looks_like_classes(values: Floats) -> bool:
    """Whether numbers are class codes: small integers that repeat, given the room."""
    known = values[~np.isnan(values)]
    small = bool(((known >= -1) & (known < 100) & (known == np.round(known))).all())
    return small and len(known) > 0 and (len(known) < 10 or len(set(known)) <= len(known) / 2 + 1)


def without_header(file: DataFile, head: Head, cells: Cells) -> RawTable:
    """Anything but those two has lost its header."""
    first = cells.column(0)
    height, width = cells.values.shape
    named = np.isnan(cells.values[:, 0]).mean() > 0.5
    distinct = height > 1 and len(set(first)) > 0.9 * height
    are_ids = distinct and (named or Clues(file).recognised(set(first)))
    if (are_ids and width == 2) or first[-1].startswith("__"):
        counts = np.flatnonzero(~np.isnan(cells.values[:, 1:]).all(axis=0)) + 1
        names = [sample_of_file(file.path.name)] * width if len(counts) == 1 else None
        others = np.setdiff1d(np.arange(width), counts).tolist()
        return RawTable(cells.T, first, names, not_samples=others, format="HTSeq")
    headings = [c for c in head.titles if len(trimmed(c)) >= (width if c[0][:1] == "#" else 2)]
    if are_ids or headings:
        skipped = f" The line above it does not have {width:,} names." if headings else ""
        raise file.error(
            f"the first row ({listed(head.rows[0], 3)}) holds values, not names.{skipped} "
            "Add a header that names every column."
        )
    samples_in = file.options.samples_in or "rows"
    table = numbered(file, cells.T if samples_in == "columns" else cells, 0 if named else None)
    table.format, table.samples_in = "GEMS text", samples_in
    return table


def numbered(file: DataFile, cells: Cells, class_column: int | None = None) -> RawTable:
    """GEMS's own layout: no ids, samples in rows, and the class first if there is one."""
    width, target = cells.values.shape[1], Clues(file).target
    if not target and f"gene{width}" in file.expected_genes:
        class_column = None  # the model needs every column, however like a class one may look
    elif class_column is None and (target or looks_like_classes(cells.values[:, 0])):
        class_column = 0
    fields = numbered_ids("gene", width - (class_column is not None))
    beyond = file.expected_genes.difference(fields)
    if beyond and all(re.fullmatch(r"gene\d+", gene) for gene in file.expected_genes):
        raise file.error(
            f"its {count(len(fields), 'gene')} have no names, so they are matched by position, and "
            f"the model needs {max(beyond, key=lambda gene: int(gene[4:]))}. Give every column of "
            "the training table, with NaN where a value is missing."
        )
    if class_column is None:
        note = "The table has no names and no class: every column is read as a gene."
        return RawTable(cells, fields, notes=[note])
    fields.insert(class_column, "class")
    where = "first" if class_column == 0 else "last"
    note = f"The table has no names: its {where} column is read as the class."
    return RawTable(cells, fields, diagnosis="class", notes=[note])
