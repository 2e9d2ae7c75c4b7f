"""Survival, as the search sees it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.outcome import Outcome, Target
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset, part_of_split
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, setting
from gemsdx.outcomes.settings import refuse_others
from gemsdx.outcomes.survival.assessment import SurvivalAssessment
from gemsdx.outcomes.survival.head import Head, Prognoses

FEWEST_EVENTS = 8


class Survival(Outcome):
    """One score, which rises with the risk."""

    name = "survival"
    assessment = SurvivalAssessment

    def target(self, data: Dataset) -> Target:
        return Target(np.zeros_like(data.codes), 1, data.y, data.events)

    def check(self, study: Study, data: Dataset, rows: Ints) -> None:
        refuse_others(study, self.name)
        assert data.y is not None
        assert data.events is not None
        times, events = data.y[rows], data.events[rows]
        if (count := len(np.unique(data.patients[rows[events]]))) < FEWEST_EVENTS:
            raise GemsError(
                f"A prognosis needs at least {FEWEST_EVENTS} training patients with the event, "
                f"and there are {count}. Check {setting('event')} and {setting('event_value')}, "
                "or add patients."
            )
        if not np.ptp(times):
            raise GemsError(f"Every time is {times[0]:g}. Check that {setting('time')} names them.")
        if study.horizons and max(study.horizons) >= times.max():
            raise GemsError(
                f"Follow-up ends at {times.max():g}, so nothing is known of time "
                f"{max(study.horizons):g}. Give earlier {setting('horizons')}, in the times' unit."
            )

    def predictions(
        self,
        study: Study,
        data: Dataset,
        scores: Sequence[Floats],
        rows: Sequence[Ints],
        heads: Sequence[Head | None] | None = None,
    ) -> Predictions:
        assert data.y is not None
        horizons = np.unique(study.horizons) if study.horizons else usual_horizons(data)
        if heads is None:
            return Prognoses.pooled(scores, rows, data.y, data.events, horizons)
        lacking = Head(1.0, 0.0, horizons * np.nan, np.zeros(0))
        fitted = [head or lacking for head in heads]
        risks = [head.risk(each[0]) for head, each in zip(fitted, scores, strict=True)]
        chances = np.concatenate([h.event_free(r) for h, r in zip(fitted, risks, strict=True)])
        columns = [risk[None, :, None] for risk in risks]
        return Prognoses.pooled(columns, rows, data.y, data.events, horizons).stating(chances[None])

    def head(self, study: Study, data: Dataset, held_out: Predictions) -> Head:
        return Head.fit(held_out, None if data.cohorts is None else data.cohorts[held_out.rows])

    def predict(self, scores: Floats, head: Head | None, codes: Ints) -> Labels:
        return scores[:, 0] if head is None else np.asarray(head.risk(scores))

    def columns(self, data: Dataset, predictions: Predictions) -> dict[str, Labels]:
        risk = predictions.scores[0, :, 0]
        return {"time": predictions.truth, "event": predictions.events, "risk": risk}


def usual_horizons(data: Dataset) -> Floats:
    """Round times by which about a quarter, a half and three quarters of the events happened."""
    assert data.y is not None
    assert data.events is not None
    times, events = data.y, data.events
    if data.folds is not None:
        training = [name for name in set(data.folds.tolist()) if part_of_split(name) == "train"]
        kept = np.isin(data.folds, training or data.folds)
        times, events = times[kept], events[kept]
    inside = times[events & (times > 0) & (times < times.max())]
    quartiles = np.quantile(inside if len(inside) else times.max() / 2, [0.25, 0.5, 0.75])
    for digits in (1, 2, 12):
        rounded = np.unique([float(f"{time:.{digits}g}") for time in quartiles])
        if len(rounded) == len(set(quartiles)) and rounded[-1] < times.max():
            break
    return rounded
