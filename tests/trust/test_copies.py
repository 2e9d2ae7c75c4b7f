import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gemsdx import simulate
from gemsdx.data.copies import find_copies
from support import cohort


def measured(patients, times, noise, genes=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(patients, genes)).repeat(times, axis=0)
    return X + rng.normal(0, noise, X.shape), np.arange(len(X)).reshape(patients, times).tolist()


@settings(max_examples=25)
@given(st.integers(4, 20), st.integers(2, 25), st.sampled_from([0, 0.01, 0.3]), st.integers(0, 99))
def test_each_patients_copies_are_one_set(patients, times, noise, seed):
    X, sets = measured(patients, times, noise, seed=seed)
    assert find_copies(X) == sets


@pytest.mark.parametrize("genes", [10, 5000])
def test_a_rounded_copy_with_gaps(genes):
    X = cohort(60, genes, effect=0, classes=2).X
    X[41] = X[7].round(2)
    X[41, 20::50] = np.nan
    assert find_copies(X) == [[7, 41]]


def test_a_library_sequenced_again_less_deeply():
    X = simulate.cohort(40, 2000, counts=True).X * 20
    X[30] = np.random.default_rng(0).binomial(X[2].astype(int), 0.1)
    assert find_copies(X) == [[2, 30]]


def test_patients_measured_again_on_another_platform():
    X = simulate.cohort(40, 500).X
    rng = np.random.default_rng(0)
    again = np.exp2(X[:12] + rng.normal(0, 2, 500) + rng.normal(0, 0.1, (12, 500)))
    found = find_copies(np.vstack([X, again]), cohorts=[0] * 40 + [1] * 12)
    assert found == [[i, 40 + i] for i in range(12)]


@pytest.mark.parametrize("genes", [1, 3, 6, 12, 40, 2000])
@pytest.mark.parametrize("counts", [False, True])
def test_strangers_are_not_copies(genes, counts):
    data = simulate.cohort(200, genes, counts=counts)
    assert not find_copies(data.X, [data.y])


def test_a_tight_class_is_no_patient_but_may_hold_one():
    X, _ = measured(5, 10, 0.2)
    X[1] = X[0] + 1e-3 * X[20]
    assert find_copies(X, [np.arange(50) // 10, None]) == [[0, 1]]


@pytest.mark.parametrize("spoil", [lambda X: X * -1e9, np.exp2, lambda X: X + np.arange(300) % 9])
def test_a_few_samples_on_another_scale_change_nothing(spoil):
    X = cohort(60, 300).X
    X[50:], X[9] = spoil(X[50:]), X[4].round(1)
    X[::7, :20] = np.nan
    assert find_copies(X) == [[4, 9]]
