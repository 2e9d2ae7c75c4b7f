import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from gemsdx import TrainingSet
from gemsdx.contracts.predictions import fit_inverse_temperature
from gemsdx.numerics import gram

sizes = given(st.integers(4, 40), st.integers(0, 9), st.integers(1, 900), st.integers(0, 99))


@pytest.mark.parametrize(("n", "held", "p"), [(1, 0, 1), (5, 3, 7), (58, 14, 1100), (203, 30, 400)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_gram_routine_agrees_with_numpy(n, held, p, shuffled):
    rng = np.random.default_rng(n)
    values, shift, scale = rng.normal(size=(250, p)), rng.normal(size=p), rng.normal(size=p)
    rows = rng.permutation(250)[: n + held]
    columns = rng.permutation(p)[: p // 2 + 1] if shuffled else np.arange(p)
    products, norms = np.zeros((n + held, n)), np.zeros(n + held)
    gram.add_products(values, rows, columns, shift, scale, products, norms)
    X = ((values - shift) * scale)[rows][:, columns]
    np.testing.assert_allclose(products, X @ X[:n].T, atol=1e-9)
    np.testing.assert_allclose(norms, (X * X).sum(axis=1))


@sizes
def test_derived_training_sets_describe_their_own_values(n, held, p, seed):
    rng = np.random.default_rng(seed)
    values, y = rng.normal(5, 2, size=(n + held, p)), rng.permutation(np.arange(n) % 3)
    shift, scale, order = rng.normal(size=p), rng.normal(size=p), rng.permutation(p)
    weights, few = rng.random(p), p // 2 + 1
    raw = TrainingSet.of(values[:n], y, values[n:])
    scaled, moved = raw.scaled(shift, scale), (values - shift) * scale
    head = scaled.take(order[:few], weights[:few])
    assert head.gram.shape == (n + held, n)
    for train, X in [
        (raw, values),
        (scaled, moved),
        (scaled.scaled(shift, scale), (moved - shift) * scale),
        (raw.take(order).scaled(shift, scale), (values[:, order] - shift) * scale),
        (scaled.take(order, weights, after=head), moved[:, order] * weights),
        (scaled.take(order, weights[::-1], after=head), moved[:, order] * weights[::-1]),
        (scaled.take(order[::-1], after=head), moved[:, order[::-1]]),
    ]:
        np.testing.assert_allclose(train.values, X)
        np.testing.assert_allclose(train.gram, X @ X[:n].T, atol=1e-7)
        np.testing.assert_allclose(train.distances, cdist(X, X[:n], "sqeuclidean"), atol=1e-7)
        np.testing.assert_allclose(train.range, [X[:n].min(axis=0), X[:n].max(axis=0)])
        np.testing.assert_allclose(train.mean, X[:n].mean(axis=0), atol=1e-12)
        np.testing.assert_allclose(train.deviation, X[:n].std(axis=0))
        for c, (count, mean, squares) in enumerate(zip(*train.moments, strict=True)):
            np.testing.assert_allclose(mean, X[:n][y == c].mean(axis=0), atol=1e-12)
            np.testing.assert_allclose(squares, X[:n][y == c].var(axis=0) * count, atol=1e-9)


def test_stacked_gram_matrices_equal_each_ones_own():
    rng = np.random.default_rng(0)
    X, order = rng.normal(size=(30, 500)), rng.permutation(500)
    raw = TrainingSet.of(X[:22], None, X[22:])
    for weights in (None, rng.random(9)):
        views = []
        for chosen in [
            (None,),
            (order[:9], weights),
            (order[:40],),
            (order[:450],),
            (order[5:20],),
        ]:
            views.append(raw.take(*chosen, after=views[-1] if views else None))
        for view, products, norms in zip(views, *TrainingSet.stacked(views), strict=True):
            np.testing.assert_allclose(products, view.values @ view.X.T, atol=1e-10)
            np.testing.assert_allclose(norms, (view.values**2).sum(axis=1))
        raw = TrainingSet.of(X[:22], None, X[22:])


def test_moments_keep_their_precision_far_from_zero():
    X = np.column_stack([1e9 + np.arange(12.0), np.full(12, 0.1)])
    deviation = TrainingSet.of(X, np.arange(12) % 2).deviation
    assert deviation[0] == pytest.approx(np.arange(12.0).std(), rel=1e-9)
    assert deviation[1] == 0


def test_sub_splits_hold_out_whole_training_patients():
    rng = np.random.default_rng(0)
    X, patients = rng.normal(size=(24, 9)), np.arange(24) // 2
    train = TrainingSet.of(X, patients % 2, rng.normal(size=(3, 9)), patients=patients)
    assert sorted(np.concatenate([places for _, places in train.splits(3)])) == list(range(24))
    for part, places in train.splits(3):
        np.testing.assert_array_equal(part.held_out, X[places])
        np.testing.assert_allclose(part.gram, part.values @ part.X.T)
        assert not set(part.samples.patients) & set(patients[places])


@given(st.integers(2, 5), st.floats(1, 30), st.sampled_from([1e-6, 1.0, 1e5]), st.integers(0, 99))
def test_the_temperature_minimises_the_smoothed_cross_entropy(k, signal, unit, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, k, 80)
    scores = rng.normal(size=(80, k)) + signal * np.eye(k)[truth]
    targets = np.where(np.eye(k)[truth], 81 / 82, 1 / 82 / (k - 1))

    def loss(power):
        return -(targets * log_softmax(np.exp(power) * scores, axis=1)).sum()

    best = np.exp(minimize_scalar(loss, bounds=(-6, 6), options={"xatol": 1e-9}).x)
    assert fit_inverse_temperature(scores[None] * unit, truth)[0] * unit == pytest.approx(
        best, rel=1e-4
    )
