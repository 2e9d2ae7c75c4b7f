"""Each sample's diagnosis, patient, fold and batch, from the table's columns."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.dataset import Dataset
from gemsdx.errors import GemsError, listed, suggestion
from gemsdx.readers.table import Table, count
from gemsdx.readers.vocabulary import NO_LABEL, Role, find, number, role

_MOST_CLASSES = 100
_NO_TARGETS = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.SPLIT)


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


def _label_key(label: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", plain)


def unify(cells: Sequence[str], real: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Labels with one spelling each, and '' for none; also the spellings that were changed."""
    usual: dict[str, str] = {}
    spelling = {}
    for label, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], item[0])):
        plain = re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(label.split()))
        absent = label in NO_LABEL and label not in real
        spelling[label] = "" if absent else usual.setdefault(_label_key(label), plain)
    changed = [f"'{old}' as '{new}'" for old, new in spelling.items() if new and new != old]
    return [spelling[cell] for cell in cells], changed


def labels_of(table: Table, name: str, real: Sequence[str] = ()) -> list[str]:
    labels, changed = unify(table.columns[name], real)
    if changed:
        table.notes.append(f"In '{name}', read {listed(changed, 4)}.")
    return labels


def candidates(table: Table, taken: Sequence[str]) -> list[str]:
    """The columns that could be a diagnosis, the likeliest first."""
    found = []
    for name, cells in table.columns.items():
        if name in taken or role(name) in _NO_TARGETS:
            continue
        sizes = Counter(label for label in unify(cells)[0] if label)
        plausible = 2 <= len(sizes) <= min(_MOST_CLASSES, max(2, sizes.total() / 2))
        if plausible or (sizes and (role(name) is Role.DIAGNOSIS or name == table.diagnosis)):
            found.append(name)
    return sorted(found, key=lambda n: (n != table.diagnosis, role(n) is not Role.DIAGNOSIS))


def evident_target(table: Table, choices: list[str], from_sheet: list[str]) -> str | None:
    """The diagnosis, if the format, a name or a sample sheet leaves no doubt."""
    if table.diagnosis in choices and (not from_sheet or table.diagnosis in from_sheet):
        return table.diagnosis
    if from_sheet:
        choices = [name for name in choices if name in from_sheet]
    named = [name for name in choices if role(name) is Role.DIAGNOSIS]
    if len(choices) > 1:
        # GEO's "disease state" is often the patient's, and the same for tumour and normal tissue.
        named = [name for name in named if len(set(unify(table.columns[name])[0]) - {""}) > 1]
    sole = from_sheet if len(from_sheet) == 1 else []
    return next((names[0] for names in (named, sole) if len(names) == 1), None)


def parse_merges(merges: Mapping[str, Sequence[str] | str] | Sequence[str]) -> dict[str, list[str]]:
    if isinstance(merges, Mapping):
        return {str(k): [v] if isinstance(v, str) else [*map(str, v)] for k, v in merges.items()}
    parsed: dict[str, list[str]] = {}
    for merge in merges:
        new, _, old = merge.partition("=")
        if not new.strip() or not old.strip():
            raise GemsError(f"Write --merge-classes as NEW=A,B, not as '{merge}'.")
        parsed.setdefault(new.strip(), []).append(old)
    return parsed


def _classes(names: Sequence[str], labels: Sequence[str], flag: str, strict: bool) -> set[str]:
    known = {_label_key(label): label for label in sorted(set(labels)) if label}
    found = set()
    for name in names:
        for part in [name] if _label_key(name) in known else name.split(","):
            if _label_key(part) in known:
                found.add(known[_label_key(part)])
            elif strict:
                hint = suggestion(part, known.values())
                raise GemsError(f"There is no class '{part.strip()}' for {flag}. {hint}")
    return found


def edit_classes(
    table: Table,
    labels: list[str],
    merges: Mapping[str, list[str]],
    keep: Sequence[str],
    drop: Sequence[str],
    strict: bool,
) -> tuple[list[str], list[bool]]:
    """The labels after merging, and which samples stay. Either name of a merged class counts."""
    renamed: dict[str, str] = {}
    for new, names in merges.items():
        old = _classes(names, labels, "--merge-classes", strict)
        if twice := old.intersection(renamed):
            raise GemsError(f"--merge-classes names {listed(sorted(twice))} twice. Name it once.")
        renamed |= dict.fromkeys(old, new)
        table.notes.append(f"Merged {listed(sorted(old))} into the class {new}.")
    merged = [renamed.get(label, label) for label in labels]
    kept = _classes(keep, labels + merged, "--keep-classes", strict)
    dropped = _classes(drop, labels + merged, "--drop-classes", strict)
    stays = [
        not dropped.intersection(names)
        and (not keep or not names[0] or bool(kept.intersection(names)))
        for names in zip(labels, merged, strict=True)
    ]
    if gone := Counter(label for label, stay in zip(labels, stays, strict=True) if not stay):
        sizes = listed(f"{label} ({n})" for label, n in sorted(gone.items()))
        table.notes.append(f"Left out {count(gone.total(), 'sample')} by class: {sizes}.")
    return merged, stays


def typed(name: str, cells: list[str]) -> Labels:
    """A column as numbers if it holds nothing else, or else as text."""
    values = [number(cell) for cell in cells]
    is_id = role(name) in (Role.SAMPLE_ID, Role.ID, Role.PATIENT)
    if None in values or is_id or all(cell in NO_LABEL or cell == "None" for cell in cells):
        return np.array(unify(cells)[0])
    return np.array(values, float)


def undeclared_patients(table: Table, groups: Sequence[str] | None, excused: set[str]) -> list[str]:
    """A stop for each patient column whose repeats could fall into different folds."""
    stops = []
    for name, cells in table.columns.items():
        if role(name) is not Role.PATIENT or name in excused:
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
            trains = [i for i in copies if str(folds[i]).casefold().startswith("train")]
            fold = folds[data.patients == data.patients[copies[0]]] = folds[(trains or copies)[0]]
            notes.append(f"Put {listed(names[copies])} into the fold '{fold}'.")
    return data.replace(groups=own[first][data.patients], folds=folds, notes=data.notes + notes)
