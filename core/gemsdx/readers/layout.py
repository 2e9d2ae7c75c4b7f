"""Which column names a table's rows, and whether those rows are samples or genes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.data.vocabulary import (
    COUNTER,
    ENDS_IN_ID,
    GENE_LIKE,
    SAMPLE_LIKE,
    Role,
    find,
    key,
    role,
    where,
)
from gemsdx.readers.fields import ids_of, separate
from gemsdx.readers.grid import Grid
from gemsdx.readers.table import Request, Table

_ABOUT_SAMPLES = (Role.DIAGNOSIS, Role.SPLIT, Role.PATIENT)
_OF_SAMPLES = (Role.SAMPLE_ID, Role.PATIENT)
_NUMBERED_SAMPLE = re.compile(r"(s|smp|pt|pat|subj|subject|case)[\W_]?\d+$", re.IGNORECASE)
_NUMBERED_GENE = re.compile(r"(g|probe|feature)[\W_]?\d+$", re.IGNORECASE)
_MOST_SAMPLES = 5000
_LOOK = 2000


def arrange(request: Request, name: str, header: list[str], grid: Grid) -> Table:
    """A table with a header, in either orientation."""
    if not len(grid.values):
        raise request.error("there is a header but no row of values. Export the table again.")
    if _is_row_of_classes(request, header, grid):
        columns = ids_of("column ", len(header))
        table = separate(request, name, grid.T, grid.column(0), columns, "columns", [0])
        table.add_columns({header[0]: header}, columns)
        return replace(table, samples=None)
    at = _id_column(request, header, grid)
    ids = None if at is None else grid.column(at)
    corner = "" if at is None else header[at]
    names = header if at is None else header[:at] + header[at + 1 :]
    samples_in, notes = request.samples_in, []
    if ids is None and samples_in == "columns":
        raise request.error("no column names the genes. Name it with --id-column.")
    if ids is None:
        samples_in = "rows"
    elif samples_in is None:
        samples_in = next(filter(None, _clues(request, corner, names, ids, grid)), None)
        if samples_in is None:
            samples_in = _by_shape(request, corner, len(ids), len(names))
            notes.append(
                f"Only the shape suggests that the samples are in {samples_in}. "
                "If they are not, say so with --samples-in."
            )
    counters = _row_counters(request, header, grid, at)
    skip = counters if at is None else [at, *counters]
    if ids is not None and samples_in == "columns":
        table = separate(request, name, grid.T, ids, header, "columns", skip_samples=skip)
    else:
        table = separate(request, name, grid, header, ids, "rows", skip_fields=skip)
    table.notes[:0] = notes
    table.ignored += [header[j] for j in counters]
    table.id_name = corner
    return table


def looks_like_classes(values: Floats) -> bool:
    """Whether numbers are class codes: small integers that repeat, given the room."""
    known = values[~np.isnan(values)]
    small = bool(((known >= -1) & (known < 100) & (known == np.round(known))).all())
    return small and len(known) > 0 and (len(known) < 10 or len(set(known)) <= len(known) / 2 + 1)


def _is_row_of_classes(request: Request, header: list[str], grid: Grid) -> bool:
    """Whether the header gives each column's diagnosis in place of its id."""
    is_target = role(header[0]) is Role.DIAGNOSIS or find(request.target or "\t", header[:1])
    if not is_target or request.samples_in == "rows":
        return False
    repeats = 2 * len(set(header[1:])) <= len(header) - 1
    return repeats and len(set(grid.column(0))) > len(grid.values) / 2


def _row_counters(request: Request, header: list[str], grid: Grid, at: int | None) -> list[int]:
    """The leading columns of row numbers: pandas and R add one each time that they save a table."""
    found = []
    for j, name in enumerate(header):
        if j == at:
            continue
        values = grid.values[:, j]
        wanted = name in request.expected_genes or find(name, [*request.keep, *request.aside])
        unnamed = COUNTER.fullmatch(name) or role(name) is Role.ID
        is_counter = unnamed and not wanted and (values == np.round(values)).all()
        if is_counter and name in ("X", "V1"):  # these may name a gene or a sample too
            numbers_rows = np.ptp(values) + 1 == len(set(values)) == len(values)
            is_counter = (numbers_rows or j < (at or 0)) and "V2" not in header
        if not is_counter:
            break
        found.append(j)
    return found


def _id_column(request: Request, header: list[str], grid: Grid) -> int | None:
    if request.id_column:
        return request.choose_column(header)
    roles: list[Role | None] = [None] * len(header)
    marked = [j for j in where(role, header) if header[j] not in request.expected_genes]
    for j in marked:
        roles[j] = role(header[j])
    genes = [j for j in marked if roles[j] is Role.GENE_ID]
    if len(genes) > 1 and request.known_genes:
        return max(genes, key=lambda j: len(request.known_genes.intersection(grid.column(j))))
    first = grid.column(0)
    is_text = np.isnan(grid.values[:, 0]).all() and any(first)
    distinct = len(set(first)) / len(first)
    if roles[0] in (Role.SAMPLE_ID, Role.GENE_ID) or (is_text and not header[0] and distinct > 0.5):
        return 0
    if Role.SAMPLE_ID in roles:
        return roles.index(Role.SAMPLE_ID)
    if is_text and distinct > 0.5 and roles[0] in (None, Role.ID):
        is_target = find(request.target or "", header[:1]) and request.target
        if not is_target and (distinct == 1 or not request.is_named(header[0])):
            return 0
    if genes or Role.ID in roles:
        names = [j for j in genes if np.isnan(grid.values[:, j]).any()]
        return (names or genes)[0] if genes else roles.index(Role.ID)
    if Role.PATIENT in roles:
        patients = grid.column(at := roles.index(Role.PATIENT))
        if len(set(patients)) == len(patients):
            return at
    if header[0] in request.expected_genes or request.is_named(header[0]) or roles[0]:
        return None
    if not header[0] or ENDS_IN_ID.fullmatch(header[0]):
        return 0 if any(first) else None
    return 0 if distinct == 1 and _are_integer_ids(request, first, grid.values) else None


def _are_integer_ids(request: Request, cells: list[str], values: Floats) -> bool:
    if len(cells) < 4 or not all(cell.isdigit() for cell in cells):
        return False
    others = values[:_LOOK, 1:100]
    others = others[np.isfinite(others)]
    known = len((request.known_genes | request.known_samples).intersection(cells))
    counts_up = bool((np.diff(values[:, 0]) == 1).all()) and int(cells[0]) <= 1
    stand_out = 2 * int(np.count_nonzero(others % 1)) > len(others)
    return counts_up or stand_out or 2 * known > len(cells)


def _side(across: float, down: float) -> str | None:
    """Where the samples are, given the signs of genes across the header and down the ids."""
    return "rows" if across > 2 * down else "columns" if down > 2 * across else None


def _clues(
    request: Request, corner: str, names: list[str], ids: list[str], grid: Grid
) -> Iterator[str | None]:
    """What each clue says about the orientation, the surest first."""

    def matches(pattern: re.Pattern[str], cells: list[str]) -> int:
        return sum(bool(pattern.match(cell)) for cell in cells[:_LOOK] + cells[-5:])

    def mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
        return 2 * sum(bool(pattern.match(cell)) for cell in cells[:_LOOK]) > len(cells[:_LOOK])

    def about_samples(cells: list[str]) -> int:
        return sum(
            len(cells[j]) > 2 and role(cells[j]) in _ABOUT_SAMPLES for j in where(role, cells)
        )

    def telling(cells: list[str]) -> list[str]:
        # Small integers number samples as often as they name genes.
        if not any(map(str.isdecimal, cells)):
            return cells
        return [cell for cell in cells if not (cell.isdecimal() and int(cell) <= len(cells))]

    aside = {name.casefold() for name in request.aside}
    if aside:
        yield _side(*(len(aside.intersection(map(str.casefold, cells))) for cells in (names, ids)))
    if request.known_genes:
        sides = telling(names), telling(ids)
        # The exact names first, which is far quicker.
        yield _side(*(len(request.known_genes.intersection(cells)) for cells in sides))
        known = set(map(key, request.known_genes))
        yield _side(*(len(known.intersection(map(key, cells))) for cells in sides))
    if known := set(map(key, request.known_samples)):
        yield _side(
            *(len(known & set(map(key, cells))) / len(cells) for cells in (ids, names or [""]))
        )
    yield _side(*(about_samples(cells) for cells in (names, ids)))
    yield _side(
        matches(GENE_LIKE, names) + matches(SAMPLE_LIKE, ids),
        matches(GENE_LIKE, ids) + matches(SAMPLE_LIKE, names),
    )
    if role(corner) is Role.GENE_ID:
        yield "columns"
    if request.sample_count:
        samples = [name for name in names if role(name) is None]
        yield _side(len(ids) == request.sample_count, len(samples) == request.sample_count)
    if Role.ANNOTATION in map(role, names) and len(ids) > len(names):
        yield "columns"
    texts = np.bincount(grid.text().rows, minlength=1)
    if len(names) > 1 and texts.max() > len(names) and np.median(texts) <= 1:
        yield "columns"
    if {Role.DIAGNOSIS, Role.GROUPING}.intersection(map(role, names)):
        yield "rows"
    # G1, G2 may number groups of samples, so they count as genes only on the longer side.
    yield _side(
        mostly(_NUMBERED_SAMPLE, ids) + (len(names) > len(ids) and mostly(_NUMBERED_GENE, names)),
        mostly(_NUMBERED_SAMPLE, names) + (len(ids) > len(names) and mostly(_NUMBERED_GENE, ids)),
    )
    if role(corner) in _OF_SAMPLES and not _far_more(len(ids), len(names)):
        yield "rows"


def _far_more(many: int, few: int) -> bool:
    return many >= max(500, 5 * few)


def _by_shape(request: Request, corner: str, height: int, width: int) -> str:
    # "sample" may head a column of samples, or begin their row: in Xena's and transposed tables.
    disputed = role(corner) in _OF_SAMPLES and height < _MOST_SAMPLES
    if disputed or not _far_more(max(height, width), min(height, width)):
        raise request.error(
            f"nothing shows whether the samples are the {height:,} rows or the {width:,} columns. "
            "Say which with --samples-in rows or --samples-in columns."
        )
    return "rows" if width > height else "columns"
