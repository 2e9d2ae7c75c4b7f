"""What a fitted estimator, ours or a stranger's, depends on and what it keeps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.bases import Classifier
from gemsdx.contracts.training import TrainingSet

_GENES, _SAMPLES, _DEPTH = 8, 32, 9
# Where scikit-learn keeps samples, which a pipeline may have rescaled beyond recognition.
_STORES = ("_fit_X", "support_vectors_", "X_fit_", "X_train_", "fit_X_", "X_")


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
    arrays = list(_arrays(estimator, "", _DEPTH))
    if any(name in _STORES or array.shape == (train.n, train.n_genes) for name, array in arrays):
        return True
    tables = [t for _, array in arrays for t in (array, array.T) if t.shape[1] == train.n_genes]
    if not tables:
        return False
    genes = np.argsort(-train.deviation)[:_GENES]
    samples = train.take(genes).X
    return any(
        row.any() and np.isclose(samples, row, rtol=1e-5).all(axis=1).any()
        for table in tables
        for row in table[:_SAMPLES, genes]
    )


def _arrays(value: Any, name: str, depth: int) -> Iterator[tuple[str, Floats]]:
    """The tables of numbers inside an estimator, each with its attribute's name."""
    if isinstance(value, np.ndarray):
        if value.ndim == 2 and value.dtype.kind == "f":
            yield name, value
    elif depth and isinstance(value, list | tuple):
        for each in value:
            yield from _arrays(each, name, depth - 1)
    elif depth and (isinstance(value, dict) or _is_model(value)):
        for key, each in (value if isinstance(value, dict) else vars(value)).items():
            yield from _arrays(each, key, depth - 1)


def _is_model(value: Any) -> bool:
    methods = "get_params", "predict_proba"
    return not isinstance(value, type) and any(hasattr(type(value), each) for each in methods)
