"""The built-in metrics."""

from __future__ import annotations

from gemsdx import Metric, hookimpl
from gemsdx_plugins.metrics import counted, scored


@hookimpl
def register_metrics() -> list[Metric]:
    return [
        Metric("accuracy", counted.accuracy, "The share of samples called correctly"),
        Metric("balanced-accuracy", counted.balanced_accuracy, "The classes' mean sensitivity"),
        Metric("rci", counted.rci, "The share of uncertainty about the diagnosis that is removed"),
        Metric("auc", scored.auc, "Area under the ROC curve (Hand and Till)", within_fold=True),
        Metric("mcc", counted.mcc, "Matthews correlation between calls and diagnoses"),
        Metric(
            "log-loss",
            scored.log_loss,
            "Cross-entropy of the calibrated probabilities; lower is better",
            greater_is_better=False,
        ),
        Metric("macro-f1", counted.macro_f1, "The classes' mean F1 score"),
        Metric("sensitivity", counted.sensitivity, "The share of a class found", by_class=True),
        Metric(
            "specificity",
            counted.specificity,
            "The share of other samples not called as a class",
            by_class=True,
        ),
    ]
