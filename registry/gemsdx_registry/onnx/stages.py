"""Named places inside a model's graph, from which it can be explained, written out and adapted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Array, Floats
from gemsdx.engine.model import Model
from gemsdx_registry.onnx.traced import Traced, distinct, inlined
from gemsdx_registry.runtime.graph import CLINICAL, COMPLETE, FEATURES, RAW_SCORES, TRANSFORMED
from gemsdx_registry.runtime.parts import Part, is_linear

NAMES = (COMPLETE, TRANSFORMED, FEATURES, CLINICAL, RAW_SCORES)
# A step may be linear on the training scale, and not on others.
_REACH = np.array([[0.1], [1], [10], [1000]])


class Transform(NamedTuple):
    """A model's first `steps`, which end with the last that is not linear.

    `formulas` says for each what it does to a gene, or is None where that is not known.
    """

    steps: list[Any]
    formulas: list[str | None]


def transform_of(model: Model, X: Floats) -> Transform:
    """Find the steps that are not linear, by trying them on some samples."""
    rng = np.random.default_rng(0)
    values = model.impute(model.measured(X))[np.arange(len(_REACH)) % len(X)]
    count = 0
    formulas: list[str | None] = []
    for step in model.steps:
        far = values + _REACH * (np.abs(values) + 1) * rng.normal(size=values.shape)
        linear = is_linear(step.apply, values, far)
        if linear and np.array_equal(step.apply(far), far):
            formulas.append("x")
        else:
            formulas.append(step.formula() if hasattr(step, "formula") else None)
        count = count if linear else len(formulas)
        values = step.apply(values)
    return Transform(model.steps[:count], formulas[:count])


@dataclass(frozen=True)
class _Mark:
    """Stands in for a step or a classifier, and notes the tensor between `before` and `after`."""

    found: dict[str, Array]
    name: str
    before: Callable[[Array], Array] | None = None
    after: Callable[[Array], Array] | None = None

    def apply(self, X: Array) -> Array:
        X = X if self.before is None else self.before(X)
        if isinstance(X, Traced):
            X = self.found[self.name] = distinct(X)
        return X if self.after is None else self.after(X)

    scores = apply


def marked(model: Model, transformed_after: int, found: dict[str, Array]) -> Model:
    """A copy of the model that puts the tensors of `NAMES` into `found` while it is traced."""
    mark, terms = partial(_Mark, found), model.fitted.terms
    first, rest = model.steps[:transformed_after], model.steps[transformed_after:]
    steps = [mark(COMPLETE), *first, mark(TRANSFORMED), *rest, mark(FEATURES)]
    marks: dict[str, Any] = {
        "classifier": mark(RAW_SCORES, before=model.classifier.scores),
        "terms": None if terms is None else mark(CLINICAL, after=terms.apply),
    }
    return replace(model, steps=steps, fitted=model.fitted._replace(**marks))


class Stretch:
    """A stretch of a finished model's graph, as a function for NumPy and for tracing alike."""

    def __init__(self, model: bytes, starts: list[str], end: str) -> None:
        self._part, self._end = Part(model, starts, end), end

    def __call__(self, *values: Array) -> Array:
        if isinstance(values[0], np.ndarray):
            return self._part(*values)
        return inlined(self._part.proto, *values[: len(self._part.starts)])[self._end]


def start_of(model: bytes) -> Stretch:
    """From a model's genes, with none missing, to its transformed values."""
    return Stretch(model, [COMPLETE], TRANSFORMED)


def rest_of(model: bytes) -> Stretch:
    """From a model's transformed values, and its clinical inputs if any, to its raw scores."""
    return Stretch(model, [TRANSFORMED, CLINICAL], RAW_SCORES)
