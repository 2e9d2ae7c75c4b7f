"""Running normalizers and a selector on a training set, and fitting one whole configuration."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.steps import Chain
from gemsdx.contracts.bases import AffineNormalizer, Selection, Selector
from gemsdx.contracts.training import TrainingSet
from gemsdx.engine.model import Model, assemble
from gemsdx.engine.plan import Plan


class Prepared(NamedTuple):
    """A training set after some steps.

    `stages` are the fitted normalizers and the selections that led to it, each with the number of
    genes that it received. `fill` replaced missing values; it is None if the mean would have.
    """

    train: TrainingSet
    stages: list[tuple[Any, int]]
    fill: Floats | None


def normalize(plan: Plan, raw: TrainingSet, chain: Chain, place: int) -> Prepared:
    """Fill missing values and apply a chain, learning from the training samples only."""
    links = list(zip(chain.links, chain.places[place], strict=True))
    train, fill, stages = raw, None, []
    if getattr(links[0][0].estimator, "imputes", False):
        link, point = links.pop(0)
        fill = link.fit(raw, point).fill_
    elif not plan.complete:
        fill = raw.observed_mean
    if fill is not None and not plan.complete:
        values = np.empty((raw.n + raw.n_held_out, raw.n_genes))
        for part, block in raw.blocks():
            values[:, part] = np.where(np.isnan(block), fill[part], block)
        train = raw.with_values(values)

    for link, point in links:
        width, stage = train.n_genes, link.fit(train, point)
        if isinstance(stage, Selector):
            stage = Selection(stage.genes_, stage.weights_)
            train = train if stage.keeps_all(width) else train.take(*stage)
        elif isinstance(stage, AffineNormalizer):
            train = train.scaled(stage.shift_, stage.scale_)
        else:
            signature = stage.signature()
            key = None if signature is None else (link.name, repr(link.points[point]), signature)
            train = stage.sweep(train, key)
        stages.append((stage, width))
    return Prepared(train, stages, fill)


def prepare(plan: Plan, raw: TrainingSet, configuration: int) -> Prepared:
    """The training set as one configuration's classifier sees it."""
    (chain, link_place), (selector, place), _ = plan.configurations[configuration]
    train, stages, fill = normalize(plan, raw, plan.normalizers[chain], link_place)
    step = plan.selectors[selector].only(place)
    selection = step.select(train)[0] if train.n_classes > 1 else Selection(None)
    return Prepared(train.take(*selection), [*stages, (selection, train.n_genes)], fill)


def fit(plan: Plan, rows: Ints, configuration: int) -> Model:
    """Fit one configuration on some samples."""
    raw = plan.training_set(rows)
    train, stages, fill = prepare(plan, raw, configuration)
    entry, place = plan.configurations[configuration].classifier
    inputs, steps = assemble(stages, train.n_genes)
    names = plan.data.genes
    return Model(
        genes=[names[gene] for gene in inputs.tolist()],
        inputs=inputs,
        selected=[] if train.genes is None else [names[gene] for gene in train.genes.tolist()],
        classes=plan.data.classes[raw.samples.classes],
        codes=raw.samples.classes,
        fill=(raw.mean if fill is None else fill)[inputs],
        steps=steps,
        classifier=plan.classifiers[entry].fit(train, place),
        rows=rows,
        warnings=raw.samples.warnings,
    )
