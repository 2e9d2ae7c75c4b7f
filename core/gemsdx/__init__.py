"""gemsdx: diagnostic models from gene expression, chosen by nested cross-validation.

Names load on first use, so that predicting imports no plugin, numba or scikit-learn.
"""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

# MLflow and onnxruntime call home, and MLflow calls pip and uv, unless told before their import.
for _variable, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}.items():
    os.environ.setdefault(_variable, _value)

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gemsdx.analyses.comparison import compare as compare
    from gemsdx.analyses.suite import sensitivity as sensitivity
    from gemsdx.api import load_model as load_model
    from gemsdx.api import run as run
    from gemsdx.arrays import Array as Array
    from gemsdx.arrays import Floats as Floats
    from gemsdx.arrays import Ints as Ints
    from gemsdx.compiled import brief as brief
    from gemsdx.compiled import inline as inline
    from gemsdx.compiled import jit as jit
    from gemsdx.dataset import Dataset as Dataset
    from gemsdx.engine.cluster import Cluster as Cluster
    from gemsdx.engine.nested import search as search
    from gemsdx.engine.plan import Plan as Plan
    from gemsdx.engine.training import TrainingSet as TrainingSet
    from gemsdx.errors import GemsError as GemsError
    from gemsdx.estimator import GemsClassifier as GemsClassifier
    from gemsdx.plugins.bases import AffineNormalizer as AffineNormalizer
    from gemsdx.plugins.bases import Classifier as Classifier
    from gemsdx.plugins.bases import Grid as Grid
    from gemsdx.plugins.bases import Normalizer as Normalizer
    from gemsdx.plugins.bases import RankingSelector as RankingSelector
    from gemsdx.plugins.bases import Selection as Selection
    from gemsdx.plugins.bases import Selector as Selector
    from gemsdx.plugins.bases import Shape as Shape
    from gemsdx.plugins.catalog import registered as registered
    from gemsdx.plugins.check import check_plugin as check_plugin
    from gemsdx.plugins.hooks import Metric as Metric
    from gemsdx.plugins.hooks import Plugin as Plugin
    from gemsdx.plugins.hooks import hookimpl as hookimpl
    from gemsdx.plugins.steps import ClassifierStep as ClassifierStep
    from gemsdx.readers import read as read
    from gemsdx.result import Result as Result
    from gemsdx.scoring import SMALLEST_PROBABILITY as SMALLEST_PROBABILITY
    from gemsdx.scoring import Predictions as Predictions
    from gemsdx.study import Study as Study

_HOMES = {
    "AffineNormalizer": "plugins.bases",
    "Array": "arrays",
    "Classifier": "plugins.bases",
    "Cluster": "engine.cluster",
    "Dataset": "dataset",
    "Floats": "arrays",
    "GemsClassifier": "estimator",
    "GemsError": "errors",
    "Grid": "plugins.bases",
    "Ints": "arrays",
    "ClassifierStep": "plugins.steps",
    "Metric": "plugins.hooks",
    "Normalizer": "plugins.bases",
    "Plan": "engine.plan",
    "Plugin": "plugins.hooks",
    "Predictions": "scoring",
    "RankingSelector": "plugins.bases",
    "Result": "result",
    "SMALLEST_PROBABILITY": "scoring",
    "Selection": "plugins.bases",
    "Selector": "plugins.bases",
    "Shape": "plugins.bases",
    "Study": "study",
    "TrainingSet": "engine.training",
    "brief": "compiled",
    "check_plugin": "plugins.check",
    "compare": "analyses.comparison",
    "hookimpl": "plugins.hooks",
    "inline": "compiled",
    "jit": "compiled",
    "load_model": "api",
    "read": "readers",
    "registered": "plugins.catalog",
    "run": "api",
    "search": "engine.nested",
    "sensitivity": "analyses.suite",
}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'gemsdx' has no attribute '{name}'")
        value = getattr(importlib.import_module(f"gemsdx.{_HOMES[name]}"), name)
        globals()[name] = value
        return value
