"""Whether a gene set holds more of the top genes than a draw from the measured genes would."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.stats import false_discovery_control, hypergeom

from gemsdx.analyses.findings import Findings
from gemsdx.analyses.genes import final_ranking, measured_ranking
from gemsdx.arrays import Ints
from gemsdx.data.names import gene_ids
from gemsdx.readers.gmt import GeneSet, read_gene_sets

# A set with fewer measured genes can hardly reach significance, and would only dilute the others.
FEWEST_GENES = 3
# A selection this small is tested whole; of a larger one, the best `_TOP`.
_WHOLE, _TOP = 500, 200


class Enriched(NamedTuple):
    """A set's `size` counts its measured genes, and `genes` are the top genes among them."""

    name: str
    size: int
    genes: list[str]
    expected: float
    p: float
    q: float


class Enrichment(NamedTuple):
    """The tested `sets`, smallest p first, for `top` genes; `known` measured genes are in a set."""

    sets: list[Enriched]
    top: int
    known: int


def enrichment_of(findings: Findings, files: Sequence[Path]) -> Enrichment:
    """Test a search's top genes. Where its features are no genes, take the best single genes."""

    def compute() -> Enrichment:
        ranked = final_ranking(findings).genes
        if ranked is None:
            ranked = measured_ranking(findings).genes
        assert ranked is not None
        genes = findings.data.genes
        return enrich(genes, top_of(ranked, len(genes)), read_gene_sets(files))

    return findings.shared(("enrichment", *files), compute)


def top_of(ranked: Ints, measured: int) -> Ints:
    """The genes to test. If every gene was kept, no more than a tenth of them."""
    if len(ranked) <= _WHOLE and len(ranked) < measured:
        return ranked
    return ranked[: min(_TOP, max(1, measured // 10))]


def enrich(genes: Sequence[str], top: Ints, sets: Sequence[GeneSet]) -> Enrichment:
    """Test the `top` places of the measured `genes`. TP53|7157 answers to both of its names."""
    columns: dict[str, set[int]] = {}
    for place, gene in enumerate(genes):
        for name in (gene, *gene_ids(gene)):
            columns.setdefault(name.strip().casefold(), set()).add(place)
    names = frozenset(columns)
    members = [set[int]().union(*map(columns.__getitem__, each.genes & names)) for each in sets]
    tested = [(s.name, m) for s, m in zip(sets, members, strict=True) if len(m) >= FEWEST_GENES]
    order = {column: place for place, column in enumerate(top.tolist())}
    hits = [sorted(own & order.keys(), key=order.__getitem__) for _, own in tested]
    p = hypergeom.sf([len(h) - 1 for h in hits], len(genes), [len(m) for _, m in tested], len(top))
    q, share = false_discovery_control(p).tolist(), len(top) / len(genes)
    rows = [
        Enriched(name, len(own), [genes[j] for j in hits[i]], len(own) * share, float(p[i]), q[i])
        for i, (name, own) in enumerate(tested)
    ]
    rows.sort(key=lambda row: (row.p, row.name))
    return Enrichment(rows, len(top), len(set[int]().union(*members)))
