"""Which column is the diagnosis, and its labels: one spelling each, merged, kept or dropped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from gemsdx.data.names import label_key, match_labels, split_lists
from gemsdx.data.provenance import ReadOptions
from gemsdx.data.vocabulary import NO_LABEL, Role, count, is_no_label, role, spell
from gemsdx.errors import GemsError, listed, setting, suggestion
from gemsdx.readers.draft import Draft

_MOST_CLASSES = 100
# Whole numbers as pandas and MATLAB write them: 1.0 and 1.0000000e+00.
_WHOLE = re.compile(r"-?\d+(\.0+|(\.\d+)?[eE]\+\d\d)")
_NO_TARGETS = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.SPLIT)


def unify(cells: Sequence[str], real: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Labels with one spelling each, and '' for none; also the spellings that were changed."""
    usual: dict[str, str] = {}
    spelling = {}
    if "+" in cells:  # a dash beside a plus is a negative result
        real = [*real, "-"]
    sizes = Counter(cells)
    # Unknown can be a diagnosis, but not in the vocabulary that has Not Reported.
    registry = any(is_no_label(label) and label not in NO_LABEL - {"'--"} for label in sizes)
    for label, _ in sorted(sizes.items(), key=lambda item: (-item[1], item[0])):
        plain = spell(float(label)) if _WHOLE.fullmatch(label) else " ".join(label.split())
        absent = is_no_label(label) or (registry and label.casefold() == "unknown")
        spelling[label] = (
            "" if absent and label not in real else usual.setdefault(label_key(plain), plain)
        )
    changed = [
        f"'{old}' as '{new}'"
        for old, new in spelling.items()
        if new and new != old and not _WHOLE.fullmatch(old)
    ]
    return [spelling[cell] for cell in cells], changed


def labels_of(draft: Draft, name: str, real: Sequence[str] = ()) -> list[str]:
    labels, changed = unify(draft.columns[name], real)
    if changed:
        draft.notes.append(f"In '{name}', read {listed(changed, 4)}.")
    return labels


def candidates(draft: Draft, taken: Collection[str | None]) -> list[str]:
    """The columns that could be a diagnosis, the likeliest first."""
    found = []
    for name, cells in draft.columns.items():
        if name in taken or role(name) in _NO_TARGETS:
            continue
        sizes = Counter(label for label in unify(cells)[0] if label)
        plausible = 2 <= len(sizes) <= min(_MOST_CLASSES, max(2, sizes.total() / 2))
        if plausible or (sizes and (role(name) is Role.DIAGNOSIS or name == draft.diagnosis)):
            found.append(name)
    return sorted(found, key=lambda n: (n != draft.diagnosis, role(n) is not Role.DIAGNOSIS))


def evident_target(draft: Draft, choices: list[str]) -> str | None:
    """The diagnosis, if the format, a name or a sample sheet leaves no doubt."""
    from_sheet = draft.from_sheet
    if draft.diagnosis in choices and (not from_sheet or draft.diagnosis in from_sheet):
        return draft.diagnosis
    if from_sheet:
        choices = [name for name in choices if name in from_sheet]
    named = [name for name in choices if role(name) is Role.DIAGNOSIS]
    if len(choices) > 1:
        # GEO's "disease state" is often the patient's, and the same for tumour and normal tissue.
        named = [name for name in named if len(set(unify(draft.columns[name])[0]) - {""}) > 1]
    sole = from_sheet if len(from_sheet) == 1 else []
    return next((names[0] for names in (named, sole) if len(names) == 1), None)


def parse_merges(merges: Mapping[str, Sequence[str] | str] | Sequence[str]) -> dict[str, list[str]]:
    if isinstance(merges, Mapping):
        return {str(k): [v] if isinstance(v, str) else [*map(str, v)] for k, v in merges.items()}
    parsed: dict[str, list[str]] = {}
    for merge in merges:
        new, _, old = merge.partition("=")
        if not new.strip() or not old.strip():
            raise GemsError(f"Write {setting('merge_classes')} as NEW=A,B, not as '{merge}'.")
        parsed.setdefault(new.strip(), []).append(old)
    return parsed


def edit(
    draft: Draft, labels: list[str], options: ReadOptions, strict: bool
) -> tuple[list[str], list[bool]]:
    """The labels after merging, and which samples stay. Either name of a merged class counts."""

    def named(asked: Sequence[str], among: list[str], option: str) -> set[str]:
        known = sorted(set(among) - {""})
        names = split_lists(asked, known)
        places = match_labels(names, known)
        for name in (name for name in names if name not in places):
            problem = f"There is no class '{name}' for {setting(option)}. {suggestion(name, known)}"
            if strict:
                raise GemsError(problem)
            draft.notes.append(problem)
        return {known[place] for place in places.values()}

    renamed: dict[str, str] = {}
    for new, names in options.merge_classes.items():
        old = named(names, labels, "merge_classes")
        if twice := sorted(old.intersection(renamed)):
            raise GemsError(
                f"{setting('merge_classes')} names {listed(twice)} twice. Name it once."
            )
        renamed |= dict.fromkeys(old, new)
        draft.notes.append(f"Merged {listed(sorted(old))} into the class {new}.")
    merged = [renamed.get(label, label) for label in labels]
    kept = named(options.keep_classes, labels + merged, "keep_classes")
    dropped = named(options.drop_classes, labels + merged, "drop_classes")
    stays = [
        dropped.isdisjoint(names)
        and not (options.keep_classes and names[0] and kept.isdisjoint(names))
        for names in zip(labels, merged, strict=True)
    ]
    if gone := Counter(label for label, stay in zip(labels, stays, strict=True) if not stay):
        sizes = listed(f"{label} ({n})" for label, n in sorted(gone.items()))
        draft.notes.append(f"Left out {count(gone.total(), 'sample')} by class: {sizes}.")
    return merged, stays
