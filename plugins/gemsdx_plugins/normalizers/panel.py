"""A gene filter that comes before normalization, for a test that measures only a few genes."""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Ints, RankingSelector, TrainingSet
from gemsdx_plugins.normalizers.adaptive import AutoLog
from gemsdx_plugins.normalizers.basic import reciprocal

# The default study's key, so that one table of logarithms serves both.
_LOGS = "auto-log", "{}"
_USUAL_LARGEST = 200


class Panel(RankingSelector):
    """Keeps `genes` markers: the classes take turns to name the gene most raised in each.

    It ranks on logarithms and library sizes of all genes, where the data call for them, but passes
    on the raw values. So the rest of the chain, and the model, need the panel alone. Since every
    class brings raised genes, centring a sample within the panel keeps the signal.
    """

    def __init__(self, genes: int = 20) -> None:
        self.genes = genes

    def rank(self, train: TrainingSet, count: int) -> Ints:
        # Each size of a grid is fitted on its own, and all begin the same ranking.
        enough = min(max(count, _USUAL_LARGEST), train.n_genes)
        return train.shared(("panel", enough), lambda: self._in_turns(train, enough))[:count]

    def _in_turns(self, train: TrainingSet, count: int) -> Ints:
        merits = train.shared("panel", lambda: _raised(train))
        depth = -(-count // len(merits))
        while True:
            turns = np.stack([self.top(merit, depth) for merit in merits], axis=1).ravel()
            merged = list(dict.fromkeys(turns.tolist()))
            if len(merged) >= count:
                return np.array(merged[:count])
            depth = min(count, 2 * depth)


def _raised(train: TrainingSet) -> Floats:
    """Classes x genes: a class's mean over that of all classes, in damped deviations."""
    logs = AutoLog()
    logs.learn(train)
    if logs.knee_:
        train = logs.sweep(train, (*_LOGS, logs.signature()))
    _, means, squares = train.moments
    within = np.sqrt(squares.sum(axis=0) / train.n)
    merits: Floats = (means - means.mean(axis=0)) * reciprocal(within + np.median(within) / 2)
    return merits
