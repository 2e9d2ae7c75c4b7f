"""What became of held-out patients: Kaplan-Meier curves, a hazard ratio, and calibration."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from gemsdx.arrays import Bools, Floats, Labels
from gemsdx.outcomes.survival.cox import Cohort
from gemsdx.trust.intervals import TAIL, Interval

_Z = float(ndtri(1 - TAIL))
# A calibration curve has a point for so many patients, and three to five points.
_PATIENTS_A_POINT = 40


def kaplan_meier(times: Floats, events: Bools) -> dict[str, Floats]:
    """The share that is `event_free` from each `time` on, from 0 to the last follow-up, with the
    `low` and `high` ends of Greenwood's interval on the log-log scale."""
    steps, deaths = np.unique(times[events], return_counts=True)
    at_risk = len(times) - np.sort(times).searchsorted(steps)
    share = np.cumprod(1 - deaths / at_risk)
    with np.errstate(all="ignore"):
        error = np.sqrt(np.cumsum(deaths / at_risk / (at_risk - deaths))) / -np.log(share)
    reach = np.exp(_Z * np.nan_to_num(error))
    curves = {"event_free": share, "low": share**reach, "high": share ** (1 / reach)}
    padded = {name: np.r_[1, values, np.r_[1, values][-1]] for name, values in curves.items()}
    return {"time": np.r_[0, steps, times.max()], **padded}


def event_free_at(times: Floats, events: Bools, horizon: float) -> Interval:
    """Kaplan and Meier's share at one time; undefined if follow-up ends before it."""
    curve = kaplan_meier(times, events)
    place = curve["time"].searchsorted(horizon, "right") - 1
    found = Interval(*(float(curve[name][place]) for name in ("event_free", "low", "high")))
    return found if horizon <= times.max() or not found.value else Interval(*[np.nan] * 3)


def hazard_ratio(
    high: Bools, times: Floats, events: Bools, cohorts: Labels | None, inflation: float
) -> tuple[Interval, float]:
    """Of the `high` patients to the others, with the log-rank test's p-value.

    Both variances are multiplied by `inflation`.
    """
    patients, terms = Cohort(times, events, cohorts), high[:, None].astype(float)
    # The slight penalty keeps the ratio finite where one group has no event.
    (weight,), covariance = patients.fit(terms, penalty=0.01)
    reach = _Z * np.sqrt(inflation * covariance[0, 0])
    _, (score,), information = patients.likelihood(terms, np.zeros(1))
    z = score / np.sqrt(inflation * max(information[0, 0], 1e-12))
    return Interval(*np.exp(weight + np.array([0, -reach, reach])).tolist()), 2 * ndtr(-abs(z))


def calibration(chances: Floats, times: Floats, events: Bools, horizon: float) -> dict[str, Any]:
    """For patients with like chances of being event-free: the mean `predicted`, and `observed`."""
    count = min(max(len(times) // _PATIENTS_A_POINT, 3), 5, len(times))
    points = [
        (chances[rows].mean(), *event_free_at(times[rows], events[rows], horizon))
        for rows in np.array_split(chances.argsort(kind="stable"), count)
    ]
    known = np.array([point for point in points if np.isfinite(point[1])]).reshape(-1, 4)
    names = "predicted", "observed", "low", "high"
    return {"time": horizon, **dict(zip(names, known.T.tolist(), strict=True))}
