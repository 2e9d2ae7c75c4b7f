"""From expression values to a call. The same code runs on NumPy and is traced to ONNX."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.contracts.predictions import calibrated
from gemsdx.trust.novelty import CAUSES, Limits, Reference, with_weakness

if TYPE_CHECKING:
    from gemsdx.engine.model import Model

__all__ = ["CAUSES", "STATUSES", "Caller", "Calls", "Rule"]

STATUSES = ("called", "ambiguous", "unfamiliar")
CALLED, AMBIGUOUS, UNFAMILIAR = range(3)


class Calls(NamedTuple):
    """What is said of each sample.

    `scores`, `probabilities` and `plausible` are samples x classes. `prediction` is a class's place
    and `status` a place in `STATUSES`. `novelty` is about 0 for a typical sample and above 1 for an
    unfamiliar one, whose `cause` is a place in `CAUSES`. `undecided` marks a sample that is
    ambiguous only because its missing values could change the diagnosis.
    """

    scores: Array
    probabilities: Array
    prediction: Array
    plausible: Array
    status: Array
    novelty: Array
    cause: Array
    undecided: Array


@dataclass(frozen=True, eq=False)
class Rule:
    """All that is learned from held-out samples.

    Probabilities are the softmax of (scores + `prior`) * `sharpness`, and the prediction is the
    highest of scores + `offsets`. A class is plausible from its `cutoffs` probability upward.
    `coverage` is the probability that always suffices.
    """

    sharpness: float
    prior: Floats
    offsets: Floats
    cutoffs: Floats
    limits: Limits
    coverage: float

    def among(self, classes: Ints) -> Rule:
        """The rule for a model that knows only some of the classes."""
        parts = self.prior[classes], self.offsets[classes], self.cutoffs[classes]
        return Rule(self.sharpness, *parts, self.limits, self.coverage)

    def diagnose(self, scores: Array) -> tuple[Array, Array, Array]:
        """The probabilities, the prediction and the conformal set, which may be empty."""
        xp = scores.__array_namespace__()
        probabilities = calibrated(scores + xp.asarray(self.prior), self.sharpness)
        prediction = xp.argmax(scores + xp.asarray(self.offsets), axis=1)
        conforming = (probabilities >= xp.asarray(self.cutoffs)) & (scores > -np.inf)
        return probabilities, prediction, conforming

    def marks(self, classes: Array) -> Array:
        return classes[:, None] == classes.__array_namespace__().asarray(np.arange(len(self.prior)))

    def call(self, scores: Array, measures: Array, possible: Array | None = None) -> Calls:
        """`possible` marks the classes that a sample's missing values could make plausible."""
        xp = scores.__array_namespace__()
        probabilities, prediction, conforming = self.diagnose(scores)
        excess = self.limits.excess(measures)
        novelty, cause = xp.max(excess, axis=1), xp.argmax(excess, axis=1)

        # A sample that is in doubt, or conforms to no class, keeps its runner-up in play.
        predicted = self.marks(prediction)
        runner_up = xp.argmax(xp.where(predicted, -np.inf, scores), axis=1)
        doubt = self._in_doubt(scores, predicted, excess[:, 2]) | ~xp.any(conforming, axis=1)
        plausible = conforming | predicted | (doubt[:, None] & self.marks(runner_up))
        sure = ~_several(plausible)
        if possible is not None:
            plausible = plausible | possible
        status = xp.where(novelty > 1, UNFAMILIAR, xp.astype(_several(plausible), xp.int64))
        undecided = sure & (status == AMBIGUOUS)
        return Calls(
            scores, probabilities, prediction, plausible, status, novelty, cause, undecided
        )

    def _in_doubt(self, scores: Array, predicted: Array, oddness: Array) -> Array:
        """The odd samples whose lead is too small for their oddness.

        A sample twice as far out as is typical has twice the noise in its scores, so its
        prediction must still be as probable as `coverage` at twice the temperature.
        """
        xp, typical = scores.__array_namespace__(), self.limits.typical
        odd = oddness > typical
        sharpness = self.sharpness * typical / xp.where(odd, oddness, typical)
        tempered = calibrated(scores + xp.asarray(self.prior), sharpness[:, None])
        return odd & ~xp.any(predicted & (tempered >= self.coverage), axis=1)


def _several(marks: Array) -> Array:
    xp = marks.__array_namespace__()
    return xp.sum(xp.astype(marks, xp.int64), axis=1) > 1


@dataclass(frozen=True, eq=False)
class Caller:
    """A model that knows when not to answer."""

    model: Model
    reference: Reference
    rule: Rule

    @property
    def profiles(self) -> Floats:
        """Each class's mean input values."""
        return self.reference.profiles

    def __call__(self, X: Array) -> Calls:
        """Samples by `model.genes`, NaN where missing. No sample affects another's call."""
        return self.rule.call(*self.evidence(X))

    def evidence(self, X: Array) -> tuple[Array, Array, Array]:
        """The arguments of `Rule.call`.

        A sample with missing values is scored again with them filled from each class's profile,
        and whatever is plausible for one of these copies is plausible for it. The copies join the
        same pass through the model, so complete samples pay nothing.
        """
        xp = X.__array_namespace__()
        classes, genes = self.profiles.shape
        incomplete = xp.any(xp.isnan(X), axis=1)
        gapped = X[incomplete][:, None, :]
        copies = xp.where(xp.isnan(gapped), xp.asarray(self.profiles), gapped)
        values = xp.concat([self.model.impute(X), xp.reshape(copies, (-1, genes))], axis=0)
        features = self.model.features(values)
        scores = self.model.classifier.scores(features)

        # The number of samples is unknown while tracing, so rows are found by counting.
        flags = xp.astype(incomplete, xp.int64)
        ones = xp.ones_like(flags)
        own = xp.cumulative_sum(ones) - 1
        first = xp.sum(ones) + (xp.cumulative_sum(flags) - 1) * classes
        rows = xp.where(
            incomplete[:, None], first[:, None] + xp.asarray(np.arange(classes)), own[:, None]
        )
        _, predictions, conforming = self.rule.diagnose(scores)
        plausible = xp.take(
            conforming | self.rule.marks(predictions), xp.reshape(rows, (-1,)), axis=0
        )
        possible = xp.any(xp.reshape(plausible, (-1, classes, classes)), axis=1)

        # Gaps filled with the overall mean would make a sample look unlike every class.
        typical = xp.where(incomplete, first + xp.take(predictions, own, axis=0), own)
        measures = with_weakness(self.reference.measure(values, features), scores)
        return xp.take(scores, own, axis=0), xp.take(measures, typical, axis=0), possible
