"""From scores to a diagnosis, its probabilities, and the others that are plausible."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.contracts.predictions import Predictions, calibrated
from gemsdx.engine.plan import Plan
from gemsdx.outcomes.classes import operating, plausible
from gemsdx.trust.calling import AMBIGUOUS, STATUS_COLUMN, UNFAMILIAR, Evidence, Rule, column
from gemsdx.trust.limits import Limits


class Calls(NamedTuple):
    """What is said of each sample.

    `scores`, `probabilities` and `plausible` are samples x classes, and `prediction` is a class's
    place. `undecided` marks a sample that is ambiguous only because of its missing values.
    """

    scores: Array
    probabilities: Array
    prediction: Array
    plausible: Array
    status: Array
    novelty: Array
    cause: Array
    undecided: Array


@dataclass(frozen=True, eq=False)
class ClassRule(Rule):
    """Probabilities are the softmax of (scores + `prior`) * `inverse_temperature`, and the
    prediction is the highest of scores + `offsets`.

    A class is plausible from its `cutoffs` probability upward. `coverage` is the probability that
    always suffices.
    """

    outcome = "classes"
    inverse_temperature: float
    prior: Floats
    offsets: Floats
    cutoffs: Floats
    coverage: float

    @classmethod
    def fit(cls, plan: Plan, head: operating.Head, held_out: Predictions, limits: Limits) -> Self:
        study = plan.study
        factor, prior = head.inverse_temperature, np.zeros_like(head.offsets)
        if study.prevalence is not None:
            factor, prior = operating.at_prevalence(study, plan.data.classes, held_out)
        probabilities = calibrated(held_out.scores[0] + prior, factor)
        patients = plan.data.patients[held_out.rows]
        cutoffs = plausible.cutoffs(probabilities, held_out.truth, patients, study.coverage)
        return cls(limits, factor, prior, head.offsets, cutoffs, study.coverage)

    def among(self, classes: Ints) -> Self:
        prior, offsets, cutoffs = self.prior[classes], self.offsets[classes], self.cutoffs[classes]
        return replace(self, prior=prior, offsets=offsets, cutoffs=cutoffs)

    def describe(self, classes: Labels) -> dict[str, Any]:
        names = classes.tolist()
        chances = [
            column(f"p_{name}", f"Probability of {name}", "probability", "probabilities", index=c)
            for c, name in enumerate(names)
        ]
        columns = [
            column("prediction", "Prediction", "label", labels=names),
            STATUS_COLUMN,
            *chances,
            column("plausible", "Plausible diagnoses", "set", labels=names),
        ]
        return {"answer": "prediction", "columns": columns, "classes": names}

    def linear(self) -> dict[str, Any]:
        slope = self.inverse_temperature
        return {
            "slope": slope,
            "intercept": (slope * self.prior).tolist(),
            "offsets": (slope * (self.offsets - self.prior)).tolist(),
            "cutoffs": self.cutoffs.tolist(),
        }

    def diagnose(self, scores: Array) -> tuple[Array, Array, Array]:
        """The probabilities, the prediction and the conformal set, which may be empty."""
        xp = scores.__array_namespace__()
        probabilities = calibrated(scores + xp.asarray(self.prior), self.inverse_temperature)
        prediction = xp.argmax(scores + xp.asarray(self.offsets), axis=-1)
        conforming = (probabilities >= xp.asarray(self.cutoffs)) & (scores > -np.inf)
        return probabilities, prediction, conforming

    def call(self, evidence: Evidence) -> Calls:
        scores, measures, alternatives = evidence
        xp = scores.__array_namespace__()
        probabilities, prediction, conforming = self.diagnose(scores)
        causes, oddness, veto, margin = self.limits.novelty(measures)
        # Missing genes make a sample ambiguous instead, which can say what to measure.
        novelty, cause = xp.max(causes[:, :-1], axis=1), xp.argmax(causes[:, :-1], axis=1)

        # A sample that is in doubt, or conforms to no class, keeps its runner-up in play.
        predicted = self._marks(prediction)
        runner_up = self._marks(xp.argmax(xp.where(predicted, -np.inf, scores), axis=1))
        doubt = self._in_doubt(scores, predicted, oddness)
        doubt = doubt | (veto > 1) | ~xp.any(conforming, axis=1)
        kept = conforming | predicted | (doubt[:, None] & runner_up)
        sure = ~_several(kept)

        # Whatever the missing values could have made plausible is plausible.
        hidden = (novelty <= 1) & (xp.maximum(novelty, veto) + margin > 1)
        hidden = hidden | self._in_doubt(scores, predicted, oddness + margin)
        kept = kept | (hidden[:, None] & runner_up)
        if alternatives is not None:
            _, others, possible = self.diagnose(alternatives)
            kept = kept | xp.any(possible | self._marks(others), axis=1)
        status = xp.where(novelty > 1, UNFAMILIAR, xp.astype(_several(kept), xp.int64))
        undecided = sure & (status == AMBIGUOUS)
        return Calls(scores, probabilities, prediction, kept, status, novelty, cause, undecided)

    def _marks(self, classes: Array) -> Array:
        xp = classes.__array_namespace__()
        return classes[..., None] == xp.asarray(np.arange(len(self.prior)))

    def _in_doubt(self, scores: Array, predicted: Array, oddness: Array) -> Array:
        """The odd samples whose lead is too small for their oddness.

        A sample twice as far out as is typical has twice the noise in its scores, so its
        prediction must still be as probable as `coverage` at twice the temperature.
        """
        xp, typical = scores.__array_namespace__(), self.limits.typical
        odd = oddness > typical
        factor = self.inverse_temperature * typical / xp.where(odd, oddness, typical)
        tempered = calibrated(scores + xp.asarray(self.prior), factor[:, None])
        return odd & ~xp.any(predicted & (tempered >= self.coverage), axis=1)


def _several(marks: Array) -> Array:
    xp = marks.__array_namespace__()
    return xp.sum(xp.astype(marks, xp.int64), axis=1) > 1
