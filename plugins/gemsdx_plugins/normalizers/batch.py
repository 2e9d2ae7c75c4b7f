"""A batch correction that is fitted on the training samples and then frozen."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import Array, Floats, Ints, Normalizer, TrainingSet, setting
from gemsdx_plugins.normalizers.basic import reciprocal

# A direction this much weaker than a whole sample, or than the strongest, is rounding error.
_NEGLIGIBLE = 1e-9


class BatchCorrection(Normalizer):
    """Removes the directions in which the training batches differ, given the diagnosis.

    Each gene is modelled as a class mean plus a batch offset. A sample loses its least-squares fit
    to those offsets, with genes in units of their deviation, so it needs no batch label and no
    other sample. At most the strongest `directions` are removed.
    """

    def __init__(self, directions: Annotated[int, Field(ge=1)] = 10) -> None:
        self.directions = directions

    def learn(self, train: TrainingSet) -> None:
        if train.samples.batches is None:
            raise ValueError(
                f"no batch was declared. Name the column of batches with {setting('batch')}, or "
                "take 'batch' out of the study's normalizers"
            )
        contrasts = _contrasts(train.samples.batches, train.y)
        if not len(contrasts):
            train.warn(
                "The batch correction removed nothing where no diagnosis had training samples in "
                "two batches: batch and diagnosis cannot be told apart there."
            )
        unit = reciprocal(train.deviation)
        parts = [
            contrasts @ (block[: train.n] - train.mean[part]) for part, block in train.blocks()
        ]
        offsets = np.concatenate(parts, axis=1) * unit
        strengths, mixes = np.linalg.eigh(offsets @ offsets.T)
        real = np.flatnonzero(strengths > _NEGLIGIBLE * strengths.max(initial=1.0))
        kept = real[::-1][: self.directions]
        # With nothing to remove, one direction of zeros keeps empty tensors out of the graph.
        basis = np.zeros((max(len(kept), 1), train.n_genes))
        basis[: len(kept)] = (mixes[:, kept] / np.sqrt(strengths[kept])).T @ offsets
        self.loadings_, self.offsets_ = (basis * unit).T, basis / unit
        # The offset of a batch of one is that sample.
        self.holds_samples_ = bool(np.any(np.bincount(train.samples.batches) == 1))
        self.origin_ = train.mean @ self.loadings_

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        amounts = X @ xp.asarray(self.loadings_) - xp.asarray(self.origin_)
        return X - amounts @ xp.asarray(self.offsets_)


def _contrasts(batches: Ints, y: Ints) -> Floats:
    """Orthonormal weights on the samples that compare batches within classes."""
    member = (batches[:, None] == np.unique(batches)).astype(np.float64)
    for c in np.unique(y):
        member[y == c] -= member[y == c].mean(axis=0)
    weights, sizes, _ = np.linalg.svd(member, full_matrices=False)
    return np.asarray(weights[:, sizes > _NEGLIGIBLE].T)
