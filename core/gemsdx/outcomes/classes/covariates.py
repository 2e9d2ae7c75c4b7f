"""What the genes add to the clinical columns, on the study's own folds."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.predictions import SMALLEST_PROBABILITY, calibrated
from gemsdx.engine.plan import Plan
from gemsdx.trust.intervals import Interval, Resampler

if TYPE_CHECKING:
    from gemsdx.result import Result

# A text column's commonest values get a term each; one with more is an id or a free comment.
_LEVELS = 50
# The gene model's log-probabilities are cut here, so that one sure mistake cannot set their weight.
_LEAST = 1e-6


class Added(NamedTuple):
    """`accuracy` and `log_loss` of the `clinical` columns alone, and of `both` them and the genes.

    Each also has the `gain` from adding the genes, paired by patient; above zero is better.
    """

    columns: list[str]
    accuracy: dict[str, Interval]
    log_loss: dict[str, Interval]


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


def regress(plan: Plan, task: tuple[Ints, Ints, Floats]) -> Floats:
    """A task: the test samples' probabilities from the clinical columns, then with the genes too.

    The genes enter as their model's held-out probabilities, for the training samples as well
    (Tibshirani and Efron's pre-validation); fitted ones would crowd the clinical columns out.
    """
    from sklearn.linear_model import LogisticRegression

    train, test, genes = task
    data, n, rows = plan.data, len(train), np.concatenate([train, test])
    clinical = np.hstack([_terms(data.columns[c][rows], n) for c in data.source["covariates"]])
    evidence = np.log(np.maximum(genes, _LEAST))
    evidence -= evidence.mean(axis=1, keepdims=True)
    found = np.zeros((2, len(test), len(data.classes)))
    known = np.unique(data.codes[train])
    for out, terms in zip(found, (clinical, np.hstack([clinical, evidence])), strict=True):
        if len(known) == 1:
            out[:, known] = 1
        else:
            fitted = LogisticRegression(solver="newton-cg").fit(terms[:n], data.codes[train])
            out[:, known] = fitted.predict_proba(terms[n:])
    return found


def added_value(result: Result, resampler: Resampler) -> Added:
    """Compare logistic regression on the covariates, without and with the genes."""
    tasks = []
    for each in result.folds:
        choice = each.choice
        scores = np.concatenate([choice.held_out.scores[0], each.scores[choice.configuration]])
        genes = calibrated(scores, choice.sharpness)
        tasks.append((choice.held_out.rows, each.fold.test, genes))
    with closing(result.executor(regress, result.plan, tasks)) as results:
        probabilities = np.concatenate(list(results), axis=1)
    rows = np.concatenate([test for _, test, _ in tasks])
    truth = result.data.codes[rows]
    right = (probabilities.argmax(axis=2) == truth).astype(float)
    # Leaving a patient out tilts a weak model against that patient. Useless columns can then score
    # far below guessing, even 0%, which the genes must not be credited with making up.
    guessed = truth == np.bincount(truth).argmax()
    if right[0].mean() < guessed.mean():
        right[0] = guessed
    loss = -np.log(np.maximum(probabilities[:, np.arange(len(rows)), truth], SMALLEST_PROBABILITY))
    return Added(
        list(result.data.source["covariates"]),
        {
            "clinical": resampler.share(rows, right[0]),
            "both": resampler.share(rows, right[1]),
            "gain": resampler.mean(rows, right[1] - right[0], (-1, 1)),
        },
        {
            "clinical": resampler.mean(rows, loss[0]),
            "both": resampler.mean(rows, loss[1]),
            "gain": resampler.mean(rows, loss[0] - loss[1]),
        },
    )
