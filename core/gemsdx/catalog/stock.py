"""Adapters that let a stock scikit-learn estimator keep the contracts of `bases`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from gemsdx.arrays import Array, Labels
from gemsdx.catalog.parameters import prototype
from gemsdx.contracts.bases import Classifier, Grid, Normalizer, Selection, Selector
from gemsdx.contracts.hooks import Plugin
from gemsdx.contracts.outcome import OUTCOMES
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


def numbered(step: object, count: int) -> Labels:
    """Names for the outputs of a step that gives them none, as scikit-learn would make them."""
    return np.array([f"{type(step).__name__.lower()}{j}" for j in range(count)], dtype=object)


def stock_target(train: TrainingSet) -> Labels:
    """The outcome as scikit-learn takes it, or for survival as scikit-survival does."""
    if train.target is None:
        return train.y
    if train.events is None:
        return train.target
    return np.array(
        list(zip(train.events, train.target, strict=True)), [("event", bool), ("time", float)]
    )


def _fitted(estimator: Any, train: TrainingSet) -> Any:
    fresh = clone(estimator)
    for name, value in fresh.get_params().items():
        if name.endswith("random_state") and value is None:
            fresh.set_params(**{name: train.seed})
        elif name.endswith("decision_function_shape"):
            # "ovo" has a column for each pair of classes, and three pairs would pass for classes.
            fresh.set_params(**{name: "ovr"})
    last = last_step(fresh.fit(train.X.copy(), stock_target(train)))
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
        self.width_ = self.apply(train.X[:1]).shape[1]

    def apply(self, X: Array) -> Array:
        return call(X, self.estimator_, "transform")

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        given = self._names_in(input_features)
        try:
            return np.asarray(self.estimator_.get_feature_names_out(given), dtype=object)
        except AttributeError:
            # It does not say what its outputs are, so none may pass for a gene.
            return numbered(last_step(self.estimator_), self.width_)


class StockSelector(Selector):
    """Any estimator with `get_support`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        masks = (_fitted(params["estimator"], train).get_support() for params in grid)
        return [Selection(np.flatnonzero(mask)) for mask in masks]


class StockClassifier(Classifier):
    """Any classifier: its decision values, else its log-probabilities, else its predictions.

    A regressor or a survival model gives its predictions.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def learn(self, train: TrainingSet) -> None:
        self.estimator_, self.n_classes_ = _fitted(self.estimator, train), train.n_classes

    @property
    def coef_(self) -> Any:
        """The weights of a linear estimator."""
        return last_step(self.estimator_).coef_

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        if self.n_classes_ == 1:
            return xp.reshape(call(X, self.estimator_, "predict"), (-1, 1))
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


def outcomes_of(kind: str, plugin: Plugin) -> Sequence[str]:
    """The outcomes that a plugin declares, or else those that its kind of estimator suits."""
    if plugin.outcomes is not None:
        return plugin.outcomes
    estimator = prototype(plugin)
    if isinstance(adapted(kind, estimator), Normalizer):
        return OUTCOMES
    if type(last_step(estimator)).__module__.startswith("sksurv."):
        return ("survival",)
    regresses = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    return ("continuous",) if regresses else ("classes",)
