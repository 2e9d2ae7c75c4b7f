"""The suite's unit of work: one whole nested search on a disturbed cohort."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gemsdx.analyses.sensitivity.variants import Inputs, Rng
from gemsdx.arrays import Floats, Ints
from gemsdx.engine.nested import carry_out
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.errors import GemsError

Variant = Callable[[Inputs, Any, Rng], Inputs]


class Original(NamedTuple):
    """What all reruns start from, with the plan by which an executor checks its workers."""

    inputs: Inputs
    plan: Plan


class Rerun(NamedTuple):
    """A variant at one level. Reruns with the same `draw` on the same samples share their folds.

    Without a `draw`, the study keeps its own seed and repeats; `number` then tells reruns apart.
    """

    variant: Variant
    level: Hashable = None
    draw: int | None = None
    number: int = 0


class Performance(NamedTuple):
    """A search's metrics, its number of patients, and its failures and warnings.

    With classes, it also has the share of right predictions `by_class` and `by_patient`, which is
    NaN for one that was not tested.
    """

    metrics: dict[str, float]
    patients: int
    notes: list[str]
    by_class: Floats = np.zeros(0)
    by_patient: Floats = np.zeros(0)

    @classmethod
    def of(cls, search: Search) -> Performance:
        """The little of a search that is sent back from a worker."""
        data, remarks = search.data, (*search.failures, *search.warnings)
        notes = [text.rpartition(" (on ")[0] or text for text in remarks]
        found = cls(search.metrics, int(data.patients.max()) + 1, notes)
        if data.outcome != "classes":
            return found
        rows = np.concatenate([each.rows for each in search.outer])
        right = np.concatenate([each.predicted[0] == each.truth for each in search.outer])

        def shares(units: Ints) -> Floats:
            hits, tests = (np.bincount(units[rows], w, units.max() + 1) for w in (right, None))
            with np.errstate(invalid="ignore"):
                return hits / tests

        return found._replace(by_class=shares(data.codes), by_patient=shares(data.patients))


def search_again(original: Original, rerun: Rerun) -> Performance | str:
    """A task: the rerun's performance, or why its cohort cannot be searched."""
    data, study = original.inputs
    rng = np.random.default_rng([study.seed, rerun.number, rerun.draw or 0])
    if rerun.draw is not None:
        study = study.replace(seed=int(rng.integers(2**32)), repeats=1)
    try:
        disturbed = rerun.variant(Inputs(data, study), rerun.level, rng)
        return Performance.of(carry_out(Plan(*disturbed), _in_turn))
    except GemsError as error:
        return str(error)


def _in_turn(
    function: Callable[[Any, Any], Any], context: Any, tasks: Sequence[Any]
) -> Generator[Any, None, None]:
    """The reruns are what runs in parallel."""
    return (function(context, task) for task in tasks)
