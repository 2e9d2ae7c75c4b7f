"""From a score to a risk, a risk group and the chances of being event-free."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from gemsdx.arrays import Array, Bools, Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.contracts.predictions import Predictions
from gemsdx.outcomes.survival import cox

GROUPS = ("low", "intermediate", "high")

# The log hazard ratio of one deviation of the score stays above this, so that a higher score never
# means a lower risk.
_LEAST_SLOPE = 1e-3


def thirds(risks: Floats) -> Floats:
    """The cutoffs that divide some risks into equal `GROUPS`."""
    return np.quantile(risks, np.arange(1, len(GROUPS)) / len(GROUPS))


class Head(NamedTuple):
    """The risk, a log hazard ratio to the average patient, is `slope` * score + `intercept`.

    `baseline` is that patient's chance of being event-free at each horizon, and the `cutoffs`
    divide the training patients' risks into equal `GROUPS`.
    """

    slope: float
    intercept: float
    baseline: Floats
    cutoffs: Floats

    @classmethod
    def fit(cls, held_out: Predictions, cohorts: Labels | None = None) -> Self:
        """By Cox regression on the held-out scores of one configuration, within `cohorts`."""
        scores, times, events = held_out.scores[0, :, 0], held_out.truth, held_out.events
        centred, unit = scores - scores.mean(), float(scores.std()) or 1.0
        weights, _ = cox.Cohort(times, events, cohorts).fit(centred[:, None] / unit, penalty=0.1)
        slope = max(float(weights[0]), _LEAST_SLOPE) / unit
        baseline = cox.event_free(slope * centred, times, events, held_out.horizons)
        return cls(slope, -slope * float(scores.mean()), baseline, thirds(slope * centred))

    def risk(self, scores: Array) -> Array:
        """Of samples x one output."""
        return scores[:, 0] * self.slope + self.intercept

    def group(self, risk: Array) -> Array:
        """Places in `GROUPS`."""
        xp = risk.__array_namespace__()
        return xp.sum(xp.astype(risk[:, None] > xp.asarray(self.cutoffs), xp.int64), axis=1)

    def event_free(self, risk: Array) -> Array:
        """Samples x horizons."""
        xp = risk.__array_namespace__()
        hazard = xp.exp(xp.where(risk < 100, risk, 100.0))[:, None]
        return xp.exp(hazard * xp.asarray(np.log(np.maximum(self.baseline, 1e-300))))


class Prognoses(Predictions):
    """Predictions of survival. Unless other samples gave their `probabilities`, they fit them."""

    @once
    def probabilities(self) -> Floats:
        """Configurations x samples x horizons: the chances of being event-free."""
        chances = np.full((*self.scores.shape[:2], len(self.horizons)), np.nan)
        for c in np.flatnonzero(np.isfinite(self.scores).all(axis=(1, 2))).tolist():
            head = Head.fit(self.of(c))
            chances[c] = head.event_free(head.risk(self.scores[c]))
        return chances

    def stating(self, chances: Floats) -> Self:
        """With `probabilities` that were not fitted on these samples."""
        vars(self)["probabilities"] = chances
        return self

    def take(self, samples: Ints | Bools) -> Self:
        return super().take(samples).stating(self.probabilities[:, samples])

    def at(self, places: list[int]) -> Self:
        """For only some of the horizons."""
        part = super().take(np.arange(len(self.rows)))
        part.horizons = self.horizons[places]
        return part.stating(self.probabilities[:, :, places])
