"""The top of a delimited table: its dialect, the titles above it, and its first rows."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

from gemsdx.data.vocabulary import number
from gemsdx.errors import GemsError
from gemsdx.readers import limits
from gemsdx.readers.text import Dialect, Lines, trimmed

_LOOK_LINES = 200
_LOOK_BYTES = 100_000
_REMARKS = (b"#", b"!", b"^", b"```")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_PLAIN = re.compile(r"-?[\d.]*\d")
_GROUPED = re.compile(r"0|[1-9]\d{0,2}(\.\d{3})*")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")


@dataclass
class Head:
    dialect: Dialect
    width: int
    # The first rows below the titles. They are still to be read from the lines.
    rows: list[list[str]]
    titles: list[list[str]]


def read_head(lines: Lines, separator: str | None = None) -> Head:
    """Skip what stands above the table, and look at its first rows."""
    seen = _look(lines)
    body = [line for _, line in seen if not line.startswith(_REMARKS) and line.strip(b'\t,; "')]
    if not body:
        raise GemsError(f"{lines.path.name} is empty. Export the table again.")
    dialect = Dialect(separator or _separator(body))
    ahead = Lines(lines.path, (line for _, line in seen))
    starts: list[int] = []
    rows: list[list[str]] = []
    for line in ahead:
        limits.check_shape(lines.path, 1, line.count(dialect.separator.encode()))
        start = ahead.number - 1
        split = dialect.cells if rows else dialect.names
        cells = split(line, () if line.startswith(_REMARKS) else ahead)
        if any(cells):
            starts.append(start)
            rows.append(cells)
    table = [i for i, start in enumerate(starts) if not seen[start][1].startswith(_REMARKS)]
    table = table or [len(rows) - 1]
    width = _commonest([len(rows[i]) for i in table[len(table) // 2 :]])
    usual = _commonest([_filled(rows[i]) for i in table[len(table) // 2 :]])
    first = next((i for i in table[:-1] if not _is_title(rows[i], rows[i + 1], usual)), table[-1])
    lines.put_back(seen[starts[first] :])
    if _has_decimal_commas(rows[first + 1 :] or rows[first:]):
        dialect = replace(dialect, decimal=",")
    return Head(dialect, width, rows[first:], rows[:first])


def _look(lines: Lines) -> list[tuple[int, bytes]]:
    seen, rows, size = [], 0, 0
    for line in lines:
        seen.append((lines.number, line))
        size += len(line)
        limits.check(lines.path, size, 10 * limits.MAX_LINE_BYTES, "bytes above the table")
        rows += bool(line.strip()) and not line.startswith(_REMARKS)
        longest = len(line) * 3 < size
        if rows >= _LOOK_LINES or (rows >= 4 and size > _LOOK_BYTES and longest):
            break
    return seen


def _commonest(values: list[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _separator(body: list[bytes]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    agreeing = {}
    bare = [re.sub(rb'"[^"]*"', b"", line) if b'"' in line else line for line in body]
    for separator in "\t;,|":
        if not any(separator.encode() in line for line in body):
            continue
        widths = [line.count(separator.encode()) for line in bare]
        if usual := _commonest(widths[len(widths) // 2 :]):
            agreeing[separator] = widths.count(usual)
    return "\t" if "\t" in agreeing else max(agreeing, key=agreeing.__getitem__, default=" ")


def _is_title(cells: list[str], below: list[str], usual: int) -> bool:
    if _filled(cells) == 1 and cells[0] and (usual > 2 or len(cells) > 1):
        return usual > 1
    if _filled(cells) == 1 and _filled(below) > 1:
        return usual > 2 or number(trimmed(below)[-1]) is None
    return len(cells) < usual - 1 or 2 * _filled(cells) < usual


def _has_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether numbers are written 1,5. A lone 1,234 could be either, and is refused later."""
    cells = [cell for row in rows for cell in row[1:500]]
    commas = [cell for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell)]
    if all(_THOUSANDS.fullmatch(cell) for cell in commas):
        return _has_thousands_points(cells)
    # A column of lists, such as exons 1,2, must not turn a table of decimal points.
    return len(commas) > sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells)


def _has_thousands_points(cells: list[str]) -> bool:
    """Whether whole numbers run up to 999 and go on as 1.234, which is then not a fraction."""
    numbers = []
    for cell in filter(_PLAIN.fullmatch, cells):
        numbers.append(cell.lstrip("-"))
        if not _GROUPED.fullmatch(numbers[-1]):
            return False
    whole = [cell for cell in numbers if "." not in cell]
    hundreds = {cell for cell in whole if len(cell) == 3}
    # What writes five as 5 does not write 1.2 as 1.200.
    padded = any("." in cell and cell.endswith("0") for cell in numbers) and set(whole) - {"0"}
    return bool(len(hundreds) >= 3 or padded) and len(whole) < len(numbers) < 5 * len(whole)
