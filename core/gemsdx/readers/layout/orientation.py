"""Which column names a table's rows, and whether those rows are samples or genes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.names import best_known, count_shared, sample_of_file
from gemsdx.data.vocabulary import (
    COUNTER,
    ENDS_IN_ID,
    GENE_LIKE,
    SAMPLE_LIKE,
    Role,
    counts_up,
    find,
    find_all,
    is_code,
    key,
    role,
    where,
)
from gemsdx.errors import listed, setting
from gemsdx.readers.draft import Draft, numbered_ids
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.fields import separate
from gemsdx.readers.layout.samples import measure

_ABOUT_SAMPLES = (Role.DIAGNOSIS, Role.SPLIT, Role.PATIENT)
_OF_SAMPLES = (Role.SAMPLE_ID, Role.PATIENT)
_NUMBERED_SAMPLE = re.compile(r"(s|smp|pt|pat|subj|subject|case)[\W_]?\d+$", re.IGNORECASE)
_NUMBERED_GENE = re.compile(r"(g|probe|feature)[\W_]?\d+$", re.IGNORECASE)
_MOST_SAMPLES = 5000
_LOOK = 2000


def arrange(file: DataFile, table: HeadedTable) -> Draft:
    """A table with a header, in either orientation."""
    header, grid, clues = table.header, table.cells, Clues(file)
    if not len(grid.values):
        raise file.error("there is a header but no row of values. Export the table again.")
    notes = list(table.notes)
    if _is_row_of_classes(clues, header, grid):
        samples = numbered_ids("column ", len(header))
        raw = RawTable(grid.T, grid.column(0), samples, {header[0]: header}, not_samples=[0])
        return replace(separate(file, raw), samples=None, format=table.format or "")
    at = _id_column(clues, header, grid)
    ids, corner = (None, "") if at is None else (grid.column(at), header[at])
    side: str | None = file.options.samples_in
    if side == "columns" and ids is None:
        raise file.error(f"no column names the genes. Name it with {setting('id_column')}.")
    if ids and not side:
        names = [name for j, name in enumerate(header) if j != at]
        side = next(filter(None, _sides(clues, corner, names, ids, grid)), None)
        side = side or by_shape(file, len(ids), len(names), notes, corner)
    counters = _row_counters(clues, header, grid, at)
    skip = counters if at is None else [at, *counters]
    if ids and side == "columns":
        above = (table.above + [""] * len(header))[: len(header)]
        facts = {above[0] or "top row": above} if table.above else {}
        raw = RawTable(grid.T, ids, header, facts, not_samples=skip)
    else:
        raw = RawTable(grid, header, ids, not_genes=skip, samples_in="rows")
        if table.above:
            notes.append(f"Skipped the row above the header: {listed(table.above, 4)}.")
    raw.format, raw.notes = table.format, notes
    draft = separate(file, raw, guessed=True)
    if draft.samples and len(draft.samples) == 1 and measure(draft.samples[0])[0] == "":
        draft.samples = [sample_of_file(file.path.name) or file.path.stem]  # headed only TPM, say
    draft.ignored += [header[j] for j in counters]
    draft.id_name = corner
    draft.honoured.add("id_column")
    return draft


def _is_row_of_classes(clues: Clues, header: list[str], grid: Cells) -> bool:
    """Whether the header gives each column's diagnosis in place of its id."""
    is_target = role(header[0]) is Role.DIAGNOSIS or find(clues.target or "\t", header[:1])
    if not is_target or clues.file.options.samples_in == "rows":
        return False
    repeats = 2 * len(set(header[1:])) <= len(header) - 1
    return repeats and len(set(grid.column(0))) > len(grid.values) / 2


def _row_counters(clues: Clues, header: list[str], grid: Cells, at: int | None) -> list[int]:
    """The leading columns of row numbers: pandas and R add one each time that they save a table."""
    found, asked = [], [*clues.file.options.keep, *clues.aside]
    for j, name in enumerate(header):
        if j == at:
            continue
        values, unnamed = grid.values[:, j], COUNTER.fullmatch(name) or role(name) is Role.ID
        wanted = name in clues.file.expected_genes or find_all(asked, [name])
        is_counter = unnamed and not wanted and (values == np.round(values)).all()
        if is_counter and name in ("X", "V1"):  # these may name a gene or a sample too
            numbers_rows = np.ptp(values) + 1 == len(set(values)) == len(values)
            is_counter = (numbers_rows or j < (at or 0)) and "V2" not in header
        if not is_counter:
            break
        found.append(j)
    return found


def _id_column(clues: Clues, header: list[str], grid: Cells) -> int | None:
    file = clues.file
    if file.options.id_column:
        return header.index(file.choose(file.options.id_column, header, "column"))
    roles = {j: role(header[j]) for j in where(role, header)}
    roles = {j: each for j, each in roles.items() if header[j] not in file.expected_genes}
    first_with = {each: j for j, each in reversed(roles.items())}
    genes = [j for j in roles if roles[j] is Role.GENE_ID]
    if len(genes) > 1 and file.known_genes:
        return genes[best_known(file.known_genes, [grid.column(j) for j in genes])]
    first = grid.column(0)
    is_text = np.isnan(grid.values[:, 0]).all() and any(first)
    distinct = len(set(first)) / len(first)
    are_row_names = is_text and not header[0] and distinct > 0.5
    if are_row_names or roles.get(0) in (Role.SAMPLE_ID, Role.GENE_ID):
        return 0
    if Role.SAMPLE_ID in first_with:
        return first_with[Role.SAMPLE_ID]
    if not genes and (later := _later_ids(clues, header, grid, first)):
        return later
    if is_text and distinct > 0.5 and roles.get(0) in (None, Role.ID):
        is_target = find(clues.target or "\t", header[:1])
        if not is_target and (distinct == 1 or not clues.is_named(header[0])):
            return 0
    if genes or Role.ID in first_with:
        names = [j for j in genes if np.isnan(grid.values[:, j]).any()]
        return (names or genes)[0] if genes else first_with[Role.ID]
    if (at := first_with.get(Role.PATIENT)) is not None and len(set(grid.column(at))) == len(first):
        return at
    if header[0] in file.expected_genes or clues.is_named(header[0]) or 0 in roles:
        return None
    if not header[0] or is_code(header[0], np.round(grid.values[:, 0])):
        return 0 if any(first) else None
    return 0 if distinct == 1 and _are_integer_ids(file, first, grid.values) else None


def _later_ids(clues: Clues, header: list[str], grid: Cells, first: list[str]) -> int | None:
    """The column of ids that follows descriptions or row numbers, best the one that is known."""
    sentences = 2 * sum(cell.count(" ") > 1 for cell in first[:50]) > len(first[:50])
    described = sentences or role(header[0]) is Role.ANNOTATION
    numbered = COUNTER.fullmatch(header[0]) and counts_up(first)
    if not (described or numbered) or clues.recognised(set(first)):
        return None
    known = {}
    for j, name in enumerate(header[1:10], 1):
        if np.isnan(grid.values[:, j]).all() and not clues.is_named(name):
            cells = grid.column(j)
            are_genes = any(map(GENE_LIKE.match, cells[:_LOOK])) or role(name) is Role.ID
            are_ids = (ENDS_IN_ID.fullmatch(name) or are_genes) and len(set(cells)) == len(cells)
            if are_genes if described else are_ids:
                known[j] = clues.recognised(set(cells))
    return max(known, key=known.__getitem__, default=None)


def _are_integer_ids(file: DataFile, cells: list[str], values: Floats) -> bool:
    if len(cells) < 4 or not all(cell.isdigit() for cell in cells):
        return False
    others = values[:_LOOK, 1:100]
    others = others[np.isfinite(others)]
    known = len((file.known_genes | file.known_samples).intersection(cells))
    stand_out = 2 * int(np.count_nonzero(others % 1)) > len(others)
    return counts_up(cells) or stand_out or 2 * known > len(cells)


def _side(across: float, down: float) -> str | None:
    """Where the samples are, given the signs of genes across the header and down the ids."""
    return "rows" if across > 2 * down else "columns" if down > 2 * across else None


def _sides(
    clues: Clues, corner: str, names: list[str], ids: list[str], grid: Cells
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

    file = clues.file
    yield _side(*(len(find_all(clues.aside, cells)) for cells in (names, ids)))
    if file.known_genes:
        yield _side(*count_shared(file.known_genes, [telling(names), telling(ids)]))
    if known := set(map(key, file.known_samples)):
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
    if file.sample_count:
        samples = [name for name in names if role(name) is None]
        yield _side(len(ids) == file.sample_count, len(samples) == file.sample_count)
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


def by_shape(file: DataFile, height: int, width: int, notes: list[str], corner: str = "") -> str:
    """The last resort: genes far outnumber samples."""
    # "sample" may head a column of samples, or begin their row: in Xena's and transposed tables.
    disputed = role(corner) in _OF_SAMPLES and height < _MOST_SAMPLES
    if disputed or not _far_more(max(height, width), min(height, width)):
        raise file.error(
            f"nothing shows whether the samples are the {height:,} rows or the {width:,} columns. "
            f"Say which with {setting('samples_in', 'rows')} or {setting('samples_in', 'columns')}."
        )
    side = "rows" if width > height else "columns"
    notes.append(
        f"Only the shape suggests that the samples are in {side}. "
        f"If they are not, say so with {setting('samples_in')}."
    )
    return side
