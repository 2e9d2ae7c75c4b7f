"""A fitted pipeline, cut down to the genes that it depends on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.contracts.bases import Classifier, Selection


@dataclass(eq=False)
class Model:
    """Its methods take samples by `genes`, as NumPy arrays or as arrays being traced to ONNX.

    `inputs`, `rows` and `codes` place its genes, training samples and classes in the dataset.
    `selected` are the genes that reach the classifier, best first; after a normalizer that mixes
    genes they are fewer than `genes`. `offsets` is the operating point, if the study asks for one.
    """

    genes: list[str]
    inputs: Ints
    selected: list[str]
    classes: Labels
    codes: Ints
    fill: Floats
    steps: list[Any]
    classifier: Classifier
    rows: Ints
    warnings: list[str] = field(default_factory=list)
    offsets: Floats | None = None

    def impute(self, X: Array) -> Array:
        """Missing values filled from the training samples."""
        xp = X.__array_namespace__()
        return xp.where(xp.isnan(X), xp.asarray(self.fill), X)

    def features(self, X: Array) -> Array:
        """What the classifier receives."""
        X = self.impute(X)
        for step in self.steps:
            X = step.apply(X)
        return X

    def scores(self, X: Array) -> Array:
        """Samples x classes, before the operating point."""
        return self.classifier.scores(self.features(X))

    def predict(self, X: Floats) -> Labels:
        """The diagnoses."""
        scores = self.scores(np.asarray(X, dtype=np.float64))
        labels: Labels = self.classes[
            np.argmax(scores if self.offsets is None else scores + self.offsets, axis=1)
        ]
        return labels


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
