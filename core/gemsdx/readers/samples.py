"""Each sample's patient, fold and batch, from the table's columns or its ids."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.data.dataset import Dataset, part_of_split
from gemsdx.data.names import patient_of
from gemsdx.data.vocabulary import Role, count, find, holds_patients, key, numbers, role
from gemsdx.errors import GemsError, listed, setting, suggestion
from gemsdx.readers.classes import labels_of, unify
from gemsdx.readers.draft import Draft

# A column such as is_train answers yes or no.
_FLAG = re.compile("(is|in)?(train|test|valid|holdout)(ing|ation)?(set)?")
_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def column_name(draft: Draft, name: str, option: str, strict: bool = True) -> str:
    """The column that an option names, as the file spells it."""
    if draft.samples and draft.id_name and find(name, [draft.id_name]):
        draft.columns.setdefault(draft.id_name, draft.samples)
    if found := find(name, draft.columns):
        return found
    if option == "clinical" and not strict:
        raise GemsError(
            f"The model needs the clinical column '{name}', and the data has none. Add it to the "
            f"table, or give a sample sheet with {setting('labels')}."
        )
    choices = suggestion(name, draft.columns) if draft.columns else "It holds only genes."
    raise GemsError(
        f"The data has no column '{name}' for {setting(option)}. {choices} "
        f"A sample sheet is added with {setting('labels')}."
    )


def from_ids(samples: Sequence[str], pattern: str, option: str) -> list[str]:
    """The part of each id that a regular expression, or its first group, matches."""
    flag = setting(option)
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
    values = numbers(cells)
    is_id = role(name) in (Role.SAMPLE_ID, Role.ID, Role.PATIENT)
    if values is None or is_id or np.isnan(values).all():
        return np.array(unify(cells)[0])
    return values


def complete(draft: Draft, ids: list[str], job: str, name: str) -> list[str]:
    """The patients, batches or folds in a column, with those that it lacks dealt with."""
    cells = labels_of(draft, name)
    if lacking := [i for i, cell in enumerate(cells) if not cell]:
        who = f"'{name}' is empty for {listed((ids[i] for i in lacking), 4)}"
        if job == "folds":
            raise GemsError(
                f"{who}. Give every sample a fold, or leave it out with {setting('exclude')}."
            )
        for i in lacking:
            cells[i] = f"{ids[i]} alone" if job == "groups" else "unknown"
        outcome = "each is its own patient" if job == "groups" else "their batch is 'unknown'"
        draft.notes.append(f"{who}: {outcome}.")
    flag = _FLAG.fullmatch(key(name)) if job == "folds" else None
    if flag and all(cell.casefold() in _ANSWERS for cell in cells):
        trains = part_of_split(flag[2]) == "train"
        return ["train" if _ANSWERS[cell.casefold()] == trains else "test" for cell in cells]
    return cells


def undeclared_patients(
    draft: Draft, ids: list[str], groups: Sequence[str] | None, excused: set[str]
) -> list[str]:
    """A stop for each patient column whose repeats could fall into different folds."""
    stops = []
    for name, cells in draft.columns.items():
        if name in excused or not holds_patients(name, cells):
            continue
        labels, cohorts = unify(cells)[0], draft.cohorts or [""] * len(cells)
        units = groups or list(map(patient_of, ids))
        seen = {each for each in zip(labels, cohorts, units, strict=True) if each[0]}
        if split := sorted(p for (p, _), n in Counter(each[:2] for each in seen).items() if n > 1):
            stops.append(
                f"'{name}' repeats ({listed(split, 3)}), and a patient who is in both training "
                f"and test makes the estimate too good. Say {setting('groups', name)}, or "
                f"{setting('exclude', name)} if these are not the same patients."
            )
    return stops


def join_patients(data: Dataset) -> Dataset:
    """Name the patients that barcodes show, and put identical samples into one given fold."""
    names, notes = np.array(data.samples), list(data.notes)
    groups, folds = data.groups, data.folds
    if barcoded := data.barcoded:
        notes.append(
            f"By their TCGA barcodes, {count(len(barcoded), 'patient')} gave several samples, "
            f"which are kept in one fold: {listed(names[barcoded[0]], 3)}."
        )
        if groups is None:
            groups = np.array(list(map(patient_of, data.samples)))
    if folds is not None:
        folds = folds.copy()
        for copies in (copies for copies in data.copies if len(set(folds[copies])) > 1):
            # Near-copies are a judgement, for which the user's split is not redrawn.
            if not all(np.array_equal(data.X[i], data.X[copies[0]], True) for i in copies):
                continue
            trains = [i for i in copies if part_of_split(folds[i]) == "train"]
            fold = folds[data.patients == data.patients[copies[0]]] = folds[(trains or copies)[0]]
            notes.append(
                f"Put {listed(names[copies])} into the fold '{fold}', as they are identical."
            )
    return data.replace(groups=groups, folds=folds, notes=notes)
