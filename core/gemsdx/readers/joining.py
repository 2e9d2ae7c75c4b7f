"""How a sample sheet's columns reach the samples."""

from __future__ import annotations

from collections import Counter, defaultdict

from gemsdx.data.names import barcode, label_key, match_samples
from gemsdx.data.vocabulary import (
    COUNTER,
    ENDS_IN_ID,
    Role,
    count,
    counts_up,
    find,
    is_no_label,
    role,
)
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers.draft import Draft
from gemsdx.readers.sheets import Sheet

# For each sample, the rows of a sheet that are about it.
_Rows = dict[str, list[int]]


def sheets_of(table: int, tables: int, sheets: list[Sheet], by_order: bool = False) -> list[Sheet]:
    """The sheets that may be a table's. Where ids cannot tell, they come in the tables' order."""
    by_order = by_order or any(sheet.positional for sheet in sheets)
    return [sheets[table]] if by_order and len(sheets) == tables else sheets


def join_sheets(drafts: list[Draft], sheets: list[Sheet]) -> None:
    """Give each table the columns of every sheet that holds its ids."""
    everyone = Counter(sample for draft in drafts for sample in draft.samples or ())
    clash = any(n > 1 for n in everyone.values())
    joined: Counter[Sheet] = Counter()
    for i, draft in enumerate(drafts):
        for sheet in sheets_of(i, len(drafts), sheets, clash):
            found = (
                _by_position(draft, sheet)
                if sheet.positional
                else _by_id(draft, sheet, [*everyone])
            )
            if found:
                joined[sheet] += 1
                draft.notes += sheet.notes
    for sheet in sheets:
        name = sheet.path.name
        if sheet.positional and joined[sheet] != 1:
            raise GemsError(
                f"{name} has {len(sheet.rows)} labels, but the data has "
                f"{listed(len(draft.X) for draft in drafts)} samples. Give each table its own CLS "
                "file, in the order of the tables."
            )
        if not (joined[sheet] or everyone):
            raise GemsError(
                f"The data has no sample ids, so {name} cannot be joined to it. Add a column of "
                f"ids ({setting('id_column')} names it), or give a CLS file, which is matched by "
                "position."
            )
        if not joined[sheet]:
            raise GemsError(
                f"No column of {name} holds the data's sample ids ({listed(everyone, 3)}); its "
                f"last row is {listed(sheet.rows[-1], 4)}. Add a column with those ids."
            )


def _by_position(draft: Draft, sheet: Sheet) -> bool:
    if len(sheet.rows) != len(draft.X):
        return False
    draft.columns["class"], draft.diagnosis = [row[0] for row in sheet.rows], "class"
    draft.declared_classes = draft.columns["class"]
    draft.from_sheet.append("class")
    return True


def _by_id(draft: Draft, sheet: Sheet, everyone: list[str]) -> bool:
    name, samples = sheet.path.name, draft.samples
    if samples is None:
        return False
    columns = [list(column) for column in zip(*sheet.rows, strict=True)]
    matches = [_rows_of(samples, column) for column in columns]
    at = _column_of_ids(name, columns, matches, draft.id_name)
    if not (rows := matches[at]):
        at, rows = _by_other_column(draft, samples, columns)
    if not rows:
        return False
    header = sheet.rows[0]
    if headless := bool(_rows_of(everyone, header[at : at + 1])):
        header = [f"column {j + 1}" for j in range(len(header))]
        if len(header) == 2:
            header[1 - at] = "class"
    mixed = _tumour_and_normal(name, rows)
    titles: dict[str, list[str]] = {}
    for j, column in enumerate(columns):
        title = header[j] or f"column {j + 1}"
        cells = [
            _agreed(draft, name, title, s, [column[i] for i in rows.get(s, ())]) for s in samples
        ]
        if j == at or not any(cells):
            draft.ignored.append(header[j])
        elif titles.setdefault(title, cells) != cells:
            draft.disputed[title] = f"{name} has two different columns named '{title}'. Rename one."
        else:
            _add(draft, name, title, samples, cells)
            if mixed:
                draft.no_diagnosis[title] = mixed
    # A patient's id may stand for several barcodes.
    draft.disputed.pop(header[at], None)
    _note(draft, name, samples, rows, columns[at], len(sheet.rows) - (not headless))
    return True


def _agreed(draft: Draft, name: str, title: str, sample: str, cells: list[str]) -> str:
    """The value in a sample's rows. If they disagree, the column is disputed."""
    if len(cells) > 1 and (known := [cell for cell in cells if not is_no_label(cell)]):
        if len(set(map(label_key, known))) > 1:
            draft.disputed.setdefault(
                title,
                f"{name} has two different rows for '{sample}': its '{title}' is "
                f"{listed(dict.fromkeys(known), 3)}. Delete or correct one.",
            )
        return known[0]
    return cells[0] if cells else ""


def _add(draft: Draft, name: str, title: str, samples: list[str], cells: list[str]) -> None:
    """A sheet's column replaces the table's own, and completes another sheet's."""
    if earlier := find(title, draft.from_sheet):
        pairs = zip(samples, draft.columns[earlier], cells, strict=True)
        who = f"{name}, with the sheet before it,"
        draft.columns[earlier] = [_agreed(draft, who, earlier, s, both) for s, *both in pairs]
        return
    if (own := find(title, draft.columns)) and draft.columns.pop(own) != cells:
        draft.notes.append(f"'{title}' differs in {name} and in the data: {name} is used.")
    draft.columns[title] = cells
    draft.from_sheet.append(title)


def _rows_of(samples: list[str], ids: list[str]) -> _Rows:
    """By the same id, by another spelling that leaves no doubt, or by a TCGA barcode's start."""
    places = defaultdict(list)
    for i, cell in enumerate(ids):
        places[cell].append(i)
    places.pop("", None)
    rows = {sample: places[cell] for sample, cell in match_samples(samples, places).items()}
    if not (barcodes := {s: parts for s in samples if s not in rows and (parts := barcode(s))}):
        return rows
    patients = defaultdict(list)
    for cell in places:
        if parts := barcode(cell):
            patients[parts[0]].append((parts, cell))
    for sample, ours in barcodes.items():
        depths = {cell: _shared_parts(ours, theirs) for theirs, cell in patients.get(ours[0], ())}
        if deepest := max(depths.values(), default=0):
            rows[sample] = [i for cell in depths if depths[cell] == deepest for i in places[cell]]
    return rows


def _shared_parts(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    """How far two barcodes of one patient agree: 0 if they name different tissues."""
    same = [a == b for a, b in zip(ours, theirs, strict=False)]
    return 0 if False in same[:2] else [*same, False].index(False)


def _tumour_and_normal(name: str, rows: _Rows) -> str | None:
    """A refusal if one row is about both. TCGA's sample types 01 to 09 are tumours."""
    kinds: dict[int, dict[bool, str]] = defaultdict(dict)
    for sample, places in rows.items():
        if len(parts := barcode(sample)) > 1:
            kinds[places[0]][int(parts[1]) < 10] = sample
    if not (both := [pair for pair in kinds.values() if len(pair) > 1]):
        return None
    normal = both[0][False]
    patient, tissue, *_ = barcode(normal)
    end = normal.upper().index(patient[-4:], normal.upper().index("TCGA") + 7) + 4
    pattern = f"*TCGA{'?' * 8}{normal[end]}{tissue}*"
    return (
        f"One row of {name} would label both the tumour {both[0][True]} and the normal sample "
        f"{normal}. Leave the normal samples out with {setting('exclude', pattern)}, or give each "
        "sample a row of its own."
    )


def _by_other_column(
    draft: Draft, samples: list[str], columns: list[list[str]]
) -> tuple[int, _Rows]:
    """A sheet may be about patients or cell lines, in a column of ids that the table has too."""
    patients = [name for name in draft.columns if role(name) is Role.PATIENT]
    for j, (head, *_) in enumerate(columns):
        is_id = role(head) in (Role.PATIENT, Role.ID) or ENDS_IN_ID.fullmatch(head)
        alike = [find(head, draft.columns), *(patients if role(head) is Role.PATIENT else ())]
        for own in filter(None, alike if is_id else ()):
            found = _rows_of(draft.columns[own], columns[j])
            pairs = zip(samples, draft.columns[own], strict=True)
            if rows := {sample: found[cell] for sample, cell in pairs if cell in found}:
                return j, rows
    return 0, {}


def _column_of_ids(name: str, columns: list[list[str]], matches: list[_Rows], id_name: str) -> int:
    """Where ids are small numbers, a sheet's row numbers or run order can pass for them."""
    heads, most = [column[0] for column in columns], max(map(len, matches))

    def rank(j: int) -> tuple[bool, int, bool]:
        # A sample's barcode says more than its patient's, even if fewer samples have one.
        exact = 2 * len(matches[j]) >= most and len(barcode(columns[j][-1])) > 1
        return exact, len(matches[j]), role(heads[j]) is Role.SAMPLE_ID

    ranked = sorted(range(len(columns)), key=rank, reverse=True)
    best = matches[ranked[0]]
    rivals = ranked[:1] + [
        j
        for j in ranked[1:]
        if 2 * len(matches[j]) > len(best)
        and len(set(cells := [*filter(None, columns[j])])) == len(cells)
        and any(best.get(sample, rows) != rows for sample, rows in matches[j].items())
    ]
    vague = [j for j in rivals if COUNTER.fullmatch(heads[j]) or role(heads[j]) is Role.ID]
    for chosen in (
        rivals,
        [j for j in rivals if not COUNTER.fullmatch(heads[j]) and find(heads[j], [id_name])],
        [j for j in rivals if role(heads[j]) is Role.SAMPLE_ID],
        [j for j in vague if not counts_up(columns[j][1:])],
    ):
        if len(chosen) == 1:
            return chosen[0]
    titles = listed(f"'{heads[j]}'" if heads[j] else f"column {j + 1}" for j in sorted(rivals))
    raise GemsError(
        f"Several columns of {name} could hold the sample ids, and would give different labels: "
        f"{titles}. Head the right one 'sample', and delete or rename the others."
    )


def _note(
    draft: Draft, name: str, samples: list[str], rows: _Rows, ids: list[str], size: int
) -> None:
    if near := [f"{s} as {ids[rows[s][0]]}" for s in samples if s in rows and ids[rows[s][0]] != s]:
        found = count(len(near), "sample")
        draft.notes.append(f"Found {found} under another id in {name}: {listed(near, 3)}.")
    if absent := [sample for sample in samples if sample not in rows]:
        lacking = count(len(absent), "sample")
        draft.notes.append(f"{name} has no row for {lacking}: {listed(absent, 4)}.")
    if extra := size - len({i for places in rows.values() for i in places}):
        draft.notes.append(f"Ignored {count(extra, 'row')} of {name} for samples not in the data.")
