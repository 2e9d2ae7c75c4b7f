"""Which column is the diagnosis, and its labels: one spelling each, merged, kept or dropped."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

from gemsdx.data.vocabulary import NO_LABEL, Role, role, spell
from gemsdx.errors import GemsError, listed, suggestion
from gemsdx.readers.table import Table, count

_MOST_CLASSES = 100
# Whole numbers as pandas and MATLAB write them: 1.0 and 1.0000000e+00.
_WHOLE = re.compile(r"-?\d+(\.0+|(\.\d+)?[eE]\+\d\d)")
_NO_TARGETS = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.SPLIT)


def _label_key(label: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", plain)


def unify(cells: Sequence[str], real: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Labels with one spelling each, and '' for none; also the spellings that were changed."""
    usual: dict[str, str] = {}
    spelling = {}
    if "+" in cells:  # a dash beside a plus is a negative result
        real = [*real, "-"]
    for label, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], item[0])):
        plain = spell(float(label)) if _WHOLE.fullmatch(label) else " ".join(label.split())
        absent = label in NO_LABEL and label not in real
        spelling[label] = "" if absent else usual.setdefault(_label_key(plain), plain)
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


def _classes(
    table: Table, names: Sequence[str], labels: Sequence[str], flag: str, strict: bool
) -> set[str]:
    known = {_label_key(label): label for label in sorted(set(labels)) if label}
    found = set()
    for name in names:
        for part in [name] if _label_key(name) in known else name.split(","):
            if _label_key(part) in known:
                found.add(known[_label_key(part)])
                continue
            hint = suggestion(part, known.values())
            problem = f"There is no class '{part.strip()}' for {flag}. {hint}"
            if strict:
                raise GemsError(problem)
            table.notes.append(problem)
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
        old = _classes(table, names, labels, "--merge-classes", strict)
        if twice := old.intersection(renamed):
            raise GemsError(f"--merge-classes names {listed(sorted(twice))} twice. Name it once.")
        renamed |= dict.fromkeys(old, new)
        table.notes.append(f"Merged {listed(sorted(old))} into the class {new}.")
    merged = [renamed.get(label, label) for label in labels]
    kept = _classes(table, keep, labels + merged, "--keep-classes", strict)
    dropped = _classes(table, drop, labels + merged, "--drop-classes", strict)
    stays = [
        not dropped.intersection(names)
        and (not keep or not names[0] or bool(kept.intersection(names)))
        for names in zip(labels, merged, strict=True)
    ]
    if gone := Counter(label for label, stay in zip(labels, stays, strict=True) if not stay):
        sizes = listed(f"{label} ({n})" for label, n in sorted(gone.items()))
        table.notes.append(f"Left out {count(gone.total(), 'sample')} by class: {sizes}.")
    return merged, stays
