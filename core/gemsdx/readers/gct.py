"""GCT 1.2 (GenePattern) and 1.3 (CMap), which adds metadata on both sides."""

from __future__ import annotations

import re

from gemsdx.readers import limits
from gemsdx.readers.fields import separate
from gemsdx.readers.head import read_head
from gemsdx.readers.parsing import read_grid
from gemsdx.readers.table import Request, Table
from gemsdx.readers.text import Lines, trimmed

_NO_METADATA = {"-666", "-666.0", "na"}


def read(request: Request, lines: Lines) -> Table:
    version = next(lines).decode().strip('"# \t,;')
    sizes = re.findall(r'[^\s,;"]+', next(lines, b"").decode())
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise lines.error("a GCT file gives its numbers of genes and samples here. Add them.")
    genes, n, *extra = map(int, sizes)
    annotations, metadata = extra or (int(version == "1.2"), 0)
    limits.check_shape(request.path, genes, n)
    dialect = read_head(lines).dialect
    header = trimmed(dialect.cells(next(lines), lines))
    start = 1 + annotations
    if len(header) == start + n and {"name", "id", "description"} & {
        name.casefold() for name in header[start:]
    }:
        raise lines.error("the ids and their annotation must come before the samples. Move them.")
    columns = {}
    for _ in range(metadata):
        name, *cells = dialect.cells(next(lines, b""), lines)
        cells = (cells + [""] * len(header))[annotations : len(header) - 1]
        columns[name] = ["" if cell in _NO_METADATA else cell for cell in cells]
    grid = read_grid(lines, dialect, len(header), is_spelled_row=request.is_special)
    if (len(grid.values), len(header) - start) != (genes, n):
        raise lines.error(
            f"the file states {genes:,} genes and {n:,} samples, but holds {len(grid.values):,} "
            f"and {len(header) - start:,}. If nothing was lost, correct this line.",
            2,
        )
    ids = grid.column(request.choose_column(header))
    table = separate(request, f"GCT {version}", grid.T, ids, header, "columns", range(start))
    table.add_columns(columns, header[start:])
    return table
