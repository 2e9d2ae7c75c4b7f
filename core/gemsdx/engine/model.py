"""A fitted pipeline, cut down to the genes that it depends on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.contracts.bases import Classifier, Normalizer, Selection
from gemsdx.contracts.outcome import Outcome
from gemsdx.data.features import Features
from gemsdx.engine.clinical import Column, Terms


class Fitted(NamedTuple):
    """A classifier that was fitted on `width` features, then the clinical `terms`.

    If it gives weight to only some of those features, `used` are their places.
    """

    classifier: Classifier
    terms: Terms | None
    used: Ints | None
    width: int
    holds_samples: bool


@dataclass(eq=False)
class Model:
    """Its methods take NumPy arrays, or arrays that are being traced to ONNX.

    A sample is a value for each of `genes`, then one for each of the `clinical` columns: a number,
    or a place in the column's levels. NaN is missing. `inputs`, `rows` and `codes` place its genes,
    training samples and classes in the dataset. `used` are the features that reach the classifier,
    best first, and `head` is what the outcome fitted on held-out scores.
    """

    genes: list[str]
    inputs: Ints
    clinical: list[Column]
    used: Features
    outcome: Outcome
    classes: Labels
    codes: Ints
    fill: Floats
    steps: list[Any]
    fitted: Fitted
    rows: Ints
    warnings: list[str] = field(default_factory=list)
    head: Any = None
    own_scale: Normalizer | None = None

    @property
    def classifier(self) -> Classifier:
        """The fitted classifier."""
        return self.fitted.classifier

    @property
    def selected(self) -> list[str]:
        """The names of the `used` features."""
        return list(self.used.names)

    @property
    def holds_samples(self) -> bool:
        """Whether the values of single training samples could be read from it."""
        kept = any(getattr(step, "holds_samples_", False) for step in self.steps)
        return kept or self.fitted.holds_samples

    def measured(self, X: Array) -> Array:
        """Samples on the model's `own_scale`, such as ranks, on which `fill` was learned."""
        if self.own_scale is None:
            return X
        if not self.clinical:
            return self.own_scale.apply(X)
        genes, clinical = X[:, : len(self.genes)], X[:, len(self.genes) :]
        return X.__array_namespace__().concat([self.own_scale.apply(genes), clinical], axis=1)

    def impute(self, X: Array) -> Array:
        """The genes, with missing values filled from the training samples."""
        xp = X.__array_namespace__()
        genes = X[:, : len(self.genes)] if self.clinical else X
        return xp.where(xp.isnan(genes), xp.asarray(self.fill), genes)

    def features(self, X: Array) -> Array:
        """The `used` features of `measured` samples. The clinical columns may be left off."""
        X = self.impute(X)
        for step in self.steps:
            X = step.apply(X)
        return X

    def classify(self, features: Array, X: Array) -> Array:
        """The scores of some `features`, with the clinical columns that end `X`."""
        xp = features.__array_namespace__()
        classifier, terms, used, width, _ = self.fitted
        if used is not None:
            places = np.full(width, len(used))
            places[used] = np.arange(len(used))
            padded = xp.concat([features, xp.zeros_like(features[:, :1])], axis=1)
            features = xp.take(padded, xp.asarray(places), axis=1)
        if terms is not None:
            features = xp.concat([features, terms.apply(X[:, len(self.genes) :])], axis=1)
        return classifier.scores(features)

    def scores(self, X: Array) -> Array:
        """Samples x outputs, before the head."""
        return self.classify(self.features(self.measured(X)), X)

    def predict(self, X: Floats) -> Labels:
        """The diagnoses, or the predicted values or risks."""
        scores = self.scores(np.asarray(X, dtype=np.float64))
        found = self.outcome.predict(scores, self.head, self.codes)
        return self.classes[found] if len(self.classes) else found


def assemble(stages: list[tuple[Any, int]], width: int) -> tuple[Ints, list[Any]]:
    """The input genes and the steps of a model, from fitted stages and the genes each received.

    Working back from the classifier's `width` genes, a selection moves ahead of every step that
    treats genes one by one, so that the model asks for no gene that it does not need.
    """
    needed, steps = np.arange(width), []
    for stage, received in reversed(stages):
        if isinstance(stage, Selection):
            if stage.weights is not None:
                steps.append(Selection(None, stage.weights[needed]))
            needed = needed if stage.genes is None else stage.genes[needed]
        elif stage.per_gene:
            steps.append(stage.for_genes(needed))
        else:
            if not Selection(needed).keeps_all(width):
                steps.append(Selection(needed))
            steps.append(stage)
            needed = np.arange(received)
        width = received
    return needed, steps[::-1]
