"""Follow-up times with their events, and targets that are measurements."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Bools, Floats
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import label_key, match_labels, patient_of, split_lists
from gemsdx.data.vocabulary import is_mostly_numbers, key, numbers, stray_text, words
from gemsdx.errors import GemsError, listed, setting, suggestion
from gemsdx.readers.classes import unify
from gemsdx.readers.draft import Draft

_YES, _NO = re.compile("1|true|t|yes|y"), re.compile("0|false|f|no|n")
_HAPPENED = re.compile(
    "dead|deceased|died|death|dod|event|relapsed?|recurr(ed|ence)|progress(ed|ion)|metastasis"
)
_CENSORED = re.compile(
    "alive|living|censor(ed)?|ned|no(event|relapse|recurrence|progression|metastasis)"
    "|(disease|event|relapse|recurrence|progression)free"
)
# Under such a name, 1 may as well mean that nothing happened.
_INVERTING = re.compile("cens|alive|living|surviv(ed|or)|^survival$|free$")
_ENDPOINT = frozenset(
    """event events death dead died deceased vital censor censored cens relapse recurrence
    progression metastasis os pfs dfs dss rfs dmfs pfi dfi efs survival surv fustat""".split()  # noqa: SIM905
)
_TIME = frozenset({"time", "days", "months", "years", "weeks", "followup", "futime", "survtime"})


def measurements(name: str, cells: Sequence[str], samples: Sequence[str]) -> Floats:
    """A column that must hold numbers."""
    if (values := numbers(cells)) is None:
        i = stray_text(cells)
        raise GemsError(
            f"'{name}' must hold numbers, but '{samples[i]}' has '{cells[i][:40]}'. Correct it, or "
            "leave the cell empty if the value is unknown."
        )
    return values


def follow_up(
    draft: Draft, samples: list[str], times: list[str], event: str, event_value: str | None
) -> tuple[Floats, Bools]:
    """Each sample's time, NaN if that or its event is unknown, and whether the event happened.

    Of several columns of times, as GDC has for the dead and the living, the longest counts.
    """
    time = np.fmax.reduce([measurements(name, draft.columns[name], samples) for name in times])
    labels = unify(draft.columns[event])[0]
    labels = ["" if label_key(label) == "unknown" else label for label in labels]
    happened = _event_values(event, sorted(set(labels) - {""}), event_value)
    events = np.array([label in happened for label in labels])
    known = np.array([bool(label) for label in labels])
    censored = known & ~events
    if censored.any() and events.any() and np.isnan(time[censored]).all():
        raise GemsError(
            f"'{listed(times)}' is empty for every patient without the event, who would all be "
            f"left out. Name the column of follow-up too: {setting('time', f'{times[0]},OTHER')}."
        )
    if happened:
        draft.notes.append(f"In '{event}', the event is {listed(sorted(happened))}.")
    return np.where(known, time, np.nan), events


def _meaning(label: str) -> bool | None:
    """Whether a label says that the event happened. cBioPortal writes 1:DECEASED."""
    word = key(label.partition(":")[0] if re.match("[01]:", label) else label)
    if label.startswith("-") or "." in label.rstrip("."):
        return None
    if _YES.fullmatch(word) or _HAPPENED.fullmatch(word):
        return True
    return False if _NO.fullmatch(word) or _CENSORED.fullmatch(word) else None


def _event_values(name: str, labels: list[str], asked: str | None) -> set[str]:
    if asked is not None:
        values = split_lists([asked], labels)
        halves = {half: label for label in labels for half in (*label.split(":", 1), label)}
        found = match_labels(values, halves)
        # A few new patients may hold no event, but a word beside two others is a slip.
        if len(labels) > 1 and (absent := [value for value in values if value not in found]):
            hint = suggestion(absent[0], labels)
            raise GemsError(f"'{name}' has no '{absent[0]}' for {setting('event_value')}. {hint}")
        return {list(halves.values())[place] for place in found.values()}
    meanings = {label: _meaning(label) for label in labels}
    bare = all(_YES.fullmatch(key(label)) or _NO.fullmatch(key(label)) for label in labels)
    # R codes 1 for censored and 2 for the event, so 1 alone could be either.
    if None in meanings.values() or labels == ["1"] or (bare and _INVERTING.search(key(name))):
        raise GemsError(
            f"'{name}' holds {listed(labels, 6)}, which could be read both ways. Say which value "
            f"is the event with {setting('event_value')}; the others are then censored."
        )
    return {label for label, happened in meanings.items() if happened}


def settle_target(data: Dataset, name: str, asked: str | None) -> Dataset:
    """The data with its target as classes or as measurements, or with a question about it."""
    if asked == "classes" or data.y is None:
        return data
    labels: list[str] = data.y.tolist()
    if asked is None:
        if question := _event_question(data, name, labels):
            return data.replace(blockers=[question, *data.blockers])
        if not is_mostly_numbers(labels) or _are_classes(data, labels):
            return data
        values = numbers([label for label in labels if numbers([label]) is not None])
        if values is None or not (values % 1 > 0).any():
            question = (
                f"'{name}' holds whole numbers, and some occur in one patient only. If they are "
                f"measurements, say {setting('outcome', 'continuous')}. If they are classes, each "
                f"needs two patients: use {setting('drop_classes')} or {setting('merge_classes')}."
            )
            return data.replace(blockers=[question, *data.blockers])
    return data.replace(outcome="continuous", y=measurements(name, labels, data.samples))


def _are_classes(data: Dataset, labels: list[str]) -> bool:
    """Whether each label has two patients, as a class must."""
    groups = map(patient_of, data.samples) if data.groups is None else data.groups
    sizes = Counter(label for label, _ in set(zip(labels, groups, strict=True)) if label)
    return min(sizes.values()) > 1


def _event_question(data: Dataset, name: str, labels: list[str]) -> str | None:
    """A stop if the target looks like an event, and a time stands beside it."""
    values = sorted(set(labels) - {""})
    coded = values == ["1", "2"] or None not in map(_meaning, values)
    named = not _ENDPOINT.isdisjoint(words(name)) or key(name) == "status"
    worded = any(re.search("dead|deceased|alive|living|censored", key(value)) for value in values)
    if len(values) != 2 or not (worded or (coded and named)):
        return None
    for other, column in data.columns.items():
        parts = set(words(other))
        timed = parts & _TIME or (parts <= _ENDPOINT and len(set(column.tolist())) > 3)
        if timed and column.dtype.kind == "f" and not parts & {"age", "birth"}:
            return (
                f"'{name}' looks like an event, with its time in '{other}'. As a diagnosis it "
                f"would count a patient who was followed for a week as a survivor. For survival, "
                f"give {setting('time', other)} and {setting('event', name)} in place of the "
                f"target. To classify all the same, say {setting('outcome', 'classes')}."
            )
    return None
