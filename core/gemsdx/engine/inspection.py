"""What a fitted estimator, ours or a stranger's, depends on and what it keeps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.bases import Classifier
from gemsdx.contracts.training import TrainingSet

_GENES, _SAMPLES, _DEPTH = 8, 32, 6


def weighted_features(classifier: Classifier, train: TrainingSet) -> Ints | None:
    """The features to which a linear classifier's `coef_` gives a weight, unless all have one."""
    weights = getattr(classifier, "coef_", None)
    if not isinstance(weights, np.ndarray) or weights.shape[-1:] != (train.n_genes,):
        return None
    needed = np.count_nonzero(weights.reshape(-1, train.n_genes), axis=0) > 0
    genes = train.n_genes - train.n_clinical
    # A model of no gene keeps one, since a table is recognised by its genes.
    needed[0] |= not needed[:genes].any()
    needed[genes:] = True
    if needed.all():
        return None
    X = train.X[:_SAMPLES]
    same = np.allclose(classifier.scores(X * needed), classifier.scores(X), rtol=1e-9)
    return np.flatnonzero(needed[:genes]) if same else None


def keeps_samples(estimator: Any, train: TrainingSet) -> bool:
    """What it says in `holds_samples_`, or else whether a training sample is among its arrays."""
    if hasattr(estimator, "holds_samples_"):
        return bool(estimator.holds_samples_)
    tables = [
        table
        for array in _arrays(estimator, _DEPTH)
        for table in (array, array.T)
        if table.shape[1] == train.n_genes
    ]
    if not tables:
        return False
    genes = np.argsort(-train.deviation)[:_GENES]
    samples = train.take(genes).X
    return any(
        row.any() and np.isclose(samples, row, rtol=1e-5).all(axis=1).any()
        for table in tables
        for row in table[:_SAMPLES, genes]
    )


def _arrays(value: Any, depth: int) -> Iterator[Floats]:
    if isinstance(value, np.ndarray):
        if value.ndim == 2 and value.dtype.kind == "f":
            yield value
    elif depth:
        inside = vars(value) if hasattr(value, "get_params") else value
        if isinstance(inside, dict | list | tuple):
            for each in inside.values() if isinstance(inside, dict) else inside:
                yield from _arrays(each, depth - 1)
