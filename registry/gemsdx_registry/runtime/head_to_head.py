"""Two versions on one cohort: where they differ and, given the diagnoses, which does better."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError
from gemsdx_registry.runtime.prediction import LoadedModel


def compare(models: list[LoadedModel], tables: list[Dataset], *, judge: bool) -> dict[str, Any]:
    """`tables` is the cohort as each model reads it. To `judge` them, it must have diagnoses."""
    rows = [model.rows_of(table) for model, table in zip(models, tables, strict=True)]
    differing = [
        {
            "sample": first["sample"],
            "predictions": [first["prediction"], second["prediction"]],
            "statuses": [first["status"], second["status"]],
        }
        for first, second in zip(*rows, strict=True)
        if (str(first["prediction"]), first["status"])
        != (str(second["prediction"]), second["status"])
    ]
    same = sum(str(a["prediction"]) == str(b["prediction"]) for a, b in zip(*rows, strict=True))
    found = {
        "models": [str(model) for model in models],
        "samples": len(rows[0]),
        "agreement": same / len(rows[0]),
        "differing": differing,
    }
    return found | (_judged(models, tables) if judge else {})


def _judged(models: list[LoadedModel], tables: list[Dataset]) -> dict[str, Any]:
    """Both are judged on the same samples: those new to both, of classes that both know."""
    from gemsdx_registry.runtime.validation import validate

    fair = np.ones(len(tables[0].samples), bool)
    for model, table in zip(models, tables, strict=True):
        rows = validate(model, table).rows
        fair &= [not row["trained_on"] and row["truth"] in model.classes for row in rows]
    if not fair.any():
        raise GemsError(
            "No sample is both new to the two models and of a class that both know. Compare them "
            "on other patients, or leave out --target to see only where they differ."
        )
    tables = [table.take(fair) for table in tables]
    first, second = map(validate, models, tables)
    right = [np.array([r["prediction"] == r["truth"] for r in v.rows]) for v in (first, second)]
    gains = np.bincount(tables[0].patients, right[1].astype(float) - right[0])
    return {
        "judged": int(fair.sum()),
        "left_out": [row["sample"] for row, kept in zip(rows, fair, strict=True) if not kept],
        "metrics": [
            {name: each._asdict() for name, each in v.metrics.items()} for v in (first, second)
        ],
        "better_for": [int((gains < 0).sum()), int((gains > 0).sum())],
        "p_value": sign_test(gains),
    }


def sign_test(gains: Labels) -> float:
    """The two-sided p-value of patients' gains: with one sample each, McNemar's exact test."""
    from scipy.special import bdtr

    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
