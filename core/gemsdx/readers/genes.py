"""From the file's probes to distinct, named genes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile
from gemsdx.data.cells import Cells
from gemsdx.data.cycles import LAST_CYCLE, as_expression
from gemsdx.data.provenance import Merge, Provenance
from gemsdx.data.vocabulary import DATE_LIKE, NO_LABEL, count, find_all, where
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers.draft import Draft
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.maps import GeneMap

_UNNAMED = frozenset({"", "-", "--", "---", "?", "#N/A"})
_LOOK = 20_000


def settle_genes(
    files: list[DataFile],
    drafts: list[Draft],
    maps: list[GeneMap],
    merge: Merge | None,
    predicting: bool,
) -> list[Provenance]:
    """Give each table's genes their final names and values, and say how."""
    cycles = _read_as_cycles(drafts) if files[0].options.ct else [False] * len(drafts)
    tables, mapped = [], False
    for i, (file, draft, ct) in enumerate(zip(files, drafts, cycles, strict=True)):
        scale = "log" if ct else "counts" if draft.counts else apparent_scale(draft.X)
        names, transcripts = _mapped(file, draft, maps, i, len(drafts))
        adds_up = scale == "counts" or (transcripts and scale != "log")
        how: Merge = merge or ("sum" if adds_up else "mean")
        repeated, parts = _distinct_genes(draft, names, how)
        if predicting:
            _blank_infinities(draft, Clues(file).unneeded(draft.genes))
        else:
            _drop_empty(draft)
        if not draft.genes:
            raise file.error(
                f"no named gene with values is left. Check the header and {setting('exclude')}."
            )
        mapped |= names is not None
        tables.append(
            Provenance(
                format=draft.format,
                samples_in=draft.samples_in,
                scale=scale,
                options=replace(file.options, ct=ct),
                merge=how,
                repeated=tuple(repeated),
                parts=parts,
                strand=draft.strand,
            )
        )
    if maps and not mapped:
        raise GemsError(
            f"The gene map has none of the data's probes ({listed(drafts[0].genes, 3)}). "
            "Give the map of this platform."
        )
    return tables


def _some_values(X: Floats) -> Floats:
    """Finite values, spread over the table."""
    step = max(1, X.size // _LOOK)
    while np.gcd(step, X.shape[1]) > 1:
        step += 1
    values = X.ravel()[::step]
    return np.clip(values[np.isfinite(values)], -1e30, 1e30)


def _read_as_cycles(drafts: list[Draft]) -> list[bool]:
    """Turn qPCR cycles into expression. Among several tables, only some may hold cycles."""
    found = []
    for draft in drafts:
        values = _some_values(draft.X)
        detected = values[(values < LAST_CYCLE) & (values != 0)]
        # Some instruments write 999 for no amplification.
        too_large = np.count_nonzero((values > 60) & (values != 999)) > 0.05 * len(values)
        absolute = len(detected) > 0 and np.median(detected) > 15
        found.append(bool(not too_large and (absolute or len(drafts) == 1)))
        if not found[-1]:
            continue
        if absolute and (values == 0).any():
            raise GemsError(
                f"{draft.path.name} has cycles of 0, which would mean the highest expression. If "
                "nothing was amplified there, write Undetermined."
            )
        draft.X = as_expression(draft.X)
        draft.notes.append(
            f"Read the cycles as expression, {LAST_CYCLE:g} - Ct, which is 0 below detection."
        )
    if not any(found):
        raise GemsError(
            f"The values in {drafts[0].path.name} do not look like qPCR cycles, which lie between "
            f"about 10 and 40. Give cycles, or leave out {setting('ct')}."
        )
    return found


def apparent_scale(X: Floats) -> str:
    """'counts', 'linear' or 'log', judged from values spread over the table."""
    values = _some_values(X)
    if not len(values):
        return "linear"
    low, high = values.min(), values.max()
    if low >= 0 and (values == np.round(values)).all():
        return "counts"
    if max(-low, high) > 30 and np.quantile(np.abs(values), 0.999) > 30:
        # Estimated counts are whole wherever a gene's reads are its own. A floor is whole too.
        inner = values[(values > low) & (values < high)]
        estimated = low >= 0 and 4 * np.count_nonzero(inner % 1 == 0) > len(inner) > 10
        return "counts" if estimated else "linear"
    # Ratios are small too, but positive and with a long tail; logs of sparse counts have zeros.
    if low < 0 or np.count_nonzero(values == 0) / len(values) >= 0.05:
        return "log"
    centred = values - values.mean()
    skewed = np.mean(centred * centred * centred) > 2.5 * values.std() ** 3
    return "linear" if skewed else "log"


def _mapped(
    file: DataFile, draft: Draft, maps: list[GeneMap], place: int, tables: int
) -> tuple[dict[str, list[str]] | None, bool]:
    """Each probe's genes, or None if no map applies; and whether the probes are transcripts."""
    probes = list(dict.fromkeys(draft.genes)) if maps else []
    found = [each.genes_of(probes, file.expected_genes) for each in maps]
    # Two platforms may number their probes alike. A table's own map is then the one in its place.
    if len(maps) == tables and len(found[place][0]) == max(len(each[0]) for each in found):
        found = [found[place]]
    found.sort(key=lambda each: -len(each[0]))
    # A name that is already one of a map's genes stands for itself.
    names = {probe: [probe] for _, genes, _ in found for probe in genes.intersection(probes)}
    if not found or not (tables == 1 or len(found[0][0]) > max(len(names), 0.05 * len(probes))):
        return None, False
    for pairs, _, _ in reversed(found):
        names |= pairs
    if not names:
        return None, False
    shared = sum(len(genes) > 1 for genes in names.values())
    draft.notes.append(
        f"Mapped {count(len(names), 'id')} to genes and dropped {len(probes) - len(names):,} "
        "that the map lacks" + (f"; {shared:,} count toward several genes." if shared else ".")
    )
    return names | {name: [name] for name in find_all(file.options.keep, probes)}, found[0][2]


def _distinct_genes(
    draft: Draft, mapped: dict[str, list[str]] | None, merge: Merge
) -> tuple[Collection[str], dict[str, int]]:
    """Drop what has no name, give probes their genes, and merge repeats.

    Gives the ids that repeated, and how many of the file's genes went into each merged one.
    """
    repeats = set()
    if len(set(draft.genes)) < len(draft.genes):
        repeats = {gene for gene, n in Counter(draft.genes).items() if n > 1}
    dates = sorted({draft.genes[j] for j in where(DATE_LIKE.fullmatch, draft.genes)})
    if dates:
        draft.notes.append(
            f"A spreadsheet seems to have turned {count(len(dates), 'gene id')} into dates, as it "
            f"does with SEPT2 and MARCH1: {listed(dates, 4)}."
        )
    # One NA may be a gene's name; several are R's way to say that the names are missing.
    unnamed = _UNNAMED | (repeats & NO_LABEL)
    if dropped := sum(map(unnamed.__contains__, draft.genes)):
        draft.notes.append(f"Dropped {count(dropped, 'gene')} with no name.")
    if twins := repeats.intersection(dates):
        draft.notes.append(
            f"Dropped dates that stand for several genes, as 1-Mar does for MARC1 and MARCH1: "
            f"{listed(sorted(twins))}."
        )
    if not (repeats or dropped or mapped):
        return [], {}
    names = {gene: [gene] for gene in draft.genes} if mapped is None else mapped
    names = {
        probe: genes
        for probe, genes in names.items()
        if probe not in unnamed and probe not in twins
    }
    members: dict[str, list[int]] = {}
    for j, probe in enumerate(draft.genes):
        for gene in names.get(probe, ()):
            members.setdefault(gene, []).append(j)
    if merged := {gene: len(columns) for gene, columns in members.items() if len(columns) > 1}:
        what = "gene with several probes or transcripts" if mapped else "repeated gene id"
        draft.notes.append(
            f"Merged the values of each {what} by their {merge} ({len(merged):,} in all): "
            f"{listed(merged, 4)}."
        )
    draft.X, draft.genes = _merged(draft.X, list(members.values()), merge), list(members)
    return sorted(repeats.intersection(members)), merged


def _merged(X: Floats, members: list[list[int]], merge: str) -> Floats:
    out = X.take([columns[0] for columns in members], axis=1)
    sizes = np.array([len(columns) for columns in members])
    for size in np.unique(sizes[sizes > 1]):
        genes = np.flatnonzero(sizes == size)
        columns = np.array([members[g] for g in genes])
        for values, merged in zip(X, out, strict=True):
            # Sorted, so that not even the rounding depends on the order in the file.
            parts = np.sort(values[columns], axis=1)
            if merge == "sum":
                merged[genes] = parts.sum(axis=1)
                continue
            known = np.count_nonzero(~np.isnan(parts), axis=1)
            merged[genes] = np.nansum(parts, axis=1) / np.where(known, known, np.nan)
    return out


def _blank_infinities(draft: Draft, is_unneeded: Callable[[str], bool]) -> None:
    """Keep an infinite value from stopping a model that does not use its gene."""
    infinite = np.flatnonzero(np.isinf(draft.X).any(axis=0))
    draft.X[:, [j for j in infinite if is_unneeded(draft.genes[j])]] = np.nan


def _drop_empty(draft: Draft) -> None:
    """Drop the genes that no sample has a value for."""
    empty = np.flatnonzero(np.isnan(draft.X[0]))
    empty = empty[np.isnan(draft.X[:, empty]).all(axis=0)]
    if len(empty):
        names = listed((draft.genes[j] for j in empty), 4)
        draft.notes.append(f"Dropped {count(len(empty), 'gene')} with no values: {names}.")
        kept = np.setdiff1d(np.arange(len(draft.genes)), empty)
        draft.X = Cells.of(draft.X).take(np.arange(len(draft.X)), kept)
        draft.genes = [draft.genes[j] for j in kept]
