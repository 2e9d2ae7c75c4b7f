"""The sensitivity suite's unit of work: one whole nested search on a disturbed cohort."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gemsdx.analyses.variants import Case, Rng
from gemsdx.arrays import Floats
from gemsdx.engine.nested import carry_out
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError

Variant = Callable[[Case, Any, Rng], Case]


class Context(NamedTuple):
    """What all trials share: the user's data and study, and the plan that an executor checks."""

    case: Case
    plan: Plan


class Trial(NamedTuple):
    """A variant at one level. Trials with the same `draw` on the same samples share their folds.

    Without a `draw`, the study keeps its own seed and repeats; `number` then tells trials apart.
    """

    variant: Variant
    level: Hashable = None
    draw: int | None = None
    number: int = 0


class Outcome(NamedTuple):
    """Every metric, each class's sensitivity, and each patient's share of right calls.

    `hits` is NaN for a patient who was not tested. `notes` are the search's failures and warnings.
    """

    metrics: dict[str, float]
    sensitivities: Floats
    hits: Floats
    notes: list[str]


def attempt(context: Context, trial: Trial) -> Outcome | str:
    """The trial's outcome, or why its cohort cannot be searched."""
    data, study = context.case
    rng = np.random.default_rng([study.seed, trial.number, 0 if trial.draw is None else trial.draw])
    if trial.draw is not None:
        design = study.design.model_copy(update={"repeats": 1})
        study = study.replace(seed=int(rng.integers(2**32)), design=design)
    try:
        data, study = trial.variant(Case(data, study), trial.level, rng)
        result = carry_out(Plan(data, study), _in_turn)
    except GemsError as error:
        return str(error)
    rows = np.concatenate([each.rows for each in result.outer])
    right = np.concatenate([each.predicted[0] == each.truth for each in result.outer])

    def shares(units: Any) -> Floats:
        size = units.max() + 1
        with np.errstate(invalid="ignore"):
            return np.bincount(units[rows], right, size) / np.bincount(units[rows], minlength=size)

    notes = [text.rpartition(" (on ")[0] or text for text in (*result.failures, *result.warnings)]
    return Outcome(result.metrics, shares(data.codes), shares(data.patients), notes)


def _in_turn(
    function: Callable[[Any, Any], Any], context: Any, tasks: Sequence[Any]
) -> Generator[Any, None, None]:
    """The trials are what runs in parallel."""
    return (function(context, task) for task in tasks)
