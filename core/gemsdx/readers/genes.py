"""From the file's probes to distinct, named genes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.data.vocabulary import DATE_LIKE, NO_LABEL, Role, key, role, where
from gemsdx.errors import GemsError, listed
from gemsdx.readers.grid import Grid
from gemsdx.readers.sheets import read_sheet
from gemsdx.readers.table import Table, count

_UNNAMED = frozenset({"", "-", "--", "---", "?", "#N/A"})
_SEVERAL = re.compile(r"\s*(?:///|[;,])\s*")
_MARKS, _ADDED = re.compile(r"[^\w.]"), re.compile(r"^(ens[a-z]*\d{6,})\.\d+$|^x(?=\d)")
_LOOK = 200_000


def apparent_scale(X: Floats) -> str:
    """'counts', 'linear' or 'log', judged from values spread over the table."""
    step = max(1, X.size // _LOOK)
    while np.gcd(step, X.shape[1]) > 1:
        step += 1
    values = X.ravel()[::step]
    values = values[np.isfinite(values)]
    if not len(values):
        return "linear"
    low, high = values.min(), values.max()
    if low >= 0 and (values == np.round(values)).all():
        return "counts"
    if max(-low, high) > 30 and np.quantile(np.abs(values), 0.999) > 30:
        return "linear"
    # Ratios are small too, but positive and with a long tail; logs of sparse counts have zeros.
    if low < 0 or np.count_nonzero(values == 0) / len(values) >= 0.05:
        return "log"
    centred = values - values.mean()
    skewed = np.mean(centred * centred * centred) > 2.5 * values.std() ** 3
    return "linear" if skewed else "log"


def _loose(probe: str) -> str:
    """An id without its case, its Ensembl version, or what R does to it (X1007_s_at, AFFX.BioB)."""
    return _ADDED.sub(r"\1", _MARKS.sub(".", probe.casefold()))


def _column_of_probes(rows: list[list[str]], columns: list[int], probes: Set[str]) -> int:
    """The first column that holds the most probes. Long annotation is slow to match, so a column
    that cannot win is passed over."""
    best, most = columns[0], 0
    for j in columns:
        cells = {row[j] for row in rows}
        if min(len(cells), len(probes)) > most:
            held = len(probes & set(map(_loose, cells)))
            if held > most:
                best, most = j, held
    return best


class GeneMap:
    """Tables of probes and their genes."""

    def __init__(self, sources: Sequence[str | Path | Mapping[str, str]]) -> None:
        self.tables = [
            [["probe", "symbol"], *([str(k), str(v)] for k, v in source.items())]
            if isinstance(source, Mapping)
            else read_sheet(Path(source).expanduser()).rows
            for source in sources
        ]
        if any(len(rows[0]) < 2 for rows in self.tables):
            raise GemsError("A gene map needs two columns: the probe, and its gene.")

    def names(self) -> frozenset[str]:
        return frozenset(cell for rows in self.tables for row in rows for cell in row[:2])

    def genes_of(self, probes: Sequence[str]) -> dict[str, list[str]]:
        """Each probe's genes. A name that is already one of the map's genes stands for itself."""
        present = set(probes)
        loose = Counter(map(_loose, present))
        pairs: dict[str, dict[str, None]] = {}
        for rows in self.tables:
            header = rows[0]
            symbols = [j for j, name in enumerate(header) if key(name).endswith("symbol")]
            sources = [j for j in range(len(header)) if j == 0 or j not in symbols]
            if symbols == [0] and key(header[1]).startswith("probe"):
                sources.remove(0)
            source = _column_of_probes(rows, sources, loose.keys())
            named = [j for j, name in enumerate(header) if role(name) is Role.GENE_ID]
            target = next(j for j in [*symbols, *named, 1, 0] if j != source)
            for row in rows:
                for gene in _SEVERAL.split(row[target]):
                    if gene not in NO_LABEL:
                        pairs.setdefault(row[source], {})[gene] = None
        found = {gene: [gene] for genes in pairs.values() for gene in genes if gene in present}
        spellings: dict[str, list[str]] = {}
        for probe in pairs.keys() - present if present - pairs.keys() else ():
            spellings.setdefault(_loose(probe), []).append(probe)
        for probe in present - pairs.keys() - found.keys():
            near = spellings.get(_loose(probe), [])
            if len(near) == loose[_loose(probe)] == 1:
                found[probe] = list(pairs[near[0]])
        return found | {probe: list(pairs[probe]) for probe in present if probe in pairs}


def distinct_genes(
    table: Table, gene_map: GeneMap | None, merge: str, keep: Sequence[str]
) -> tuple[list[str], dict[str, int]]:
    """Drop what has no name, map probes to genes, and merge repeats.

    Gives the ids that repeated, and how many of the file's genes went into each merged one.
    """
    repeats = set()
    if len(set(table.genes)) < len(table.genes):
        repeats = {gene for gene, n in Counter(table.genes).items() if n > 1}
    dates = sorted({table.genes[j] for j in where(DATE_LIKE.fullmatch, table.genes)})
    if dates:
        table.notes.append(
            f"A spreadsheet seems to have turned {count(len(dates), 'gene id')} into dates, as it "
            f"does with SEPT2 and MARCH1: {listed(dates, 4)}."
        )
    # One NA may be a gene's name; several are R's way to say that the names are missing.
    unnamed = _UNNAMED | (repeats & NO_LABEL)
    if dropped := sum(map(unnamed.__contains__, table.genes)):
        table.notes.append(f"Dropped {count(dropped, 'gene')} with no name.")
    if twins := repeats.intersection(dates):
        table.notes.append(
            f"Dropped dates that stand for several genes, as 1-Mar does for MARC1 and MARCH1: "
            f"{listed(sorted(twins))}."
        )
    if not (repeats or dropped or gene_map):
        return [], {}
    names = {gene: [gene] for gene in table.genes if gene not in unnamed and gene not in twins}
    if gene_map:
        names = _mapped(table, gene_map, list(names)) | {k: [k] for k in keep if k in names}
    members: dict[str, list[int]] = {}
    for j, probe in enumerate(table.genes):
        for gene in names.get(probe, ()):
            members.setdefault(gene, []).append(j)
    if merged := {gene: len(columns) for gene, columns in members.items() if len(columns) > 1}:
        what = "gene with several probes" if gene_map else "repeated gene id"
        table.notes.append(
            f"Merged the values of each {what} by their {merge} ({len(merged):,} in all): "
            f"{listed(merged, 4)}."
        )
    table.X, table.genes = _merged(table.X, list(members.values()), merge), list(members)
    return sorted(repeats.intersection(members)), merged


def _mapped(table: Table, gene_map: GeneMap, probes: list[str]) -> dict[str, list[str]]:
    names = gene_map.genes_of(probes)
    if not names:
        raise GemsError(
            f"The gene map has none of the data's probes ({listed(probes, 3)}). "
            "Give the map of this platform."
        )
    shared = sum(len(genes) > 1 for genes in names.values())
    table.notes.append(
        f"Mapped {count(len(names), 'probe')} to genes and dropped {len(probes) - len(names):,} "
        "that the map lacks" + (f"; {shared:,} count toward several genes." if shared else ".")
    )
    return names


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


def blank_infinities(table: Table, is_unneeded: Callable[[str], bool]) -> None:
    """Keep an infinite value from stopping a model that does not use its gene."""
    infinite = np.flatnonzero(np.isinf(table.X).any(axis=0))
    table.X[:, [j for j in infinite if is_unneeded(table.genes[j])]] = np.nan


def drop_empty(table: Table) -> None:
    """Drop the genes that no sample has a value for."""
    empty = np.flatnonzero(np.isnan(table.X[0]))
    empty = empty[np.isnan(table.X[:, empty]).all(axis=0)]
    if len(empty):
        names = listed((table.genes[j] for j in empty), 4)
        table.notes.append(f"Dropped {count(len(empty), 'gene')} with no values: {names}.")
        kept = np.setdiff1d(np.arange(len(table.genes)), empty)
        table.X = Grid.of(table.X).take(np.arange(len(table.X)), kept)
        table.genes = [table.genes[j] for j in kept]
