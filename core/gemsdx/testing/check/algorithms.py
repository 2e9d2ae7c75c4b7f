"""The rules for normalizers, selectors and classifiers."""

from __future__ import annotations

import numpy as np
from sklearn.base import clone

from gemsdx.api import registry
from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.stock import stock_target
from gemsdx.contracts.bases import Estimator
from gemsdx.errors import GemsError
from gemsdx.testing.check.trial import CODES, GENES, TEST, TRAIN, Trial
from gemsdx.testing.check.violations import ROUNDING, ContractViolation, Unexportable, require_same

# A sweep may start a solver from its neighbour's answer, and so stop elsewhere within tolerance.
_SOLVER_TOLERANCE = 5e-3

_SHORTCUTS = {
    "normalizers": "`per_sample`, `per_gene`, `for_genes`, `signature` and `sweep`",
    "selectors": "that `select` reads only training samples, and treats each point on its own",
    "classifiers": "`sweep`",
}


def runs(trial: Trial) -> None:
    """Every point of the grid gives numbers on ordinary data."""
    _require_numbers(trial, [*trial.baseline, *(f(trial.X[TEST]) for f in trial.models.values())])


def deterministic(trial: Trial) -> None:
    """The same data and seed give the same outputs."""
    why = "two runs differ. Draw random numbers from `train.seed`, or a `random_state` parameter"
    plan, last = trial.plan(), trial.places(1)[0]
    again = trial.swept(plan, plan.training_set(TRAIN, TEST))
    for found, wanted in zip(again, trial.baseline, strict=True):
        require_same(found, wanted, why)
    refitted = trial.fitted(trial.plan(), TRAIN, last)
    require_same(refitted(trial.X[TEST]), trial.models[last](trial.X[TEST]), why)


def leaves_input(trial: Trial) -> None:
    """Neither the samples nor anything that a training set shares between plugins is changed."""
    plan, last = trial.plan(), trial.places(1)[0]
    train, X = plan.training_set(TRAIN, TEST), trial.X.copy()
    y = stock_target(plan.training_set(np.arange(len(X)))).copy()
    lent = [X, y, train.y, train.gram, train.norms, train.distances, train.mean, train.deviation]
    lent += [*train.moments, *train.range, *train.sums_of_squares]
    before = [array.tobytes() for array in lent]
    trial.swept(plan, train)
    trial.models[last](X)
    if not isinstance(trial.prototype, Estimator):
        # A search gives a stock estimator copies, which would hide the fault from it.
        stock = clone(trial.prototype).set_params(**trial.points[last]).fit(X, y)
        for method in ("transform", "predict", "predict_proba", "decision_function"):
            if hasattr(stock, method):
                getattr(stock, method)(X)
    if before != [array.tobytes() for array in lent]:
        raise ContractViolation("it changed an array that it was given. Work on a copy")


def independent(trial: Trial) -> None:
    """A sample's output is the same alone, and among very different samples."""
    why = "a sample's output depends on the others scored with it. Learn from training samples only"
    X = trial.X.copy()
    X[TEST[2:]] = X[TEST[2:], ::-1] * 5
    for rows, kept in ((TEST, 2), (TEST[:1], 1)):
        plan = trial.plan(X)
        swept = trial.swept(plan, plan.training_set(TRAIN, rows))
        for found, wanted in zip(swept, trial.baseline, strict=True):
            require_same(found[:kept], wanted[:kept], why)
        for model in trial.models.values():
            require_same(model(X[rows])[:kept], model(trial.X[TEST])[:kept], why)


def constant_genes(trial: Trial) -> None:
    """Genes that are zero, constant, or constant in training alone, still give numbers."""
    X = trial.X.copy()
    X[:, -1], X[:, -2], X[TRAIN, -3] = 0, 7, 2
    _survive(trial, X, TRAIN)


def absent_class(trial: Trial) -> None:
    """Training samples that lack the middle class, and so have two, still give numbers."""
    _survive(trial, trial.X, TRAIN[CODES[TRAIN] != 1])


def _survive(trial: Trial, X: Floats, rows: Ints) -> None:
    plan, last = trial.plan(X), trial.places(1)[0]
    swept = trial.swept(plan, plan.training_set(rows, TEST))
    fitted = trial.fitted(plan, rows, last)(X[TEST])
    if fitted.shape != swept[last].shape:
        raise ContractViolation(
            f"a fit gives the shape {fitted.shape}, and a sweep {swept[last].shape}"
        )
    _require_numbers(trial, [*swept, fitted])


def _require_numbers(trial: Trial, outputs: list[Floats]) -> None:
    """Minus infinity is a classifier's way to rule a class out."""
    for values in outputs:
        if not np.isfinite(values.max(axis=1) if trial.kind == "classifiers" else values).all():
            raise ContractViolation(
                "its output has NaN or infinity. Guard each division and logarithm"
            )


def sweep_equals_fit(trial: Trial) -> None:
    """What a search scores is what the final model computes, even after other training sets."""
    plan = trial.plan()
    trial.swept(plan, plan.training_set(TRAIN[::2], TEST))
    swept = trial.swept(plan, plan.training_set(TRAIN, TEST))
    share = _SOLVER_TOLERANCE if trial.kind == "classifiers" else ROUNDING
    hint = f"Check {_SHORTCUTS[trial.kind]}"
    for place, model in trial.models.items():
        why = f"{trial.label(place)} gives one output in a search and another when fitted. {hint}"
        require_same(swept[place], model(trial.X[TEST]), why, share)


def names_its_features(trial: Trial) -> None:
    """An output follows the gene that it is named after, and no gene outside its sources."""
    if trial.kind != "normalizers":
        return
    X = np.nan_to_num(trial.X, nan=1)
    for place in trial.places(2):
        # One sample, with each gene in turn at the lowest and at the highest value of all.
        low, high = (np.where(np.eye(GENES), end, X[TEST[0]]) for end in (X.min(), X.max()))
        moved = np.abs(trial.models[place](high) - trial.models[place](low))
        features = trial.features(place)
        for column, by_gene in enumerate(moved.T):
            name, role, sources = features[column]
            if role == "gene" and by_gene[sources[0]] < by_gene.max() / 10:
                raise ContractViolation(
                    f"the output that passes for '{name}' follows another gene. Say what the "
                    "outputs are with `get_feature_names_out`"
                )
            if role != "gene" and np.delete(by_gene, sources).max(initial=0) > by_gene.max() / 2:
                raise ContractViolation(
                    f"'{name}' follows a gene that `feature_sources` leaves out"
                )


def onnx_equals_python(trial: Trial) -> None:
    """The exported graph gives Python's outputs, if there is a graph."""
    # A selector exports only its choice, by code that is not the plugin's.
    for place in trial.places(1 if trial.kind == "selectors" else 2):
        try:
            obstacle = registry().check_export(trial.models[place], trial.X[TEST])
        except GemsError as error:
            raise ContractViolation(f"{trial.label(place)}: {error}") from None
        if obstacle:
            raise Unexportable(f"it can be estimated, but not built into a model: {obstacle}")


RULES = {
    "runs": runs,
    "deterministic": deterministic,
    "input": leaves_input,
    "independent": independent,
    "constant-genes": constant_genes,
    "absent-class": absent_class,
    "sweep": sweep_equals_fit,
    "features": names_its_features,
    "onnx": onnx_equals_python,
}
