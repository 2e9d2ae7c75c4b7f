"""Which of a table's samples are none: annotation, statistics, and copies on another scale."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.contracts.reading import DataFile
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import Role, are_numbers, find_all, key, role
from gemsdx.errors import listed, setting
from gemsdx.readers.draft import Draft

_NOT_SAMPLES = (Role.GENE_ID, Role.ID, Role.ANNOTATION, Role.TOTAL)
_STATISTIC = re.compile(
    r"(^|_)(log2?_?(fc|fold_?change)|fold_?change|lfc_?se|base_?mean\w*|ave_?expr|fdr(?!_\d)|p_?adj\w*"
    r"|[pqs]_?val(ue)?s?|detection|call(_\d+)?$)(_|$)|^(mean|avg|average|median)_"
)
# These are initials too, so they are no samples only beside other summaries.
_BESIDE = re.compile("sd|std|se|sem|var|min|max|stat(istic)?|logcpm|lr|lfc|fc|dispersion")
_MARKS = re.compile(r"[\W_]+")
_TALLY = re.compile(r"\(?[nN] ?= ?\d+\)?")
# Where a sample has a column for each of several measures, the first of these is read.
_MEASURES = [
    "((raw|read|expected|est)_?)?counts?|raw|(num_?)?reads|unstranded",
    "(avg_?)?signal|avg_?beta|value|intensity",
    "tpm(_unstranded)?",
    "[fr]pkm((_uq)?_unstranded)?|stranded_(first|second)|isopct",
    "(log2?_?)?[cr]pm|norm(ali[sz]ed|(ali[sz]ed)?_?counts?)|vst|rlog|log2|scaled|coverage",
]
_MEASURE = "|".join(f"(?P<rank{i + 1}>{words})" for i, words in enumerate(_MEASURES))
_AFFIXES = re.compile(f"(?:^|_)(?:{_MEASURE})$"), re.compile(f"^(?:{_MEASURE})_")
_LOOK = 1000
# A sample is unlike the others if chance would make it so less often than this.
_CHANCE = 1e-4


def real_samples(
    file: DataFile,
    draft: Draft,
    text: Cells,
    names: list[str],
    given: Bools,
    is_gene: Bools,
    guessed: bool,
) -> Bools:
    """Which of the `given` are samples, and not excluded."""
    excluded, kept = (find_all(asked, names) for asked in (file.options.exclude, file.options.keep))
    is_sample = given & [name not in excluded for name in names]
    draft.ignored += excluded

    def leave_out(found: list[int]) -> list[str]:
        found = [i for i in dict.fromkeys(found) if is_sample[i] and names[i] not in kept]
        is_sample[found] = False
        draft.ignored += [names[i] for i in found]
        return [names[i] for i in found if names[i]]

    empty = [i for i, n in enumerate(names) if not n and np.isnan(text.values[i, is_gene]).all()]
    dropped = leave_out(empty + _summaries(names, is_sample))
    if draft.samples_in == "columns":
        dropped += leave_out(list(_wordy(text, is_sample, is_gene)))
    judged = guessed and draft.samples_in == "columns" and is_gene.any()
    if judged:
        genes = np.flatnonzero(is_gene)
        values = text.values[:, genes[:: 1 + len(genes) // _LOOK]]
        dropped += leave_out(list(_other_measures(names, values, is_sample)))
        dropped += leave_out(_totals(values, np.flatnonzero(is_sample)))
    if dropped:
        draft.notes.append(
            f"Left out annotation, statistics and rescaled copies, which are not samples: "
            f"{listed(dropped)}. If one is a sample, name it with {setting('keep')}."
        )
    if judged and not file.expected_genes:
        for i, why in _unlike(values, is_sample).items():
            if leave_out([i]):
                draft.blockers.append(
                    f"'{names[i]}' does not look like a sample: {why}. Leave it out with "
                    f"{setting('exclude', names[i])}, or use it with {setting('keep', names[i])}."
                )
    return is_sample


def _plain(name: str) -> str:
    return _MARKS.sub("_", name.casefold()).strip("_")


def _summaries(names: list[str], is_sample: Bools) -> list[int]:
    """What is named as annotation, a total or a statistic."""
    places = np.flatnonzero(is_sample).tolist()
    found = {i for i in places if role(names[i]) in _NOT_SAMPLES or _TALLY.fullmatch(names[i])}
    statistics = {i for i in places if _STATISTIC.search(_plain(names[i]))}
    if len(found | statistics) < len(places):  # a sample's own values may be fold changes
        found |= statistics
    if statistics or any(role(names[i]) is Role.TOTAL for i in found):
        found.update(i for i in places if _BESIDE.fullmatch(key(names[i])))
        # limma's t and B and edgeR's F follow another statistic; samples may be lettered too.
        after = (i for i in places if i - 1 in statistics or key(names[i - 1]) == "logcpm")
        found.update(i for i in after if names[i] in ("t", "B", "F", "z", "p", "q"))
    return sorted(found)


def _wordy(text: Cells, is_sample: Bools, is_gene: Bools) -> Iterator[int]:
    """What has text where the others have numbers."""
    wordy = is_gene[text.columns] & is_sample[text.rows]
    for i in np.unique(text.rows[wordy]).tolist():
        here = wordy & (text.rows == i)
        words, fields = text.words[here], text.columns[here][:200]
        numbers = np.count_nonzero(~np.isnan(text.values[i, is_gene]))
        # Rows of labels are text in every sample, so only text beside numbers counts.
        beside = np.mean(~np.isnan(text.values[:, fields][is_sample]).all(axis=0))
        if beside * len(words) > numbers and not are_numbers(words):
            yield i


def measure(name: str) -> tuple[str, int]:
    """A column's sample, and the rank of its measure: S1_TPM gives s1 and 3, and S1 gives 0."""
    plain = _plain(name)
    found = next(filter(None, (affix.search(plain) for affix in _AFFIXES)), None)
    if not found:
        return plain, 0
    return plain[: found.start()] + plain[found.end() :], int(str(found.lastgroup)[-1])


def _other_measures(names: list[str], values: Floats, is_sample: Bools) -> Iterator[int]:
    """The columns that repeat another's sample, by their names or else by their values too."""
    measures = {i: measure(names[i]) for i in np.flatnonzero(is_sample).tolist()}
    first = {measures[i][0]: i for i in sorted(measures, key=lambda i: -measures[i][1])}
    named = [i for i, (sample, rank) in measures.items() if rank > measures[first[sample]][1]]
    # A measure is given for every sample. A lone RAW_LPS beside LPS is a sample of its own.
    if 2 * len(named) >= len(first):
        yield from named
    for i, (sample, _) in measures.items():
        # S1_norm may be S1 normalized, or that patient's normal tissue.
        stems = {sample.rpartition("_")[0], sample.partition("_")[2]} & first.keys() - {"", sample}
        if any(_is_rescaled(values[first[stem]], values[i]) for stem in stems):
            yield i


def _is_rescaled(original: Floats, other: Floats) -> bool:
    known = np.isfinite(original) & np.isfinite(other) & (original != 0)
    original, other = original[known], other[known]
    distinct = len(set(original))
    if distinct < 4 or np.array_equal(original, other):
        return False
    ratios = (other / original)[np.argsort(-np.abs(original))[:20]]
    proportional = np.ptp(ratios) < 0.002 * abs(ratios.mean())
    in_order = distinct >= 30 and (np.diff(other[np.argsort(original)]) >= 0).all()
    return bool(proportional or in_order)


def _totals(values: Floats, places: Ints) -> list[int]:
    """The first or last columns, if they are the sum or the mean of those between."""
    known = values[:, (np.abs(values[places]) < 1e100).all(axis=0)]
    for before, after in ((0, 2), (2, 0), (0, 1), (1, 0)):
        inner = places[before : len(places) - after]
        if len(inner) < 3:
            continue
        # A gene that is 0 in every sample fits any rule.
        own = known[:, np.ptp(known[inner], axis=0) > 0]
        if own.shape[1] < 5:
            continue
        total, ends = own[inner].sum(axis=0), np.setdiff1d(places, inner).tolist()
        # Either may have been rounded, but by far less than a sample differs from the mean.
        slack = 0.05 * own[inner].std(axis=0) / max(1, len(inner) / 50) ** 0.5
        fits = [np.abs(own[ends] - each) <= slack for each in (total, total / len(inner))]
        if (np.maximum(*(fit.mean(axis=1) for fit in fits)) > 0.9).all():
            return list(ends)
    return []


def _unlike(values: Floats, is_sample: Bools) -> dict[int, str]:
    """The columns whose wholeness, sign or range is not that of most, and why."""
    places = np.flatnonzero(is_sample & np.isfinite(values).any(axis=1))
    if len(places) < 3 or values.shape[1] < 5:
        return {}
    values = np.nan_to_num(values[places], posinf=0, neginf=0)
    n = np.count_nonzero(values, axis=1)
    fractions = np.count_nonzero(values % 1, axis=1) / np.maximum(n, 1)
    negatives = np.count_nonzero(values < 0, axis=1) / np.maximum(n, 1)
    ranked = np.sort(np.abs(values), axis=1)
    size, largest = ranked[np.arange(len(n)), -1 - n // 10], ranked[:, -1]

    def has(share: Floats, least: float, a: Any, b: Any) -> Any:
        """Whether `a` has a good share of something, and `b` has none, beyond chance."""
        chance = (1 - np.minimum(share[a], 0.85)) ** n[b]
        return (share[a] > least) & (share[b] == 0) & (chance < _CHANCE)

    def reasons(usual: int) -> dict[str, Bools]:
        each = slice(None)
        small = (30 * size < size[usual]) | ((largest <= 1) & (size[usual] > 4))
        return {
            "it has fractions, and the others are whole": has(fractions, 0.5, each, usual),
            "it is whole, and the others have fractions": has(fractions, 0.8, usual, each),
            "it has negative values, and the others none": has(negatives, 0.25, each, usual),
            "it has no negative values, and the others many": has(negatives, 0.35, usual, each),
            # A shallow library has small counts, and is still a sample.
            "its values are far smaller than the others'": small & (fractions > 0),
            "its values are far larger than the others'": size > 30 * size[usual],
        }

    tried = np.flatnonzero(n)[:: 1 + len(n) // 50].tolist()
    if not tried:
        return {}
    odd = np.array([np.any([*reasons(i).values()], axis=0)[tried] for i in tried])
    usual = tried[int(np.argmin((odd | odd.T).sum(axis=0)))]
    found = reversed(reasons(usual).items())
    return dict(sorted({int(i): why for why, odd in found for i in places[odd]}.items()))
