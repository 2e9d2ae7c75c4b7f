"""Whether a gene set holds more of the top genes than a draw from the measured genes would."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gemsdx.arrays import Floats, Ints
from gemsdx.readers.gmt import GeneSet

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


def top_of(ranked: Ints, measured: int) -> Ints:
    """The genes to test. If every gene was kept, no more than a tenth of them."""
    if len(ranked) <= _WHOLE and len(ranked) < measured:
        return ranked
    return ranked[: min(_TOP, max(1, measured // 10))]


def enrich(genes: Sequence[str], top: Ints, sets: Sequence[GeneSet]) -> Enrichment:
    """Test the `top` places of the measured `genes`. TP53|7157 answers to both of its names."""
    columns: dict[str, set[int]] = {}
    for place, gene in enumerate(genes):
        for name in (gene, *gene.split("|")):
            columns.setdefault(name.strip().casefold(), set()).add(place)
    names = frozenset(columns)
    members = [set[int]().union(*map(columns.__getitem__, each.genes & names)) for each in sets]
    tested = [(s.name, m) for s, m in zip(sets, members, strict=True) if len(m) >= FEWEST_GENES]
    order = {column: place for place, column in enumerate(top.tolist())}
    hits = [sorted(own & order.keys(), key=order.__getitem__) for _, own in tested]
    sizes = np.array([len(own) for _, own in tested], np.intp)
    p = upper_tail(np.array([len(own) for own in hits], np.intp), sizes, len(top), len(genes))
    q, share = benjamini_hochberg(p).tolist(), len(top) / len(genes)
    rows = [
        Enriched(name, len(own), [genes[j] for j in hits[i]], len(own) * share, float(p[i]), q[i])
        for i, (name, own) in enumerate(tested)
    ]
    rows.sort(key=lambda row: (row.p, row.name))
    return Enrichment(rows, len(top), len(set[int]().union(*members)))


def upper_tail(hits: Ints, sizes: Ints, drawn: int, total: int) -> Floats:
    """The hypergeometric chance of so many hits or more. Importing SciPy's takes 0.3 s."""
    factorials = gammaln(np.arange(total + 1) + 1.0)

    def ways(n: Ints | int, k: Ints | int) -> Floats:
        inside = np.clip(k, 0, n)
        logs = factorials[n] - factorials[inside] - factorials[n - inside]
        return np.where(inside == k, logs, -np.inf)

    distinct, places = np.unique(sizes, return_inverse=True)
    size, count = distinct[:, None], np.arange(drawn, -1, -1)
    masses = np.exp(ways(size, count) + ways(total - size, drawn - count) - ways(total, drawn))
    tails: Floats = masses.cumsum(axis=1)[places, drawn - hits]
    return np.minimum(tails, 1)


def benjamini_hochberg(p: Floats) -> Floats:
    """The false discovery rate at which each test would first be accepted."""
    falling, q = np.argsort(-p), np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * len(p) / np.arange(len(p), 0, -1))
    return q
