"""Setting the clinical terms apart from the genes, for classifiers that leave them unpenalized."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx import Floats, TrainingSet


class Apart(NamedTuple):
    """`free` has a column of ones, then the clinical terms as (value - mean) / unit."""

    free: Floats
    means: Floats
    units: Floats

    def on_columns(self, weights: Floats) -> tuple[Floats, Floats]:
        """From weights on `free`: those on the clinical terms as they came, and the biases."""
        clinical = weights[1:] / self.units[:, None]
        return clinical, weights[0] - self.means @ clinical


def apart(train: TrainingSet) -> Apart:
    """The unpenalized terms of a training set."""
    ones = np.ones((train.n + train.n_held_out, 1))
    if not train.n_clinical:
        return Apart(ones, np.zeros(0), np.ones(0))
    terms = train.clinical
    seen = terms[: train.n]
    means, units = seen.mean(axis=0), np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    return Apart(np.hstack([ones, (terms - means) / units]), means, units)
