"""Recognising a model's training samples from hashes, with none of their values stored.

A fingerprint is a hash for each block of four genes, of values rounded to a step for each gene. It
survives another name, another gene order, a few missing genes and some lost decimals.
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

# Keeps the edges of the steps off round numbers, where the last digit would decide.
_PHASE = 0.37


def _step(values: Floats, genes: int) -> float:
    """A fraction of the narrowest span that holds a quarter of a gene's distinct values.

    The fewer the genes, the finer it must be to tell patients apart.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return 1.0
    quarter = max(1, len(distinct) // 4)
    span = (distinct[quarter:] - distinct[:-quarter]).min()
    return float(f"{span / max(4, 10 ** (8 / genes)):.2g}")


def _hashes(values: Floats, steps: Floats) -> NDArray[np.uint32]:
    """Samples x blocks. A block with a missing value, or several zeros, says nothing."""
    rounded = np.nan_to_num(np.floor(values / steps + _PHASE)).clip(-1e18, 1e18).astype(np.int64)
    blocks = []
    for start in range(0, len(steps), _BLOCK):
        part, state = slice(start, start + _BLOCK), np.ones(len(values), np.uint64)
        for column in rounded.view(np.uint64).T[part]:
            state = (state + column) * _MIX
            state ^= state >> np.uint64(29)
        silent = np.isnan(values[:, part]).any(axis=1) | ((values[:, part] == 0).sum(axis=1) > 1)
        blocks.append(np.where(silent, _UNKNOWN, state * _MIX >> np.uint64(32)))
    return np.column_stack(blocks).astype(np.uint32)


def take(X: Floats, rows: Ints, inputs: Ints) -> dict[str, Any]:
    """What a model stores of its training `rows`, on the `inputs` that tell most of them apart."""
    ordered = np.sort(X[np.ix_(rows[:100], inputs)], axis=0)
    variety = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    count = len(inputs) if len(inputs) < _BLOCK else min(len(inputs) // _BLOCK, _BLOCKS) * _BLOCK
    genes = np.argsort(-variety, kind="stable")[:count]
    values = X[np.ix_(rows, inputs[genes])]
    steps = [_step(column, count) for column in values.T]
    hashes = _hashes(values, np.array(steps))
    for column in hashes.T:
        # A block that many samples share, as at an array's floor, identifies none of them.
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        column[counts[places] > 3] = _UNKNOWN
    return {"genes": genes.tolist(), "steps": steps, "hashes": packed(hashes, "<u4")}


def recognise(stored: dict[str, Any], values: Floats) -> Bools:
    """Which samples, given by the model's genes, were among its training samples."""
    hashes = _hashes(values[:, stored["genes"]], np.array(stored["steps"]))
    trained = unpacked(stored["hashes"], "<u4").reshape(-1, hashes.shape[1])
    usable, known = trained != _UNKNOWN, np.zeros(len(values), bool)
    for i, sample in enumerate(hashes):
        compared = usable & (sample != _UNKNOWN)
        needed = np.maximum(compared.sum(axis=1) / 3, min(2, len(sample)))
        known[i] = (((trained == sample) & compared).sum(axis=1) >= needed).any()
    return known
