"""GEO's series matrix: lines of metadata, then a table of probes by samples."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.vocabulary import tidy
from gemsdx.errors import setting
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Dialect, Lines, open_lines, trimmed

_USEFUL = re.compile(
    r"title|source_name\w*|characteristics\w*|description|platform_id|submission_date"
)
# Only a quote beside a tab opens or closes a value: any other is part of it, as in 5'3".
_CELL = re.compile(r'(?:^|\t)(?:"(.*?)"(?=\t|$)|([^\t]*))')


def characteristics(samples: Sequence[Sequence[tuple[str, str]]]) -> dict[str, list[str]]:
    """Columns from each sample's facts. One that lacks a characteristic has no line for it."""
    columns: dict[str, list[str]] = {}
    for i, facts in enumerate(samples):
        for name, cell in facts:
            field, value = name, cell if _USEFUL.fullmatch(name) else ""
            if name.startswith("characteristics") and ":" in cell:
                field, value = (part.strip() for part in cell.split(":", 1))
                field += " (ch2)" if name.endswith("ch2") else ""
                field = next((f for f in columns if f.casefold() == field.casefold()), field)
            if value:
                values = columns.setdefault(field, [""] * len(samples))
                values[i] = f"{values[i]}; {value}" if values[i] else value
    return columns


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
        if line.startswith(b"!Sample_"):
            name, *cells = (tidy(a or b) for a, b in _CELL.findall(line.decode().rstrip(" ")))
            rows.append((name.removeprefix("!Sample_"), cells))
    accessions = next((trimmed(cells) for name, cells in rows if name == "geo_accession"), [])
    n = len(accessions) or max((len(cells) for _, cells in rows), default=0)
    facts = [[(name, cells[i]) for name, cells in rows if i < len(cells)] for i in range(n)]
    return ({"geo_accession": accessions} if accessions else {}) | characteristics(facts)


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        fields = read_metadata(lines)
        header = trimmed(Dialect().cells(next(lines, b"")))
        if not header:
            raise lines.error("the file stops before its table. Fetch it again.")
        cells = read_cells(lines, Dialect(), len(header), until=b"!series_matrix_table_end")
    if not len(cells.values):
        raise file.error(
            "this series matrix holds no values, as is usual for RNA-seq. Read the series' "
            f"supplementary table instead, and give this file as {setting('labels')}."
        )
    accessions = fields.pop("geo_accession", header[1:])
    if sorted(accessions) != sorted(header[1:]):
        raise file.error("the metadata and the table name different samples. Fetch it again.")
    places = {accession: i for i, accession in enumerate(accessions)}
    columns = {k: ["", *(v[places[name]] for name in header[1:])] for k, v in fields.items()}
    return RawTable(cells.T, cells.column(0), header, columns, not_samples=[0])
