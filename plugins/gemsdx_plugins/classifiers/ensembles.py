"""Ensembles of other classifiers: a majority vote, and stacking (Wolpert 1992)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, ClassifierStep, Floats, Grid, Predictions, Shape, TrainingSet
from gemsdx_plugins.classifiers.common import ClassWeight, Positive, log_softmax
from gemsdx_plugins.classifiers.svm import DagSvm, OneVersusOne, OneVersusRest
from gemsdx_plugins.classifiers.trees import Depth, Tree

Folds = Annotated[int, Field(ge=2)]
_MACHINES = {"svm-ovr": OneVersusRest, "svm-ovo": OneVersusOne, "svm-dag": DagSvm}


class Tuned(NamedTuple):
    """A member's best configuration, with its calibration and its out-of-fold probabilities."""

    step: ClassifierStep
    inverse_temperature: float
    probabilities: Floats


def _tuned(member: ClassifierStep, train: TrainingSet, folds: int) -> Tuned:
    """Choose by accuracy on sub-splits of the training samples; ties go to the first written."""
    if np.ptp(train.samples.patients):
        parts = train.splits(folds)
    else:
        parts = [(TrainingSet.of(train.X, train.y, train.X, seed=train.seed), np.arange(train.n))]
    scores, rows = [member.sweep(part) for part, _ in parts], [held for _, held in parts]
    predictions = Predictions.pooled(scores, rows, train.y)
    usable = predictions.scores.max(axis=(1, 2)) < np.inf
    if not usable.any():
        raise ValueError(f"its member '{member.name}' gives scores that are not finite")
    hits = (predictions.predicted == predictions.truth).sum(axis=1)
    place = int(np.where(usable, hits, -1).argmax())
    best = predictions.of(place)
    in_order = best.probabilities[0, best.rows.argsort()]
    return Tuned(member.only(place), float(best.inverse_temperature[0, 0]), in_order)


class _Ensemble(Classifier):
    """Each member is tuned over its own grid, and calibrated, inside the training set."""

    members: tuple[ClassifierStep, ...]
    folds: int

    def learn_to_combine(self, train: TrainingSet, tuned: list[Tuned]) -> None:
        """Fit whatever `combine` needs."""

    def combine(self, scores: list[Array], probabilities: list[Array]) -> Array:
        """The ensemble's scores from its members'."""
        raise NotImplementedError

    def _prepare(self, train: TrainingSet) -> list[Tuned]:
        if not self.members:
            raise ValueError("An ensemble needs members: name them in a study.")
        tuned = [
            train.shared(
                (_identity(member), self.folds),
                lambda member=member: _tuned(member, train, self.folds),  # type: ignore[misc]
            )
            for member in self.members
        ]
        self.inverse_temperature_ = [each.inverse_temperature for each in tuned]
        self.learn_to_combine(train, tuned)
        return tuned

    def _combined(self, scores: list[Array]) -> Array:
        xp = scores[0].__array_namespace__()
        both = zip(scores, self.inverse_temperature_, strict=True)
        return self.combine(scores, [xp.exp(log_softmax(own * factor)) for own, factor in both])

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        swept: dict[int, Floats] = {}
        results = []
        for params in grid:
            ensemble = type(self)(**params)
            steps = [each.step for each in ensemble._prepare(train)]
            for step in steps:
                if id(step) not in swept:
                    swept[id(step)] = step.sweep(train)[0][:, train.samples.classes]
            results.append(ensemble._combined([swept[id(step)] for step in steps]))
        return np.stack(results)

    def learn(self, train: TrainingSet) -> None:
        self.members_ = [each.step.fit(train, 0) for each in self._prepare(train)]
        self.holds_samples_ = any(getattr(m, "holds_samples_", False) for m in self.members_)

    def scores(self, X: Array) -> Array:
        return self._combined([member.scores(X) for member in self.members_])


def _identity(member: ClassifierStep) -> str:
    """Ensembles that list the same member share its tuning."""
    return member.grid.shared("identity", lambda: repr(member))


class Vote(_Ensemble):
    """Each member has one vote. A tie goes to the class with the higher mean probability."""

    def __init__(self, members: tuple[ClassifierStep, ...] = (), folds: Folds = 5) -> None:
        self.members = members
        self.folds = folds

    def learn_to_combine(self, train: TrainingSet, tuned: list[Tuned]) -> None:
        self.n_classes_ = train.n_classes

    def combine(self, scores: list[Array], probabilities: list[Array]) -> Array:
        xp = scores[0].__array_namespace__()
        classes = xp.asarray(np.arange(self.n_classes_))
        votes = (xp.astype(xp.argmax(s, axis=1)[:, None] == classes, xp.float64) for s in scores)
        # The probabilities add up to less than one vote.
        return (sum(votes) + sum(probabilities) / (len(scores) + 1)) / len(scores)


class Stack(_Ensemble):
    """A classifier on `top` learns from the members' out-of-fold probabilities.

    It is a linear SVM with the cost `C`, or a tree of at most `max_depth` levels.
    """

    def __init__(
        self,
        members: tuple[ClassifierStep, ...] = (),
        top: Literal["svm-ovr", "svm-ovo", "svm-dag", "tree"] = "svm-ovr",
        C: Positive = 1.0,
        max_depth: Depth = 10,
        class_weight: ClassWeight = "none",
        folds: Folds = 5,
    ) -> None:
        self.members = members
        self.top = top
        self.C = C
        self.max_depth = max_depth
        self.class_weight = class_weight
        self.folds = folds

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        unused = "C" if params.get("top", self.top) == "tree" else "max_depth"
        return [{name: value for name, value in params.items() if name != unused}]

    def learn_to_combine(self, train: TrainingSet, tuned: list[Tuned]) -> None:
        # Rounding keeps the last digits of a member's arithmetic from deciding a tree's split.
        features = np.hstack([each.probabilities for each in tuned]).round(9)
        self.top_: Classifier = (
            Tree(self.max_depth, 2, self.class_weight)
            if self.top == "tree"
            else _MACHINES[self.top]("linear", self.C, class_weight=self.class_weight, tol=1e-6)
        )
        stacked = TrainingSet.of(features, train.y, seed=train.seed)
        self.top_.learn(stacked)
        for warning in stacked.samples.warnings:
            train.warn(warning)

    def combine(self, scores: list[Array], probabilities: list[Array]) -> Array:
        return self.top_.scores(scores[0].__array_namespace__().concat(probabilities, axis=1))
