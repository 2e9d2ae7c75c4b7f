"""Delimited text: with a header, with R's short header, or with none (GEMS and HTSeq)."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from functools import partial

import numpy as np

from gemsdx.data.vocabulary import Role, number, role
from gemsdx.errors import listed
from gemsdx.readers.fields import ids_of, separate
from gemsdx.readers.grid import Grid
from gemsdx.readers.head import Head, read_head
from gemsdx.readers.layout import arrange, looks_like_classes
from gemsdx.readers.parsing import read_grid
from gemsdx.readers.table import Request, Table, count
from gemsdx.readers.text import Lines, trimmed

_TITLES = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.DIAGNOSIS, Role.SPLIT)
_NAMES = {"\t": "TSV", ",": "CSV", " ": "space-separated text"}


def read(request: Request, lines: Lines, separator: str | None = None) -> Table:
    head = read_head(lines, separator)
    notes: list[str] = []
    above: list[str] = []

    def next_row() -> list[str]:
        head.rows.pop(0)
        rows = (head.dialect.names(line, lines) for line in lines)
        return next(cells for cells in rows if any(cells))

    if _has_header(head, request):
        if _is_above_header(head.rows):
            above = next_row()
        header = next_row()
    elif _is_commented_header(head):
        header = head.titles.pop()
        header[0] = header[0].lstrip("# ")
    else:
        return _without_header(request, head, read_grid(lines, head.dialect, head.width))
    if titles := [cells for cells in head.titles if not cells[0].startswith(("#", "```"))]:
        first = next(cell for cell in titles[0] if cell)[:60]
        notes.append(f"Skipped {count(len(titles), 'line')} above the header, from '{first}'.")

    name = _NAMES.get(head.dialect.separator, "delimited text")
    if len(header) == head.width - 1 and any(row[-1] for row in head.rows):
        header, name = ["", *header], "R table"
    elif not any(any(row[len(trimmed(header)) :]) for row in head.rows):
        header = header[: max(head.width, len(trimmed(header)))]
    else:
        header = [*header, *[""] * (head.width - len(header))] if not header[-1] else header
    spelled = [j for j in request.notable(header) if request.is_special(header[j])]
    grid = read_grid(lines, head.dialect, len(header), spelled, request.is_special)
    table = arrange(request, _producer(header) or name, header, grid)
    table.notes[:0] = notes
    if above and table.samples_in == "columns" and table.samples:
        cells = ([""] * (name == "R table") + above + [""] * len(header))[: len(header)]
        table.add_columns({cells[0] or "top row": cells}, header)
    elif above:
        table.notes.append(f"Skipped the row above the header: {listed(above, 4)}.")
    return table


def _producer(header: list[str]) -> str | None:
    if header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]:
        return "featureCounts"
    return "cBioPortal" if header[0] in ("Hugo_Symbol", "Entrez_Gene_Id") else None


def _has_header(head: Head, request: Request) -> bool:
    first, *below = head.rows
    if not below:
        return number(first[-1], head.dialect.decimal) is None or len(first) == 1
    if len(first) == head.width - 1 or not first[0]:
        return True
    # A label such as "tumor" may open a table that has no header.
    if request.is_named(first[0]) or role(first[0]) not in (None, Role.CLINICAL):
        return True
    value_of = partial(number, decimal=head.dialect.decimal)
    pairs = zip(map(value_of, first), map(value_of, below[-1]), strict=False)
    if any(value is None and other is not None and other == other for value, other in pairs):
        return True
    values, last = [*map(value_of, first)], [*map(value_of, below[-1])]
    if all(value is None for cell, value in zip(first, values, strict=True) if cell):
        return True
    words = {cell for cell, value in zip(first, values, strict=True) if value is None}
    words.difference_update(*below)
    if any(request.is_named(word) or (len(word) > 2 and role(word) in _TITLES) for word in words):
        return True
    ids = [cell for cell, value in zip(first, values, strict=True) if cell and value is not None]
    if values[0] is None and len(ids) > 2 and ids == [str(i + 1) for i in range(len(ids))]:
        return True
    # Only integer ids are left to tell from values: nearly all distinct, and known or unlike them.
    whole = {cell for cell in ids if cell.isdigit()}
    if len(ids) < 3 or len(whole) <= 0.9 * len(ids):
        return False
    fractions = sum(bool(v is not None and math.isfinite(v) and v % 1) for v in last)
    down = {row[0] for row in head.rows}
    return 2 * fractions > len(ids) or request.recognised(whole) > request.recognised(down)


def _is_above_header(rows: list[list[str]]) -> bool:
    """Whether the first row names groups of columns, and the second the columns themselves."""
    if len(rows) < 3:
        return False
    upper, lower = trimmed(rows[0])[1:], trimmed(rows[1])[1:]
    repeats = len(set(upper)) < len(upper) and len(set(upper)) < len(set(lower))
    return repeats and len(set(lower)) > 0.9 * len(lower) and all(number(c) is None for c in lower)


def _is_commented_header(head: Head) -> bool:
    cells = head.titles[-1] if head.titles else [""]
    is_names = number(cells[-1]) is None or role(cells[0]) is not None
    return cells[0].startswith("#") and len(cells) == head.width and is_names


def _without_header(request: Request, head: Head, grid: Grid) -> Table:
    """HTSeq's counts or GEMS's layout. Anything else has lost its header."""
    first = grid.column(0)
    height, width = grid.values.shape
    named = np.isnan(grid.values[:, 0]).mean() > 0.5
    distinct = height > 1 and len(set(first)) > 0.9 * height
    are_ids = distinct and (named or request.recognised(set(first)))
    if (are_ids and width == 2) or first[-1].startswith("__"):
        columns = [f"column {j + 1}" for j in range(width)]
        table = separate(request, "HTSeq", grid.T, first, columns, "columns", skip_samples=[0])
        stem = request.path.name.removesuffix(".gz").rsplit(".", 1)[0]
        return replace(table, samples=[stem] if len(table.X) == 1 else None)
    headings = [c for c in head.titles if len(trimmed(c)) >= (width if c[0][:1] == "#" else 2)]
    if are_ids or headings:
        skipped = f" The line above it does not have {width:,} names." if headings else ""
        raise request.error(
            f"the first row ({listed(head.rows[0], 3)}) holds values, not names.{skipped} "
            "Add a header that names every column."
        )
    grid = grid.T if request.samples_in == "columns" else grid
    return numbered(request, "GEMS text", grid, 0 if named else None)


def numbered(request: Request, name: str, grid: Grid, class_column: int | None = None) -> Table:
    """GEMS's own layout: no ids, samples in rows, and the class first if there is one."""
    width = grid.values.shape[1]
    if not request.target and f"gene{width}" in request.expected_genes:
        class_column = None  # the model needs every column, however like a class one may look
    elif class_column is None and (request.target or looks_like_classes(grid.values[:, 0])):
        class_column = 0
    fields = ids_of("gene", width - (class_column is not None))
    beyond = request.expected_genes.difference(fields)
    if beyond and all(re.fullmatch(r"gene\d+", gene) for gene in request.expected_genes):
        raise request.error(
            f"its {count(len(fields), 'gene')} have no names, so they are matched by position, and "
            f"the model needs {max(beyond, key=lambda gene: int(gene[4:]))}. Give every column of "
            "the training table, with NaN where a value is missing."
        )
    if class_column is not None:
        fields.insert(class_column, "class")
    table = separate(request, name, grid, fields, None, request.samples_in or "rows")
    if class_column is None:
        table.notes.append("The table has no names and no class: every column is read as a gene.")
        return table
    where = "first" if class_column == 0 else "last"
    table.notes.append(f"The table has no names: its {where} column is read as the class.")
    return replace(table, diagnosis="class")
