"""How far held-out predictions of a number can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.plan import Plan
from gemsdx.outcomes.continuous.calling import ContinuousRule, Estimates
from gemsdx.trust.assessment import Assessment, one_fold
from gemsdx.trust.covariates import Regression
from gemsdx.trust.intervals import Interval, Resampler, digits


def _regress(plan: Plan, rows: Ints, terms: Floats) -> Floats:
    from sklearn.linear_model import Ridge

    assert plan.target.values is not None
    fitted = Ridge().fit(terms[: len(rows)], plan.target.values[rows])
    return np.asarray(fitted.predict(terms)[:, None])


class ContinuousResampler(Resampler):
    """A number's errors depend more on who else was in training than a diagnosis's do."""

    crossed_inflation = 2.0


class ContinuousAssessment(Assessment):
    """Observed against predicted is `truth` against `outer.prediction`."""

    rule, answers, regression = ContinuousRule, Estimates, Regression("linear regression", _regress)
    resampling = ContinuousResampler

    @classmethod
    def _predictions(
        cls, description: Mapping[str, Any], answers: Any, data: Dataset, rows: Ints, truth: Labels
    ) -> tuple[Predictions, Predictions]:
        stated = one_fold(answers.prediction[:, None], truth, rows)
        return stated, stated

    def _guess(self) -> tuple[str, Predictions]:
        first = self.repeats[0]
        mean = float(first.truth.mean())
        guess = one_fold(np.full((len(first.rows), 1), mean), first.truth, first.rows)
        return f"Always answering the mean, {digits(mean)},", guess

    def _columns(self, outer: Estimates) -> dict[str, Any]:
        return {"low": outer.low, "high": outer.high}

    def _calling(self) -> dict[str, Interval]:
        low, high = self.outer.low, self.outer.high
        return {
            "coverage": self.resampler.share(self.rows, (low <= self.truth) & (self.truth <= high)),
            "width": self.resampler.mean(self.rows, high - low),
        }

    def _findings(self) -> Iterator[str]:
        if not self.better_than_chance:
            yield "This is not clearly better than always giving that answer."
        yield (
            f"A patient's interval reaches {digits(self.calling['width'].value / 2)} to either "
            f"side, and held the true value for {self.calling['coverage'].value:.1%} of samples "
            f"(the aim is {self.study.coverage:.0%})."
        )
        yield self._unfamiliar()

    def _methods(self) -> Iterator[str]:
        yield (
            f"Each prediction got a {self.study.coverage:.0%} conformal interval from the absolute "
            "errors of held-out training samples."
        )
