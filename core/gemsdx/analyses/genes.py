"""The genes of a search's final configuration, in order, and how steadily the folds agree."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import numpy as np
import pandas as pd

from gemsdx.analyses.findings import Findings
from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.contracts.training import TrainingSet
from gemsdx.data.dataset import Dataset
from gemsdx.engine import pipeline
from gemsdx.engine.plan import Plan

# The top genes number this many, or two for each class.
TOP = 30
# More folds than this no longer move a share that is shown to the nearest percent or two.
_FOLDS = 100
# What a gene's high values go with, for an outcome without classes: rising with it comes first.
_SIDES = {"continuous": ["high values", "low values"], "survival": ["early events", "late events"]}


class Ranking(NamedTuple):
    """The features that a classifier uses, best first.

    Each `marks` the class in which it stands out most, by being `raised` or lowered.
    Without `own_order` the selector gave none, and they are ranked by the share of their variance
    that the outcome explains. `top` are the places of the top ones, and `values` are theirs.
    `genes` are their columns in the dataset, unless a step made other features of the genes.
    """

    names: Labels
    genes: Ints | None
    own_order: bool
    marks: Ints
    raised: Bools
    top: Ints
    values: Floats


class GeneTable(NamedTuple):
    """A row for each feature of the final `ranking`, and then for every other measured gene.

    Its columns are gene, rank, marks, level (high or low), and over the `folds` the median_rank
    and the shares that kept it and had it in their top.
    """

    ranking: Ranking
    table: pd.DataFrame
    folds: int


def _association(train: TrainingSet) -> tuple[Floats, Ints, Bools]:
    """For each feature: the share of its variance that the outcome explains, and `Ranking.marks`
    and `raised`."""
    if train.target is None:
        (between, within), (counts, means, _) = train.sums_of_squares, train.moments
        # Each class against the rest. Of two classes, each is the other's rest: take the higher.
        gaps = (means - train.mean) * np.sqrt(counts / np.maximum(train.n - counts, 1))[:, None]
        marks = (np.abs(gaps) if len(counts) > 2 else gaps).argmax(axis=0)
        raised = gaps[marks, np.arange(train.n_genes)] >= 0
        explained = between / np.where(between > 0, between + within, 1)
        return explained, train.samples.classes[marks], raised
    outcome = train.target if train.events is None else _excess_events(train.target, train.events)
    outcome = (outcome - outcome.mean()) / (outcome.std() or 1) / train.n
    covariance = np.concatenate([outcome @ block[: train.n] for _, block in train.blocks()])
    correlation = covariance / np.where(train.deviation > 1e-12, train.deviation, np.inf)
    return correlation**2, (correlation < 0).astype(np.intp), np.ones(train.n_genes, bool)


def _excess_events(times: Floats, events: Labels) -> Floats:
    """Martingale residuals: their product with a gene is its Cox score."""
    _, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = counts[::-1].cumsum()[::-1]
    return np.asarray(events - np.cumsum(np.bincount(places, events) / at_risk)[places])


def _ranked(train: TrainingSet, ordered: bool) -> Ranking:
    strength, marks, raised = _association(train)
    order = np.arange(train.n_genes) if ordered else np.argsort(-strength, kind="stable")
    marks, raised = marks[order], raised[order]
    # The classes take turns, or one that stands far apart would supply nearly all. Each begins
    # with its best raised gene.
    turns = np.empty(len(order), np.intp)
    for own in (marks == code for code in np.unique(marks)):
        turns[own] = np.arange(np.count_nonzero(own))
        turns[np.flatnonzero(own & raised)[:1]] = -1
    top = np.sort(turns.argsort(kind="stable")[: max(TOP, 2 * train.n_classes)])
    features, values = train.features.take(order), train.take(order[top]).X
    return Ranking(features.names, features.genes, ordered, marks, raised, top, values)


def rank(plan: Plan, task: tuple[Ints, int]) -> Ranking:
    """A task: one configuration's features, from some training samples."""
    rows, configuration = task
    prepared = pipeline.prepare(plan, plan.training_set(rows), configuration)
    picked = [getattr(stage, "genes", None) for stage, _ in prepared.stages]
    ordered = any(places is not None and np.any(np.diff(places) < 0) for places in picked)
    return _ranked(prepared.train, ordered)


def final_ranking(findings: Findings) -> Ranking:
    """Of the final configuration, on its training samples."""
    task = findings.plan.layout.final, findings.final.configuration
    return findings.shared("final ranking", lambda: rank(findings.plan, task))


def measured_ranking(findings: Findings) -> Ranking:
    """Every gene as it was measured, by its own association with the outcome."""

    def compute() -> Ranking:
        raw = findings.plan.training_set(findings.plan.layout.final)
        if not findings.plan.complete:
            raw = raw.with_values(np.where(np.isnan(raw.values), raw.observed_mean, raw.values))
        if raw.cohorts is not None:
            # Cohorts may be on different scales.
            values = raw.values.copy()
            for own in (raw.cohorts == cohort for cohort in np.unique(raw.cohorts)):
                values[own] = _standardized(values[own])
            raw = raw.with_values(values)
        return _ranked(raw, ordered=False)

    return findings.shared("measured ranking", compute)


def selected_table(findings: Findings) -> pd.DataFrame:
    """The rank and the name of each gene, or other feature, that the final classifier uses."""
    names = final_ranking(findings).names
    return pd.DataFrame({"rank": np.arange(len(names)) + 1, "gene": names})


def gene_table(findings: Findings) -> GeneTable:
    """Without several outer folds, the folds are those that chose the final configuration."""
    return findings.shared("gene table", lambda: _gene_table(findings))


def _gene_table(findings: Findings) -> GeneTable:
    plan, data, final = findings.plan, findings.data, final_ranking(findings)
    names, marks, raised = pd.Index(final.names, dtype="object"), final.marks, final.raised
    if final.genes is None or len(final.genes) < len(data.genes):
        measured = measured_ranking(findings)
        others = names.get_indexer(pd.Index(measured.names, dtype="object")) < 0
        names = names.append(pd.Index(measured.names[others], dtype="object"))
        marks = np.append(marks, measured.marks[others])
        raised = np.append(raised, measured.raised[others])
    tasks = [(each.fold.train, each.choice.configuration) for each in findings.folds]
    if len(tasks) < 2:
        tasks = [(train, findings.final.configuration) for train, _ in plan.layout.choosing[0]]
    tasks = tasks[:: -(-len(tasks) // _FOLDS)]
    # The last column takes the features that the final configuration does not have.
    ranks, tops = (
        np.full((len(tasks), len(names) + 1), np.inf, np.float32),
        np.zeros(len(names) + 1),
    )
    with closing(findings.executor(rank, plan, tasks)) as found:
        for own, fold in zip(ranks, found, strict=True):
            places = names.get_indexer(pd.Index(fold.names, dtype="object"))
            own[places] = np.arange(len(places)) + 1
            tops[places[fold.top]] += 1
    median = np.sort(ranks[:, :-1], axis=0)[len(tasks) // 2].astype(float)
    place = np.arange(len(names)) + 1
    columns = {
        "gene": names,
        "rank": np.where(place <= len(final.names), place, np.nan),
        "marks": np.array(_SIDES.get(data.outcome) or list(map(str, data.classes)))[marks],
        "level": np.where(raised, "high", "low"),
        "median_rank": np.where(np.isfinite(median), median, np.nan),
        "kept": np.isfinite(ranks[:, :-1]).mean(axis=0),
        "top": tops[:-1] / len(tasks),
    }
    return GeneTable(final, pd.DataFrame(columns), len(tasks))


def sample_groups(data: Dataset, rows: Ints) -> dict[str, Ints]:
    """Places in `rows` by class, by event and then time, or in rising thirds of a value."""
    if data.outcome == "classes":
        codes = data.codes[rows]
        return {str(data.classes[c]): np.flatnonzero(codes == c) for c in np.unique(codes)}
    rising = np.asarray(data.y)[rows].argsort(kind="stable")
    if data.events is None:
        thirds = np.array_split(rising, 3)
        groups = dict(zip(("lowest third", "middle third", "highest third"), thirds, strict=True))
    else:
        events = data.events[rows][rising]
        groups = {"event": rising[events], "censored": rising[~events]}
    return {name: places for name, places in groups.items() if len(places)}


def group_means(data: Dataset, rows: Ints) -> pd.DataFrame:
    """Each gene's mean as measured, in each of the `sample_groups` of each cohort."""
    groups = {name: rows[own] for name, own in sample_groups(data, rows).items()}
    if data.cohorts is not None:
        groups = {
            f"{name}, {cohort}": own[data.cohorts[own] == cohort]
            for name, own in groups.items()
            for cohort in np.unique(data.cohorts[own])
        }
    means = {name: pd.DataFrame(data.X[own], copy=False).mean() for name, own in groups.items()}
    return pd.DataFrame(means).set_axis(pd.Index(data.genes, dtype="object"))


def standardized_top(findings: Findings) -> Floats:
    """The top features x the final training samples, in standard deviations."""
    return _standardized(final_ranking(findings).values).T


def _standardized(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1))
