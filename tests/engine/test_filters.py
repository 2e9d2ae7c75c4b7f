import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kruskal
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gemsdx import RankingSelector, TrainingSet
from gemsdx_plugins.normalizers.basic import Log, MinMax, ZScore
from gemsdx_plugins.selectors.filters import BetweenWithin, KruskalWallis, S2nOvo, S2nOvr

tables = given(st.integers(12, 40), st.integers(2, 4), st.integers(0, 99))


def table(n, k, seed, decimals=9):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(0, 3, size=(n + 5, 60)).round(decimals), rng.permutation(np.arange(n) % k)
    return X[:n], y, TrainingSet.of(X[:n], y, X[n:])


@tables
def test_bw_is_the_f_statistic_without_its_degrees_of_freedom(n, k, seed):
    X, y, train = table(n, k, seed)
    np.testing.assert_allclose(BetweenWithin().merit(train) * (n - k) / (k - 1), f_classif(X, y)[0])


@tables
def test_kruskal_wallis_with_ties_equals_scipys(n, k, seed):
    X, y, train = table(n, k, seed, decimals=0)
    expected = kruskal(*(X[y == c] for c in range(k))).statistic
    np.testing.assert_allclose(KruskalWallis().merit(train), expected, atol=1e-10)


@tables
def test_signal_to_noise_rankings_are_merged_round_robin(n, k, seed):
    X, y, _ = table(n, k, seed)
    for selector, sides in [
        (S2nOvr, [(y == c, y != c) for c in range(k)]),
        (S2nOvo, [(y == a, y == b) for a, b in itertools.combinations(range(k), 2)]),
    ]:
        rankings = [
            np.argsort(
                -abs(X[a].mean(0) - X[b].mean(0)) / (X[a].std(0, ddof=1) + X[b].std(0, ddof=1))
            )
            for a, b in sides
        ]
        merged = list(dict.fromkeys(np.column_stack(rankings).ravel()))
        for size in (7, 60):
            assert selector(size).fit(X, y).get_support(indices=True).tolist() == merged[:size]


@given(
    st.lists(
        st.sampled_from([-np.inf, -2.5, -0.0, 0.0, 1e-300, 1.0, 3.0, np.inf, np.nan]), min_size=1
    )
)
def test_ties_go_to_the_earlier_gene_and_nan_comes_last(merits):
    count = len(merits) // 2 + 1
    expected = np.argsort(-np.array(merits), kind="stable")[:count]
    assert RankingSelector.top(np.array(merits), count).tolist() == expected.tolist()


@pytest.mark.parametrize("selector", [BetweenWithin, KruskalWallis, S2nOvr, S2nOvo])
def test_a_constant_gene_is_last_and_a_perfect_one_first(selector):
    X, y, _ = table(30, 2, 0)
    X[:, 0], X[:, 9] = 0.1, y * 0.3
    ranking = selector(60).fit(X, y).get_support(indices=True)
    assert (ranking[0], ranking[-1]) == (9, 0)


@pytest.mark.parametrize(
    ("ours", "oracle"),
    [
        (MinMax(), MinMaxScaler()),
        (MinMax(-1, 4), MinMaxScaler((-1, 4))),
        (ZScore(), StandardScaler()),
    ],
)
def test_scalers_equal_scikit_learns_outside_the_training_range_too(ours, oracle):
    X, _, _ = table(20, 2, 0)
    X[:, 3] = 0.7
    np.testing.assert_allclose(
        ours.fit(X).transform(X * 3), oracle.fit(X).transform(X * 3), atol=1e-9
    )


def test_log_keeps_the_order_of_negative_values():
    X = np.array([[-1023.0, -1, 0, 1, 7]])
    np.testing.assert_allclose(Log().fit_transform(X), [[-10, -1, 0, 1, 3]])
