"""Nested cross-validation: Figures 5 and 6 of Statnikov's thesis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine import pipeline
from gemsdx.engine.choice import Choice, Tested, all_failed, inner_scores, ranked, working
from gemsdx.engine.executors import Executor, Threads, single_threaded_blas
from gemsdx.engine.folds import Fold
from gemsdx.engine.model import Model
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.engine.task import Ledger, Scored, score_all

Progress = Callable[[int, int], None]


def carry_out(plan: Plan, executor: Executor, progress: Progress | None = None) -> Search:
    """Test every outer fold, then build the model.

    `progress` is called with the finished and the total number of training sets.
    """
    ledger = Ledger(plan)
    with single_threaded_blas(), closing(executor(score_all, plan, ledger.tasks)) as results:
        ledger.follow(_reported(results, len(ledger.tasks), progress))
        tested = [_test(plan, ledger, fold) for fold in plan.outer_folds]
        final, model = _build(plan, ledger)
    return Search(plan, tested, final, model, ledger.warnings, ledger.failures)


def _test(plan: Plan, ledger: Ledger, fold: Fold) -> Tested:
    """Figure 6: choose on the fold's training samples alone, then test the choice on the fold."""
    inner = _cross_validate(plan, ledger, fold.inner)
    values = inner_scores(plan, inner)
    outer = ledger.scores(fold.train, fold.test)
    for best in plan.preferred(ranked(plan, values, working(outer)), values, inner).tolist():
        return Tested(fold, _choice(plan, best, values, inner), outer)
    raise all_failed(ledger.failures)


def _build(plan: Plan, ledger: Ledger) -> tuple[Choice, Model | None]:
    """Figure 5: choose on the outer folds, then train the choice on every sample."""
    repeats = [_cross_validate(plan, ledger, splits) for splits in plan.choosing]
    values = np.mean([inner_scores(plan, predictions) for predictions in repeats], axis=0)
    for best in plan.preferred(ranked(plan, values), values, repeats[0]).tolist():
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
        model.head = choice.head
        ledger.warnings.update(set(model.warnings))
        return choice, model
    raise all_failed(ledger.failures)


def _fit_final(plan: Plan, configuration: int) -> Model:
    return pipeline.fit(plan, plan.layout.final, configuration)


def _cross_validate(plan: Plan, ledger: Ledger, splits: list[tuple[Ints, Ints]]) -> Predictions:
    """Figure 4, for every configuration at once."""
    scores = [ledger.scores(train, test) for train, test in splits]
    return plan.predictions(scores, [test for _, test in splits])


def _choice(plan: Plan, best: int, values: Floats, predictions: Predictions) -> Choice:
    held_out = predictions.of(best)
    head = plan.outcome.head(plan.study, plan.data, held_out)
    return Choice(best, values, held_out, head)


def _reported(results: Iterator[Scored], total: int, progress: Progress | None) -> Iterator[Scored]:
    for done, scored in enumerate(results, 1):
        if progress is not None:
            progress(done, total)
        yield scored
