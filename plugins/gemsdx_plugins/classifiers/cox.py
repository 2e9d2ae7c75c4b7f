"""Cox's proportional hazards, from ridge to lasso."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from gemsdx import Floats, TrainingSet, jit
from gemsdx_plugins.classifiers.clinical import apart
from gemsdx_plugins.classifiers.common import (
    FAINT_PENALTY,
    Count,
    Positive,
    gene_weights,
    products_for,
    total_variance,
)
from gemsdx_plugins.classifiers.elastic_net import ElasticNet, Ratio, warn_of_limit
from gemsdx_plugins.classifiers.hazards import RiskSets, curvature_times, hazards, risk_sets


class Cox(ElasticNet):
    """The score is the log hazard ratio against the average training patient.

    `l1_ratio` and `penalty` are the elastic net's. With more genes than samples, ridge is solved
    among the samples, at a cost that does not grow with the genes.
    """

    # Concordance is too noisy to choose among many, and weaker penalties only overfit.
    ridge_penalties: ClassVar[list[float]] = [2.0, 0.5]

    def __init__(
        self,
        l1_ratio: Ratio = 0.0,
        penalty: Positive | Literal["auto"] = 1.0,
        tol: Positive = 1e-7,
        max_iter: Count = 100_000,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.penalty = penalty
        self.tol = tol
        self.max_iter = max_iter

    def _held_out(self, train: TrainingSet, params: dict[str, Any]) -> Floats:
        if not _among_samples(train, params):
            return super()._held_out(train, params)
        (dual, free, _), split = _ridge(train, params), apart(train)
        products = products_for(train.without_clinical, params["penalty"])[train.n :]
        return np.asarray(products @ dual + split.free[train.n :] @ free)

    def learn(self, train: TrainingSet) -> None:
        if train.events is None:
            raise ValueError("it needs each patient's time and event")
        params = self.own_grid(train)[0]
        if not _among_samples(train, params):
            return super().learn(train)
        (dual, free, self.n_iter_), split = _ridge(train, params), apart(train)
        clinical, self.intercept_ = split.on_columns(free)
        self.coef_ = np.concatenate([gene_weights(train.without_clinical, dual), clinical]).T


def _among_samples(train: TrainingSet, params: dict[str, Any]) -> bool:
    return params["l1_ratio"] == 0 and train.n_genes > train.n


def _ridge(train: TrainingSet, params: dict[str, Any]) -> tuple[Floats, Floats, int]:
    """Columns of weights on the training samples and on the free terms, and the iterations."""
    split, n, limit = apart(train), train.n, int(params["max_iter"])
    kernel, clinical = (
        products_for(train.without_clinical, params["penalty"])[:n],
        split.free[:n, 1:],
    )
    ridge = params["penalty"] * total_variance(kernel)
    # In units of each penalty, both kinds of term are one kernel with a penalty of 1.
    joint = np.divide(kernel, ridge, dtype=np.float64)
    if clinical.size:
        joint += clinical @ clinical.T / FAINT_PENALTY
    dual, steps = _newton(joint, risk_sets(train), params["tol"] * 1e-2, limit)
    if steps >= limit:
        warn_of_limit(train)
    free = np.append(-(joint @ dual).mean(), dual @ clinical / FAINT_PENALTY)
    return dual[:, None] / ridge, free[:, None], steps


@jit
def _newton(kernel: Floats, sets: RiskSets, tolerance: float, limit: int) -> tuple[Floats, int]:
    """Minimise loss(kernel @ dual) + dual @ kernel @ dual / 2, and count the iterations.

    Each of Newton's steps is found by conjugate gradients in the kernel's own inner product,
    where an iteration costs one product with the kernel and nothing is factorized.
    """
    dual, risks, steps = np.zeros(len(kernel)), np.zeros(len(kernel)), 0
    at = hazards(sets, risks)
    while steps < limit:
        residual = sets.events - at.expected - dual
        pushed = kernel @ residual
        first = size = residual @ pushed
        if not first > tolerance:
            break
        search, image = residual.copy(), pushed.copy()
        step, move = np.zeros(len(dual)), np.zeros(len(dual))
        while size > 1e-3 * first and steps < limit:
            bent = curvature_times(sets, at, image) + search
            length, steps = size / (image @ bent), steps + 1
            step, move = step + length * search, move + length * image
            residual = residual - length * bent
            pushed = kernel @ residual
            size, last = residual @ pushed, size
            search, image = residual + size / last * search, pushed + size / last * image
        # A short step is always safe, and its gain may be lost in rounding.
        after, before = hazards(sets, risks + move), at.loss + dual @ risks / 2
        while np.abs(move).max() > 0.1 and after.loss + (dual + step) @ (risks + move) / 2 > before:
            step, move = step / 2, move / 2
            after = hazards(sets, risks + move)
        dual, risks, at = dual + step, risks + move, after
        if np.abs(move).max() < tolerance:
            break
    return dual, steps
