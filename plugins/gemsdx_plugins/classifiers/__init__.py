"""The built-in classifiers."""

from __future__ import annotations

from gemsdx import Plugin, hookimpl
from gemsdx_plugins.classifiers.ridge import Ridge
from gemsdx_plugins.classifiers.svm import DagSvm, OneVersusOne, OneVersusRest

SVM_GRID = {"kernel": "poly", "C": [1e-4, 1e-2, 1.0, 100.0], "degree": [1, 2, 3]}


@hookimpl
def register_classifiers() -> list[Plugin]:
    return [
        Plugin("svm-ovr", OneVersusRest(), SVM_GRID, "An SVM for each class against the rest"),
        Plugin("svm-ovo", OneVersusOne(), SVM_GRID, "An SVM for each pair of classes, voting"),
        Plugin("svm-dag", DagSvm(), SVM_GRID, "An SVM for each pair of classes, eliminating"),
        Plugin(
            "ridge",
            Ridge(),
            {"kernel": "auto", "penalty": "auto", "readout": "auto"},
            "Penalised least squares, with a grid that grows with the cohort",
        ),
    ]
