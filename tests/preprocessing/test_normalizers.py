import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import RobustScaler, StandardScaler, normalize

import gemsdx
from gemsdx.engine import pipeline
from gemsdx.simulate import cohort as simulated
from gemsdx_plugins.normalizers.batch import BatchCorrection
from gemsdx_plugins.normalizers.counts import LogCpm, LowCounts, SizeFactors
from gemsdx_plugins.normalizers.imputers import MeanImputer, MedianImputer
from gemsdx_plugins.normalizers.ranks import Quantile, Rank
from gemsdx_plugins.normalizers.simple import (
    Absolute,
    CenterGenes,
    CenterSamples,
    ScaleGenes,
    ScaleSamples,
)
from gemsdx_registry.onnx.tracing import checked_graph
from support import cohort

tied_tables = arrays(
    np.float64,
    st.tuples(st.integers(2, 6), st.integers(1, 40)),
    elements=st.integers(-3, 3).map(float) | st.just(-0.0),
)
SVM = {"name": "svm-ovr", "degree": 1, "C": 100}


def counts(samples=30, genes=301, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(2, 2, genes) * rng.lognormal(0, 0.5, (samples, 1))
    return rng.poisson(means * rng.gamma(5, 0.2, means.shape)).astype(float)


@given(tied_tables)
def test_rank_is_scipys_mean_rank(X):
    np.testing.assert_allclose(Rank().fit_transform(X), rankdata(X, axis=1) / X.shape[1])


def test_rank_leaves_missing_values_out():
    ranks = Rank().apply(np.array([[5, np.nan, 2, 9], [np.nan] * 4]))
    np.testing.assert_allclose(ranks, [[2 / 3, np.nan, 1 / 3, 1], [np.nan] * 4])


@given(tied_tables)
def test_quantile_reads_the_training_reference_at_the_mean_rank(X):
    reference = np.sort(X[1:], axis=1).mean(axis=0)
    wanted = np.interp(rankdata(X, axis=1) - 1, np.arange(X.shape[1]), reference)
    np.testing.assert_allclose(Quantile().fit(X[1:]).transform(X), wanted, atol=1e-12)


@pytest.mark.parametrize("normalizer", [Rank(), Quantile(), SizeFactors(), CenterSamples("median")])
def test_sorting_normalizers_export_at_full_size_with_ties_and_an_empty_sample(normalizer):
    X = counts(6, 20_000)
    normalizer.fit(X)
    X[1], X[2, ::2] = 0, -0.0
    graph = checked_graph(lambda values: {"normalized": normalizer.apply(values)}, X)
    assert graph.ByteSize() < 1_000_000


def test_simple_normalizers_agree_with_scikit_learn_and_numpy():
    train, new = np.split(cohort(n=31).X - 7, [20])
    wanted = [
        (CenterGenes("mean"), StandardScaler(with_std=False).fit(train).transform(new)),
        (CenterGenes("median"), RobustScaler(with_scaling=False).fit(train).transform(new)),
        (ScaleGenes("deviation"), StandardScaler(with_mean=False).fit(train).transform(new)),
        (ScaleGenes("mean"), new / train.mean(axis=0)),
        (ScaleGenes("median"), new / np.median(train, axis=0)),
        (ScaleGenes("norm"), new / np.linalg.norm(train, axis=0)),
        (CenterSamples("mean"), new - new.mean(axis=1, keepdims=True)),
        (CenterSamples("median"), new - np.median(new, axis=1, keepdims=True)),
        (ScaleSamples("mean"), new / new.mean(axis=1, keepdims=True)),
        (ScaleSamples("median"), new / np.median(new, axis=1, keepdims=True)),
        (ScaleSamples("deviation"), new / new.std(axis=1, keepdims=True)),
        (ScaleSamples("norm"), normalize(new)),
        (Absolute(), np.abs(new)),
    ]
    for normalizer, values in wanted:
        found = normalizer.fit(train).transform(new)
        np.testing.assert_allclose(found, values, atol=1e-12, err_msg=repr(normalizer))


def test_a_constant_sample_is_not_divided_by_rounding_error():
    X = np.full((2, 7), 0.1)
    np.testing.assert_array_equal(ScaleSamples("deviation").fit_transform(X), X)


@pytest.mark.parametrize(
    ("imputer", "strategy"), [(MeanImputer, "mean"), (MedianImputer, "median")]
)
def test_imputers_agree_with_scikit_learn(imputer, strategy):
    X = counts()
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    X[:20, 0] = np.nan
    wanted = SimpleImputer(strategy=strategy, keep_empty_features=True).fit(X[:20]).transform(X)
    np.testing.assert_allclose(imputer().fit(X[:20]).transform(X), wanted)


def test_imputation_is_searched_and_the_model_keeps_its_fill():
    data = cohort()
    X = np.where(np.random.default_rng(0).random(data.X.shape) < 0.1, np.nan, data.X)
    chains = ["impute-median+zscore", "impute-mean+zscore"]
    study = gemsdx.Study(normalizers=chains, selectors=["none"], classifiers=[SVM])
    plan = gemsdx.search(data.replace(X=X), study).plan
    rows = np.arange(30)
    np.testing.assert_allclose(pipeline.fit(plan, rows, 0).fill, np.nanmedian(X[rows], axis=0))
    np.testing.assert_allclose(pipeline.fit(plan, rows, 1).fill, np.nanmean(X[rows], axis=0))


@given(st.floats(0.01, 100))
def test_log_cpm_ignores_depth(depth):
    X = counts(4)
    wanted = np.log2(X / X.sum(axis=1, keepdims=True) * 1e6 + 1)
    np.testing.assert_allclose(LogCpm().fit_transform(X * depth), wanted)


def test_log_cpm_takes_empty_libraries_and_names_negative_values():
    with pytest.warns(UserWarning, match="for read counts"):
        found = LogCpm().fit_transform([[0.0, 0.0], [-3.0, 2.0]])
    np.testing.assert_allclose(found, [[0, 0], [0, np.log2(1e6 + 1)]])


@pytest.mark.parametrize("seed", range(3))
def test_size_factors_are_deseqs_median_of_ratios(seed):
    X = counts(seed=seed)
    X[-1, ::2] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        reference = np.log(X[:20]).mean(axis=0)
        ratios = np.log(X) - reference
    factors = [np.exp(np.median(row[np.isfinite(row)])) for row in ratios]
    np.testing.assert_allclose(SizeFactors().fit(X[:20]).transform(X), X / np.c_[factors])


def test_size_factors_need_a_reference():
    with pytest.raises(ValueError, match="Use log-cpm"):
        SizeFactors().fit(1 - np.eye(4))


@pytest.mark.parametrize(("smallest", "needed"), [(4, 4), (14, 13), (20, 17)])
def test_low_counts_is_edgers_rule(smallest, needed):
    X, y = counts(50), np.arange(50) < smallest
    depths = X.sum(axis=1, keepdims=True)
    often = (X / depths * 1e6 >= 10 / np.median(depths) * 1e6).sum(axis=0) >= needed
    wanted = often & (X.sum(axis=0) >= 15)
    assert 0 < wanted.sum() < len(wanted)
    np.testing.assert_array_equal(LowCounts().fit(X, y).get_support(), wanted)


def test_low_counts_says_when_nothing_is_left():
    with pytest.raises(ValueError, match="raw counts"):
        LowCounts().fit(np.ones((6, 5)), np.arange(6) % 2)


@pytest.mark.parametrize(
    "chain", ["quantile", "low-counts+size-factors+log", "low-counts+log-cpm+batch", "center-genes"]
)
def test_held_out_samples_change_nothing_that_is_learned(chain):
    data = simulated(40, 200, counts=True, batches=2)
    changed = data.X.copy()
    changed[30:] = changed[30:, ::-1] * 100
    seen = []
    for X in (data.X, changed):
        plan = gemsdx.Plan(data.replace(X=X), gemsdx.Study(normalizers=[chain]))
        raw = plan.training_set(np.arange(30), np.arange(30, 40))
        seen.append(pipeline.normalize(plan, raw, plan.normalizers[0], 0).train.X)
    np.testing.assert_array_equal(*seen)


def corrected(X, y, batches, **parameters):
    train = gemsdx.TrainingSet.of(X, y, batches=batches)
    correction = BatchCorrection(**parameters)
    correction.learn(train)
    return correction, train.samples.warnings


@given(st.integers(0, 1000), st.integers(2, 5))
def test_batch_correction_projects_out_the_least_squares_offsets(seed, count):
    rng, data = np.random.default_rng(seed), cohort(seed=seed + 1)
    batches = rng.permutation(np.arange(45) % count)
    X = data.X + rng.normal(size=(count, 80))[batches]
    design = np.c_[np.eye(count)[batches][:, 1:], pd.get_dummies(data.codes, drop_first=True)]
    offsets = LinearRegression().fit(design, X).coef_[:, : count - 1]
    new, spread = rng.normal(8, 2, (3, 80)), X.std(axis=0)
    amounts = np.linalg.lstsq(offsets / spread[:, None], ((new - X.mean(axis=0)) / spread).T)[0]
    found = corrected(X, data.codes, batches)[0].apply(new)
    np.testing.assert_allclose(found, new - (offsets @ amounts).T, atol=1e-8)


def test_batch_correction_keeps_the_strongest_direction_when_capped():
    rng, data, batches = np.random.default_rng(0), cohort(), np.arange(45) % 3
    shifts = rng.normal(size=(3, 80)) * np.c_[[0, 0.5, 5]]
    correction = corrected(data.X + shifts[batches], data.codes, batches, directions=1)[0]
    [removed] = correction.offsets_
    assert abs(np.corrcoef(removed, shifts[2])[0, 1]) > 0.95


@pytest.mark.parametrize("confounded", [True, False])
def test_batch_correction_removes_nothing_that_it_cannot_tell_from_the_diagnosis(confounded):
    data = cohort()
    correction, warnings = corrected(data.X, data.codes, data.codes * confounded)
    np.testing.assert_array_equal(correction.apply(data.X), data.X)
    assert "removed nothing" in warnings[0]
    checked_graph(lambda values: {"corrected": correction.apply(values)}, data.X)


def test_batch_correction_helps_new_patients_whose_batch_does_not_follow_their_diagnosis():
    rng, right = np.random.default_rng(0), {"zscore": [], "batch+zscore": []}
    for seed in range(3):
        data = simulated(260, 500, 2, seed=seed)
        follows = rng.random(260) < np.where(np.arange(260) < 60, 0.85, 0.5)
        batches = np.where(follows, data.codes, 1 - data.codes)
        X = data.X + rng.normal(0, data.X.std(axis=0), (2, 500))[batches]
        train = data.replace(X=X, batches=batches).take(np.arange(60))
        for chain, scores in right.items():
            study = gemsdx.Study(normalizers=[chain], selectors=["none"], classifiers=["knn"])
            model = gemsdx.search(train, study.replace(task="build")).model
            scores.append(np.mean(model.predict(X[60:, model.inputs]) == data.y[60:]))
    assert np.mean(right["batch+zscore"]) > np.mean(right["zscore"]) + 0.1


def test_batch_correction_needs_a_declared_batch():
    with pytest.raises(gemsdx.GemsError, match=r"no batch was declared.*`batch=`"):
        gemsdx.search(cohort(), gemsdx.Study(normalizers=["batch"]))
