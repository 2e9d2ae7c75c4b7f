"""The built-in metrics."""

from __future__ import annotations

from functools import partial

from gemsdx import Metric, hookimpl
from gemsdx_plugins.metrics import censored, counted, errors, scored


@hookimpl
def register_metrics() -> list[Metric]:
    number = partial(Metric, outcomes=("continuous",))
    survival = partial(Metric, outcomes=("survival",), within_fold=True)
    return [
        Metric("accuracy", counted.accuracy, "The share of samples called correctly", share=True),
        Metric(
            "balanced-accuracy",
            counted.balanced_accuracy,
            "The classes' mean sensitivity",
            share=True,
        ),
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
        Metric(
            "sensitivity",
            counted.sensitivity,
            "The share of a class found",
            by_class=True,
            share=True,
        ),
        Metric(
            "specificity",
            counted.specificity,
            "The share of other samples not called as a class",
            by_class=True,
            share=True,
        ),
        number("r2", errors.r2, "The share of the outcome's variance that is explained"),
        number("rmse", errors.rmse, "Root mean squared error; lower is better", False),
        number("mae", errors.mae, "Mean absolute error; lower is better", False),
        number("correlation", errors.correlation, "Pearson's, of predicted with true values"),
        survival(
            "c-index",
            censored.harrell,
            "How often the patient with the earlier event has the higher risk (Harrell)",
        ),
        survival("uno-c-index", censored.uno, "The same, weighted for censoring (Uno)"),
        survival("time-auc", censored.time_auc, "AUC for having had the event by the horizons"),
        survival(
            "brier",
            censored.brier,
            "Squared error of the event-free chances at the horizons; lower is better",
            greater_is_better=False,
            within_fold=False,
        ),
    ]
