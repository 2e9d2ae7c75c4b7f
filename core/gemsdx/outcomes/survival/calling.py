"""A patient's prognosis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from gemsdx.arrays import Array, Floats, Labels
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.plan import Plan
from gemsdx.outcomes.survival.head import GROUPS, Head, thirds
from gemsdx.trust.calling import STATUS_COLUMN, Evidence, Rule, column
from gemsdx.trust.limits import Limits


class Prognosis(NamedTuple):
    """What is said of each sample. `event_free` is samples x horizons."""

    scores: Array
    risk: Array
    risk_group: Array
    event_free: Array
    status: Array
    novelty: Array
    cause: Array


def time_text(time: float) -> str:
    """A horizon as its column's name has it."""
    return f"{time:.12g}"


@dataclass(frozen=True, eq=False)
class SurvivalRule(Rule):
    """The parts of a `Head`, and its `horizons`."""

    outcome = "survival"
    slope: float
    intercept: float
    baseline: Floats
    cutoffs: Floats
    horizons: Floats

    @classmethod
    def fit(cls, plan: Plan, head: Head, held_out: Predictions, limits: Limits) -> Self:
        return cls(limits, *head, held_out.horizons)

    def anchored(self, scores: Floats) -> Self:
        risks = self.slope * scores[:, 0]
        mean = float(risks.mean())
        return replace(self, intercept=-mean, cutoffs=thirds(risks - mean))

    def call(self, evidence: Evidence) -> Prognosis:
        head = Head(self.slope, self.intercept, self.baseline, self.cutoffs)
        risk = head.risk(evidence.scores)
        answer = risk, head.group(risk), head.event_free(risk)
        return Prognosis(evidence.scores, *answer, *self.familiarity(evidence.measures))

    def describe(self, classes: Labels) -> dict[str, Any]:
        chances = [
            column(f"event_free_{t}", f"Event-free at {t}", "probability", "event_free", index=j)
            for j, t in enumerate(map(time_text, self.horizons))
        ]
        columns = [
            column("risk", "Risk", "number"),
            column("risk_group", "Risk group", "label", labels=list(GROUPS)),
            STATUS_COLUMN,
            *chances,
        ]
        own = {"horizons": self.horizons.tolist(), "groups": list(GROUPS)}
        return {"answer": "risk_group", "columns": columns, **own}

    def linear(self) -> dict[str, Any]:
        own = {"baseline": self.baseline.tolist(), "cutoffs": self.cutoffs.tolist()}
        return {"slope": self.slope, "intercept": [self.intercept], **own}
