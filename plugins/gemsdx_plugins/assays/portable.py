"""A selector and a classifier that learn what several cohorts have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, Selection, Selector, TrainingSet
from gemsdx_plugins.assays.effects import effects

# The share of a cohort's mean profile that the kernel ignores. How closely a sample follows such a
# profile says more of its platform than of its patient.
_IGNORED = 0.75
# All of it for a risk or a number, whose cutoffs must mean the same in every training cohort.
_IGNORED_FOR_NUMBERS = 1.0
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
        products, terms = train.without_clinical.gram[train.n :], train.clinical[train.n :]
        fits = (_solve(train, params["penalty"]) for params in grid)
        return np.stack([products @ f.samples + terms @ f.clinical + f.biases for f in fits])

    def learn(self, train: TrainingSet) -> None:
        samples, clinical, self.biases_ = _solve(train, self.penalty)
        genes = [block[: train.n].T @ samples for _, block in train.without_clinical.blocks()]
        self.weights_ = np.concatenate([*genes, clinical])

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return X @ xp.asarray(self.weights_) + xp.asarray(self.biases_)


class _Fit(NamedTuple):
    """The weights of a sample's products with the training samples, and of its clinical terms."""

    samples: Floats
    clinical: Floats
    biases: Floats


def _solve(train: TrainingSet, penalty: float) -> _Fit:
    design, gram = effects(train), train.without_clinical.gram[: train.n]
    levels, shares = design.levels, design.weights / train.n
    # The projection on the cohorts' mean profiles, written in the samples' products.
    profiles = gram @ levels.T
    ignored = np.linalg.pinv(levels @ profiles, 1e-9, hermitian=True)
    ignored *= _IGNORED if train.target is None else _IGNORED_FOR_NUMBERS
    if np.abs(levels @ profiles).max() < 1e-9 * gram.diagonal().mean():
        ignored[:] = 0
    terms = design.centred(train.clinical[: train.n])
    kernel = design.centred(design.centred(gram - profiles @ ignored @ profiles.T).T)
    kernel = kernel + _UNPENALIZED * terms @ terms.T
    variance = shares @ design.centred(design.centred(gram).T).diagonal()
    if variance <= 1e-12 * gram.diagonal().mean():
        variance = 1 + gram.diagonal().mean()
    duals = np.linalg.solve(kernel + np.diag(penalty * variance / design.weights), design.targets)

    weights = duals - levels.T @ (np.eye(len(levels))[design.cohorts].T @ duals)
    weights -= levels.T @ ignored @ (profiles.T @ weights)
    clinical = _UNPENALIZED * terms.T @ duals
    middle = (profiles.T @ weights + levels @ train.clinical[: train.n] @ clinical).mean(axis=0)
    if train.target is not None:
        mean = shares @ train.target if train.events is None else 0
        return _Fit(weights, clinical, mean - middle)
    members = np.eye(train.n_classes)[train.y] * design.weights[:, None]
    centres = members.T @ (kernel @ duals) / members.sum(axis=0)[:, None]
    # In units of the classes' spread, so that models of few and of many samples score alike.
    squares = np.square(centres).sum(axis=1)
    readout = centres.T / (unit := squares.mean() or 1.0)
    return _Fit(weights @ readout, clinical @ readout, -middle @ readout - squares / 2 / unit)
