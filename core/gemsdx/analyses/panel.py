"""The smallest panel of genes that does about as well as a study, by a nested search of its own."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.discovery import catalog
from gemsdx.catalog.steps import Chain
from gemsdx.contracts.bases import Shape
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine import pipeline
from gemsdx.engine.choice import Choice, Tested, working
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.folds import Layout
from gemsdx.engine.nested import carry_out
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.engine.task import Scored, score_all
from gemsdx.result import Result
from gemsdx.trust.intervals import Interval

SIZES = (5, 10, 20, 50, 100, 200)
TOLERANCE = 0.02
# Past this many inner splits, as under leave-one-out, each outer fold uses only its first few.
_INNER_SPLITS = 110


@dataclass(frozen=True, eq=False)
class Panel:
    """The `genes` of the smallest panel that `reached` the study's score, or else of the best one.

    `study` builds it. `estimate` is the `metric` of a panel chosen in this way, `full` that of the
    study's own models on the same folds, and `change` their paired difference in accuracy.
    `by_size` has the metric at each fixed size, and `chosen` each outer fold's size.
    """

    genes: list[str]
    reached: bool
    study: Study
    metric: str
    estimate: Interval
    full: Interval
    change: Interval
    by_size: dict[int, float]
    chosen: list[int]
    inner_splits: int


def _recipe(genes: int | list[int]) -> dict[str, Any]:
    """One for every study: borrowing the study's winner would let each fold see its own test."""
    return {
        "normalizers": {"name": "panel+auto-log+center-samples+damped-zscore", "genes": genes},
        "selectors": "none",
        "classifiers": {"name": "ridge", "kernel": "linear", "penalty": 0.2, "readout": "lda"},
    }


class PanelPlan(Plan):
    """A study on the first repeat's folds and training sets of another plan, such as a site's."""

    def __init__(self, base: Plan, study: Study) -> None:
        self._base = base
        super().__init__(base.data, study)
        self.complete, self._filler = True, Chain("none", {}, Shape(1, 1, 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return PanelPlan, (self._base, self._given)

    def _lay_out(self, study: Study) -> Layout:
        layout = self._base.layout
        folds = [fold for fold in layout.folds if fold.repeat == 0]
        kept = max(2, _INNER_SPLITS // len(folds))
        folds = [replace(fold, inner=fold.inner[:kept]) for fold in folds]
        return replace(layout, folds=folds, pairs=[], choosing=layout.choosing[:1])

    def training_set(self, train: Ints, held_out: Ints | None = None) -> TrainingSet:
        """With missing values filled here, once for all sizes."""
        raw = self._base.training_set(train, held_out)
        return (
            raw if self._base.complete else pipeline.normalize(self._base, raw, self._filler, 0)[0]
        )


def _score(plan: Plan, split: tuple[Ints, Ints]) -> Scored:
    """Under another name, so that a resumable executor does not take it for the search."""
    return score_all(plan, split)


def yardstick(result: Result) -> Metric:
    """The study's metric, unless that is a loss or needs leave-pair-out folds: then accuracy."""
    metric = result.plan.metric
    usable = metric.greater_is_better and not (metric.within_fold and result.pairs)
    return (
        metric
        if usable and metric.name in result.metrics
        else catalog().find("metrics", "accuracy")
    )


def sizes_for(result: Result) -> list[int]:
    """The sizes to try: none without an outer loop, or with too few genes."""
    return [size for size in SIZES if size < len(result.data.genes) and result.folds]


def find_panel(result: Result) -> Panel | None:
    """Each outer fold picks its size on its own inner folds, so the estimate pays for picking."""
    sizes, metric = sizes_for(result), yardstick(result)
    if not sizes:
        return None

    def executor(_: Any, plan: Any, tasks: Sequence[Any]) -> Generator[Any, None, None]:
        return result.executor(_score, plan, tasks)

    study = Study(task="estimate", metric=metric.name, seed=result.study.seed, **_recipe(sizes))
    plan = PanelPlan(result.plan, study)
    found = carry_out(plan, executor)  # type: ignore[arg-type]

    def target(theirs: Choice, ours: Choice) -> float:
        same = theirs.held_out.take(np.arange(len(ours.held_out.rows)))
        return float(metric.function(same)[0]) - TOLERANCE - 1e-9

    tested = []
    for theirs, ours in zip(result.folds, found.folds, strict=False):
        merits = np.where(working(ours.scores), ours.choice.merits, np.nan)
        place = _smallest(merits, target(theirs.choice, ours.choice))
        tested.append(_at(ours, place))
    wanted = target(result.final, found.final)
    final = _smallest(found.final.merits, wanted)

    nested, resampler = Estimate(plan, tested), result.assessment.resampler
    # The panels have no operating point, so the study is judged without its own.
    full = Estimate(plan, [_at(t, t.choice.configuration) for t in result.folds[: len(tested)]])
    intervals = []
    for first in (nested.outer, full.outer):
        value = metric.function(first[0])[0]
        ends = resampler.metric(metric, value, first, resampler.tables(first))
        intervals.append(Interval(float(value), *ends.tolist()))
    hits = [each.outer[0].predicted[0] == each.outer[0].truth for each in (nested, full)]
    fixed = {size: found.among(np.array(sizes) == size) for size in sizes}
    return Panel(
        genes=pipeline.fit(plan, plan.layout.final, final).genes,
        reached=bool(found.final.merits[final] >= wanted),
        study=result.study.replace(task="both", **_recipe(sizes[final])),
        metric=metric.name,
        estimate=intervals[0],
        full=intervals[1],
        change=resampler.mean(full.outer[0].rows, hits[0] * 1.0 - hits[1], (-1, 1)),
        by_size={k: float(metric.function(v.outer[0])[0]) for k, v in fixed.items() if v},
        chosen=[sizes[each.choice.configuration] for each in tested],
        inner_splits=len(plan.layout.folds[0].inner),
    )


def _smallest(merits: Floats, target: float) -> int:
    return int(np.argmax(merits >= target) if (merits >= target).any() else np.nanargmax(merits))


def _at(tested: Tested, configuration: int) -> Tested:
    offsets = np.zeros_like(tested.choice.offsets)
    choice = replace(tested.choice, configuration=configuration, sharpness=np.nan, offsets=offsets)
    return replace(tested, choice=choice)
