"""A selector and a classifier that learn what several cohorts have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, Selection, Selector, TrainingSet
from gemsdx_plugins.assays.effects import effects

# The share of a cohort's mean profile that the kernel ignores. How closely a sample follows such a
# profile says more of its platform than of its patient.
_IGNORED = 0.75
# Clinical terms are magnified until the penalty no longer holds them back.
_UNPENALIZED = 1e3


class Agreeing(Selector):
    """Keeps every gene, best first, weighted by the effect that the cohorts have in common.

    One effect is fitted to all the cohorts, each about its own level. So effects that disagree
    cancel, and count as noise.
    """

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        design = effects(train)
        roots = np.sqrt(design.weights)[:, None]
        basis, sizes, _ = np.linalg.svd(roots * design.targets, full_matrices=False)
        basis = basis[:, sizes > 1e-9 * sizes[0]]
        explained, total = np.empty((2, train.n_genes))
        for part, block in train.blocks():
            values = roots * design.centred(block[: train.n] - block[0])
            explained[part] = np.square(basis.T @ values).sum(axis=0)
            total[part] = np.einsum("ij,ij->j", values, values)
        if not explained.any():
            return [Selection(None)] * len(grid)
        share, spread = explained / np.where(total > 0, total, 1), np.sqrt(total / train.n)
        weights = np.sqrt(share / share.mean()) / (spread + np.median(spread[spread > 0]))
        order = np.argsort(-share.round(12), kind="stable")
        return [Selection(order, weights[order])] * len(grid)


class CohortRidge(Classifier):
    """Ridge regression within cohorts, in which every class of every cohort counts alike.

    `penalty` is in units of the samples' total variance. A class's score is the nearness to its
    centre among the fitted values, so a class that lies between two others is not masked. For
    survival it fits martingale residuals.
    """

    def __init__(self, penalty: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 2.0) -> None:
        self.penalty = penalty

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        gram = _gram(train)
        fits = (_solve(train, gram[: train.n], params["penalty"]) for params in grid)
        return np.stack([gram[train.n :] @ weights + biases for weights, biases in fits])

    def learn(self, train: TrainingSet) -> None:
        weights, self.biases_ = _solve(train, _gram(train)[: train.n], self.penalty)
        self.weights_ = np.concatenate([b[: train.n].T @ weights for _, b in train.blocks()])
        self.weights_[train.n_genes - train.n_clinical :] *= _UNPENALIZED

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return X @ xp.asarray(self.weights_) + xp.asarray(self.biases_)


def _gram(train: TrainingSet) -> Floats:
    if not train.n_clinical:
        return train.gram
    return train.without_clinical.gram + _UNPENALIZED * train.clinical @ train.clinical[: train.n].T


def _solve(train: TrainingSet, gram: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The weights of a sample's products with the training samples, and the biases."""
    design, genes = effects(train), train.without_clinical.gram[: train.n]
    levels, shares = design.levels, design.weights / train.n
    # The projection on the cohorts' mean profiles, written in the samples' products.
    profiles = gram @ levels.T
    ignored = _IGNORED * np.linalg.pinv(levels @ profiles, 1e-9, hermitian=True)
    if train.n_clinical or np.abs(levels @ profiles).max() < 1e-9 * gram.diagonal().mean():
        ignored[:] = 0
    kernel = design.centred(design.centred(gram - profiles @ ignored @ profiles.T).T)
    variance = shares @ design.centred(design.centred(genes).T).diagonal()
    if variance <= 1e-12 * genes.diagonal().mean():
        variance = 1 + genes.diagonal().mean()
    duals = np.linalg.solve(kernel + np.diag(penalty * variance / design.weights), design.targets)

    weights = duals - levels.T @ (np.eye(len(levels))[design.cohorts].T @ duals)
    weights -= levels.T @ ignored @ (profiles.T @ weights)
    middle = (profiles.T @ weights).mean(axis=0)
    if train.target is not None:
        return weights, (shares @ train.target if train.events is None else 0) - middle
    members = np.eye(train.n_classes)[train.y] * design.weights[:, None]
    centres = members.T @ (kernel @ duals) / members.sum(axis=0)[:, None]
    # In units of the classes' spread, so that models of few and of many samples score alike.
    squares = np.square(centres).sum(axis=1)
    unit = squares.mean() or 1.0
    return weights @ centres.T / unit, -(centres @ middle + squares / 2) / unit
