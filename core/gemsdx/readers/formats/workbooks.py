"""What the library does not tell of a workbook: how far its cells reach, and which are merged."""

from __future__ import annotations

import re
import zipfile
from collections import defaultdict
from typing import IO, TypeAlias
from xml.etree import ElementTree

from gemsdx.contracts.reading import DataFile
from gemsdx.readers import limits

# The first and the last cell, each as a row and a column from 0.
Merged: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# The library lays out every cell up to the farthest, which is slow beyond this many.
_MANY_CELLS = 2_000_000


def survey(file: DataFile, content: IO[bytes]) -> dict[str, list[Merged]] | None:
    """Refuse what is too large. Gives each sheet's merged cells, or None if the library must."""
    if content.read(2) != b"PK":
        return None
    with zipfile.ZipFile(content) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(file.path, size, limits.MAX_SHEET_BYTES, "bytes in a spreadsheet")
        if "content.xml" in archive.namelist():
            return _open_document(file, archive)
        sheets = [name for name in archive.namelist() if re.fullmatch(r".*sheets/[^/]*\.xml", name)]
        merges = [_has_merges(file, archive.read(name)) for name in sheets]
    return None if any(merges) or not sheets else {}


def _has_merges(file: DataFile, xml: bytes) -> bool:
    def column(letters: bytes) -> int:
        return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))

    stated = _DIMENSION.search(xml, 0, 4096)
    height, width = (int(stated[2]), column(stated[1])) if stated else (0, 0)
    # Formatting alone stretches the stated size, and some programs state none.
    if height * width > max(_MANY_CELLS, len(xml)) or (not stated and len(xml) < 10 * _MANY_CELLS):
        cells = _FILLED_CELL.findall(xml)
        height = max((int(row) for _, row in cells), default=0)
        width = max(map(column, {letters for letters, _ in cells}), default=0)
        _check_reach(file, height, width, len(cells))
    limits.check(file.path, height * width, limits.MAX_SHEET_CELLS, "cells in a worksheet")
    return b"mergeCell " in xml


def _check_reach(file: DataFile, height: int, width: int, filled: int) -> None:
    limits.check(file.path, height * width, limits.MAX_SHEET_CELLS, "cells in a worksheet")
    if height * width > max(_MANY_CELLS, 50 * filled):
        raise file.error(
            f"a worksheet has only {filled:,} filled cells, but they reach to row {height:,} and "
            f"column {width:,}. Delete the stray cells far from the table; Ctrl+End goes there."
        )


def _open_document(file: DataFile, archive: zipfile.ZipFile) -> dict[str, list[Merged]]:
    def times(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    merges: dict[str, list[Merged]] = defaultdict(list)
    xml = archive.read("content.xml")
    if not re.search(rb'-spanned="|-repeated="\d{4}', xml):
        return merges
    found: list[Merged] = []
    row = height = width = filled = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table":
            _check_reach(file, height, width, filled)
            merges[element.get(f"{_TABLE}name", "")] = found
            found, row, height, width, filled = [], 0, 0, 0, 0
        elif element.tag == f"{_TABLE}table-row":
            column, rows = 0, times(element, "rows-repeated")
            for cell in element:
                bottom, right = times(cell, "rows-spanned") - 1, times(cell, "columns-spanned") - 1
                if bottom or right:
                    found.append(((row, column), (row + bottom, column + right)))
                column += times(cell, "columns-repeated")
                if cell.get(_VALUE_TYPE):
                    height, width = row + rows, max(width, column)
                    filled += rows * times(cell, "columns-repeated")
            row += rows
            element.clear()
    return merges
