"""Weighting genes instead of cutting them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtri

from gemsdx import Floats, Grid, RankingSelector, Selection, Selector, TrainingSet, brief
from gemsdx_plugins.selectors.association import association

# Up to this many genes all are kept, since leaving some out would save little.
FEWEST_GENES = 2500
# Beyond them, the faintest genes go that together hold this share of the squared weights.
NEGLIGIBLE = 0.05


class SoftWeights(Selector):
    """Weights each gene by the share of its variance that the outcome explains, best first.

    Whether a few genes carry the outcome or thousands is not known, and few samples cannot tell.
    So the squared weight blends the share's first, second and fourth powers 1 : 4 : 1, each scaled
    to a mean of 1, which also leaves the data's overall scale about as it was. Where the
    signal is spread so evenly that the shares differ by chance alone, the weights level out.
    """

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        if train.target is None:
            share = _explained(*train.unscaled.sums_of_squares)
        else:
            share = association(train) ** 2
        if not share.any():
            return [Selection(None)] * len(grid)
        order, groups = RankingSelector.top(share, train.n_genes), max(train.n_classes, 2)
        even = _evenness(share, groups - 1, train.n - groups)
        weights = _weights(share[order], even, FEWEST_GENES, NEGLIGIBLE)
        return [Selection(order[: len(weights)], weights)] * len(grid)


@brief
def _explained(between: Floats, within: Floats) -> Floats:
    share: Floats = between / (between + within + (between == 0))
    return share


@brief
def _weights(falling: Floats, even: float, fewest: int, negligible: float) -> Floats:
    first = second = fourth = 0.0
    relative, kept = falling / falling[0], len(falling)
    for share in relative:
        first, second, fourth = first + share, second + share**2, fourth + share**4
    part = (1 - even) * kept / 6
    a, b, c = part / first, 4 * part / second, part / fourth
    squares = a * relative + b * relative**2 + c * relative**4 + even
    spare = negligible * kept
    while kept > fewest and squares[kept - 1] <= spare:
        kept, spare = kept - 1, spare - squares[kept - 1]
    weights: Floats = np.sqrt(squares[:kept])
    return weights


def _evenness(share: Floats, between: int, within: int) -> float:
    """The part of the signal that all genes have in common, from the moments of their F ratios.

    Each ratio is taken as (1 + the gene's signal) times an F variable with these degrees of
    freedom, and the result is the intercept of the signal's regression on the ratio, over its mean.
    It is 0 unless the genes clearly carry signal on average and none of them stands out.
    """
    if within <= 4:
        return 0.0
    count, largest, mean, spread = _ratio_moments(share, within / between)
    unbias = (within - 2) / within
    mean, spread, chance = mean * unbias, spread * unbias**2, np.sqrt(2 / between / count)
    if not mean >= 1 + 4 * chance or not largest < mean * fdtri(between, within, 1 - 0.01 / count):
        return 0.0
    square = (spread + mean**2) / (1 + 2 / between) * (within - 4) / (within - 2)
    slope = (square - mean**2) / spread if square > mean**2 else 0.0
    signal = mean - 1
    # Once signal outweighs chance the shares are reliable, and an even signal that strong is what
    # a batch effect looks like.
    return float(max(1 - slope * mean / signal, 0) / max(signal, 1) ** 2)


@brief
def _ratio_moments(shares: Floats, factor: float) -> tuple[int, float, float, float]:
    """The count, maximum, mean and variance of the F ratios of the genes that vary."""
    count, largest, total, squares = 0, 0.0, 0.0, 0.0
    for share in shares:
        ratio = factor * share / (1 - share)
        count, largest = count + (share > 0), max(largest, ratio)
        total, squares = total + ratio, squares + ratio * ratio
    return count, largest, total / count, squares / count - (total / count) ** 2
