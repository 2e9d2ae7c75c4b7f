"""gemsdx: diagnostic models from gene expression, chosen by nested cross-validation.

Names load on first use, so that predicting imports no plugin, numba or scikit-learn.
"""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

from gemsdx.version import __version__ as __version__

# MLflow and onnxruntime call home, and MLflow calls pip and uv, unless told before their import.
for _variable, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}.items():
    os.environ.setdefault(_variable, _value)

if TYPE_CHECKING:
    from gemsdx.analyses.comparison import compare as compare
    from gemsdx.api import adapt as adapt
    from gemsdx.api import load_model as load_model
    from gemsdx.api import paper as paper
    from gemsdx.api import run as run
    from gemsdx.api import search as search
    from gemsdx.arrays import Array as Array
    from gemsdx.arrays import Floats as Floats
    from gemsdx.arrays import Ints as Ints
    from gemsdx.catalog.discovery import registered as registered
    from gemsdx.catalog.steps import ClassifierStep as ClassifierStep
    from gemsdx.contracts.bases import AffineNormalizer as AffineNormalizer
    from gemsdx.contracts.bases import Classifier as Classifier
    from gemsdx.contracts.bases import Grid as Grid
    from gemsdx.contracts.bases import Normalizer as Normalizer
    from gemsdx.contracts.bases import RankingSelector as RankingSelector
    from gemsdx.contracts.bases import Selection as Selection
    from gemsdx.contracts.bases import Selector as Selector
    from gemsdx.contracts.bases import Shape as Shape
    from gemsdx.contracts.hooks import Metric as Metric
    from gemsdx.contracts.hooks import Plugin as Plugin
    from gemsdx.contracts.hooks import hookimpl as hookimpl
    from gemsdx.contracts.outcome import OUTCOMES as OUTCOMES
    from gemsdx.contracts.predictions import SMALLEST_PROBABILITY as SMALLEST_PROBABILITY
    from gemsdx.contracts.predictions import Predictions as Predictions
    from gemsdx.contracts.reading import DataFile as DataFile
    from gemsdx.contracts.reading import HeadedTable as HeadedTable
    from gemsdx.contracts.reading import RawTable as RawTable
    from gemsdx.contracts.reading import Reader as Reader
    from gemsdx.contracts.training import TrainingSet as TrainingSet
    from gemsdx.data.dataset import Dataset as Dataset
    from gemsdx.data.features import Features as Features
    from gemsdx.data.names import match_genes as match_genes
    from gemsdx.engine.cluster import Cluster as Cluster
    from gemsdx.engine.plan import Plan as Plan
    from gemsdx.engine.study import Study as Study
    from gemsdx.errors import GemsError as GemsError
    from gemsdx.errors import setting as setting
    from gemsdx.estimator import GemsClassifier as GemsClassifier
    from gemsdx.numerics import simd as simd
    from gemsdx.numerics.jit import brief as brief
    from gemsdx.numerics.jit import inline as inline
    from gemsdx.numerics.jit import jit as jit
    from gemsdx.numerics.ranks import doubled_ranks as doubled_ranks
    from gemsdx.readers import read as read
    from gemsdx.report.sensitivity import sensitivity as sensitivity
    from gemsdx.result import Result as Result
    from gemsdx.testing.check import check_plugin as check_plugin

_HOMES = {
    "AffineNormalizer": "contracts.bases",
    "Array": "arrays",
    "Classifier": "contracts.bases",
    "ClassifierStep": "catalog.steps",
    "Cluster": "engine.cluster",
    "DataFile": "contracts.reading",
    "Dataset": "data.dataset",
    "Features": "data.features",
    "Floats": "arrays",
    "GemsClassifier": "estimator",
    "GemsError": "errors",
    "Grid": "contracts.bases",
    "HeadedTable": "contracts.reading",
    "Ints": "arrays",
    "Metric": "contracts.hooks",
    "Normalizer": "contracts.bases",
    "OUTCOMES": "contracts.outcome",
    "Plan": "engine.plan",
    "Plugin": "contracts.hooks",
    "Predictions": "contracts.predictions",
    "RankingSelector": "contracts.bases",
    "RawTable": "contracts.reading",
    "Reader": "contracts.reading",
    "Result": "result",
    "SMALLEST_PROBABILITY": "contracts.predictions",
    "Selection": "contracts.bases",
    "Selector": "contracts.bases",
    "Shape": "contracts.bases",
    "Study": "engine.study",
    "TrainingSet": "contracts.training",
    "adapt": "api",
    "brief": "numerics.jit",
    "check_plugin": "testing.check",
    "compare": "analyses.comparison",
    "doubled_ranks": "numerics.ranks",
    "hookimpl": "contracts.hooks",
    "inline": "numerics.jit",
    "jit": "numerics.jit",
    "load_model": "api",
    "match_genes": "data.names",
    "paper": "api",
    "read": "readers",
    "registered": "catalog.discovery",
    "run": "api",
    "search": "api",
    "sensitivity": "report.sensitivity",
    "setting": "errors",
    "simd": "numerics.simd",
}


__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'gemsdx' has no attribute '{name}'")
        home = importlib.import_module(f"gemsdx.{_HOMES[name]}")
        value = home if name == "simd" else getattr(home, name)
        globals()[name] = value
        return value
