"""The curves of held-out diagnoses: ROC, calibration and net benefit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.contracts.predictions import Predictions

_BINS = 10
_THRESHOLDS = np.arange(1, 100) / 100


def roc(repeats: Sequence[Predictions], classes: Sequence[str]) -> dict[str, dict[str, Floats]]:
    """For each class against the rest, the `false` and `true` positive rates of its probability."""
    from sklearn.metrics import roc_curve

    truth = np.concatenate([each.truth for each in repeats])
    chances = np.concatenate([each.probabilities[0] for each in repeats])
    return {
        name: dict(zip(("false", "true"), roc_curve(truth == c, chances[:, c]), strict=False))
        for c, name in enumerate(classes)
        if 0 < np.mean(truth == c) < 1
    }


def calibration(
    probabilities: Floats, truth: Ints, weights: Floats, repeats: int
) -> dict[str, Any]:
    """The `curve` of how often the most probable class is right, by its probability, and the
    mean gap between the two (`error`)."""
    stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.intp)
    total, said, seen = (np.bincount(bins, weights * each) for each in (1, stated, right))
    samples = np.bincount(bins) / repeats
    curve = [
        {"probability": said[b] / total[b], "observed": seen[b] / total[b], "samples": samples[b]}
        for b in np.flatnonzero(total)
    ]
    return {"error": float(np.abs(said - seen).sum() / total.sum()), "curve": curve}


def net_benefit(chances: Floats, cases: Bools, weights: Floats) -> dict[str, Floats]:
    """Vickers and Elkin's decision curve: at each `threshold` probability, the net benefit of
    acting on the `model`, and of acting on `all` patients."""
    acts = chances >= _THRESHOLDS[:, None]
    worth = (
        np.where(cases, 1, -(_THRESHOLDS / (1 - _THRESHOLDS))[:, None]) * weights / weights.sum()
    )
    return {"threshold": _THRESHOLDS, "model": np.sum(worth * acts, 1), "all": worth.sum(axis=1)}
