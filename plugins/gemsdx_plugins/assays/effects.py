"""Telling a gene's link with the outcome from the levels at which cohorts measure it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx import Floats, Ints, TrainingSet

# A class of a cohort counts as much as any other once it has this many samples.
_FULL_WEIGHT = 5


class Effects(NamedTuple):
    """The model 'a value is its cohort's level plus the outcome's effect', for any outcome.

    `targets` are the classes' indicators, the values, or the martingale residuals of survival.
    `levels` @ X gives each cohort's level, whatever its mix of classes, and `cohorts` are the
    samples' rows in that.
    """

    targets: Floats
    weights: Floats
    cohorts: Ints
    levels: Floats

    def centred(self, X: Floats) -> Floats:
        """The training samples' values, each less its cohort's level."""
        return np.asarray(X - (self.levels @ X)[self.cohorts])


def effects(train: TrainingSet, balanced: bool = True) -> Effects:
    """If `balanced`, every class of every cohort weighs the same."""
    given = np.zeros(train.n, np.intp) if train.cohorts is None else train.cohorts
    cohorts = np.unique(given, return_inverse=True)[1]
    weights = np.ones(train.n)
    if balanced and train.target is None:
        cells = cohorts * train.n_classes + train.y
        weights /= np.maximum(np.bincount(cells), _FULL_WEIGHT)[cells]
        weights /= weights.mean()
    targets = _targets(train, cohorts)
    targets = targets - np.average(targets, axis=0, weights=weights)

    # The outcome is fitted first, so a class that one cohort alone has keeps its effect.
    roots, members = np.sqrt(weights)[:, None], np.eye(cohorts.max() + 1)[cohorts]
    outcome = roots * np.column_stack([np.ones(train.n), targets / (targets.std() or 1)])
    apart = roots * members - outcome @ np.linalg.lstsq(outcome, roots * members, rcond=1e-9)[0]
    offsets = np.linalg.solve(apart.T @ apart + 1e-6 * np.eye(len(apart.T)), (roots * apart).T)
    mean = weights / train.n - (weights @ members / train.n) @ offsets
    return Effects(targets, weights, cohorts, mean + offsets)


def _targets(train: TrainingSet, cohorts: Ints) -> Floats:
    if train.target is None:
        return np.eye(train.n_classes)[train.y]
    if train.events is None:
        return train.target[:, None]
    # Events less those expected by then: regressing on them is a first step of Cox's model.
    residuals = train.events.astype(np.float64)
    for cohort in range(cohorts.max() + 1):
        own = cohorts == cohort
        _, when, leaving = np.unique(train.target[own], return_inverse=True, return_counts=True)
        hazards = np.bincount(when, train.events[own]) / np.cumsum(leaving[::-1])[::-1]
        residuals[own] -= np.cumsum(hazards)[when]
    return residuals[:, None]
