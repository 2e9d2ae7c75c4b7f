"""Which of a table's fields are genes, and which are facts about its samples."""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress, takewhile

import numpy as np

from gemsdx.arrays import Bools, Floats
from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.cycles import is_undetected
from gemsdx.data.names import best_known
from gemsdx.data.vocabulary import (
    NEVER_GENES,
    NUMBER_LIKE,
    Role,
    are_numbers,
    count,
    counts_up,
    find_all,
    is_code,
    role,
    where,
)
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers.draft import Draft
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.samples import real_samples

# Reads that HTSeq (whose newer names begin with __) and STAR could not give to a gene.
_COUNTERS = frozenset(
    {"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
)
_LOOK = 200
_EDGE = 50


def separate(file: DataFile, table: RawTable, guessed: bool = False) -> Draft:
    """Sort a table into genes, per-sample columns and what is neither.

    It is `guessed` if its format does not say which columns are samples.
    """
    cells = table.X if isinstance(table.X, Cells) else Cells.of(np.asarray(table.X, np.float64))
    clues, text, samples = Clues(file), cells.text(), table.samples
    draft = Draft(file.path, table.format or "", np.empty((0, 0)), [], None, table.samples_in)
    draft.diagnosis, draft.declared_classes = table.diagnosis, list(table.declared_classes)
    draft.counts, draft.strand, draft.notes = table.counts, table.strand, list(table.notes)
    fields = _gene_ids(file, table, draft)
    is_sample, is_gene = np.ones(len(cells.values), bool), np.ones(len(fields), bool)
    is_sample[list(table.not_samples)] = is_gene[list(table.not_genes)] = False

    described = _sort_by_name(clues, draft, cells.values, fields, is_sample, is_gene)
    if samples is not None:
        is_sample = real_samples(file, draft, text, samples, is_sample, is_gene, guessed)
    described += _sort_by_content(clues, text, fields, samples, is_sample, is_gene)
    unlike = _whole_among_fractions(file, cells.values, fields, is_sample, is_gene)
    is_gene[unlike] = False

    rows = np.flatnonzero(is_sample)
    for j in sorted(described + unlike):
        column, label = list(compress(cells.column(j), is_sample)), fields[j] or f"column {j + 1}"
        if draft.columns.setdefault(label, column) != column:
            if clues.is_named(label) or role(label) is Role.DIAGNOSIS:
                raise file.error(f"two different columns are named '{label}'. Rename one.")
            draft.columns[f"{label} ({j + 1})"] = column
        wordy = j in text.columns[is_sample[text.rows]] or np.isnan(cells.values[rows, j]).all()
        if (j in unlike or role(label) is Role.CLINICAL) and not (wordy or clues.is_named(label)):
            why = "numbers but is named like a clinical field"
            if j in unlike:
                why = "whole numbers, unlike the genes"
            draft.blockers.append(
                f"'{label}' holds {why}. Leave it out with {setting('exclude', label)}, let the "
                f"model use it with {setting('clinical', label)}, or count it as a gene with "
                f"{setting('keep', label)}."
            )
    draft.columns |= {name: list(compress(c, is_sample)) for name, c in table.columns.items()}
    draft.X = cells.take(rows, np.flatnonzero(is_gene))
    draft.genes = list(compress(fields, is_gene.tolist()))
    draft.samples = None if samples is None else list(compress(samples, is_sample))
    return draft


def _gene_ids(file: DataFile, table: RawTable, draft: Draft) -> list[str]:
    """The genes' own ids, or the others that were asked for, are better known or say more."""
    others = table.other_ids
    if not others:
        return table.genes
    draft.honoured.add("id_column")
    if file.options.id_column:
        return others[file.choose(file.options.id_column, list(others), "column of gene ids")]
    names, choices = ["", *others], [table.genes, *others.values()]
    at = best_known(file.known_genes, choices)
    if not at and counts_up(table.genes) and file.known_genes.isdisjoint(table.genes):
        telling = (j for j, ids in enumerate(choices) if j and 2 * len(set(ids)) > len(ids))
        at = next((j for j in telling if choices[j] != table.genes), 0)
    if at:
        draft.notes.append(f"Named the genes by '{names[at]}'.")
    return choices[at]


def _sort_by_name(
    clues: Clues, draft: Draft, values: Floats, fields: list[str], is_sample: Bools, is_gene: Bools
) -> list[int]:
    """Take from the genes what a name marks as something else; give the per-sample columns."""
    file = clues.file
    aside, excluded = find_all(clues.aside, fields), find_all(file.options.exclude, fields)
    kept = find_all(file.options.keep, fields)
    edges = {*range(len(fields))[:_EDGE], *range(len(fields))[-_EDGE:]}
    doubtful = (j for j in edges if fields[j] not in file.expected_genes)
    codes = {j for j in doubtful if is_code(fields[j], values[is_sample, j])}
    notable = {*where(role, fields), *where(_is_counter, fields), *codes}
    if named := aside | excluded:
        notable.update(j for j, name in enumerate(fields) if name in named)
    described, dropped = [], []
    for j in sorted(j for j in notable if is_gene[j]):
        name = fields[j]
        wanted = name in kept or name in file.expected_genes
        found = None if wanted else role(name) or (Role.ID if j in codes else None)
        if len(name) <= 2 and j not in edges:
            found = None  # amid the genes, y and dx are the fly's yellow and deltex
        if name in aside or found in (*NEVER_GENES, Role.GROUPING, Role.CLINICAL):
            described.append(j)
        elif name in excluded:
            draft.ignored.append(name)
        elif found is Role.TOTAL or _is_counter(name):
            dropped.append(name)
        else:
            continue
        is_gene[j] = False
    if dropped:
        draft.notes.append(f"Left out totals and counters, which are not genes: {listed(dropped)}.")
        draft.ignored += dropped
    return described


def _is_counter(name: str) -> bool:
    return name.startswith("__") or name in _COUNTERS


def _whole_among_fractions(
    file: DataFile, values: Floats, fields: list[str], is_sample: Bools, is_gene: Bools
) -> list[int]:
    """Whole numbers before the first gene or after the last, as 0 and 1 for sepsis are."""
    rows, genes = np.flatnonzero(is_sample)[: 5 * _LOOK], np.flatnonzero(is_gene)
    if file.expected_genes or len(rows) < 8:
        return []

    def is_whole(j: int) -> bool:
        known = (column := values[rows, j])[np.isfinite(column)]
        return 2 * len(known) > len(rows) and known.min() < known.max() and not (known % 1).any()

    ends = [*takewhile(is_whole, genes[:_EDGE]), *takewhile(is_whole, genes[::-1][:_EDGE])]
    inner = np.setdiff1d(genes, ends) if ends else genes[:0]
    inner = inner[:: 1 + len(inner) // _LOOK]
    # Among logs of counts, a gene that is barely seen is whole too.
    if len(inner) <= len(ends) or sum(map(is_whole, inner)) > 0.01 * len(inner):
        return []
    if not (np.nan_to_num(values[np.ix_(rows, inner)]) % 1).any():
        return []
    kept = find_all(file.options.keep, fields)
    return [int(j) for j in ends if fields[j] not in kept]


def _sort_by_content(
    clues: Clues,
    text: Cells,
    fields: list[str],
    samples: list[str] | None,
    is_sample: Bools,
    is_gene: Bools,
) -> list[int]:
    """Take the text columns from the genes, and refuse text among a gene's values."""
    at = np.flatnonzero(is_sample[text.rows] & is_gene[text.columns])
    if not len(at):
        return []
    file, is_unneeded = clues.file, clues.unneeded(fields)
    refusal = _refusal(file, text, fields, samples)
    needed = file.expected_genes | find_all(file.options.keep, fields)
    at = at[np.argsort(text.columns[at], kind="stable")]
    wordy, starts = np.unique(text.columns[at], return_index=True)
    for j, places in zip(wordy.tolist(), np.split(at, starts[1:]), strict=False):
        if is_unneeded(fields[j]):
            continue
        words = text.words[places]
        numbers = (values := text.values[is_sample, j])[~np.isnan(values)]
        is_error = all(word.startswith("#") for word in words)
        # Many measurements and one word, such as ND, are a gene however often the word stands.
        measured = len(numbers) >= len(words) or len(set(numbers)) > 1 + len(set(words))
        if measured or is_error or are_numbers(words) or fields[j] in needed:
            raise refusal(places[0])
    if len(wordy) > max(100, len(fields) / 2):
        raise refusal(at[-1])
    is_gene[wordy] = False
    if not is_gene.any():
        raise file.error(
            f"there are no expression values: {count(len(wordy), 'field')} hold text "
            f"({listed((fields[j] for j in wordy), 4)}). Give a sample sheet as "
            f"{setting('labels')}."
        )
    return [int(j) for j in wordy]


def _refusal(
    file: DataFile, text: Cells, fields: list[str], samples: list[str] | None
) -> Callable[[int], GemsError]:
    def refusal(at: int) -> GemsError:
        i, word, field = text.rows[at], text.words[at], fields[text.columns[at]]
        sample = f"'{samples[i]}'" if samples else f"number {i + 1}"
        remedy = "Correct it, or leave the cell empty if the value is missing"
        if NUMBER_LIKE.fullmatch(word):
            remedy = "Write numbers plainly, as -1234.5, with no thousands separator"
        elif is_undetected(word):
            remedy = f"If these are qPCR cycles, say so with {setting('ct', True)}"
        return file.error(
            f"the value of '{field}' for sample {sample} is the text '{word[:40]}'. {remedy}. "
            f"If '{field}' is not a gene, leave it out with {setting('exclude', field)}."
        )

    return refusal
