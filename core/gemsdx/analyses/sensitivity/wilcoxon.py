"""Wilcoxon's signed-rank test, exact with ties, where SciPy's turns to a normal approximation."""

from __future__ import annotations

import numpy as np
from scipy.stats import rankdata

from gemsdx.arrays import Floats


def signed_rank_test(differences: Floats) -> float:
    """The two-sided p-value over every way to flip the signs. Zeros and NaN are left out."""
    # Rounding lets equal shares tie.
    moved = differences[np.abs(differences) > 1e-9].round(9)
    # Tied values share a rank that may end in a half.
    ranks = (2 * rankdata(np.abs(moved))).astype(np.intp)
    smaller = min(ranks[moved > 0].sum(), ranks[moved < 0].sum())
    chance_of_sum = np.zeros(smaller + 1)
    chance_of_sum[0] = 1
    for rank in ranks.tolist():
        chance_of_sum[rank:] += chance_of_sum[:-rank].copy()
        chance_of_sum /= 2
    return min(1.0, 2 * float(chance_of_sum.sum()))
