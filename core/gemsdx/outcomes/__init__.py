"""What is predicted: classes, a number or a censored time, each with its head and figures."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Ints
from gemsdx.catalog.discovery import outcome_named
from gemsdx.data.dataset import Dataset
from gemsdx.engine.executors import Executor
from gemsdx.engine.search import Search
from gemsdx.trust.assessment import Assessment
from gemsdx.trust.calling import Caller, Rule
from gemsdx.trust.fitting import final_caller


def _kind(outcome: str) -> type[Assessment]:
    kind: type[Assessment] = vars(type(outcome_named(outcome)))["assessment"]
    return kind


def assess(search: Search, executor: Executor) -> Any:
    """The `Assessment` of a search, with the parts that its outcome adds."""
    return _kind(search.data.outcome).of_search(search, executor)


def caller(search: Search, executor: Executor) -> Caller:
    """The final model, with all that it says of a sample besides its scores."""
    return final_caller(search, executor, _kind(search.data.outcome).rule)


def evaluate(
    description: Mapping[str, Any],
    outputs: Mapping[str, Any],
    data: Dataset,
    rows: Ints,
    truth: Ints | None = None,
) -> Any:
    """The `Assessment` of a caller's `outputs` for some `rows` of a cohort that it never saw.

    For classes, `truth` places each row's diagnosis among the description's.
    """
    assert data.y is not None
    known = data.y[rows] if truth is None else np.asarray(truth)
    return _kind(description["outcome"]).of_answers(description, outputs, data, rows, known)


def rule_from_data(data: dict[str, Any]) -> Rule:
    """The rule that `Rule.to_data` gave."""
    return _kind(data["outcome"]).rule.from_data(data)
