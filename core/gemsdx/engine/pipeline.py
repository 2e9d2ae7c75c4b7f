"""Running normalizers and a selector on a training set, and fitting one whole configuration."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.steps import Chain
from gemsdx.catalog.stock import numbered
from gemsdx.contracts.bases import AffineNormalizer, Normalizer, Selection, Selector
from gemsdx.contracts.training import TrainingSet
from gemsdx.data.features import Features
from gemsdx.engine.clinical import join
from gemsdx.engine.inspection import keeps_samples, weighted_features
from gemsdx.engine.model import Fitted, Model, assemble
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
            # Looked for in the final fit alone, which holds out no sample.
            if not train.n_held_out:
                stage.holds_samples_ = keeps_samples(stage, train)
            signature = stage.signature()
            key = None if signature is None else (link.name, repr(link.points[point]), signature)
            normalized = stage.sweep(train, key)
            train = normalized.with_features(_features(stage, train.features, normalized.n_genes))
        stages.append((stage, width))
    return Prepared(train, stages, fill)


def _features(stage: Normalizer, given: Features, width: int) -> Features:
    """What a fitted normalizer says that its `width` outputs are."""
    speaks = type(stage).get_feature_names_out is not Normalizer.get_feature_names_out
    if not speaks and width == len(given):
        return given
    names = stage.get_feature_names_out(given.names) if speaks else numbered(stage, width)
    if len(names) != width:
        raise ValueError(f"it names {len(names):,} outputs, and gives {width:,}")
    if width == len(given) and np.array_equal(names, given.names):
        return given
    return given.after(names, stage.feature_sources())


def _selected(plan: Plan, raw: TrainingSet, configuration: int) -> Prepared:
    (chain, link_place), (selector, place), _ = plan.configurations[configuration]
    train, stages, fill = normalize(plan, raw, plan.normalizers[chain], link_place)
    step = plan.selectors[selector].only(place)
    selection = Selection(None) if train.one_class else step.select(train)[0]
    return Prepared(train.take(*selection), [*stages, (selection, train.n_genes)], fill)


def _learn(plan: Plan, given: Prepared, configuration: int) -> tuple[Prepared, Fitted]:
    """The fitted classifier, and the training set less the features that it gives no weight."""
    entry, place = plan.configurations[configuration].classifier
    step, (joined, terms) = plan.classifiers[entry], join(given.train, plan.clinical)
    classifier = step.fit(joined, place)
    step.linear = hasattr(classifier, "coef_")
    used = weighted_features(classifier, joined)
    # Looked for in a model's own fit alone, as for the normalizers.
    holds = not joined.n_held_out and keeps_samples(classifier, joined)
    fitted = Fitted(classifier, terms, used, given.train.n_genes, holds)
    if used is None:
        return given, fitted
    *stages, (chosen, width) = given.stages
    genes = used if chosen.genes is None else chosen.genes[used]
    narrowed = Selection(genes, None if chosen.weights is None else chosen.weights[used])
    return Prepared(given.train.take(used), [*stages, (narrowed, width)], given.fill), fitted


def prepare(plan: Plan, raw: TrainingSet, configuration: int) -> Prepared:
    """The features that one configuration's classifier uses, but for the clinical terms."""
    prepared = _selected(plan, raw, configuration)
    step = plan.classifiers[plan.configurations[configuration].classifier[0]]
    if step.linear is False or raw.one_class:
        return prepared
    return _learn(plan, prepared, configuration)[0]


def fit(plan: Plan, rows: Ints, configuration: int) -> Model:
    """Fit one configuration on some samples."""
    raw = plan.training_set(rows)
    (train, stages, fill), fitted = _learn(plan, _selected(plan, raw, configuration), configuration)
    inputs, steps = assemble(stages, train.n_genes)
    classified = raw.target is None
    return Model(
        genes=plan.features.names[inputs].tolist(),
        inputs=inputs,
        clinical=plan.clinical,
        used=train.features,
        outcome=plan.outcome,
        own_scale=plan.own_scale,
        classes=plan.data.classes[raw.samples.classes] if classified else np.zeros(0, str),
        codes=raw.samples.classes,
        fill=(raw.mean if fill is None else fill)[inputs],
        steps=steps,
        fitted=fitted,
        rows=rows,
        warnings=raw.samples.warnings,
    )
