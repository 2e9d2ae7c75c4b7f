"""Spreadsheets. A worksheet is read as the delimited table that it shows."""

from __future__ import annotations

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.vocabulary import spell
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.formats import delimited
from gemsdx.readers.text import Lines, open_bytes

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read(file: DataFile) -> RawTable | HeadedTable:
    lines, notes = open_sheet(file)
    table = delimited.read_lines(file, lines, "\t")
    return replace(table, format=file.path.suffix[1:].lower(), notes=notes + table.notes)


def open_sheet(file: DataFile) -> tuple[Lines, list[str]]:
    """The worksheet that was asked for, or else the largest, as tab-separated lines."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    _check_size(file)
    with (
        open_bytes(file.path) as content,
        CalamineWorkbook.from_filelike(content) as book,
    ):
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        wanted = (
            [file.choose(file.options.sheet, names, "worksheet")] if file.options.sheet else names
        )
        # The library cannot tell which cells are merged in OpenDocument.
        merges = file.path.suffix.lower() != ".ods"
        sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in wanted)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    notes = []
    if len(wanted) > 1:
        others = listed(name for name in names if name != sheet.name)
        notes.append(
            f"Read the largest worksheet, '{sheet.name}'; {setting('sheet')} picks from: {others}."
        )

    def rows() -> Iterator[bytes]:
        for row in _unmerged(sheet, sheet.merged_cell_ranges if merges else []):
            yield "\t".join(map(_cell, row)).encode()

    return Lines(file.path, rows()), notes


def _unmerged(sheet: Any, ranges: Sequence[Any]) -> Iterator[list[object]]:
    """The rows, with a merged cell's value in each of its cells, unless it is a title."""
    if not sheet.height:
        return
    margin, waiting = sheet.start[1], sorted(ranges, reverse=True)
    spread: list[tuple[int, range, object]] = []
    for number, row in enumerate(sheet.iter_rows()):
        while waiting and waiting[-1][0][0] <= number:
            (_, left), (bottom, right) = waiting.pop()
            columns = range(left - margin, min(right - margin + 1, len(row)))
            if columns and left >= margin and row.count("") < len(row) - 1:
                spread.append((bottom, columns, row[columns[0]]))
        spread = [each for each in spread if each[0] >= number]
        for _, columns, value in spread:
            row[columns.start : columns.stop] = [value] * len(columns)
        yield row


def _cell(value: object) -> str:
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    text = " ".join(str(value).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _check_size(file: DataFile) -> None:
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(file.path, size, limits.MAX_SHEET_BYTES, "bytes in a spreadsheet")
        for name in archive.namelist():
            with archive.open(name) as member:
                match = _DIMENSION.search(member.read(4096))
            if match:
                width = sum((c - 64) * 26**i for i, c in enumerate(match[1][::-1]))
                cells = width * int(match[2])
                limits.check(file.path, cells, limits.MAX_SHEET_CELLS, "cells in a worksheet")
