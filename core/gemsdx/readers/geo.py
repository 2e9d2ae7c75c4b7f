"""GEO's series matrix: lines of metadata, then a table of probes by samples."""

from __future__ import annotations

import re

from gemsdx.data.vocabulary import tidy
from gemsdx.readers.fields import separate
from gemsdx.readers.parsing import read_grid
from gemsdx.readers.table import Request, Table
from gemsdx.readers.text import Dialect, Lines, trimmed

_USEFUL = re.compile(
    rb"!Sample_(title|geo_accession|source_name\w*|characteristics\w*|description|platform_id"
    rb"|submission_date)\t"
)
# Only a quote beside a tab opens or closes a value: any other is part of it, as in 5'3".
_CELL = re.compile(r'(?:^|\t)(?:"(.*?)"(?=\t|$)|([^\t]*))')


def read_metadata(lines: Lines) -> dict[str, list[str]]:
    """The per-sample fields above the table."""
    rows = []
    for line in lines:
        if line.startswith(b"!series_matrix_table_begin"):
            break
        # GEO does not escape quotes, so a value is open only if its line does not end with one.
        while b'\t"' in line and (not line.rstrip().endswith(b'"') or line.endswith(b'\t"')):
            if b"\t" in line[line.rfind(b'"') :] or (more := next(lines, None)) is None:
                break
            line += b" " + more
        if _USEFUL.match(line):
            name, *cells = (tidy(a or b) for a, b in _CELL.findall(line.decode().rstrip(" ")))
            rows.append((name.removeprefix("!Sample_"), cells))
    n = max((len(trimmed(cells)) for name, cells in rows if name == "geo_accession"), default=0)
    n = n or max((len(cells) for _, cells in rows), default=0)
    fields: dict[str, list[str]] = {}
    for name, cells in rows:
        for i, cell in enumerate(cells[:n]):
            field, value = name, cell
            # A sample that lacks a characteristic has its others a row higher: only keys count.
            if name.startswith("characteristics") and ":" in cell:
                field, value = (part.strip() for part in cell.split(":", 1))
                field += " (ch2)" * name.endswith("ch2")
                field = next((f for f in fields if f.casefold() == field.casefold()), field)
            if value:
                values = fields.setdefault(field, [""] * n)
                values[i] = f"{values[i]}; {value}" if values[i] else value
    return fields


def read(request: Request, lines: Lines) -> Table:
    fields = read_metadata(lines)
    header = trimmed(Dialect().cells(next(lines, b"")))
    if not header:
        raise lines.error("the file stops before its table. Fetch it again.")
    grid = read_grid(lines, Dialect(), len(header), until=b"!series_matrix_table_end")
    if not len(grid.values):
        raise request.error(
            "this series matrix holds no values, as is usual for RNA-seq. Read the series' "
            "supplementary table instead, and pass this file with --labels."
        )
    accessions = fields.pop("geo_accession", header[1:])
    if sorted(accessions) != sorted(header[1:]):
        raise request.error("the metadata and the table name different samples. Fetch it again.")
    table = separate(request, "GEO series matrix", grid.T, grid.column(0), header, "columns", [0])
    table.add_columns(fields, accessions)
    return table
