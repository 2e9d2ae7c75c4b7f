import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from gemsdx_plugins.classifiers.svm import DagSvm, OneVersusOne, OneVersusRest
from support import cohort

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "degree": 1, "coef0": 2.0},
    {"kernel": "poly", "degree": 3},
    {"kernel": "poly", "degree": 5, "coef0": 0.5, "gamma": 0.02},
]


def sample(n, classes, seed):
    data = cohort(n=n + 10, genes=25, classes=classes, effect=1, seed=seed)
    X = (data.X - data.X.mean(axis=0)) / 3
    y = np.where(np.arange(n) < classes, np.arange(n), data.codes[:n])
    return X[:n], y, X[n:]


@given(
    st.integers(6, 70),
    st.integers(2, 4),
    st.sampled_from(KERNELS),
    st.sampled_from([1e-4, 1e-2, 1.0, 100.0]),
    st.integers(0, 99),
)
def test_one_versus_rest_values_equal_libsvms(n, classes, kernel, C, seed):
    X, y, new = sample(n, classes, seed)
    ours = OneVersusRest(C=C, tol=1e-10, **kernel).fit(X, y).scores(new)
    for c in range(classes):
        oracle = SVC(C=C, tol=1e-10, **{"gamma": "auto", **kernel}).fit(X, y == c)
        np.testing.assert_allclose(ours[:, c], oracle.decision_function(new), atol=2e-5 * min(C, 9))


@pytest.mark.parametrize("weight", ["none", "balanced"])
def test_pairwise_margins_equal_libsvms(weight):
    X, y, new = sample(60, 4, 1)
    y[10:30] = 0
    options = {"kernel": "rbf", "C": 2.0, "gamma": "auto", "tol": 1e-9}
    ours = OneVersusOne(class_weight=weight, **options).fit(X, y).scores(new)
    weights = None if weight == "none" else weight
    oracle = SVC(class_weight=weights, decision_function_shape="ovo", **options).fit(X, y)
    margins = np.full((10, 4, 4), np.inf)
    for column, (a, b) in enumerate(itertools.combinations(range(4), 2)):
        margins[:, a, b] = oracle.decision_function(new)[:, column]
        margins[:, b, a] = -margins[:, a, b]
    clear = (margins.min(axis=2) > 0).any(axis=1)
    assert clear.sum() > 5
    np.testing.assert_allclose(ours[clear], margins.min(axis=2)[clear], atol=1e-5)


@given(st.integers(2, 7), st.integers(0, 99))
def test_the_highest_score_is_each_rules_winner(classes, seed):
    pairs = list(itertools.combinations(range(classes), 2))
    values = np.random.default_rng(seed).normal(size=(40, len(pairs)))
    votes, dag = (rule().combine(values, classes).argmax(axis=1) for rule in (OneVersusOne, DagSvm))
    for row, by_vote, by_dag in zip(values, votes, dag, strict=True):
        wins = [[] for _ in range(classes)]
        for (first, second), value in zip(pairs, row, strict=True):
            wins[second if value > 0 else first].append(abs(value))
        assert by_vote == max(range(classes), key=lambda c: (len(wins[c]), max(wins[c], default=0)))
        left = list(range(classes))
        while len(left) > 1:
            left.pop(0 if row[pairs.index((left[0], left[-1]))] > 0 else -1)
        assert by_dag == left[0]


def test_identical_samples_with_other_labels_do_not_stall_the_solver():
    X, y = np.ones((10, 3)), np.array([0] * 7 + [1] * 3)
    assert OneVersusRest(kernel="linear").fit(X, y).predict(X).tolist() == [0] * 10
