"""The figures of a study that names a positive class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.outcomes.classes.resampling import ClassResampler
from gemsdx.trust.intervals import Interval


class Binary(NamedTuple):
    """`metrics` are sensitivity, specificity, ppv, npv and pr-auc, the last three at `prevalence`.

    That is the study's if it gives one, else the cohort's. `target` is the sensitivity asked for.
    """

    positive: str
    prevalence: float
    target: float | None
    metrics: dict[str, Interval]


def rates(tables: Floats, positive: int, prevalence: float | None) -> Floats:
    """Tables x (sensitivity, specificity, PPV, NPV)."""
    order = [positive, 1 - positive]
    tables = tables[:, order][:, :, order]
    by_truth = tables / tables.sum(axis=2, keepdims=True)
    if prevalence is not None:
        tables = by_truth * np.array([[prevalence], [1 - prevalence]])
    by_call = tables / tables.sum(axis=1, keepdims=True)
    return np.hstack([np.diagonal(each, axis1=1, axis2=2) for each in (by_truth, by_call)])


def average_precision(predictions: Predictions, positive: int, prevalence: float | None) -> Floats:
    """The area under the precision-recall curve of the pooled, calibrated probabilities."""
    chance = predictions.probabilities[0, :, positive]
    order = np.argsort(-chance)
    ends = np.append(np.diff(chance[order]) != 0, True)
    diseased = predictions.truth[order] == positive
    cases, controls = np.cumsum(diseased)[ends], np.cumsum(~diseased)[ends]
    share = diseased.mean() if prevalence is None else prevalence
    recall, alarms = cases / cases[-1], controls / controls[-1]
    precision = share * recall / (share * recall + (1 - share) * alarms)
    return np.array([min(np.diff(recall, prepend=0) @ precision, 1.0)])


def figures(
    repeats: Sequence[Predictions],
    resampler: ClassResampler,
    positive: int,
    prevalence: float | None,
    final: Predictions | None = None,
) -> dict[str, Interval]:
    """Those of the five figures that are defined.

    A threshold that hangs on a few cases differs much from fold to fold. The intervals then also
    take in those of the `final` predictions, which the final model's own threshold makes.
    """

    def function(tables: Floats) -> Floats:
        return rates(tables, positive, prevalence)

    with np.errstate(all="ignore"):
        values = np.mean([function(p.confusion.astype(float))[0] for p in repeats], axis=0)
    low, high = resampler.table_ends(function, repeats, True)
    if final is not None:
        lower, higher = resampler.table_ends(function, [final], True)
        low, high = np.fmin(low, lower), np.fmax(high, higher)
    area = Metric("pr-auc", lambda p: average_precision(p, positive, prevalence))
    rows = [*zip(values, low, high, strict=True), resampler.interval(area, repeats)]
    names = "sensitivity", "specificity", "ppv", "npv", "pr-auc"
    return {
        name: Interval(*map(float, row))
        for name, row in zip(names, rows, strict=True)
        if np.isfinite(row[0])
    }
