"""GCT 1.2 (GenePattern) and 1.3 (CMap), which adds metadata on both sides."""

from __future__ import annotations

import re

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.readers import limits
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.header import read_head
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Lines, open_lines, trimmed

_NO_METADATA = {"-666", "-666.0", "na"}


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        return _read(file, lines)


def _read(file: DataFile, lines: Lines) -> RawTable:
    version = next(lines).decode().strip('"# \t,;')
    sizes = re.findall(r'[^\s,;"]+', next(lines, b"").decode())
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise lines.error("a GCT file gives its numbers of genes and samples here. Add them.")
    genes, n, *extra = map(int, sizes)
    annotations, metadata = extra or (int(version == "1.2"), 0)
    limits.check_shape(file.path, genes, n)
    dialect = read_head(lines).dialect
    header = trimmed(dialect.cells(next(lines), lines))
    start = 1 + annotations
    if len(header) == start + n and {"name", "id", "description"} & {
        name.casefold() for name in header[start:]
    }:
        raise lines.error("the ids and their annotation must come before the samples. Move them.")
    columns = {}
    for _ in range(metadata):
        row = (dialect.cells(next(lines, b""), lines) + [""] * len(header))[: len(header)]
        columns[row[0]] = ["" if cell in _NO_METADATA else cell for cell in row]
    grid = read_cells(lines, dialect, len(header), is_spelled_row=Clues(file).is_spelled)
    if (len(grid.values), len(header) - start) != (genes, n):
        raise lines.error(
            f"the file states {genes:,} genes and {n:,} samples, but holds {len(grid.values):,} "
            f"and {len(header) - start:,}. If nothing was lost, correct this line.",
            2,
        )
    ids = {header[j]: grid.column(j) for j in range(start)}
    return RawTable(
        grid.T,
        grid.column(0),
        header,
        columns,
        ids,
        not_samples=range(start),
        format=f"GCT {version}",
    )
