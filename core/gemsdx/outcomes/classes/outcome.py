"""Classification, as the search sees it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.outcome import Outcome, Target
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed, setting
from gemsdx.outcomes.classes import operating
from gemsdx.outcomes.classes.assessment import ClassAssessment
from gemsdx.outcomes.classes.operating import Head
from gemsdx.outcomes.settings import refuse_others


class Classes(Outcome):
    """A score for each class, of which the highest is the prediction."""

    name = "classes"
    assessment = ClassAssessment

    def target(self, data: Dataset) -> Target:
        return Target(data.codes, len(data.classes))

    def check(self, study: Study, data: Dataset, rows: Ints) -> None:
        refuse_others(study, self.name)
        operating.check(study, data.classes)
        pairs = set(zip(data.codes[rows].tolist(), data.patients[rows].tolist(), strict=True))
        sizes = np.bincount([code for code, _ in pairs], minlength=len(data.classes))
        if np.count_nonzero(sizes) < 2:
            raise GemsError(
                f"Every training sample has the diagnosis '{data.classes[sizes.argmax()]}', and "
                f"at least two classes are needed. Check that {setting('target')} names the "
                "diagnosis column."
            )
        if (sizes == 1).any():
            raise GemsError(
                "A class needs at least two patients, one to learn from and one to test, and these "
                f"have one: {listed(data.classes[sizes == 1])}. Leave them out with "
                f"{setting('drop_classes')}, join them with {setting('merge_classes')}, or add "
                f"patients. If they are not diagnoses, name the column with {setting('target')}."
            )

    def predictions(
        self,
        study: Study,
        data: Dataset,
        scores: Sequence[Floats],
        rows: Sequence[Ints],
        heads: Sequence[Head | None] | None = None,
    ) -> Predictions:
        pooled = Predictions.pooled(scores, rows, data.codes)
        if heads is None:
            return pooled
        lacking = Head(np.nan, np.zeros(len(data.classes)))
        factors, offsets = map(np.array, zip(*(head or lacking for head in heads), strict=True))
        fold = pooled.fold
        return Predictions(
            pooled.scores, pooled.truth, fold, pooled.rows, factors[None, fold], offsets[fold]
        )

    def head(self, study: Study, data: Dataset, held_out: Predictions) -> Head:
        offsets = operating.offsets(study, data.classes, held_out)
        return Head(float(held_out.inverse_temperature[0, 0]), offsets)

    def predict(self, scores: Floats, head: Head | None, codes: Ints) -> Labels:
        winners: Ints = np.argmax(scores if head is None else scores + head.offsets[codes], axis=1)
        return winners

    def columns(self, data: Dataset, predictions: Predictions) -> dict[str, Labels]:
        return {
            "truth": data.classes[predictions.truth],
            "prediction": data.classes[predictions.predicted[0]],
        }
