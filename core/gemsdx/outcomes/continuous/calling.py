"""A patient's predicted value, with its conformal interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from gemsdx.arrays import Array, Labels
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.plan import Plan
from gemsdx.trust.calling import STATUS_COLUMN, Evidence, Rule, column
from gemsdx.trust.conformal import upper_bound
from gemsdx.trust.limits import Limits
from gemsdx.trust.novelty import MISSING


class Estimates(NamedTuple):
    """What is said of each sample: a `prediction` between `low` and `high`."""

    scores: Array
    prediction: Array
    low: Array
    high: Array
    status: Array
    novelty: Array
    cause: Array


@dataclass(frozen=True, eq=False)
class ContinuousRule(Rule):
    """The truth is within `reach` of the prediction for the study's coverage of patients.

    A sample that lacks genes gets a wider interval, by that share of the predictions' own
    variance: `blind_reach` is what lacking all of them would add.
    """

    outcome = "continuous"
    reach: float
    blind_reach: float

    @classmethod
    def fit(cls, plan: Plan, head: None, held_out: Predictions, limits: Limits) -> Self:
        predicted, coverage = held_out.scores[0, :, 0], plan.study.coverage
        errors, patients = np.abs(predicted - held_out.truth), plan.data.patients[held_out.rows]
        blind = float(ndtri((1 + coverage) / 2) * predicted.std())
        # These errors chose the configuration, and came from balanced folds, so they run a little
        # small. One more patient makes up for that.
        share = coverage + 1 / (len(np.unique(patients)) + 1)
        return cls(limits, upper_bound(errors, patients, share), blind)

    def call(self, evidence: Evidence) -> Estimates:
        xp, value = evidence.scores.__array_namespace__(), evidence.scores[:, 0]
        lacking = evidence.measures[:, MISSING] - float(self.limits.usual[MISSING])
        reach = xp.sqrt(self.reach**2 + self.blind_reach**2 * xp.clip(lacking, 0.0, 1.0))
        answer = value, value - reach, value + reach
        return Estimates(evidence.scores, *answer, *self.familiarity(evidence.measures))

    def describe(self, classes: Labels) -> dict[str, Any]:
        titles = {"prediction": "Prediction", "low": "Interval from", "high": "Interval to"}
        columns = [column(name, title, "number") for name, title in titles.items()]
        return {"answer": "prediction", "columns": [*columns, STATUS_COLUMN]}

    def linear(self) -> dict[str, Any]:
        return {"slope": 1.0, "intercept": [0.0], "below": self.reach, "above": self.reach}
