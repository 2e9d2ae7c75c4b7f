"""The top of a delimited table: its dialect, the titles above it, and its header."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from gemsdx.data.vocabulary import THOUSANDS, Role, counts_up, number, role
from gemsdx.errors import GemsError
from gemsdx.readers import limits
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.text import Dialect, Lines, trimmed

_LOOK_LINES = 200
_LOOK_BYTES = 100_000
_REMARKS = (b"#", b"!", b"^", b"```")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_IDS = (Role.SAMPLE_ID, Role.ID, Role.GENE_ID)
_TITLES = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.DIAGNOSIS, Role.SPLIT)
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
    if all(THOUSANDS.fullmatch(cell) for cell in commas):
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
    if not (len(hundreds) >= 3 or padded) or not len(whole) < len(numbers) < 5 * len(whole):
        return False
    # Thousands go on from 1.000, while estimated counts have fractions at every size.
    return median(int(cell.partition(".")[0]) for cell in numbers if "." in cell) < 30


def take_header(head: Head, lines: Lines, clues: Clues) -> tuple[list[str], list[str]]:
    """The band above the header, and the header, taken from the lines. Either may be empty."""

    def next_row() -> list[str]:
        head.rows.pop(0)
        rows = (head.dialect.names(line, lines) for line in lines)
        return next(cells for cells in rows if any(cells))

    if _has_header(head, clues):
        return next_row() if is_band(head.rows) else [], next_row()
    if _is_commented_header(head):
        first, *others = head.titles.pop()
        return [], [first.lstrip("# "), *others]
    return [], []


def is_band(rows: list[list[str]]) -> bool:
    """Whether the first row names groups of columns, and the second the columns themselves."""
    if len(rows) < 3:
        return False
    upper, lower = trimmed(rows[0]), trimmed(rows[1])
    if len(set(lower[1:])) <= 0.9 * len(lower[1:]) or any(number(c) is not None for c in lower[1:]):
        return False
    repeats = len(set(upper[1:])) < min(len(upper[1:]), len(set(lower[1:])))
    heads_ids = role(lower[0]) in (*_IDS, Role.PATIENT) and len(set(upper) - {""}) < len(lower)
    return repeats or (heads_ids and lower[0] != rows[2][0] and role(upper[0]) not in _IDS[:1])


def _has_header(head: Head, clues: Clues) -> bool:
    first, *below = head.rows
    if not below:
        return number(first[-1], head.dialect.decimal) is None or len(first) == 1
    if len(first) == head.width - 1 or not first[0]:
        return True
    # A label such as "tumor" may open a table that has no header.
    if clues.is_named(first[0]) or role(first[0]) not in (None, Role.CLINICAL):
        return True
    value_of = partial(number, decimal=head.dialect.decimal)
    pairs = zip(map(value_of, first), map(value_of, below[-1]), strict=False)
    if any(value is None and other is not None and other == other for value, other in pairs):
        return True
    values, last = [*map(value_of, first)], [*map(value_of, below[-1])]
    if all(value is None for cell, value in zip(first, values, strict=True) if cell):
        return True
    words = {cell for cell, value in zip(first, values, strict=True) if value is None}
    words.difference_update(*below)
    if any(clues.is_named(word) or (len(word) > 2 and role(word) in _TITLES) for word in words):
        return True
    ids = [cell for cell, value in zip(first, values, strict=True) if cell and value is not None]
    if values[0] is None and len(ids) > 2 and ids[0] == "1" and counts_up(ids):
        return True
    # Only integer ids are left to tell from values: nearly all distinct, and known or unlike them.
    whole = {cell for cell in ids if cell.isdigit()}
    if len(ids) < 3 or len(whole) <= 0.9 * len(ids):
        return False
    fractions = sum(bool(v is not None and math.isfinite(v) and v % 1) for v in last)
    down = {row[0] for row in head.rows}
    return 2 * fractions > len(ids) or clues.recognised(whole) > clues.recognised(down)


def _is_commented_header(head: Head) -> bool:
    cells = head.titles[-1] if head.titles else [""]
    is_names = number(cells[-1]) is None or role(cells[0]) is not None
    return cells[0].startswith("#") and len(cells) == head.width and is_names
