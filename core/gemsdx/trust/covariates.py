"""The clinical columns, the genes and both, on the study's own folds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.choice import Tested
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.executors import Executor
from gemsdx.engine.nested import carry_out
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.trust.intervals import Interval, Resampler, mean_value

# A text column's commonest values get a term each; one with more is an id or a free comment.
_LEVELS = 50


class Added(NamedTuple):
    """For some `metrics`: the `clinical` columns alone, the `genes` alone, `both`, and the `gain`
    of both over the columns, which is paired by patient and better above zero.

    The genes are shown to add to the `columns` if the last metric's gain is clear. The columns are
    `in_model` if both is the study's own model.
    """

    columns: list[str]
    metrics: dict[str, dict[str, Interval]]
    adds: bool
    in_model: bool


def _standardized(scores: Floats, head: Any, n: int) -> Floats:
    return _terms(scores[:, 0], n)


def _unchanged(head: Any) -> Any:
    return head


class Regression(NamedTuple):
    """An outcome's usual model of a few terms, by `name`.

    `fit(plan, rows, terms)` learns from the first samples, which are those `rows`, and gives the
    scores of all. `evidence(scores, head, n)` makes terms of another model's scores, and
    `settle(head)` undoes whatever part of a head its own scores need not.
    """

    name: str
    fit: Callable[[Plan, Ints, Floats], Floats]
    evidence: Callable[[Floats, Any, int], Floats] = _standardized
    settle: Callable[[Any], Any] = _unchanged


def _terms(column: Labels, n: int) -> Floats:
    """A column as regression terms, with all that is learned taken from its first `n` values."""
    if column.dtype.kind not in "fiub":
        text = column.astype(str)
        levels, counts = np.unique(text[:n], return_counts=True)
        common = levels[np.argsort(-counts, kind="stable")[:_LEVELS]]
        return np.asarray(text[:, None] == common, dtype=np.float64)
    values = column.astype(float)
    missing = ~np.isfinite(values)
    seen = values[:n][~missing[:n]]
    if not len(seen):
        return np.zeros((len(values), 1))
    return np.column_stack(
        [np.where(missing, 0, (values - seen.mean()) / (seen.std() or 1)), missing]
    )


def regress(plan: Plan, task: tuple[Regression, list[str], Tested, bool]) -> Tested:
    """A task: an outer fold as a regression on some columns predicts it.

    The study's model may enter too, by its held-out scores for the training samples as well
    (Tibshirani and Efron's pre-validation); fitted ones would crowd the columns out.
    """
    regression, columns, tested, with_model = task
    choice = tested.choice
    train, n = choice.held_out.rows, len(choice.held_out.rows)
    rows = np.concatenate([train, tested.fold.test])
    terms = [_terms(plan.data.columns[name][rows], n) for name in columns]
    if with_model:
        scores = np.concatenate([choice.held_out.scores[0], tested.scores[choice.configuration]])
        terms.append(regression.evidence(scores, choice.head, n))
    scores = regression.fit(plan, train, np.hstack(terms))[None]
    fitted = plan.predictions([scores[:, :n]], [train])
    head = regression.settle(plan.outcome.head(plan.study, plan.data, fitted))
    return Tested(tested.fold, replace(choice, configuration=0, head=head), scores[:, n:])


def added_value(
    search: Search,
    executor: Executor,
    regression: Regression,
    resampler: Resampler,
    metrics: Sequence[Metric],
    guess: Predictions,
) -> Added:
    """Set the three side by side. `guess` are the predictions of the baseline."""
    data, plan = search.data, search.plan
    columns = list(dict.fromkeys([*data.clinical, *data.covariates]))
    paired = any(metric.within_fold for metric in metrics)

    def regressed(with_model: bool) -> Estimate:
        folds = [*search.folds, *(search.pairs if paired else [])]
        tasks = [(regression, columns, tested, with_model) for tested in folds]
        with closing(executor(regress, plan, tasks)) as results:
            return Estimate(plan, list(results))

    in_model = len(columns) == len(data.clinical)
    models = {
        "clinical": regressed(False),
        "genes": search,
        "both": search if in_model else regressed(True),
    }
    if data.clinical:
        alone = Plan(data.replace(clinical=[]), search.study.replace(task="estimate"))
        models["genes"] = carry_out(alone, executor)
    figures = {}
    for metric in metrics:
        judged = {name: model.judged_on(metric) for name, model in models.items()}
        # Leaving a patient out tilts a weak model against that patient. Useless columns can then
        # score far below guessing, even 0%, which the genes must not be credited with making up.
        own, chance = mean_value(metric, judged["clinical"]), mean_value(metric, [guess])
        if own < chance if metric.greater_is_better else own > chance:
            judged["clinical"] = [guess]
        found = {name: resampler.interval(metric, each) for name, each in judged.items()}
        found["gain"] = resampler.gain(metric, judged["clinical"], judged["both"])
        figures[metric.name] = found
    return Added(columns, figures, bool(found["gain"].low > 0), in_model)
