"""The lead of one method over another, when they exchange some samples' predictions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gemsdx.analyses.comparison.tested import Repeat, TestedMethod
from gemsdx.arrays import Bools, Floats
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.errors import GemsError, setting
from gemsdx.outcomes.classes.resampling import Tables
from gemsdx.outcomes.survival.head import Prognoses

# From swaps x samples, true where the two are exchanged, to the difference in the metric.
Lead = Callable[[Bools], Floats]


def lead(metric: Metric, one: TestedMethod, two: TestedMethod) -> Lead:
    """A metric of the confusion matrix needs only counts, which is quicker and asks for less."""
    try:
        metric.function(Tables(np.ones((1, 2, 2))))  # type: ignore[arg-type]
    except AttributeError:
        return _by_scores(metric, one, two)
    return _by_counts(metric, one, two)


def _by_counts(metric: Metric, one: TestedMethod, two: TestedMethod) -> Lead:
    classes = sorted({*one.stored["classes"], *two.stored["classes"]})
    k, counts = len(classes), []
    for method in (one, two):
        codes = np.array([classes.index(name) for name in method.stored["classes"]])
        truth, repeats = codes[method.column("truth")], method.repeats()
        cells = np.zeros((len(truth), k * k))
        for each in repeats:
            cells[each.rows, truth * k + codes[each.predicted]] += 1 / len(repeats)
        counts.append(cells)
    change, totals = counts[1] - counts[0], [cells.sum(axis=0) for cells in counts]
    differing = np.flatnonzero(change.any(axis=1))

    def value(cells: Floats) -> Floats:
        return metric.function(Tables(np.maximum(cells, 0).reshape(-1, k, k)))  # type: ignore[arg-type]

    def of(swapped: Bools) -> Floats:
        moved = swapped[:, differing] @ change[differing]
        return value(totals[0] + moved) - value(totals[1] - moved)

    return of


def _by_scores(metric: Metric, one: TestedMethod, two: TestedMethod) -> Lead:
    truth, events = one.column("truth"), one.column("events")
    horizons, width = (
        np.array(one.stored.get("horizons", ()), float),
        len(one.stored["classes"]) or 1,
    )

    def value(answers: Floats, repeat: Repeat) -> Floats:
        scores, rest = answers[..., :width], answers[..., width:]
        known = truth[repeat.rows], repeat.fold, repeat.rows
        if events is not None:
            risks = Prognoses(scores, *known, events=events[repeat.rows], horizons=horizons)
            return metric.function(risks.stating(rest))
        # These offsets give the run's own predictions, whatever its operating point.
        offsets = np.where(rest == np.arange(width), 0, -np.inf) if rest.size else None
        return metric.function(Predictions(scores, *known, np.ones(scores.shape[:2]), offsets))

    if not np.array_equal(horizons, two.stored.get("horizons", ())):
        raise GemsError(
            f"The runs {one.run} and {two.run} predict for different times. Run them with the same "
            f"{setting('horizons')}."
        )
    ours, theirs = (method.repeats(metric.within_fold) for method in (one, two))
    for method, repeats in ((one, ours), (two, theirs)):
        if repeats[0].scores is None:
            raise GemsError(
                f"The run {method.run} is from gemsdx 0.1.0, which kept no scores to test "
                f"{metric.name} on. Run it again, or choose another {setting('metric')}."
            )
    common = list(zip(ours, theirs, strict=False))
    if one.stored["classes"] != two.stored["classes"] or (
        metric.within_fold and not all(_same_folds(*pair) for pair in common)
    ):
        raise GemsError(
            f"To be compared by {metric.name}, the runs {one.run} and {two.run} need the same "
            f"folds. Run them on one table with one {setting('seed')} and design, or choose "
            f"another {setting('metric')}."
        )
    answers = [[_answers(each, metric, width) for each in pair] for pair in common]

    def of(swapped: Bools) -> Floats:
        leads = []
        for (repeat, _), (a, b) in zip(common, answers, strict=True):
            marks = swapped[:, repeat.rows, None]
            leads.append(
                value(np.where(marks, b, a), repeat) - value(np.where(marks, a, b), repeat)
            )
        return np.asarray(np.mean(leads, axis=0))

    return of


def _same_folds(one: Repeat, two: Repeat) -> bool:
    """However they are numbered."""
    if not np.array_equal(one.rows, two.rows):
        return False
    pairs = set(zip(one.fold.tolist(), two.fold.tolist(), strict=True))
    return len(pairs) == len(set(one.fold.tolist())) == len(set(two.fold.tolist()))


def _answers(repeat: Repeat, metric: Metric, width: int) -> Floats:
    """All that is exchanged of each sample: its scores, and then any predicted class.

    Scores that only rank have no common scale, so each fold's are standardized.
    """
    parts = [part for part in (repeat.scores, repeat.predicted) if part is not None]
    scores = np.asarray(np.column_stack(parts), np.float64)
    if not metric.within_fold:
        return scores
    for fold in np.unique(repeat.fold):
        own = repeat.fold == fold
        cells = np.ix_(own, np.flatnonzero(np.isfinite(scores[own, :width]).all(axis=0)))
        centred = scores[cells] - scores[cells].mean(axis=0)
        scores[cells] = centred / (centred.std() or 1)
    return scores
