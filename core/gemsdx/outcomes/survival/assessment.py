"""How far held-out prognoses can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.errors import listed
from gemsdx.outcomes.survival import curves
from gemsdx.outcomes.survival.calling import Prognosis, SurvivalRule, time_text
from gemsdx.outcomes.survival.cox import Cohort
from gemsdx.outcomes.survival.head import GROUPS, Prognoses
from gemsdx.trust.assessment import Assessment
from gemsdx.trust.checks import Check, check
from gemsdx.trust.covariates import Regression
from gemsdx.trust.intervals import mean_value

# Without a signal, each pair of patients counts twice in a cross-validated statistic, once with
# either one in training. That doubles its variance.
_CROSSED_AT_NULL = 2.0
_FEW_EVENTS = 30


def _regress(plan: Plan, rows: Ints, terms: Floats) -> Floats:
    times, events = plan.target.values, plan.target.events
    assert times is not None
    assert events is not None
    cohorts = None if plan.cohorts is None else plan.cohorts[rows]
    weights, _ = Cohort(times[rows], events[rows], cohorts).fit(terms[: len(rows)], penalty=1.0)
    return terms @ weights[:, None]


def _one_model(
    risk: Floats, chances: Floats, data: Dataset, rows: Ints, horizons: Any
) -> Prognoses:
    assert data.y is not None
    known = data.y, data.events, np.asarray(horizons, float)
    return Prognoses.pooled([risk[None, :, None]], [rows], *known).stating(chances[None])


class SurvivalAssessment(Assessment):
    """`truth` are the times. Curves and the hazard ratio take one sample of each patient, from the
    first repeat."""

    rule, answers, regression = SurvivalRule, Prognosis, Regression("Cox regression", _regress)
    summaries = "horizons", "by_horizon", "hazard_ratio", "calibration"

    @classmethod
    def _predictions(
        cls, description: Mapping[str, Any], answers: Any, data: Dataset, rows: Ints, truth: Labels
    ) -> tuple[Predictions, Predictions]:
        stated = _one_model(answers.risk, answers.event_free, data, rows, description["horizons"])
        return stated, stated

    @once
    def events(self) -> Bools:
        """Which of `truth` ended in the event."""
        return self._joined("events").astype(bool)

    @once
    def horizons(self) -> list[float]:
        """The times at which a patient's chance of being event-free is given."""
        known = self.repeats[0] if self.search is None else self.search.final.held_out
        return list(known.horizons.tolist())

    def _guess(self) -> tuple[str, Prognoses]:
        first = self.repeats[0]
        shares = [curves.event_free_at(first.truth, first.events, t).value for t in self.horizons]
        chances, risk = np.tile(shares, (len(first.rows), 1)), np.zeros(len(first.rows))
        guess = _one_model(risk, chances, self.data, first.rows, self.horizons)
        return "Giving every patient the same risk", guess

    @once
    def by_horizon(self) -> list[dict[str, Any]]:
        """For each horizon's `time`: the `intervals` and the `baseline` of each metric that needs
        a horizon, where they are defined."""
        if not self.repeats:
            return []
        guess, found = self._guess()[1], []
        timed = [m for m in self.metrics.values() if np.isnan(mean_value(m, [guess.at([])])).all()]
        for j, time in enumerate(self.horizons):
            intervals, baseline = {}, {}
            for metric in timed:
                judged: Any = self._judged_on(metric)
                if np.isfinite(mean_value(metric, own := [each.at([j]) for each in judged])).all():
                    intervals[metric.name] = self.resampler.interval(metric, own)
                    baseline[metric.name] = float(mean_value(metric, [guess.at([j])]))
            found.append({"time": time, "intervals": intervals, "baseline": baseline})
        return found

    @once
    def _patients(self) -> Ints:
        """Places in `rows`: the first of each patient."""
        return np.unique(self.data.patients[self.rows], return_index=True)[1]

    def _members(self, *groups: int) -> Ints:
        return self._patients[np.isin(self.outer.risk_group[self._patients], groups)]

    @once
    def groups(self) -> dict[str, dict[str, Any]]:
        """For each risk group: its `patients` and `events`, its Kaplan-Meier curve, and the
        follow-up `times` of all and of those `censored`."""
        found = {}
        for place, name in enumerate(GROUPS):
            if len(members := self._members(place)):
                times, events = self.truth[members], self.events[members]
                found[name] = {
                    "patients": len(members),
                    "events": int(events.sum()),
                    **curves.kaplan_meier(times, events),
                    "times": np.sort(times),
                    "censored": np.sort(times[~events]),
                }
        return found

    @once
    def hazard_ratio(self) -> dict[str, Any]:
        """The `ratio` of the high-risk group to the low-risk one, its `p`-value and `method`."""
        members = self._members(0, len(GROUPS) - 1)
        high, events = self.outer.risk_group[members] > 0, self.events[members]
        if high.all() or not high.any() or not events.any():
            return {}
        cohorts = None if self.data.cohorts is None else self.data.cohorts[self.rows[members]]
        method = "The p-value is the log-rank test's"
        method += "." if cohorts is None else ", within cohorts."
        inflation = 1.0
        if self.search is not None and len(self.search.folds) > 1:
            inflation = _CROSSED_AT_NULL
            method += (
                " Its variance and that of the ratio are doubled, because in cross-validation "
                "patients train each other's models."
            )
        ratio, p = curves.hazard_ratio(high, self.truth[members], events, cohorts, inflation)
        return {"ratio": ratio, "p": p, "method": method}

    @once
    def calibration(self) -> list[dict[str, Any]]:
        """For each horizon, the predicted and the observed shares that were event-free."""
        rows = self._patients
        return [
            curves.calibration(
                self.outer.event_free[rows, j], self.truth[rows], self.events[rows], t
            )
            for j, t in enumerate(self.horizons if self.repeats else [])
        ]

    def _columns(self, outer: Prognosis) -> dict[str, Any]:
        names = [f"event_free_{time_text(time)}" for time in self.horizons]
        chances = dict(zip(names, outer.event_free.T, strict=True))
        return {"risk_group": np.array(GROUPS)[outer.risk_group], **chances}

    def _checks(self, search: Search) -> Iterator[Check]:
        count = len(np.unique(self.data.patients[self.data.events]))
        if count < _FEW_EVENTS:
            yield check(
                "few-events",
                f"Only {count} patients had the event. Events, not patients, are what a prognosis "
                "is learned from and judged by. Add patients, or follow them longer.",
                [],
            )

    def _findings(self) -> Iterator[str]:
        if not self.better_than_chance:
            yield "This is not clearly better than chance."
        if found := self.hazard_ratio:
            p = "p < 0.0001" if found["p"] < 1e-4 else f"p = {found['p']:.2g}"
            where = "Here" if self.search is None else "Among held-out patients"
            yield (
                f"{where}, the hazard ratio of the high-risk group to the low-risk group is "
                f"{found['ratio'].fixed(2)}, {p}. {found['method']}"
            )
        time, shares = self.horizons[len(self.horizons) // 2], []
        for place, name in enumerate(GROUPS):
            if len(members := self._members(place)):
                share = curves.event_free_at(self.truth[members], self.events[members], time).value
                shares += [f"{share:.0%} of the {name}-risk group"] if np.isfinite(share) else []
        if shares:
            yield f"Event-free at time {time_text(time)}: {listed(shares)}."
        yield self._unfamiliar()

    def _methods(self) -> Iterator[str]:
        yield (
            "A Cox regression on the training samples' held-out scores turned a score into a log "
            "hazard ratio, and Breslow's estimator gave the chance of being event-free at times "
            f"{listed(map(time_text, self.horizons))}."
        )
        yield "The risk groups were cut at the tertiles of those scores."
        if self.repeats:
            yield (
                "Pairs of patients were compared only within a fold, and censoring was weighted "
                "by its Kaplan-Meier estimate."
            )
        if self.hazard_ratio:
            yield f"The hazard ratio used held-out patients only. {self.hazard_ratio['method']}"
