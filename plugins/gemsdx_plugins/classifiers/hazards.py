"""Cox's partial likelihood, with Breslow's rule for tied times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx import Floats, Ints, TrainingSet, jit


class RiskSets(NamedTuple):
    """`order` has the samples by rising time, so each risk set is the rest of it from some place.

    `deaths` counts the events of the risk set that starts at each place. `events` is by sample.
    """

    order: Ints
    deaths: Floats
    events: Floats


def risk_sets(train: TrainingSet) -> RiskSets:
    """Those of a training set. For any outcome but survival, they are empty."""
    if train.events is None or train.target is None:
        return RiskSets(np.zeros(0, np.intp), np.zeros(0), np.zeros(0))
    order, events = train.target.argsort(kind="stable"), train.events.astype(np.float64)
    starts = train.target[order].searchsorted(train.target)
    return RiskSets(order, np.bincount(starts, events, train.n).astype(np.float64), events)


class Hazards(NamedTuple):
    """Each sample's `relative` hazard and `expected` events, and each risk set's `size`.

    The log-likelihood's gradient is the events less those expected.
    """

    loss: float
    relative: Floats
    expected: Floats
    size: Floats


@jit
def hazards(sets: RiskSets, risks: Floats) -> Hazards:
    """The negative log-likelihood and its parts, at some log hazard ratios."""
    n, highest = len(sets.order), risks.max()
    relative, expected, size = np.empty(n), np.empty(n), np.empty(n)
    loss = at_risk = cumulative = 0.0
    for place in range(n - 1, -1, -1):
        i = sets.order[place]
        relative[i] = np.exp(max(risks[i] - highest, -300.0))
        size[place] = at_risk = at_risk + relative[i]
        loss -= sets.events[i] * (risks[i] - highest)
    for place in range(n):
        if sets.deaths[place]:
            cumulative += sets.deaths[place] / size[place]
            loss += sets.deaths[place] * np.log(size[place])
        expected[sets.order[place]] = relative[sets.order[place]] * cumulative
    return Hazards(loss, relative, expected, size)


@jit
def curvature_times(sets: RiskSets, at: Hazards, move: Floats) -> Floats:
    """The Hessian of the loss times a change of the risks, in two passes over the samples."""
    n = len(sets.order)
    means, out = np.empty(n), np.empty(n)
    weighted = cumulative = 0.0
    for place in range(n - 1, -1, -1):
        weighted += at.relative[sets.order[place]] * move[sets.order[place]]
        means[place] = weighted / at.size[place]
    for place in range(n):
        i = sets.order[place]
        cumulative += sets.deaths[place] / at.size[place] * means[place]
        out[i] = at.expected[i] * move[i] - at.relative[i] * cumulative
    return out
