"""A continuous outcome, as the search sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.outcome import Outcome, Target
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, setting
from gemsdx.outcomes.continuous.assessment import ContinuousAssessment
from gemsdx.outcomes.settings import refuse_others

FEWEST_PATIENTS = 10


class Continuous(Outcome):
    """One score, which is the predicted value itself, and so needs no head."""

    name = "continuous"
    assessment = ContinuousAssessment

    def target(self, data: Dataset) -> Target:
        return Target(np.zeros_like(data.codes), 1, data.y)

    def check(self, study: Study, data: Dataset, rows: Ints) -> None:
        refuse_others(study, self.name)
        assert data.y is not None
        if (count := len(np.unique(data.patients[rows]))) < FEWEST_PATIENTS:
            raise GemsError(
                f"Predicting a number needs at least {FEWEST_PATIENTS} training patients, and "
                f"there are {count}. Add patients."
            )
        if not np.ptp(data.y[rows]):
            raise GemsError(
                f"Every training sample has the value {data.y[rows[0]]:g}. Check that "
                f"{setting('target')} names the outcome."
            )

    def predictions(
        self,
        study: Study,
        data: Dataset,
        scores: Sequence[Floats],
        rows: Sequence[Ints],
        heads: Sequence[Any] | None = None,
    ) -> Predictions:
        assert data.y is not None
        return Predictions.pooled(scores, rows, data.y)

    def head(self, study: Study, data: Dataset, held_out: Predictions) -> None:
        return None

    def columns(self, data: Dataset, predictions: Predictions) -> dict[str, Labels]:
        return {"truth": predictions.truth, "prediction": predictions.scores[0, :, 0]}
