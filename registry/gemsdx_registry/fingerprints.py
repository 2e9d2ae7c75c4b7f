"""Recognising a model's training samples, from hashes that cannot give their values back.

A fingerprint is a hash for each block of four genes, of values rounded to a share of each gene's
spread. It survives another name, another gene order, a few missing genes and some lost decimals.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx_registry.runtime import packed, unpacked

_BLOCK, _BLOCKS = 4, 24
_UNKNOWN = 0
_MIX = np.uint64(0x9E3779B97F4A7C15)


def _steps(values: Floats, centre: Floats, spread: Floats) -> Floats:
    """The fewer the genes, the finer the steps must be to tell patients apart."""
    fineness = max(8, 10 ** (8 / len(centre)))
    steps: Floats = np.floor((values - centre) / np.where(spread > 0, spread, 1) * fineness + 0.37)
    return steps


def _hashes(steps: Floats) -> NDArray[np.uint32]:
    """Samples x blocks; a block with a missing value is unknown."""
    blocks = []
    for start in range(0, steps.shape[1], _BLOCK):
        block, state = steps[:, start : start + _BLOCK], np.ones(len(steps), np.uint64)
        for column in np.nan_to_num(block).clip(-1e18, 1e18).astype(np.int64).view(np.uint64).T:
            state = (state + column) * _MIX
            state ^= state >> np.uint64(29)
        short = (state * _MIX >> np.uint64(32)).astype(np.uint32)
        blocks.append(np.where(np.isnan(block).any(axis=1), np.uint32(_UNKNOWN), short))
    return np.column_stack(blocks)


def take(X: Floats, rows: Ints, inputs: Ints, centre: Floats, spread: Floats) -> dict[str, Any]:
    """What a model stores of its training `rows`, on the `inputs` that tell most of them apart."""
    ordered = np.sort(_steps(X[np.ix_(rows[-100:], inputs)], centre, spread), axis=0)
    variety = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    count = len(variety) if len(variety) < _BLOCK else min(len(variety) // _BLOCK, _BLOCKS) * _BLOCK
    genes = np.argsort(-variety, kind="stable")[:count]
    hashes = _hashes(_steps(X[np.ix_(rows, inputs[genes])], centre[genes], spread[genes]))
    for column in hashes.T:
        # A block that many samples share, such as four zero counts, identifies none of them.
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        column[counts[places] > 3] = _UNKNOWN
    return {"genes": genes.tolist(), "hashes": packed(hashes, "<u4")}


def recognise(stored: dict[str, Any], values: Floats, centre: Floats, spread: Floats) -> Bools:
    """Which samples, given by the model's genes, were among its training samples."""
    genes = stored["genes"]
    hashes = _hashes(_steps(values[:, genes], centre[genes], spread[genes]))
    trained = unpacked(stored["hashes"], "<u4").reshape(-1, hashes.shape[1])
    usable, known = trained != _UNKNOWN, np.zeros(len(values), bool)
    for i, sample in enumerate(hashes):
        compared = usable & (sample != _UNKNOWN)
        needed = np.maximum(compared.sum(axis=1) / 3, min(2, len(sample)))
        known[i] = (((trained == sample) & compared).sum(axis=1) >= needed).any()
    return known
