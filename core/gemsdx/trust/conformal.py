"""Cutoffs that a stated share of new patients will pass, from held-out samples."""

from __future__ import annotations

import math

import numpy as np

from gemsdx.arrays import Floats, Ints


def fewest_patients(share: float) -> int:
    """With fewer held-out patients than this, not even their extreme promises `share`."""
    return math.ceil(share / (1 - share) - 1e-9)


def upper_bound(values: Floats, patients: Ints, share: float) -> float:
    """The conformal quantile, or the highest value where patients are too few to have one."""
    count = len(np.unique(patients))
    level = min(math.ceil((count + 1) * share - 1e-9) / count, 1)
    return float(np.sort(values)[math.ceil(level * len(values) - 1e-9) - 1])
