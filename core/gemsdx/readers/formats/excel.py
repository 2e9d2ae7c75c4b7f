"""Spreadsheets. The top of a worksheet is understood as the delimited text that it shows."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import each_number, spell, tidy
from gemsdx.errors import listed, setting
from gemsdx.readers.formats import delimited
from gemsdx.readers.formats.workbooks import Merged, survey
from gemsdx.readers.text import Dialect, Lines, open_bytes

_Row = list[object]
_CELLS_AT_ONCE = 200_000


def read(file: DataFile) -> RawTable | HeadedTable:
    rows, notes, name = open_sheet(file)
    top: list[_Row] = []

    def remembered() -> Iterator[_Row]:
        for row in rows:
            top.append(row)
            yield row

    def body(lines: Lines, dialect: Dialect, width: int, *_: Any) -> Cells:
        unread = top[lines.number - 1 :] if next(lines, None) is not None else []
        return _cells(_without_remarks(chain(unread, rows)), dialect.decimal, width)

    table = delimited.read_lines(file, as_lines(file, remembered()), "\t", body)
    table.format, table.notes = name, notes + table.notes
    return table


def open_sheet(file: DataFile) -> tuple[Iterator[_Row], list[str], str]:
    """The rows of the worksheet that was asked for, or else the largest; notes; and the format."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with open_bytes(file.path) as content:
        merges = survey(file, content)
        content.seek(0)
        with CalamineWorkbook.from_filelike(content) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            asked = file.options.sheet
            wanted = [file.choose(asked, names, "worksheet")] if asked else names
            sheets = (book.get_sheet_by_name(n, load_merged_cells=merges is None) for n in wanted)
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    notes = []
    if len(wanted) > 1:
        others = listed(name for name in names if name != sheet.name)
        notes.append(
            f"Read the largest worksheet, '{sheet.name}'; {setting('sheet')} picks from: {others}."
        )
    ranges = sheet.merged_cell_ranges if merges is None else merges.get(sheet.name, [])
    name = "ods" if b"opendocument" in file.start else "xlsx" if file.start[:2] == b"PK" else "xls"
    return _unmerged(sheet, ranges), notes, name


def as_lines(file: DataFile, rows: Iterable[_Row]) -> Lines:
    """Rows as tab-separated text."""

    def quoted(value: object) -> str:
        text = _text(value)
        return '"' + text.replace('"', '""') + '"' if '"' in text else text

    return Lines(file.path, ("\t".join(map(quoted, row)).encode() for row in rows))


def _unmerged(sheet: Any, ranges: Sequence[Merged]) -> Iterator[_Row]:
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


def _without_remarks(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Without empty rows, or sentences that follow one and have no row after them."""
    held: list[_Row] | None = None
    for row in rows:
        alone = row[-1] == "" and not any(_text(cell) for cell in row[1:])
        if alone and not _text(row[0]):
            held = held or []
        elif alone and held is not None and " " in _text(row[0]):
            held.append(row)
        else:
            yield from (*(held or ()), row)
            held = None


def _cells(rows: Iterator[_Row], decimal: str, width: int) -> Cells:
    """Numbers are taken as they are stored, and only the other cells as text."""
    blocks, places, done = [np.empty((0, width))], [np.empty(0, np.intp)], 0
    words: list[str] = []
    while block := list(islice(rows, 1 + _CELLS_AT_ONCE // width)):
        cells = np.array(block, object).ravel()
        others = np.flatnonzero(np.frompyfunc(type, 1, 1)(cells) != float)  # noqa: E721
        texts = [tidy(_text(cell)) if cell != "" else "" for cell in cells[others]]
        cells[others] = np.array(each_number(texts, decimal), np.float64)
        blocks.append(cells.astype(np.float64).reshape(-1, width))
        places.append(done + others[np.array([bool(text) for text in texts], bool)])
        words += filter(None, texts)
        done += cells.size
    at = np.divmod(np.concatenate(places), width)
    return Cells(np.concatenate(blocks), at[0], at[1], np.array(words, object))


def _text(value: object) -> str:
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return " ".join(str(value).split())
