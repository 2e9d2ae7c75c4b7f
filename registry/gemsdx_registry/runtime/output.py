"""Writing prediction rows as CSV, TSV, xlsx or JSON."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gemsdx.errors import GemsError

FORMATS = ("csv", "tsv", "xlsx", "json")

Rows = Sequence[Mapping[str, Any]]

# What a spreadsheet would run as a formula: all that starts like one, but a bare sign or a number.
_FORMULA = re.compile(r"(?![-+][\d.]*$)\s*[-+=@]")


def format_of(path: Path) -> str:
    """The format that a file's name asks for, if the file could be written."""
    kind = path.suffix.lower().removeprefix(".").replace("txt", "tsv")
    if kind not in FORMATS:
        raise GemsError(f"Cannot tell the format of {path}. End it in .csv, .tsv, .xlsx or .json.")
    if not path.parent.is_dir():
        raise GemsError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    return kind


def write(rows: Rows, path: str | Path) -> None:
    """Write the rows in the format of the file's name."""
    replace(Path(path), encode(rows, format_of(Path(path))))


def replace(path: Path, content: bytes) -> None:
    """Write a file whole, or leave it as it was. Its permissions, and a link to it, stay."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        if path.is_char_device() or path.is_fifo():
            path.write_bytes(content)
            return
        try:
            draft.touch()
            if target.is_file():
                shutil.copymode(target, draft)
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GemsError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def encode(rows: Rows, kind: str) -> bytes:
    """The rows as the content of a file in one of the `FORMATS`."""
    if kind == "json":
        return (json.dumps(rows, indent=2, allow_nan=False) + "\n").encode()
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    if kind == "xlsx":
        return _workbook(lines)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if kind == "csv" else "\t")
    writer.writerows(map(_inert, line) for line in lines)
    # Without the byte order mark, Excel garbles every letter outside ASCII.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _workbook(lines: list[list[Any]]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, text = book.add_worksheet("predictions"), book.add_format({"num_format": "@"})
        for row, line in enumerate(lines):
            for column, cell in enumerate(line):
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell, text)
                else:
                    sheet.write(row, column, cell)
        sheet.freeze_panes(1, 1)
        sheet.autofit(400)
    return content.getvalue()
