"""Weighting genes instead of cutting them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gemsdx import Grid, RankingSelector, Selection, Selector, TrainingSet


class SoftWeights(Selector):
    """Keeps every gene, best first, weighted by its between-class share of variance.

    Whether a few genes carry the diagnosis or thousands is not known, and few samples cannot tell.
    So the squared weight blends the share's first, second and fourth powers 1 : 4 : 1, each scaled
    to a mean of 1, which also leaves the data's overall scale about as it was.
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
        return [Selection(order, np.sqrt(squares))] * len(grid)
