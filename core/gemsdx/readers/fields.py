"""Which parts of an oriented table are expression values, and which are about them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from gemsdx.arrays import Bools, Labels
from gemsdx.data.vocabulary import NUMBER_LIKE, Role, find, is_code, key, role, where
from gemsdx.errors import GemsError, listed
from gemsdx.readers.grid import Grid
from gemsdx.readers.table import Request, Table, count

_NOT_SAMPLES = (Role.GENE_ID, Role.ID, Role.ANNOTATION, Role.TOTAL)
_NEVER_GENES = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.DIAGNOSIS, Role.GROUPING, Role.SPLIT)
# Reads that HTSeq (whose newer names begin with __) and STAR could not give to a gene.
_COUNTERS = frozenset(
    {"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
)
# Initials too, so these are no samples only beside a mean or a total.
_STATISTICS = frozenset({"sd", "std", "se", "sem", "var", "min", "max"})
_TALLY = re.compile(r"\(?[nN] ?= ?\d+\)?")
_LOOK = 200
_EDGE = 50


def ids_of(noun: str, n: int) -> list[str]:
    return [f"{noun}{i + 1}" for i in range(n)]


def separate(
    request: Request,
    name: str,
    grid: Grid,
    fields: list[str],
    samples: list[str] | None,
    samples_in: str,
    skip_samples: Sequence[int] = (),
    skip_fields: Sequence[int] = (),
    about_samples: Sequence[int] = (),
) -> Table:
    """Sort a grid of samples by fields into genes, per-sample columns and what is neither."""
    table = Table(name, np.empty((0, 0)), [], None, samples_in)
    text = grid.text()
    is_sample = np.ones(len(grid.values), bool)
    is_sample[list(skip_samples)] = False
    is_gene = np.ones(len(fields), bool)
    is_gene[[*skip_fields, *about_samples]] = False
    described = [*about_samples, *_sort_by_name(request, table, grid, fields, is_gene)]
    if samples is not None:
        _drop_annotation(request, table, text, samples, is_sample, is_gene)
    described += _sort_by_content(request, table, text, fields, samples, is_sample, is_gene)

    rows, genes = np.flatnonzero(is_sample), np.flatnonzero(is_gene)
    for j in sorted(described):
        cells = grid.column(j)
        cells = [cells[i] for i in rows]
        label = fields[j] or f"column {j + 1}"
        if table.columns.setdefault(label, cells) != cells:
            if request.is_named(label) or role(label) is Role.DIAGNOSIS:
                raise request.error(f"two different columns are named '{label}'. Rename one.")
            table.columns[f"{label} ({j + 1})"] = cells
        numeric = (
            not np.isnan(grid.values[rows, j]).all() and j not in text.columns[is_sample[text.rows]]
        )
        if numeric and role(label) is Role.CLINICAL and j not in about_samples:
            _block_clinical(request, table, label)
    table.X = grid.take(rows, genes)
    table.genes = list(compress(fields, is_gene.tolist()))
    table.samples = None if samples is None else [samples[i] for i in rows.tolist()]
    return table


def _block_clinical(request: Request, table: Table, name: str) -> None:
    if not request.is_named(name):
        table.blockers.append(
            f"'{name}' holds numbers but is named like a clinical field, not a gene. Leave it out "
            f"with --exclude '{name}', or let the model use it with --keep '{name}'."
        )


def _sort_by_name(
    request: Request, table: Table, grid: Grid, fields: list[str], is_gene: Bools
) -> list[int]:
    """Take from the genes what a name marks as something else; give the per-sample columns."""
    aside = {find(name, fields) for name in request.aside}
    excluded = {find(name, fields) for name in request.exclude}
    kept = {find(name, fields) for name in request.keep}
    described, dropped = [], []
    notable = {*where(role, fields), *where(_is_counter, fields)}
    edges = {*range(len(fields))[:_EDGE], *range(len(fields))[-_EDGE:]}
    codes = {j for j in edges if is_code(fields[j]) and not (grid.values[:, j] % 1 > 0).any()}
    notable |= codes
    if named := aside | excluded:
        notable.update(j for j, name in enumerate(fields) if name in named)
    for j in sorted(j for j in notable if is_gene[j]):
        name = fields[j]
        wanted = name in kept or name in request.expected_genes
        found = None if wanted else role(name) or (Role.ID if j in codes else None)
        if len(name) <= 2 and _EDGE <= j < len(fields) - _EDGE:
            found = None  # amid the genes, y and dx are the fly's yellow and deltex
        if name in aside or found in _NEVER_GENES or found is Role.CLINICAL:
            described.append(j)
        elif name in excluded:
            table.ignored.append(name)
        elif found is Role.TOTAL or _is_counter(name):
            dropped.append(name)
        else:
            continue
        is_gene[j] = False
    if dropped:
        table.notes.append(f"Left out totals and counters, which are not genes: {listed(dropped)}.")
        table.ignored += dropped
        if any(name.startswith("__") for name in dropped):
            table.format = "HTSeq"
    return described


def _is_counter(name: str) -> bool:
    return name.startswith("__") or name in _COUNTERS


def _drop_annotation(
    request: Request, table: Table, text: Grid, samples: list[str], is_sample: Bools, is_gene: Bools
) -> None:
    """Take from the samples what describes the genes, and the samples that are excluded."""
    before = is_sample.copy()
    excluded = {find(name, samples) for name in request.exclude}
    kept = {find(name, samples) for name in request.keep}
    summarised = any(role(samples[i]) is Role.TOTAL for i in where(role, samples))
    for i in np.flatnonzero(is_sample).tolist():
        name = samples[i]
        is_summary = _TALLY.fullmatch(name) or (summarised and key(name) in _STATISTICS)
        marked = role(name) in _NOT_SAMPLES or is_summary
        empty = not name and np.isnan(text.values[i, is_gene]).all()
        is_sample[i] = not (name in excluded or empty or (marked and name not in kept))
    if table.samples_in == "columns":
        wordy = is_gene[text.columns] & is_sample[text.rows]
        for i in np.unique(text.rows[wordy]).tolist():
            words = text.words[wordy & (text.rows == i)]
            numbers = np.count_nonzero(~np.isnan(text.values[i, is_gene]))
            fields = text.columns[wordy & (text.rows == i)][:_LOOK]
            # Rows of labels are text in every sample, so only text beside numbers counts.
            beside = np.mean(~np.isnan(text.values[:, fields][is_sample]).all(axis=0))
            if beside * len(words) > numbers and not _are_numbers(words):
                is_sample[i] = False
    dropped = [samples[i] for i in np.flatnonzero(before & ~is_sample) if samples[i]]
    table.ignored += dropped
    if annotation := [name for name in dropped if name not in excluded]:
        table.notes.append(
            f"Left out annotation and totals, not samples: {listed(annotation)}. "
            "If one is a sample, pass --keep with its name."
        )


def _are_numbers(words: Labels) -> bool:
    """Whether words are numbers in a notation that cannot be read with certainty."""
    first = words[:_LOOK]
    return 2 * sum(bool(NUMBER_LIKE.fullmatch(word)) for word in first) > len(first)


def _sort_by_content(
    request: Request,
    table: Table,
    text: Grid,
    fields: list[str],
    samples: list[str] | None,
    is_sample: Bools,
    is_gene: Bools,
) -> list[int]:
    """Take the text columns from the genes, and refuse text among a gene's values."""
    at = np.flatnonzero(is_sample[text.rows] & is_gene[text.columns])
    if not len(at):
        return []
    at = at[np.argsort(text.columns[at], kind="stable")]
    wordy, starts = np.unique(text.columns[at], return_index=True)
    is_unneeded = request.unneeded(fields)
    for j, places in zip(wordy.tolist(), np.split(at, starts[1:]), strict=False):
        if is_unneeded(fields[j]):
            continue
        words = text.words[places]
        numbers = (values := text.values[is_sample, j])[~np.isnan(values)]
        is_error = all(word.startswith("#") for word in words)
        # Many measurements and one word, such as ND, are a gene however often the word stands.
        measured = len(numbers) >= len(words) or len(set(numbers)) > 1 + len(set(words))
        if measured or is_error or _are_numbers(words):
            raise _text_among_values(request, text, places[0], fields, samples)
        if fields[j] in request.expected_genes or find(fields[j], request.keep):
            raise _text_among_values(request, text, places[0], fields, samples)
    if len(wordy) > max(100, len(fields) / 2):
        raise _text_among_values(request, text, at[-1], fields, samples)
    is_gene[wordy] = False
    if len(wordy) and not is_gene.any():
        raise request.error(
            f"there are no expression values: {count(len(wordy), 'field')} hold text "
            f"({listed((fields[j] for j in wordy), 4)}). A sample sheet goes after --labels."
        )
    return [int(j) for j in wordy]


def _text_among_values(
    request: Request, text: Grid, at: int, fields: list[str], samples: list[str] | None
) -> GemsError:
    i, word, field = text.rows[at], text.words[at], fields[text.columns[at]]
    sample = f"'{samples[i]}'" if samples else f"number {i + 1}"
    remedy = (
        "Write numbers plainly, as -1234.5, with no thousands separator"
        if NUMBER_LIKE.fullmatch(word)
        else "Correct it, or leave the cell empty if the value is missing"
    )
    return request.error(
        f"the value of '{field}' for sample {sample} is the text '{word[:40]}'. {remedy}. "
        f"If '{field}' is not a gene, pass --exclude '{field}'."
    )
