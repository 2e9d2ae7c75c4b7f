"""Sample sheets and CLS files, and how their labels reach the samples."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from gemsdx.data.vocabulary import COUNTER, Role, find, role
from gemsdx.errors import GemsError, listed
from gemsdx.readers import cls, excel, geo, limits
from gemsdx.readers.formats import binary_format, reading, text_format
from gemsdx.readers.head import read_head
from gemsdx.readers.table import Request, Table, count
from gemsdx.readers.text import Lines, open_lines, trimmed

_FILE_PARTS = re.compile(
    r".*[/\\]|(\.(sorted|bam|sam|cel|gz|htseq|counts?|txt|tsv))+$", re.IGNORECASE
)


@dataclass
class Sheet:
    """A small table of text. Its first row is usually its header."""

    path: Path
    rows: list[list[str]]
    # A CLS file has no ids, so its single column is matched by position.
    positional: bool = False
    notes: list[str] = field(default_factory=list)


def read_sheet(path: Path, worksheet: str | None = None) -> Sheet:
    with reading(path):
        kind = binary_format(path)
        if kind == "excel":
            lines, notes = excel.open_sheet(Request(path, sheet=worksheet))
            return Sheet(path, _rows(lines, "\t"), notes=notes)
        if kind:
            raise GemsError(f"{path.name} must be delimited text or a spreadsheet. Save it as CSV.")
        with open_lines(path) as lines:
            kind = text_format(lines)
            if kind == "cls":
                labels, notes = cls.read(lines)
                return Sheet(path, [[label] for label in labels], True, notes)
            if kind == "geo":
                fields = geo.read_metadata(lines)
                return Sheet(path, [list(fields), *map(list, zip(*fields.values(), strict=True))])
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
    return rows


def _loose(sample: str) -> str:
    """An id without what R, a spreadsheet or a file name adds to it."""
    plain = re.sub(r"[\W_]", ".", _FILE_PARTS.sub("", sample)).casefold()
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"^x(?=\d)", "", plain))


def _matches(samples: list[str], ids: list[str]) -> dict[str, str]:
    """Each sample's id in the sheet: the same text, or a near one that leaves no doubt."""
    known, own = set(ids) - {""}, set(samples)
    found = {sample: sample for sample in samples if sample in known}
    if len(found) < len(own):
        theirs, ours = known - own, own - known
        near = {_loose(name): name for name in theirs}
        uses = Counter(map(_loose, [*theirs, *ours]))
        found |= {s: near[_loose(s)] for s in ours if _loose(s) in near and uses[_loose(s)] == 2}
    return found


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _column_of_ids(
    name: str, columns: list[list[str]], matches: list[dict[str, str]], id_name: str
) -> int:
    """Where ids are small numbers, a sheet's row numbers or run order can pass for them."""
    heads = [column[0] for column in columns]
    ranked = sorted(
        range(len(columns)),
        key=lambda j: (len(matches[j]), role(heads[j]) is Role.SAMPLE_ID),
        reverse=True,
    )

    def rows_by(j: int) -> dict[str, int]:
        places = {cell: i for i, cell in enumerate(columns[j])}
        return {sample: places[cell] for sample, cell in matches[j].items()}

    best = rows_by(ranked[0])
    rivals = ranked[:1] + [
        j
        for j in ranked[1:]
        if 2 * len(matches[j]) > len(best)
        and len(set(cells := [*filter(None, columns[j])])) == len(cells)
        and any(best.get(sample, row) != row for sample, row in rows_by(j).items())
    ]
    vague = [j for j in rivals if COUNTER.fullmatch(heads[j]) or role(heads[j]) is Role.ID]
    for chosen in (
        rivals,
        [j for j in rivals if not COUNTER.fullmatch(heads[j]) and find(heads[j], [id_name])],
        [j for j in rivals if role(heads[j]) is Role.SAMPLE_ID],
        [j for j in vague if not _counts_up(columns[j][1:])],
    ):
        if len(chosen) == 1:
            return chosen[0]
    titles = listed(f"'{heads[j]}'" if heads[j] else f"column {j + 1}" for j in sorted(rivals))
    raise GemsError(
        f"Several columns of {name} could hold the sample ids, and would give different labels: "
        f"{titles}. Head the right one 'sample', and delete or rename the others."
    )


def join(table: Table, sheet: Sheet) -> list[str]:
    """Add the sheet's columns to the table, and give their names."""
    name = sheet.path.name
    table.notes += sheet.notes
    if sheet.positional:
        if len(sheet.rows) != len(table.X):
            raise GemsError(
                f"{name} has {len(sheet.rows)} labels, but the data has {len(table.X)} samples. "
                "Give the CLS file that belongs to this data."
            )
        table.columns["class"], table.diagnosis = [row[0] for row in sheet.rows], "class"
        table.declared_classes = table.columns["class"]
        return ["class"]
    if table.samples is None:
        raise GemsError(
            f"The data has no sample ids, so {name} cannot be joined to it. Add a column of ids "
            "(--id-column names it), or give a CLS file, which is matched by position."
        )
    columns = [list(column) for column in zip(*sheet.rows, strict=True)]
    matches = [_matches(table.samples, column) for column in columns]
    at = _column_of_ids(name, columns, matches, table.id_name)
    match = matches[at]
    if not match:
        raise GemsError(
            f"No column of {name} holds the data's sample ids ({listed(table.samples, 3)}); its "
            f"last row is {listed(sheet.rows[-1], 4)}. Add a column with those ids."
        )
    header, *rows = sheet.rows
    if header[at] in match.values():
        header, rows = [f"column {j + 1}" for j in range(len(header))], sheet.rows
        if len(header) == 2:
            header[1 - at] = "class"
    by_id: dict[str, list[str]] = {}
    wanted = set(match.values())
    for row in rows:
        if by_id.setdefault(row[at], row) != row and row[at] in wanted:
            raise GemsError(f"{name} has two different rows for '{row[at]}'. Delete one.")
    added = []
    for j, title in enumerate(header):
        cells = [by_id[match[s]][j] if s in match else "" for s in table.samples]
        if j == at or not any(cells):
            table.ignored.append(title)
            continue
        title = title or f"column {j + 1}"
        if title in added and table.columns[title] != cells:
            raise GemsError(f"{name} has two different columns named '{title}'. Rename one.")
        if (own := find(title, table.columns)) and table.columns.pop(own) != cells:
            table.notes.append(f"'{title}' differs in {name} and in the data: {name} is used.")
        table.columns[title] = cells
        added.append(title)
    table.notes += _join_notes(name, table.samples, match, len(by_id))
    return added


def _join_notes(name: str, samples: list[str], match: dict[str, str], rows: int) -> list[str]:
    notes = []
    if near := [f"{ours} as {theirs}" for ours, theirs in sorted(match.items()) if ours != theirs]:
        notes.append(
            f"Found {count(len(near), 'sample')} spelled otherwise in {name}: {listed(near, 3)}."
        )
    if absent := [sample for sample in samples if sample not in match]:
        notes.append(f"{name} has no row for {count(len(absent), 'sample')}: {listed(absent, 4)}.")
    if extra := rows - len(match):
        notes.append(f"Ignored {count(extra, 'row')} of {name} for samples not in the data.")
    return notes
