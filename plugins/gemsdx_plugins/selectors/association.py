"""How each gene goes with a continuous outcome or with survival."""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, RankingSelector, TrainingSet, jit
from gemsdx_plugins.classifiers.hazards import RiskSets, risk_sets


class Association(RankingSelector):
    """Ranks by the size of a gene's correlation with a number, or of its Cox score statistic."""

    def merit(self, train: TrainingSet) -> Floats:
        return np.abs(association(train))


def association(train: TrainingSet) -> Floats:
    """Each gene's correlation with the outcome, and 0 for a constant gene.

    For survival it is the correlation whose t statistic is the Cox score: positive for a gene that
    is high in patients who do badly.
    """
    measure = _correlations if train.events is None else _from_cox_scores
    unscaled = train.unscaled
    return unscaled.shared("association", lambda: measure(unscaled))


def _correlations(train: TrainingSet) -> Floats:
    if train.target is None:
        raise ValueError("it needs a continuous outcome or survival times")
    outcome = train.target - train.target.mean()
    products = np.concatenate([outcome @ block[: train.n] for _, block in train.blocks()])
    sizes = train.deviation * outcome.std() * train.n
    return np.asarray(products / np.where(sizes > 0, sizes, np.inf)).clip(-1, 1)


def _from_cox_scores(train: TrainingSet) -> Floats:
    sets = risk_sets(train)
    scores = np.concatenate([cox_scores(block, sets) for _, block in train.blocks(256)])
    return np.asarray(scores / np.sqrt(max(train.n - 2, 1) + scores**2))


@jit
def cox_scores(values: Floats, sets: RiskSets) -> Floats:
    """Each gene's score over its standard error, in a Cox model of that gene alone."""
    n, width = len(sets.order), values.shape[1]
    sums, squares = np.zeros(width), np.zeros(width)
    score, information, last = np.zeros(width), np.zeros(width), values[sets.order[-1]]
    for place in range(n - 1, -1, -1):
        own, event = values[sets.order[place]], sets.events[sets.order[place]]
        for j in range(width):
            # Measured from one sample, a large mean costs no precision.
            gap = own[j] - last[j]
            sums[j] += gap
            squares[j] += gap * gap
            score[j] += event * gap
        deaths, share = sets.deaths[place], 1 / (n - place)
        if deaths:
            for j in range(width):
                mean = sums[j] * share
                score[j] -= deaths * mean
                information[j] += deaths * (squares[j] * share - mean * mean)
    for j in range(width):
        score[j] = score[j] / np.sqrt(information[j]) if information[j] > 0 else 0.0
    return score
