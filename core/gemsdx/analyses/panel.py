"""The smallest panel of genes that does about as well as a study, tested on the study's folds."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from gemsdx.analyses.site import SitePlan
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine import pipeline
from gemsdx.engine.executors import Executor, single_threaded_blas
from gemsdx.engine.nested import carry_out
from gemsdx.engine.panel import noise, size_of
from gemsdx.engine.plan import Plan
from gemsdx.engine.search import Search
from gemsdx.engine.study import Study
from gemsdx.engine.task import score_all
from gemsdx.trust.assessment import Assessment
from gemsdx.trust.intervals import Interval, Resampler, digits

_CARRIED = ("seed", "design", "positive", "sensitivity", "prevalence", "coverage", "horizons")


@dataclass(frozen=True, eq=False)
class Panel:
    """The `genes` of the smallest panel that `reached` the study's score, or else the best one's.

    `study` builds it, and then gives its `estimate` of the `metric`. `full` is the whole study's,
    and `by_size` has that of each size tried. `stand_ins` could each replace a gene. For a study
    that asked for a panel, it is that panel.
    """

    genes: list[str]
    stand_ins: dict[str, list[str]]
    reached: bool
    study: Study
    metric: str
    estimate: Interval
    full: Interval
    by_size: dict[int, float]
    sentences: list[str]
    method: str


def find_panel(search: Search, assessment: Assessment, executor: Executor) -> Panel | None:
    """None for a study that is no better than its baseline, or has hardly any genes."""
    metric = _yardstick(search)
    if metric is None:
        return None
    with single_threaded_blas():
        if search.study.panel is not None:
            return _own(search, metric, assessment.resampler)
        if not assessment.better_than_chance:
            return None
        return _smaller(search, metric, assessment.resampler, executor)


def _yardstick(search: Search) -> Metric | None:
    """The study's metric, or else the first that needs no calibration and no folds of pairs."""
    for metric in (search.plan.metric, *search.plan.metrics):
        paired = metric.within_fold and search.pairs
        if metric.greater_is_better and not paired and metric.name in search.metrics:
            return metric
    return None


def _own(search: Search, metric: Metric, resampler: Resampler) -> Panel:
    genes, stand_ins = _genes(search.plan, search.final.configuration)
    estimate = resampler.interval(metric, search.outer)
    sizes = search.by(lambda configuration: size_of(configuration["normalizer"]))
    by_size = {size: each.metrics[metric.name] for size, each in sorted(sizes.items())}
    sentences = [f"The model takes {len(genes)} genes, and needs no others to normalize them."]
    method = "Within each training set, a panel's genes were chosen by forward ridge selection."
    if search.study.panel == "auto":
        method += (
            " Its size was the smallest within a standard error of the best in the inner loop."
        )
    parts = genes, stand_ins, True, search.study, metric.name, estimate, estimate, by_size
    return Panel(*parts, sentences, method)


def _smaller(
    search: Search, metric: Metric, resampler: Resampler, executor: Executor
) -> Panel | None:
    """Each size is tested as its own study would be, so the figures are those of the panel built.

    The first size to pass a bar is hardly flattered by having been picked, as the best would be.
    """
    given = search.study
    study = Study(
        preset="portable" if given.preset == "portable" else None,
        panel="auto",
        metric=search.plan.metric.name,
        housekeeping=given.housekeeping,
        genes=given.genes,
        **{name: getattr(given, name) for name in _CARRIED},
    )
    if len(search.data.genes) <= max(5, len(given.housekeeping or ()) + 1):
        return None
    plan = _replanned(search.plan, study)
    sizes = np.array([size_of(plan.describe(c)["normalizer"]) for c in range(plan.size)])
    repeats = _tested(plan, executor)
    with np.errstate(all="ignore"):
        scores = np.mean([metric.function(each) for each in repeats], axis=0)
    works = np.all([np.all(each.scores < np.inf, axis=(1, 2)) for each in repeats], axis=0)
    tried = np.flatnonzero(works & np.isfinite(scores) & (sizes < len(search.data.genes)))
    if not len(tried):
        return None
    full = resampler.interval(metric, search.outer)
    margin = noise(metric, search.outer[0], search.data.patients) + 1e-9
    reached = bool(scores[tried].max() >= full.value - margin)
    bar = (full.value if reached else scores[tried].max()) - margin
    chosen = int(tried[np.argmax(scores[tried] >= bar)])

    study, outer = study.replace(panel=int(sizes[chosen])), [p.of(chosen) for p in repeats]
    if study.sensitivity is not None or study.prevalence is not None:
        # Its threshold comes from an inner loop.
        outer = carry_out(_replanned(plan, study.replace(task="estimate")), executor).outer
    estimate = resampler.interval(metric, outer)
    genes, stand_ins = _genes(plan, chosen)
    by_size = {int(sizes[c]): float(scores[c]) for c in tried}

    def shown(interval: Interval) -> str:
        return interval.percent() if metric.share else interval.fixed()

    sentences = [
        f"The smallest panel that does about as well as the whole study has {len(genes)} genes."
        if reached
        else f"No panel of up to {max(by_size)} genes does as well as the whole study. One of "
        f"{len(genes)} does about as well as any.",
        f"Its {metric.name} is {shown(estimate)}, against {shown(full)} for the whole study.",
    ]
    method = (
        f"Panels of {', '.join(map(str, by_size))} genes were tested on the same outer folds. "
        "Within each training set their genes were chosen by forward ridge selection, and "
        "normalized among themselves. The panel reported is the smallest whose "
        f"{metric.name} came within a standard error ({digits(margin)}) of "
        f"{'the whole study' if reached else 'the best panel'}."
    )
    built = _replanned(plan, study).study
    parts = genes, stand_ins, reached, built, metric.name, estimate, full, by_size
    return Panel(*parts, sentences, method)


def _replanned(plan: Plan, study: Study) -> Plan:
    if isinstance(plan, SitePlan):
        return SitePlan(*plan.tables, study)
    other = Plan(plan.data, study)
    if plan.own_scale is None and other.data.X is plan.data.X:
        # It holds the logarithms that the search took.
        other.table = plan.table
    return other


def _tested(plan: Plan, executor: Executor) -> list[Predictions]:
    """Every configuration's outer predictions in each repeat. No inner loop is needed."""
    folds = plan.layout.folds
    with closing(executor(score_all, plan, [(fold.train, fold.test) for fold in folds])) as done:
        scores = [each.scores for each in done]
    repeats = np.array([fold.repeat for fold in folds])
    groups = (np.flatnonzero(repeats == repeat) for repeat in np.unique(repeats))
    return [plan.predictions([scores[i] for i in g], [folds[i].test for i in g]) for g in groups]


def _genes(plan: Plan, configuration: int) -> tuple[list[str], dict[str, list[str]]]:
    """A configuration's panel on all training samples, and the stand-ins that its step names."""
    entry, place = plan.configurations[configuration].normalizer
    chain, raw = plan.normalizers[entry], plan.training_set(plan.layout.final)
    if not plan.complete:
        raw = raw.with_values(np.where(np.isnan(raw.X), raw.observed_mean, raw.X))
    first = next(i for i, link in enumerate(chain.links) if hasattr(link.estimator, "stand_ins"))
    step = chain.links[first].fit(raw, chain.places[place][first])
    return pipeline.fit(plan, plan.layout.final, configuration).genes, step.stand_ins(raw)
