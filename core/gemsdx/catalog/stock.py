"""Adapters that let a stock scikit-learn estimator keep the contracts of `bases`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from sklearn.base import clone

from gemsdx.arrays import Array
from gemsdx.contracts.bases import Classifier, Grid, Normalizer, Selection, Selector
from gemsdx.contracts.training import TrainingSet

# Added to a probability before its logarithm, so that a vote of none is unlikely, not impossible.
_FLOOR = 1e-3


@singledispatch
def call(X: Array, estimator: Any, method: str) -> Array:
    """Call a fitted stock estimator. An exporter registers its own array type here."""
    return np.asarray(getattr(estimator, method)(np.array(X)), dtype=np.float64)


def last_step(estimator: Any) -> Any:
    """The estimator that ends a pipeline, or else the estimator itself."""
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _fitted(estimator: Any, train: TrainingSet) -> Any:
    fresh = clone(estimator)
    for name, value in fresh.get_params().items():
        if name.endswith("random_state") and value is None:
            fresh.set_params(**{name: train.seed})
        elif name.endswith("decision_function_shape"):
            # "ovo" has a column for each pair of classes, and three pairs would pass for classes.
            fresh.set_params(**{name: "ovr"})
    last = last_step(fresh.fit(train.X.copy(), train.y))
    limit, used = getattr(last, "max_iter", None), getattr(last, "n_iter_", None)
    if limit and used is not None and 0 < limit <= np.max(used):
        train.warn(f"{type(last).__name__} reached its iteration limit. Raise max_iter.")
    return fresh


class StockNormalizer(Normalizer):
    """Any transformer. Its model needs every gene, since nothing says which it mixes."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def learn(self, train: TrainingSet) -> None:
        self.estimator_ = _fitted(self.estimator, train)

    def apply(self, X: Array) -> Array:
        return call(X, self.estimator_, "transform")


class StockSelector(Selector):
    """Any estimator with `get_support`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        masks = (_fitted(params["estimator"], train).get_support() for params in grid)
        return [Selection(np.flatnonzero(mask)) for mask in masks]


class StockClassifier(Classifier):
    """Any classifier: its decision values, else its log-probabilities, else its predictions."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def learn(self, train: TrainingSet) -> None:
        self.estimator_, self.n_classes_ = _fitted(self.estimator, train), train.n_classes

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        if hasattr(self.estimator_, "decision_function"):
            values = call(X, self.estimator_, "decision_function")
            return xp.stack([-values, values], axis=1) if values.ndim == 1 else values
        if hasattr(self.estimator_, "predict_proba"):
            return xp.log(call(X, self.estimator_, "predict_proba") + _FLOOR)
        predicted = call(X, self.estimator_, "predict")
        classes = xp.asarray(np.arange(self.n_classes_, dtype=np.float64))
        return xp.astype(predicted[:, None] == classes, xp.float64)


def adapted(kind: str, estimator: Any) -> Any:
    """The estimator itself if it has one of our base classes, else in an adapter."""
    if isinstance(estimator, Normalizer | Selector | Classifier):
        return estimator
    if kind == "classifiers":
        return StockClassifier(estimator)
    if kind == "selectors" or hasattr(estimator, "get_support"):
        return StockSelector(estimator)
    return StockNormalizer(estimator)
