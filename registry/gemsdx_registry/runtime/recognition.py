"""Recognising a model's training samples, and noisy copies of them, from a sketch of each.

Each bit of a sketch is the parity of a cell along one random mix of many standardized genes
(Boufounos's universal scalar quantization). Samples much closer than a cell's width share most
bits. For any others each bit is a toss of a coin, so a sketch does not say in which direction a
sample lies, and the values that fit it are scattered everywhere.
"""

from __future__ import annotations

import hashlib
import json
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_genes
from gemsdx_registry.runtime.graph import packed, unpacked

FILE = "recognition.json"

_FEWEST_GENES, _MOST_GENES = 12, 4096
# With fewer samples, the genes' means and deviations would give them away.
_FEWEST_SAMPLES = 5
_FEWEST_BITS, _MOST_BITS = 48, 512
# The chance that a new sample matches any training sample by luck.
_FALSE_ALARM = 1e-4
# No gene counts for more than this many deviations.
_CLIP = 3.0


class Overlap(NamedTuple):
    """Which samples were `checked` against the training samples, and which were `found` there."""

    found: Bools
    checked: Bools


def sketch(data: Dataset, rows: Ints, genes: Sequence[str]) -> bytes | None:
    """The sketches of some samples, or None if the table is too small to hide them in.

    A new table may hold only the model's `genes`, or all of the training table's, which serve a
    small panel far better. So there is a sketch over each, and each cohort has its own scale.
    """
    own = np.flatnonzero(np.isin(data.genes, genes))
    choices = [own] if len(own) == len(data.genes) else [np.arange(len(data.genes)), own]
    cohorts = np.zeros(len(data.X)) if data.cohorts is None else data.cohorts
    members = [np.flatnonzero(cohorts == cohort) for cohort in np.unique(cohorts[rows])]
    parts = (_sketch(data, cohort, rows, columns) for cohort in members for columns in choices)
    return _file([part for part in parts if part])


def joined(*sketches: bytes | None) -> bytes | None:
    """One file that recognises the samples of several."""
    return _file([part for each in sketches if each for part in json.loads(each)["sketches"]])


def _file(parts: list[dict[str, Any]]) -> bytes | None:
    return json.dumps({"format": 1, "sketches": parts}).encode() if parts else None


def recognise(content: bytes, genes: Sequence[str], X: Floats) -> Overlap:
    """Look for the samples of a table among the sketched ones."""
    found, checked = np.zeros(len(X), bool), np.zeros(len(X), bool)
    places = {gene: place for place, gene in enumerate(genes)}
    for part in json.loads(content)["sketches"]:
        matches = match_genes(part["genes"], genes)
        values = X[:, [places[matches[gene]] if gene in matches else 0 for gene in part["genes"]]]
        values[:, [gene not in matches for gene in part["genes"]]] = np.nan
        centre, spread, widths = (unpacked(part[k], "<f4") for k in ("centre", "spread", "widths"))
        stored = np.unpackbits(unpacked(part["bits"], "u1").reshape(len(widths), -1), axis=1)
        count = stored.shape[1]
        mixes, offsets = _mixed(values, centre, spread, count)
        allowed = _allowed(count, len(widths))
        for width in np.unique(widths):
            agreement = _signs(_bits(mixes, offsets, width)) @ _signs(stored[widths == width]).T
            found |= (count - agreement.max(axis=1)) / 2 <= allowed
        # A gap moves a sample by about one deviation of its gene, and a mix by 0.8 of that.
        moved = 0.8 * np.sqrt(np.isnan(values).mean(axis=1)) / np.median(widths)
        checked |= moved + 2 * np.sqrt(moved / count) < allowed / count
    return Overlap(found, checked | found)


def _sketch(data: Dataset, cohort: Ints, rows: Ints, columns: Ints) -> dict[str, Any] | None:
    """Of those of the `rows` that are in a cohort, whose samples all set the genes' scales."""
    # Genes with many distinct values tell samples apart; those at a floor do not.
    ordered = np.sort(data.X[np.ix_(cohort[:30], columns)], axis=0)
    variety = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    best = np.argsort(-variety, kind="stable")[:_MOST_GENES]
    columns = columns[np.sort(best[variety[best] > 0])]
    if len(columns) < _FEWEST_GENES or len(cohort) < _FEWEST_SAMPLES:
        return None
    values = data.X[np.ix_(cohort, columns)]
    with warnings.catch_warnings(action="ignore"):
        centre, spread = (f(values, axis=0).astype(np.float32) for f in (np.nanmean, np.nanstd))
    count = int(np.clip(len(columns) // 32 * 8, _FEWEST_BITS, _MOST_BITS))
    mixes, offsets = _mixed(values, centre, spread, count)
    # With few genes the cells are so narrow that far more of them fit a sketch than it has values.
    widest = min(1.0, 4 * 2 ** (-2 * count / len(columns)))
    nearest = _nearest(mixes, data.patients[cohort]).clip(widest / 16, widest)
    widths = (2 ** (np.floor(4 * np.log2(nearest)) / 4)).astype(np.float32)
    bits = np.packbits(_bits(mixes, offsets, widths[:, None]), axis=1)
    # The order of the table could tell whose each sketch is.
    order = np.lexsort(bits.T)
    order = order[np.isin(cohort[order], rows)]
    return {
        "genes": [data.genes[j] for j in columns],
        "centre": packed(centre, "<f4"),
        "spread": packed(spread, "<f4"),
        "widths": packed(widths[order], "<f4"),
        "bits": packed(bits[order], "u1"),
    }


def _mixed(values: Floats, centre: Floats, spread: Floats, count: int) -> tuple[Floats, Floats]:
    """Samples x `count` mixes of the genes with random signs, and where each mix's cells begin."""
    genes = len(centre)
    # NumPy does not promise the same random numbers in its next version.
    noise = hashlib.shake_128(b"gemsdx sketch").digest(count * 2 + count * genes // 8)
    offsets = np.frombuffer(noise, "<u2", count) / 2**15
    signs = _signs(np.unpackbits(np.frombuffer(noise, np.uint8, offset=count * 2)))
    with np.errstate(all="ignore"):
        standard = np.nan_to_num((values - centre) / spread).clip(-_CLIP, _CLIP)
    mixes = standard.astype(np.float32) @ signs.reshape(genes, count) / math.sqrt(genes)
    return mixes, offsets


def _bits(mixes: Floats, offsets: Floats, width: Any) -> Bools:
    return np.asarray(np.floor(mixes / width + offsets) % 2 == 1)


def _signs(bits: Any) -> Floats:
    return np.asarray(bits.astype(np.float32) * 2 - 1)


def _nearest(mixes: Floats, patients: Ints) -> Floats:
    """Each sample's distance to the nearest of another patient, in deviations a gene."""
    squares, nearest = (mixes**2).sum(axis=1), []
    for part in np.array_split(np.arange(len(mixes)), 1 + len(mixes) // 1000):
        gaps = squares[part, None] + squares - 2 * mixes[part] @ mixes.T
        nearest.append(np.where(patients[part, None] == patients, np.inf, gaps).min(axis=1))
    return np.asarray(np.sqrt(np.concatenate(nearest).clip(0) / mixes.shape[1]))


def _allowed(bits: int, samples: int) -> int:
    """The most bits in which a copy may differ. A third is half-way to its nearest neighbour."""
    luck = np.cumsum([math.comb(bits, differing) / 2**bits for differing in range(bits // 3 + 1)])
    return int(np.searchsorted(luck, _FALSE_ALARM / samples)) - 1
