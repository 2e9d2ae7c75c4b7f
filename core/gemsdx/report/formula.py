"""A linear model's formula, laid out as a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

# As the registry works it out from a model's file.
Formula = Mapping[str, Any]


class Tabulated(NamedTuple):
    """The `steps` in words, and a row of weights for each term with a column for each output."""

    steps: list[str]
    header: list[str]
    rows: list[list[Any]]


def tabulated(formula: Formula) -> Tabulated:
    """With the intercept first."""
    weights = formula["weights"]
    terms = list(dict.fromkeys(term for own in weights.values() for term in own))
    rows = [[term, *(own.get(term, 0.0) for own in weights.values())] for term in terms]
    intercepts = ["(intercept)", *(formula["intercept"][output] for output in weights)]
    return Tabulated(formula["description"], ["Term", *weights], [intercepts, *rows])
