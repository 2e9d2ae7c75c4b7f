"""A result's top genes, and how steadily the folds agree on them."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.engine import pipeline
from gemsdx.engine.plan import Plan
from gemsdx.result import Result

SHOWN = 30
# More folds than this no longer move a share that is shown to the nearest percent or two.
_FOLDS = 100


class Ranking(NamedTuple):
    """The dataset's columns that reach a classifier, best first, and the first ones' `values`.

    `own_order` is false if the selector gave none, or a normalizer made other features of the
    genes; they are then ranked by their between-class share of variance.
    """

    columns: Ints
    own_order: bool
    values: Floats


class Gene(NamedTuple):
    """`top` and `selected` are shares of the folds. Where it is not selected, it ranks last."""

    name: str
    highest_in: str
    top: float
    selected: float
    median_rank: float


class TopGenes(NamedTuple):
    """The final configuration's `ranking`, its first genes over some `folds`, and their `z` scores.

    `z` is genes x the final model's training samples.
    """

    ranking: Ranking
    genes: list[Gene]
    folds: int
    z: Floats


def rank(plan: Plan, task: tuple[Ints, int]) -> Ranking:
    """A task: one configuration's genes, from some training samples."""
    rows, configuration = task
    raw = plan.training_set(rows)
    train = pipeline.prepare(plan, raw, configuration).train
    if train.genes is None:
        train = raw.with_values(np.where(np.isnan(raw.values), raw.observed_mean, raw.values))
    assert train.genes is not None
    order, own_order = np.arange(train.n_genes), bool(np.any(np.diff(train.genes) < 0))
    if not own_order:
        between, within = train.unscaled.sums_of_squares
        order = np.argsort(-between / np.where(between > 0, between + within, 1), kind="stable")
    return Ranking(train.genes[order], own_order, train.take(order[:SHOWN]).X)


def top_genes(result: Result) -> TopGenes:
    """Without several outer folds, the folds are those that chose the final configuration."""
    return result.shared("top genes", lambda: _top_genes(result))


def _top_genes(result: Result) -> TopGenes:
    plan, data, final = result.plan, result.data, result.final.configuration
    tasks = [(each.fold.train, each.choice.configuration) for each in result.folds]
    if len(tasks) < 2:
        tasks = [(train, final) for train, _ in plan.layout.choosing[0]]
    tasks = [(plan.layout.final, final), *tasks[:: -(-len(tasks) // _FOLDS)]]
    with closing(result.executor(rank, plan, tasks)) as found:
        ranking, places = next(found), []
        shown = ranking.columns[:SHOWN]
        for fold in found:
            ranks = np.full(len(data.genes), np.inf)
            ranks[fold.columns] = np.arange(len(fold.columns)) + 1
            places.append(ranks[shown])
    values, codes = ranking.values.T, data.codes[plan.layout.final]
    spread = values.std(axis=1, keepdims=True)
    z = (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
    present = np.unique(codes)
    highest = present[np.argmax([z[:, codes == c].mean(axis=1) for c in present], axis=0)]
    genes = [
        Gene(
            data.genes[column],
            str(data.classes[code]),
            float(np.mean(own <= len(shown))),
            float(np.isfinite(own).mean()),
            float(np.sort(own)[len(own) // 2]),
        )
        for column, code, own in zip(shown, highest, np.transpose(places), strict=True)
    ]
    return TopGenes(ranking, genes, len(places), z)
