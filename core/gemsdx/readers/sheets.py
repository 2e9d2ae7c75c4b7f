"""Small tables of text: sample sheets, CLS files and gene maps."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from gemsdx.contracts.reading import DataFile
from gemsdx.errors import GemsError
from gemsdx.readers import limits
from gemsdx.readers.dispatch import opened, reading
from gemsdx.readers.formats import cls, excel, foreign, geo, r, signatures, soft
from gemsdx.readers.layout.header import is_band, read_head
from gemsdx.readers.text import Lines, open_lines, trimmed


@dataclass(eq=False)
class Sheet:
    """Its first row is usually its header."""

    path: Path
    rows: list[list[str]]
    # A CLS file has no ids, so its single column is matched by position.
    positional: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        """The cells that may be sample ids."""
        rows = [] if self.positional else self.rows[1:] or self.rows
        return {cell for row in rows for cell in row[:3]}


def is_workbook(path: Path) -> bool:
    return signatures.is_workbook(opened(DataFile(path), path))


def read_sheet(path: Path) -> Sheet:
    file = opened(DataFile(path), path)
    with reading(path):
        if signatures.is_workbook(file):
            rows, notes, _ = excel.open_sheet(file)
            return Sheet(path, _rows(excel.as_lines(file, rows), "\t"), notes=notes)
        if signatures.is_r(file):
            return Sheet(path, r.read_sheet(file))
        if kind := foreign.kind_of(file)[0]:
            raise GemsError(f"{path.name} is {kind}, not a table of text. Save it as CSV.")
        with open_lines(path) as lines:
            if signatures.is_cls(file):
                labels, notes = cls.read(lines)
                return Sheet(path, [[label] for label in labels], True, notes)
            if signatures.is_series_matrix(file):
                fields = geo.read_metadata(lines)
                return Sheet(path, [list(fields), *map(list, zip(*fields.values(), strict=True))])
            if signatures.is_soft(file):
                return Sheet(path, soft.read_sheet(lines))
            return Sheet(path, _rows(lines))


def _rows(lines: Lines, separator: str | None = None) -> list[list[str]]:
    head = read_head(lines, separator)
    rows: list[list[str]] = []
    width = max(head.width, len(trimmed(head.rows[0])))
    for line in lines:
        cells = trimmed(head.dialect.cells(line, lines))
        if not cells or line.startswith((b"!", b"```")):
            continue
        if not rows and len(head.rows[0]) == width - 1 and any(r[-1] for r in head.rows[1:]):
            cells.insert(0, "")  # R leaves its row names without a heading
        if len(cells) > width:
            raise lines.error(f"the row has {len(cells)} cells, not {width}. Check its quotes.")
        limits.check(lines.path, len(rows) * width, limits.MAX_SHEET_CELLS, "cells in a sheet")
        rows.append(cells + [""] * (width - len(cells)))
    return (
        rows[1:] if is_band(rows) and not any(rows[1][-1] == row[-1] for row in rows[2:]) else rows
    )
