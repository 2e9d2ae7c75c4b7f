"""The elastic net (Zou and Hastie 2005), for classes, a number or a censored time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, Shape, TrainingSet
from gemsdx_plugins.classifiers.common import (
    ClassWeight,
    Count,
    Positive,
    class_weights,
    log_softmax,
)
from gemsdx_plugins.classifiers.descent import LADDER, Path

Ratio = Annotated[float, Field(ge=0, le=1)]


class ElasticNet(Classifier):
    """The model of R's glmnet, with `l1_ratio` for its alpha: 1 is the lasso, and 0 is ridge.

    `penalty` is a share of the least penalty that leaves no gene in the model, and "auto" is the
    path from there down to a hundredth. Ridge has no such point, so its `penalty` is in units of
    the training samples' total variance.
    """

    ridge_penalties: ClassVar[list[float]] = [5.0, 1.0, 0.2, 0.04]

    def __init__(
        self,
        l1_ratio: Ratio = 0.5,
        penalty: Positive | Literal["auto"] = 0.05,
        class_weight: ClassWeight = "none",
        tol: Positive = 1e-7,
        max_iter: Count = 100_000,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.penalty = penalty
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        if params.get("penalty", self.penalty) != "auto":
            return [params]
        path = LADDER[:20] if params.get("l1_ratio", self.l1_ratio) else self.ridge_penalties
        return [params | {"penalty": penalty} for penalty in path]

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        # The strongest penalty goes first, so that each path is walked once.
        order = np.argsort(-grid.column("penalty"), kind="stable")
        scores = np.empty((len(grid), train.n_held_out, train.n_classes))
        for place in order:
            scores[place] = self._held_out(train, grid[place])
        return log_softmax(scores) if train.target is None else scores

    def _held_out(self, train: TrainingSet, params: dict[str, Any]) -> Floats:
        path, weights = _solved(train, params)
        used = np.flatnonzero(weights.any(axis=0))
        return (weights[:, used] @ path.design.held_out[used]).T

    def learn(self, train: TrainingSet) -> None:
        path, weights = _solved(train, self.own_grid(train)[0])
        design, self.n_iter_ = path.design, path.passes
        genes, free = np.split(weights, [design.genes], axis=1)
        clinical, biases = design.split.on_columns(free.T)
        self.coef_, self.intercept_ = np.hstack([genes, clinical.T]), biases - genes @ design.means

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        scores = X @ xp.asarray(self.coef_.T) + xp.asarray(self.intercept_)
        return log_softmax(scores) if len(self.coef_) > 1 else scores


def _solved(train: TrainingSet, params: dict[str, Any]) -> tuple[Path, Floats]:
    weighing, limits = params.get("class_weight", "none"), (params["tol"], params["max_iter"])
    path = train.shared(
        ("path", params["l1_ratio"], weighing, limits),
        lambda: Path(train, params["l1_ratio"], class_weights(train, weighing)[train.y], *limits),
    )
    weights = path.weights(params["penalty"])
    if path.stopped:
        warn_of_limit(train)
    return path, weights


def warn_of_limit(train: TrainingSet) -> None:
    """Tell the user that a solve was cut short."""
    train.warn(
        "A penalized regression reached its iteration limit before converging. Normalize the "
        "genes, raise the penalty or raise max_iter."
    )
