"""Choosing among configurations, and the record of each choice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.folds import Fold
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError, listed, setting

# Scores that differ only by the order of a sum are a tie.
_DECIMALS = 12


@dataclass(frozen=True, eq=False)
class Choice:
    """The winner of a cross-validation.

    `inner_scores` has one for every configuration, NaN where it failed. `held_out` are the
    winner's out-of-fold predictions, on which the outcome fitted its `head`.
    """

    configuration: int
    inner_scores: Floats
    held_out: Predictions
    head: Any


@dataclass(frozen=True, eq=False)
class Tested:
    """An outer fold, what its inner loop chose, and every configuration's scores of its samples."""

    fold: Fold
    choice: Choice
    scores: Floats

    def at(self, configuration: int) -> Tested:
        """As if a configuration had been chosen, with no head: only the winner's was fitted."""
        return replace(self, choice=replace(self.choice, configuration=configuration, head=None))


def working(scores: Floats) -> Bools:
    """The configurations whose scores are all usable."""
    usable: Bools = scores.reshape(len(scores), -1).max(axis=1) < np.inf
    return usable


def inner_scores(plan: Plan, predictions: Predictions) -> Floats:
    """Each configuration's value of the study's metric, NaN where it failed."""
    usable = working(predictions.scores)
    try:
        with np.errstate(all="ignore"):
            values = np.where(usable, plan.metric.function(predictions), np.nan)
    except Exception as error:
        raise GemsError(
            f"{plan.metric.failure(error)} Choose another {setting('metric')}."
        ) from error
    if usable.any() and np.isnan(values).all():
        if plan.size > 1:
            raise GemsError(
                f"The metric '{plan.metric.name}' is undefined on these folds, which are too "
                f"small or hold one class each. Use fewer folds ({setting('outer')}), or another "
                f"{setting('metric')}."
            )
        return np.zeros(1)
    return values


def ranked(plan: Plan, values: Floats, allowed: Bools | None = None) -> Ints:
    """The configurations that work, best first; ties go to the first in the order written."""
    order = plan.precedence
    order = order[~np.isnan(values[order]) & (True if allowed is None else allowed[order])]
    costs = values[order].round(_DECIMALS) * (-1 if plan.metric.greater_is_better else 1)
    return order[costs.argsort(kind="stable")]


def all_failed(failures: Iterable[str]) -> GemsError:
    """The error for a study with nothing left to choose."""
    reasons = listed(failures, 3) or "their scores overflow without a normalizer"
    return GemsError(f"Every configuration failed: {reasons.rstrip('.')}. Correct the study.")
