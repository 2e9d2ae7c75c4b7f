"""The built-in metrics."""

from __future__ import annotations

from gemsdx import Floats, Metric, Predictions, hookimpl


def accuracy(predictions: Predictions) -> Floats:
    share: Floats = (predictions.predicted == predictions.truth).mean(axis=1)
    return share


@hookimpl
def register_metrics() -> list[Metric]:
    return [Metric("accuracy", accuracy, "The share of samples diagnosed correctly")]
