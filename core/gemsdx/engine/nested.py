"""Nested cross-validation: Figures 5 and 6 of Statnikov's thesis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine import pipeline
from gemsdx.engine.choice import Choice, Tested, all_failed, merits, ranked, working
from gemsdx.engine.executors import Executor, Threads, single_threaded_blas
from gemsdx.engine.folds import Fold
from gemsdx.engine.model import Model
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.engine.task import Ledger, Scored, score_all
from gemsdx.outcomes.classes.operating import offsets
from gemsdx.result import Result

Progress = Callable[[int, int], None]


def search(
    data: Dataset,
    study: Study | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Result:
    """Choose a model and estimate its performance. Writes no file and logs nothing.

    `progress` is called with the finished and the total number of training sets; an exception
    that it raises stops the search.
    """
    return carry_out(Plan(data, study), executor or Threads(threads), progress)


def carry_out(plan: Plan, executor: Executor, progress: Progress | None = None) -> Result:
    """`search`, for a caller that has already looked at the plan."""
    ledger = Ledger(plan)
    with single_threaded_blas(), closing(executor(score_all, plan, ledger.tasks)) as results:
        ledger.follow(_reported(results, len(ledger.tasks), progress))
        tested = [_test(plan, ledger, fold) for fold in plan.outer_folds]
        final, model = _build(plan, ledger)
    return Result(plan, tested, final, model, ledger.warnings, ledger.failures, executor)


def _test(plan: Plan, ledger: Ledger, fold: Fold) -> Tested:
    """Figure 6: choose on the fold's training samples alone, then test the choice on the fold."""
    inner = _cross_validate(plan, ledger, fold.inner)
    values = merits(plan, inner)
    outer = ledger.scores(fold.train, fold.test)
    for best in ranked(plan, values, working(outer)).tolist():
        return Tested(fold, _choice(plan, best, values, inner), outer)
    raise all_failed(ledger.failures)


def _build(plan: Plan, ledger: Ledger) -> tuple[Choice, Model | None]:
    """Figure 5: choose on the outer folds, then train the choice on every sample."""
    repeats = [_cross_validate(plan, ledger, splits) for splits in plan.choosing]
    values = np.mean([merits(plan, predictions) for predictions in repeats], axis=0)
    for best in ranked(plan, values).tolist():
        choice = _choice(plan, best, values, repeats[0])
        if not plan.builds:
            return choice, None
        try:
            # On a thread, so that Ctrl-C need not wait for a long compiled loop.
            [model] = Threads(1)(_fit_final, plan, [best])
        except Exception as error:
            ledger.failures[f"{plan.label(best)}: {type(error).__name__}: {error}"] += 1
            values[best] = np.nan
            continue
        model.offsets = choice.offsets[model.codes]
        ledger.warnings.update(set(model.warnings))
        return choice, model
    raise all_failed(ledger.failures)


def _fit_final(plan: Plan, configuration: int) -> Model:
    return pipeline.fit(plan, plan.layout.final, configuration)


def _cross_validate(plan: Plan, ledger: Ledger, splits: list[tuple[Ints, Ints]]) -> Predictions:
    """Figure 4, for every configuration at once."""
    scores = [ledger.scores(train, test) for train, test in splits]
    return Predictions.pooled(scores, [test for _, test in splits], plan.data.codes)


def _choice(plan: Plan, best: int, values: Floats, predictions: Predictions) -> Choice:
    held_out = predictions.of(best)
    shifts = offsets(plan.study, plan.data.classes, held_out)
    return Choice(best, values, held_out, float(held_out.sharpness[0, 0]), shifts)


def _reported(results: Iterator[Scored], total: int, progress: Progress | None) -> Iterator[Scored]:
    for done, scored in enumerate(results, 1):
        if progress is not None:
            progress(done, total)
        yield scored
