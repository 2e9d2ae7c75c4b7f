"""GenePattern's RES: each value is followed by its call, absent (A), marginal or present."""

from __future__ import annotations

import numpy as np

from gemsdx.readers.fields import separate
from gemsdx.readers.parsing import read_grid
from gemsdx.readers.table import Request, Table, count
from gemsdx.readers.text import Dialect, Lines, trimmed


def read(request: Request, lines: Lines) -> Table:
    dialect = Dialect()
    header = [*trimmed(dialect.cells(next(lines, b""))), ""]
    if len(header) < 4 or any(header[3::2]):
        raise lines.error("a RES header has an empty cell after each sample's name. Restore them.")
    next(lines, b"")  # the samples' descriptions
    stated = next(lines, b"").decode().strip()
    if not stated.isdecimal():
        raise lines.error("a RES file gives its number of genes here. Add it.")
    grid = read_grid(lines, dialect, len(header), spelled_columns=[1])
    if len(grid.values) != int(stated):
        raise lines.error(
            f"the file states {int(stated):,} genes, but holds {len(grid.values):,}. "
            "If nothing was lost, correct this line.",
            3,
        )
    not_values = [0, 1, *range(3, len(header), 2)]
    absent = np.empty(0, np.intp)
    if request.drop_absent:
        calls = grid.rows[(grid.words == "A") & (grid.columns > 2)]
        absent = np.flatnonzero(np.bincount(calls) == len(header) // 2 - 1)
    probes = grid.column(1)
    table = separate(request, "RES", grid.T, probes, header, "columns", not_values, absent.tolist())
    if request.drop_absent:
        table.notes.append(f"Dropped {count(len(absent), 'probe')} called absent in every sample.")
    return table
