import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gemsdx import GemsError, read
from gemsdx.simulate import cohort, labs, to_tsv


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


@pytest.mark.parametrize("outcome", ["continuous", "survival"])
def test_only_the_markers_follow_a_prognosis(outcome):
    def related(effect):
        data = cohort(600, 200, outcome=outcome, markers=10, effect=effect)
        return (stats.pearsonr(data.X, data.y[:, None]).pvalue < 1e-5).sum()

    assert (related(2), related(0)) == (10, 0)


def test_labs_have_their_own_patients_genes_and_scales():
    whole = cohort(80, 100)
    log, linear, counts, ratios = found = labs(whole, ["log", "linear", "counts", "ratios"])
    assert sorted(sample for lab in found for sample in lab.samples) == whole.samples
    assert len(log.genes) == 95
    assert log.genes != linear.genes
    assert log.X.max() < 20 < np.median(linear.X)
    assert (counts.X.round() == counts.X).all()
    np.testing.assert_allclose(ratios.X.mean(axis=0), 0, atol=1e-9)


def test_a_written_cohort_reads_back(tmp_path):
    data = cohort(30, 8, outcome="survival", clinical=True)
    (path := tmp_path / "cohort.tsv").write_bytes(to_tsv(data))
    again = read(path, time="time", event="event", clinical=["age", "stage"])
    np.testing.assert_allclose(again.X, data.X, rtol=1e-14)
    for name in ("y", "events", "genes", "samples"):
        np.testing.assert_array_equal(getattr(again, name), getattr(data, name))
