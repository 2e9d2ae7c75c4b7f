import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gemsdx import GemsError
from gemsdx.simulate import cohort


def p_values(data, labels):
    return stats.f_oneway(*(data.X[labels == each] for each in np.unique(labels))).pvalue


@given(st.integers(20, 80), st.lists(st.integers(1, 5), min_size=2, max_size=4), st.booleans())
def test_classes_have_their_shares_and_a_seed_repeats(samples, shares, counts):
    data, again = (cohort(samples, 30, len(shares), shares=shares, counts=counts) for _ in "12")
    assert data.digest == again.digest
    assert np.abs(np.bincount(data.codes) - samples * np.divide(shares, sum(shares))).max() <= 1
    assert (data.X.round() == data.X).all() == counts


def test_only_the_markers_differ_between_classes():
    signal, noise = (cohort(600, 400, markers=10, effect=effect) for effect in (2, 0))
    assert 27 <= (p_values(signal, signal.y) < 1e-5).sum() <= 30
    assert (p_values(noise, noise.y) < 1e-5).sum() == 0


def test_batches_shift_genes():
    data = cohort(200, 100, batches=2)
    assert np.mean(p_values(data, data.batches) < 0.01) > 0.4


def test_shares_must_match_the_classes():
    with pytest.raises(GemsError, match="3 positive shares"):
        cohort(shares=[1, 2])
