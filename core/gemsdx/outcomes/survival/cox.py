"""Cox regression on a few terms, with Breslow's rule for tied times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels


class Likelihood(NamedTuple):
    """The log partial likelihood, its gradient, and the information matrix."""

    value: float
    gradient: Floats
    information: Floats


class Cohort:
    """Patients who are compared with those of their own stratum who are still at risk."""

    def __init__(self, times: Floats, events: Bools, strata: Labels | None = None) -> None:
        self._parts: list[tuple[Ints, Ints, Bools]] = []
        groups = np.zeros(len(times)) if strata is None else strata
        for stratum in np.unique(groups):
            rows = np.flatnonzero(groups == stratum)
            rows = rows[np.argsort(-times[rows], kind="stable")]
            # Latest first, so those at risk at a time end with the last patient who has that time.
            last = np.searchsorted(-times[rows], -times[rows], "right") - 1
            self._parts.append((rows, last[events[rows]], events[rows]))

    def likelihood(self, terms: Floats, weights: Floats) -> Likelihood:
        """At these weights of the terms."""
        value, gradient, information = 0.0, np.zeros(len(weights)), np.zeros((len(weights),) * 2)
        for rows, last, events in self._parts:
            own = terms[rows]
            risks = own @ weights
            risks = np.maximum(risks - risks.max(), -600)
            hazards = np.exp(risks)
            totals = np.cumsum(hazards)[last]
            means = np.cumsum(hazards[:, None] * own, axis=0)[last] / totals[:, None]
            expected = hazards * np.cumsum(np.bincount(last, 1 / totals, len(rows))[::-1])[::-1]
            value += risks[events].sum() - np.log(totals).sum()
            gradient += (events - expected) @ own
            information += (own.T * expected) @ own - means.T @ means
        return Likelihood(value, gradient, information)

    def fit(self, terms: Floats, penalty: float) -> tuple[Floats, Floats]:
        """The weights under a ridge penalty, by Newton's method, and their covariance."""
        weights: Floats = np.zeros(terms.shape[1])
        ridge = penalty * np.eye(terms.shape[1])
        here, best, step = self.likelihood(terms, weights), -np.inf, np.asarray(weights)
        for _ in range(100):
            if (value := here.value - penalty * float(weights @ weights) / 2) >= best - 1e-12:
                best = value
                step = np.linalg.solve(
                    here.information + ridge, here.gradient - penalty * weights
                ).astype(float)
                if np.abs(step).max() < 1e-7:
                    break
                weights = weights + step
            else:
                step = step / 2
                weights = weights - step
            here = self.likelihood(terms, weights)
        return weights, np.linalg.inv(here.information + ridge).astype(float)


def event_free(risks: Floats, times: Floats, events: Bools, horizons: Floats) -> Floats:
    """Breslow's chance of reaching each horizon without the event, at a log hazard ratio of 0."""
    order = np.argsort(times)
    at_risk = np.cumsum(np.exp(risks[order])[::-1])[::-1]
    steps = 1 / at_risk[times[order].searchsorted(times[events])]
    return np.asarray(np.exp(-((times[events] <= horizons[:, None]) @ steps)))
