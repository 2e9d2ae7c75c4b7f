"""Each sample's patient, fold and batch, from the table's columns or its ids."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.data.dataset import Dataset, part_of_split
from gemsdx.data.vocabulary import NO_LABEL, Role, find, holds_patients, key, number, role
from gemsdx.errors import GemsError, listed, suggestion
from gemsdx.readers.classes import labels_of, unify
from gemsdx.readers.table import Table

# A column such as is_train answers yes or no.
_FLAG = re.compile("(is|in)?(train|test|valid|holdout)(ing|ation)?(set)?")
_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def column_name(table: Table, name: str, flag: str) -> str:
    """The column that an option names, as the file spells it."""
    if table.samples and table.id_name and find(name, [table.id_name]):
        table.columns.setdefault(table.id_name, table.samples)
    if found := find(name, table.columns):
        return found
    choices = suggestion(name, table.columns) if table.columns else "It holds only genes."
    raise GemsError(
        f"The data has no column '{name}' for {flag}. {choices} "
        "A sample sheet is added with --labels."
    )


def from_ids(samples: Sequence[str], pattern: str, flag: str) -> list[str]:
    """The part of each id that a regular expression, or its first group, matches."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise GemsError(f"{flag} '{pattern}' is not a regular expression: {error}.") from None
    matches = [expression.search(sample) for sample in samples]
    parts = [match[min(1, expression.groups)] if match else None for match in matches]
    if unmatched := [sample for sample, part in zip(samples, parts, strict=True) if not part]:
        raise GemsError(
            f"{flag} '{pattern}' does not match {listed(unmatched, 4)}. "
            "Write one that matches every id, such as '^[^_]+' for the part before a _."
        )
    return [str(part) for part in parts]


def typed(name: str, cells: list[str]) -> Labels:
    """A column as numbers if it holds nothing else, or else as text."""
    values = [number(cell) for cell in cells]
    is_id = role(name) in (Role.SAMPLE_ID, Role.ID, Role.PATIENT)
    if None in values or is_id or all(cell in NO_LABEL or cell == "None" for cell in cells):
        return np.array(unify(cells)[0])
    return np.array(values, float)


def complete(table: Table, ids: list[str], job: str, name: str) -> list[str]:
    """The patients, batches or folds in a column, with those that it lacks dealt with."""
    cells = labels_of(table, name)
    if lacking := [i for i, cell in enumerate(cells) if not cell]:
        who = f"'{name}' is empty for {listed((ids[i] for i in lacking), 4)}"
        if job == "folds":
            raise GemsError(f"{who}. Give every sample a fold, or leave it out with --exclude.")
        for i in lacking:
            cells[i] = f"{ids[i]} alone" if job == "groups" else "unknown"
        outcome = "each is its own patient" if job == "groups" else "their batch is 'unknown'"
        table.notes.append(f"{who}: {outcome}.")
    flag = _FLAG.fullmatch(key(name)) if job == "folds" else None
    if flag and all(cell.casefold() in _ANSWERS for cell in cells):
        trains = part_of_split(flag[2]) == "train"
        return ["train" if _ANSWERS[cell.casefold()] == trains else "test" for cell in cells]
    return cells


def undeclared_patients(table: Table, groups: Sequence[str] | None, excused: set[str]) -> list[str]:
    """A stop for each patient column whose repeats could fall into different folds."""
    stops = []
    for name, cells in table.columns.items():
        if name in excused or not holds_patients(name, cells):
            continue
        units = groups or [str(i) for i in range(len(cells))]
        pairs = {pair for pair in zip(unify(cells)[0], units, strict=True) if pair[0]}
        if split := sorted(p for p, n in Counter(p for p, _ in pairs).items() if n > 1):
            stops.append(
                f"'{name}' repeats ({listed(split, 3)}), and a patient who is in both training "
                f"and test makes the estimate too good. Pass --groups '{name}', or --exclude "
                f"'{name}' if these are not the same patients."
            )
    return stops


def join_copies(data: Dataset) -> Dataset:
    """Put the copies of one sample into one group, and into one of the user's folds."""
    if not data.copies:
        return data
    names = np.array(data.samples)
    sets = listed((" = ".join(names[copies]) for copies in data.copies), 4)
    notes = [f"Samples with identical values are kept in one fold: {sets}."]
    if data.y is not None and any(len(set(data.y[copies])) > 1 for copies in data.copies):
        notes.append("Some identical samples have different diagnoses: check their labels.")
    own = names if data.groups is None else data.groups
    first = np.unique(data.patients, return_index=True)[1]
    folds = None if data.folds is None else data.folds.copy()
    for copies in data.copies:
        if folds is not None and len(set(folds[copies])) > 1:
            trains = [i for i in copies if part_of_split(folds[i]) == "train"]
            fold = folds[data.patients == data.patients[copies[0]]] = folds[(trains or copies)[0]]
            notes.append(f"Put {listed(names[copies])} into the fold '{fold}'.")
    return data.replace(groups=own[first][data.patients], folds=folds, notes=data.notes + notes)
