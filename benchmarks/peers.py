"""The study of study.toml as two scikit-learn scripts, on given folds and with gemsdx's tie rule.

Run as `python benchmarks/peers.py TABLE`, it is the stock script as a whole process. It imports
nothing of gemsdx.
"""

import itertools
import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

GENES, COSTS, DEGREES = ["all", 25, 50, 100, 500, 1000], [1e-4, 1e-2, 1, 100], [1, 2, 3]
GRID = list(itertools.product(GENES, COSTS, DEGREES))


def stock_search(X, y, folds, svc=SVC):
    """A `Pipeline` in `GridSearchCV` on every core, choosing by the number of right answers."""
    svm = OneVsRestClassifier(svc(kernel="poly", gamma="auto"))
    steps = [("scale", MinMaxScaler()), ("select", SelectKBest(f_classif)), ("svm", svm)]
    grid = [
        {"select__k": [k], "svm__estimator__C": [C], "svm__estimator__degree": [degree]}
        for k, C, degree in GRID
    ]
    right = make_scorer(accuracy_score, normalize=False)
    search = GridSearchCV(
        Pipeline(steps), grid, scoring=right, cv=PredefinedSplit(folds), n_jobs=-1
    )
    return search.fit(X, y)


def stock(X, y, folds, outer=None, svc=SVC):
    """The outer predictions (-1 outside the folds `outer`), and with all folds the final model."""
    predicted = np.full(len(y), -1)
    for fold in np.unique(folds) if outer is None else outer:
        test = folds == fold
        predicted[test] = stock_search(X[~test], y[~test], folds[~test], svc).predict(X[test])
    if outer is None:
        stock_search(X, y, folds, svc)
    return predicted


def _precomputed(X, y, train, test, grid):
    """Each configuration's predictions, scaling and ranking once and each Gram matrix once."""
    X = MinMaxScaler().fit(X[train]).transform(X)
    ranking = np.argsort(-np.nan_to_num(f_classif(X[train], y[train])[0]), kind="stable")
    classes, predictions = np.unique(y[train]), {}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for k, same_genes in itertools.groupby(grid, key=lambda point: point[0]):
            chosen = X if k == "all" else X[:, ranking[:k]]
            gram = chosen @ chosen[train].T / chosen.shape[1]
            kernels = {d: (gram[train] ** d, gram[test] ** d) for d in DEGREES}
            for point in same_genes:
                fitted, new = kernels[point[2]]
                values = [
                    SVC(kernel="precomputed", C=point[1])
                    .fit(fitted, y[train] == c)
                    .decision_function(new)
                    for c in (classes if len(classes) > 2 else classes[1:])
                ]
                scores = values if len(classes) > 2 else [-values[0], values[0]]
                predictions[point] = classes[np.argmax(scores, axis=0)]
    return np.array([predictions[point] for point in grid])


def _expert_fold(X, y, folds, fold):
    train, right = folds != fold, 0
    for inner in np.unique(folds[train]):
        test = folds == inner
        right = right + (_precomputed(X, y, train & ~test, test, GRID) == y[test]).sum(axis=1)
    test = ~train if (~train).any() else train
    return _precomputed(X, y, train, test, [GRID[np.argmax(right)]])[0]


def expert(X, y, folds):
    """The outer predictions by precomputed kernels, on every core; fold -1 is the final model."""
    names = [*np.unique(folds), -1]
    answers = Parallel(n_jobs=-1)(delayed(_expert_fold)(X, y, folds, fold) for fold in names)
    predicted = np.full(len(y), -1)
    for fold, answer in zip(names[:-1], answers, strict=False):
        predicted[folds == fold] = answer
    return predicted


if __name__ == "__main__":
    import pandas as pd

    table = pd.read_csv(sys.argv[1], sep="\t", index_col="sample")
    codes = np.unique(table.pop("class"), return_inverse=True)[1]
    dealt = np.argsort(np.argsort(codes, kind="stable")) % 10
    print("accuracy", np.mean(stock(table.to_numpy(float), codes, dealt) == codes))
