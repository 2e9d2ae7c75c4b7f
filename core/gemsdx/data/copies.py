"""Samples that are one patient measured again, found from their values alone.

A copy is far nearer to its original than any other patient is, so the distances from a sample to
its neighbours, in rising order, jump after its last copy.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.data.scale import LARGEST_LOG, depth

# Samples with fewer distinct values than this can be identical by chance.
_TELLING_VALUES = 5
# So many genes, evenly spaced, give a distance to within a few percent.
_GENES = 1024
_NEIGHBOURS = 40
# The last copy is at most this share of the way to the next sample.
_JUMP = 0.5
# After a few copies a smaller jump counts too, if the last is well short of the fourth sample
# beyond it, or if the jump is several times the range of the next ten distances.
_FEW, _SMALL_JUMP, _SHORT_OF_FOURTH, _TIMES_THE_RANGE = 8, 0.8, 0.6, 4.0
# Among few genes strangers are close by chance, as often as the ratio of the two distances to the
# power of the dimensions. Genes vary together, so two are taken to make one dimension.
_CHANCE = 1e-4
# A sample whose values are this many times the usual ones is on another scale.
_WILD = 10.0


def find_copies(X: Floats, kinds: Iterable[Any] = (), cohorts: Any = None) -> list[list[int]]:
    """The sets of rows that are identical or nearly so.

    Each of `kinds` gives the samples' classes or batches, or is None. A tight cluster that is a
    whole class or batch is that, and not a patient. Each of the `cohorts` is standardized on its
    own, which finds a patient who was measured again on another platform.
    """
    labels = [_numbered(kind) for kind in (*kinds, cohorts) if kind is not None]
    parts = np.zeros(len(X), np.intp) if cohorts is None else labels[-1]
    # Where each patient has a chip of their own, a batch is no more than a patient.
    labels = [each for each in labels if each.max() < len(X) / 3]
    sets = _identical(X)
    for view in _views(X, parts):
        sets += _near(view, labels)
    home = np.arange(len(X))
    for found in sets:
        if len(homes := np.unique(home[found])) > 1:
            home[np.isin(home, homes)] = homes[0]
    return [np.flatnonzero(home == h).tolist() for h in np.flatnonzero(np.bincount(home) > 1)]


def compared_genes(width: int) -> slice:
    """The genes by which near-copies are found."""
    return slice(None, None, -(-width // _GENES))


def _numbered(labels: Any) -> Ints:
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def _identical(X: Floats) -> list[list[int]]:
    sets = [list(range(len(X)))]
    # A few genes tell nearly all samples apart; only the rest are compared in full.
    for step in (max(1, X.shape[1] // 32), 1):
        alike: dict[bytes, list[int]] = {}
        for i in (i for found in sets for i in found):
            values = X[i, ::step] + 0.0
            values[np.isnan(values)] = np.inf
            alike.setdefault(hashlib.sha1(values.data).digest(), []).append(i)
        sets = [found for found in alike.values() if len(found) > 1]
    return [found for found in sets if len(np.unique(X[found[0]])) >= _TELLING_VALUES]


def _views(X: Floats, cohorts: Ints) -> Iterator[Floats]:
    """Some genes, standardized in each cohort: as measured, and if linear as logarithms too.

    The noise of a second measurement may add to the values or multiply them.
    """
    values = np.clip(X[:, compared_genes(X.shape[1])], -1e100, 1e100)
    # A few samples cannot be standardized on their own.
    sizes = np.bincount(cohorts)
    members = [cohorts == c for c in range(len(sizes))] if sizes.min() >= 5 else [slice(None)]
    linear = [np.mean(values[rows] > LARGEST_LOG) > 0.02 for rows in members]
    for logged in sorted({False, any(linear)}):
        view = np.empty(values.shape)
        for rows, large in zip(members, linear, strict=True):
            view[rows] = _standardized(_logged(values[rows]) if logged and large else values[rows])
        yield view[:, view.any(axis=0)]


def _logged(values: Floats) -> Floats:
    """Logarithms that are blind to a sample's depth, and keep the noise of faint genes small."""
    return np.asarray(np.arcsinh(4 * values / depth(np.nan_to_num(values))))


def _standardized(values: Floats) -> Floats:
    """Z-scores, with 0 where a value is missing.

    A few samples on another scale must not set the units, nor one shared outlier make a pair.
    """
    seen = ~np.isnan(values)
    centred = np.where(seen, values, 0)
    sizes = np.abs(centred).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    usual = (sizes <= _WILD * np.median(sizes)) * 1.0
    counts = np.maximum(usual @ seen, 1)
    centred -= (mean := usual @ centred / counts)
    centred *= seen
    spread = np.sqrt(usual @ centred**2 / counts)
    centred /= np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    # Cut off in every gene, such samples would all look the same.
    return np.asarray(centred.clip(-6, 6) * usual[:, None])


def _neighbours(view: Floats, count: int) -> tuple[Ints, Floats, Floats]:
    """Each sample's nearest others, nearest first: their places, their distances by correlation,
    and their plain distances."""
    centred = view - view.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
    units = (centred / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    places, gaps = np.empty((len(view), count), np.intp), np.empty((len(view), count))
    for start in range(0, len(view), 512):
        squares = 1 - units[start : start + 512] @ units.T
        np.fill_diagonal(squares[:, start:], np.inf)
        nearest = squares.argpartition(count - 1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, 1).argsort(), 1)
        places[start : start + 512] = nearest
        gaps[start : start + 512] = np.take_along_axis(squares, nearest, 1)
    # Below this, single precision cannot tell distances apart.
    gaps, others = np.maximum(gaps, 1e-5), lengths[places, 0]
    return places, np.sqrt(gaps), np.sqrt((lengths - others) ** 2 + 2 * lengths * others * gaps)


def _near(view: Floats, labels: list[Ints]) -> list[list[int]]:
    n, genes = view.shape
    if n < 4 or genes < _TELLING_VALUES:
        return []
    places, distances, plain = _neighbours(view, min(n - 1, _NEIGHBOURS + 1))
    # A patient has at most a third of the samples.
    ranks = np.arange(min(_NEIGHBOURS, max(n // 3 - 1, 1)))
    inside, outside, fourth, eleventh = (
        distances.take(ranks + step, axis=1, mode="clip") for step in (0, 1, 4, 11)
    )
    ratios = inside / outside
    clear = inside < _SHORT_OF_FOURTH * fourth
    if n > 12:
        clear |= outside - inside > _TIMES_THE_RANGE * (eleventh - outside)
    jumps = (ratios < _JUMP) | (clear & (ratios < _SMALL_JUMP) & (ranks < _FEW))
    jumps &= ratios ** (genes / 2) < _CHANCE
    # A batch that lies far from the rest is as spread out as they are, and copies are not.
    jumps &= plain[:, ranks] < _SMALL_JUMP * np.median(plain[:, len(ranks)])
    sets = []
    for i in np.flatnonzero(jumps.any(axis=1)).tolist():
        for last in np.flatnonzero(jumps[i])[::-1]:
            found = [i, *places[i, : last + 1].tolist()]
            if not any(_is_kind(each, found) for each in labels):
                sets.append(found)
                break
    return sets


def _is_kind(labels: Ints, rows: list[int]) -> bool:
    """Whether some samples take in most of a class or batch."""
    sizes = np.bincount(labels)
    held = np.bincount(labels[rows], minlength=len(sizes))
    return bool(np.any((held > 1) & (held > 0.75 * sizes)))
