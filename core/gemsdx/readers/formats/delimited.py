"""Delimited text: with a header, with R's short header, or with none (GEMS and HTSeq)."""

from __future__ import annotations

from collections.abc import Callable

from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import count
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.header import read_head, take_header
from gemsdx.readers.layout.headless import without_header
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Lines, open_lines, trimmed

_NAMES = {"\t": "TSV", ",": "CSV", " ": "space-separated text"}


def read(file: DataFile) -> RawTable | HeadedTable:
    with open_lines(file.path) as lines:
        return read_lines(file, lines)


def read_lines(
    file: DataFile,
    lines: Lines,
    separator: str | None = None,
    body: Callable[..., Cells] = read_cells,
) -> RawTable | HeadedTable:
    """`body` reads what follows the header, as `read_cells` does."""
    head, clues = read_head(lines, separator), Clues(file)
    above, header = take_header(head, lines, clues)
    if not header:
        return without_header(file, head, body(lines, head.dialect, head.width))
    notes = []
    if titles := [cells for cells in head.titles if not cells[0].startswith(("#", "```"))]:
        first = next(cell for cell in titles[0] if cell)[:60]
        notes.append(f"Skipped {count(len(titles), 'line')} above the header, from '{first}'.")

    name = _NAMES.get(head.dialect.separator, "delimited text")
    if len(header) == head.width - 1 and any(row[-1] for row in head.rows):
        header, above, name = ["", *header], above and ["", *above], "R table"
    elif not any(any(row[len(trimmed(header)) :]) for row in head.rows):
        header = header[: max(head.width, len(trimmed(header)))]
    elif not header[-1]:
        header = [*header, *[""] * (head.width - len(header))]
    cells = body(lines, head.dialect, len(header), clues.spelled(header), clues.is_spelled)
    return HeadedTable(header, cells, above, _producer(header) or name, notes)


def _producer(header: list[str]) -> str | None:
    if header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]:
        return "featureCounts"
    return "cBioPortal" if header[0] in ("Hugo_Symbol", "Entrez_Gene_Id") else None
