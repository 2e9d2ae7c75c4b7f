"""Two versions on one cohort: where they differ and, given the outcomes, which does better."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError, listed, setting
from gemsdx.plain import plain
from gemsdx_registry.runtime.graph import Row
from gemsdx_registry.runtime.prediction import LoadedModel

if TYPE_CHECKING:
    from gemsdx_registry.runtime.validation import Validation

_ALIKE = {
    "classes": "give the same diagnosis to",
    "survival": "give the same risk group to",
    "continuous": "each predict within the other's interval for",
}


def compare(models: list[LoadedModel], tables: list[Dataset], *, judge: bool) -> dict[str, Any]:
    """`tables` is the cohort as each model reads it. To `judge` them, it must have outcomes."""
    first, second = models
    if first.outcome != second.outcome:
        raise GemsError(
            f"{first} and {second} predict different kinds of outcome ({first.outcome} and "
            f"{second.outcome}). Compare two of one kind."
        )
    answer = first.runtime.description["answer"]
    pairs = list(zip(*map(LoadedModel.rows_of, models, tables), strict=True))
    alike = [_alike(a, b, answer) for a, b in pairs]
    agreement = sum(alike) / len(pairs)
    found: dict[str, Any] = {
        "models": [str(first), str(second)],
        "samples": len(pairs),
        "agreement": agreement,
        "differing": [
            {
                "sample": a["sample"],
                "predictions": [a[answer], b[answer]],
                "results": [a["result"], b["result"]],
                "statuses": [a["status"], b["status"]],
            }
            for (a, b), same in zip(pairs, alike, strict=True)
            if not same or a["status"] != b["status"]
        ],
    }
    sentences = [
        f"{first} and {second} {_ALIKE[first.outcome]} {agreement:.1%} of {len(pairs):,} samples."
    ]
    if judge:
        found |= _judged(models, tables)
    return found | {"sentences": sentences + found.get("sentences", [])}


def _alike(a: Row, b: Row, answer: str) -> bool:
    if "low" in a:
        return bool(a["low"] <= b[answer] <= a["high"] and b["low"] <= a[answer] <= b["high"])
    return str(a[answer]) == str(b[answer])


def _judged(models: list[LoadedModel], tables: list[Dataset]) -> dict[str, Any]:
    """Both are judged on the same samples: those new to both, of classes that both know."""
    # Judging imports SciPy and the metrics, which listing the differences need not wait for.
    from gemsdx_registry.runtime.validation import validate

    fair = np.all([each.judged for each in map(validate, models, tables)], axis=0)
    if not fair.any():
        raise GemsError(
            "No sample is both new to the two models and fit to judge both. Compare them on other "
            f"patients, or leave out {setting('target')} to see only where they differ."
        )
    both = [validate(model, table, fair) for model, table in zip(models, tables, strict=True)]
    left_out = [name for name, kept in zip(tables[0].samples, fair, strict=True) if not kept]
    found = _by_patients(*both) if models[0].classes else _by_headline(*both)
    if left_out:
        found["sentences"].append(
            f"Left out as trained on, or with no outcome that both could give: {listed(left_out)}."
        )
    found["sentences"] += [
        f"Overlap with the training samples of {each.model} was not checked."
        for each in both
        if not each.overlap_checked
    ]
    metrics = plain([each.metrics for each in both])
    return {"judged": int(fair.sum()), "left_out": left_out, "metrics": metrics, **found}


def _by_patients(first: Validation, second: Validation) -> dict[str, Any]:
    right = [np.array([r["prediction"] == r["truth"] for r in v.rows]) for v in (first, second)]
    gains = np.bincount(first.data.patients, (right[1].astype(float) - right[0]) * first.judged)
    wins, p = [int((gains < 0).sum()), int((gains > 0).sum())], sign_test(gains)
    better = second if wins[1] > wins[0] else first
    verdict = f"{better.model} is better" if p < 0.05 else "that may be chance"
    sentence = (
        f"Patients diagnosed better by {first.model}: {wins[0]}; by {second.model}: {wins[1]}. "
        f"By the sign test, {verdict} (p = {p:.2g})."
    )
    return {"better_for": wins, "p_value": p, "sentences": [sentence]}


def _by_headline(first: Validation, second: Validation) -> dict[str, Any]:
    one, other = first.evaluation, second.evaluation
    if one.headline not in first.metrics.keys() & second.metrics.keys():
        return {"sentences": ["These samples are too few or too alike to judge the models by."]}
    metric = one.metrics[one.headline]
    gain = one.resampler.gain(metric, one.repeats, other.repeats)
    verdict = "That may be chance"
    if gain.low > 0 or gain.high < 0:
        verdict = f"{(second if gain.value > 0 else first).model} is better"
    sentence = f"In {metric.name}, {second.model} gains {gain.fixed()} over {first.model}."
    return {"gain": {"metric": metric.name, **plain(gain)}, "sentences": [f"{sentence} {verdict}."]}


def sign_test(gains: Labels) -> float:
    """The two-sided p-value of patients' gains: with one sample each, McNemar's exact test."""
    from scipy.special import bdtr

    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
