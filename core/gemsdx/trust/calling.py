"""From expression values to an answer. The same code runs on NumPy and is traced to ONNX."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.model import Model
from gemsdx.engine.plan import Plan
from gemsdx.plain import plain
from gemsdx.trust.limits import CAUSES, Limits
from gemsdx.trust.novelty import MISSING, Reference

STATUSES = ("called", "ambiguous", "unfamiliar")
CALLED, AMBIGUOUS, UNFAMILIAR = range(3)
# The settings of a study that its caller's description keeps, for judging it on a new cohort.
SETTINGS = ("coverage", "positive", "prevalence", "sensitivity")

# No measurement is this large, and the squares of one that is smaller still fit a float.
_LARGEST = 1e30


class Evidence(NamedTuple):
    """What a rule decides by: some samples' `scores` and novelty `measures`.

    `alternatives` are samples x classes x outputs: the scores with the sample's missing values
    filled from each class's profile. They may be None if no value is missing.
    """

    scores: Array
    measures: Array
    alternatives: Array | None = None


@dataclass(frozen=True, eq=False)
class Rule:
    """All that an outcome learns from held-out samples, and by which it answers."""

    outcome: ClassVar[str]
    limits: Limits

    @classmethod
    def fit(cls, plan: Plan, head: Any, held_out: Predictions, limits: Limits) -> Self:
        """From a choice's head, and the predictions that may calibrate it."""
        raise NotImplementedError

    def call(self, evidence: Evidence) -> Any:
        """A named tuple of arrays, among them `scores`, `status`, `novelty` and `cause`.

        `status` is a place in `STATUSES`. `novelty` is about 0 for a typical sample and above 1
        for an unfamiliar one, whose `cause` is a place in `CAUSES`.
        """
        raise NotImplementedError

    def describe(self, classes: Labels) -> dict[str, Any]:
        """The `columns` of a row of answers, the one that is the `answer`, and its own settings."""
        raise NotImplementedError

    def linear(self) -> dict[str, Any]:
        """For a formula: the log-odds, the value or the risk is `slope` * score + `intercept`."""
        raise NotImplementedError

    def among(self, classes: Ints) -> Self:
        """The rule for a model that knows only some of the classes."""
        return self

    def anchored(self, scores: Floats) -> Self:
        """The rule for a model that gives its own training samples these scores."""
        return self

    def familiarity(self, measures: Array) -> tuple[Array, Array, Array]:
        """The `status`, `novelty` and `cause` of an outcome that is never ambiguous."""
        xp = measures.__array_namespace__()
        causes = self.limits.novelty(measures).causes
        novelty = xp.max(causes, axis=1)
        return xp.astype(novelty > 1, xp.int64) * UNFAMILIAR, novelty, xp.argmax(causes, axis=1)

    def to_data(self) -> dict[str, Any]:
        """The rule as JSON holds it."""
        return {"outcome": self.outcome, **plain(asdict(self))}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The rule that `to_data` gave."""

        def arrays(values: dict[str, Any]) -> dict[str, Any]:
            return {k: np.array(v) if isinstance(v, list) else v for k, v in values.items()}

        own = {name: value for name, value in data.items() if name not in ("outcome", "limits")}
        return cls(Limits(**arrays(data["limits"])), **arrays(own))


def column(name: str, title: str, kind: str, output: str = "", **more: Any) -> dict[str, Any]:
    """A column of a row of answers, from the `output` of that name unless another is given.

    Its `kind` is "number", "probability", "label" (a place in `labels`) or "set" (a mark for each
    of them). An `index` picks one column of the output.
    """
    return {"name": name, "title": title, "output": output or name, "kind": kind, **more}


STATUS_COLUMN = column("status", "Status", "label", labels=list(STATUSES))


@dataclass(frozen=True, eq=False)
class Caller:
    """A model that knows when not to answer. `settings` are its study's `SETTINGS`."""

    model: Model
    reference: Reference
    rule: Rule
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def profiles(self) -> Floats:
        """Each class's mean input values."""
        return self.reference.profiles

    @property
    def description(self) -> dict[str, Any]:
        """Its outputs, and the columns that they make, as JSON holds them."""
        common = {"outcome": self.rule.outcome, "statuses": list(STATUSES), "causes": dict(CAUSES)}
        return common | self.settings | self.rule.describe(self.model.classes)

    @property
    def linear(self) -> dict[str, Any]:
        """How its answers follow from its scores, as JSON holds it."""
        return self.rule.linear()

    def __call__(self, X: Array) -> Any:
        """Samples as the model takes them, NaN where missing. None affects another's answer."""
        return self.rule.call(self.evidence(X))

    def evidence(self, X: Array) -> Evidence:
        """What the rule is given. A sample that cannot be scored is unfamiliar in every way."""
        xp, model = X.__array_namespace__(), self.model
        wild = xp.any(xp.abs(X) > _LARGEST, axis=1, keepdims=True)
        with np.errstate(all="ignore"):
            values = xp.where(wild, np.nan, model.measured(X))
            found = self.reference.examine(values, model.fill, model.features)
            scores = model.classify(found.features, found.values)
        broken = ~xp.all(xp.abs(scores) < np.inf, axis=1, keepdims=True)
        scores = xp.where(broken, 0.0, scores)
        own = xp.take(scores, found.own, axis=0)
        measures = xp.where(wild | xp.take(broken, found.own, axis=0), np.inf, found.measures)
        copies = xp.take(scores, xp.reshape(found.copies, (-1,)), axis=0)
        shape = -1, len(self.profiles), len(model.codes)
        return Evidence(own, with_weakness(measures, own), xp.reshape(copies, shape))


def with_weakness(measures: Array, scores: Array) -> Array:
    """The novelty measures with the last of them, which only scores for several classes have."""
    xp = measures.__array_namespace__()
    best, known = xp.max(scores, axis=1), scores > -np.inf
    mean = xp.sum(xp.where(known, scores, 0.0), axis=1) / xp.sum(
        xp.astype(known, xp.float64), axis=1
    )
    # Filled genes favour no class, which shrinks the best one's lead.
    best = mean + (best - mean) / (1 - xp.clip(measures[:, MISSING], 0.0, 0.5))
    weakness = xp.zeros_like(best) if scores.shape[1] == 1 else -best
    return xp.concat([measures, weakness[:, None]], axis=1)
