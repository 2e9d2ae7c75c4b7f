"""Weighting genes instead of cutting them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtri

from gemsdx import Floats, Grid, RankingSelector, Selection, Selector, TrainingSet


class SoftWeights(Selector):
    """Keeps every gene, best first, weighted by its between-class share of variance.

    Whether a few genes carry the diagnosis or thousands is not known, and few samples cannot tell.
    So the squared weight blends the share's first, second and fourth powers 1 : 4 : 1, each scaled
    to a mean of 1, which also leaves the data's overall scale about as it was. Where the
    signal is spread so evenly that the shares differ by chance alone, the weights level out.
    """

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        between, within = train.unscaled.sums_of_squares
        share = between / np.where(between > 0, between + within, 1.0)
        if not share.any():
            return [Selection(None)] * len(grid)
        order = RankingSelector.top(share, train.n_genes)
        first = share[order] / share.max()
        second = first * first
        powers = [power / power.mean() for power in (first, second, second * second)]
        squares = np.average(powers, axis=0, weights=[1, 4, 1])
        even = _evenness(share[share > 0], train.n_classes - 1, train.n - train.n_classes)
        return [Selection(order, np.sqrt((1 - even) * squares + even))] * len(grid)


def _evenness(share: Floats, between: int, within: int) -> float:
    """The part of the signal that all genes have in common, from the moments of their F ratios.

    Each ratio is taken as (1 + the gene's signal) times an F variable with these degrees of
    freedom, and the result is the intercept of the signal's regression on the ratio, over its mean.
    It is 0 unless the genes clearly carry signal on average and none of them stands out.
    """
    if within <= 4 or share.max() >= 1:
        return 0.0
    ratios = share / (1 - share) * within / between
    unbiased = ratios * (within - 2) / within
    mean, chance = unbiased.mean(), np.sqrt(2 / between / len(share))
    if mean < 1 + 4 * chance or ratios.max() > mean * fdtri(between, within, 1 - 0.01 / len(share)):
        return 0.0
    square = np.mean(unbiased**2) / (1 + 2 / between) * (within - 4) / (within - 2)
    slope = (square - mean**2) / unbiased.var() if square > mean**2 else 0.0
    signal = mean - 1
    # Once signal outweighs chance the shares are reliable, and an even signal that strong is what
    # a batch effect looks like.
    return float(max(1 - slope * mean / signal, 0) / max(signal, 1) ** 2)
