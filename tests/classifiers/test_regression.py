"""The elastic net, Cox's model and ridge on numbers, against scikit-learn and scikit-survival."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax
from scipy.stats import pearsonr
from sklearn import linear_model
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from gemsdx import ClassifierStep, Shape, TrainingSet
from gemsdx_plugins.classifiers.cox import Cox
from gemsdx_plugins.classifiers.elastic_net import ElasticNet
from gemsdx_plugins.classifiers.hazards import risk_sets
from gemsdx_plugins.classifiers.ridge import Ridge
from gemsdx_plugins.selectors.association import association, cox_scores
from gemsdx_registry.onnx.tracing import checked_graph

TIGHT = {"tol": 1e-14}


def simulated(outcome, n=50, genes=70, seed=0, clinical=0):
    """`outcome` is a number of classes, "number" or "time". Times are tied, and some are zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 6, genes)) + rng.normal(size=(n + 6, 1)) / 2
    terms = rng.normal(size=(n + 6, clinical))
    signal = (X[:, 0] - X[:, -1] / 2 + terms.sum(axis=1) / 2 + rng.normal(size=n + 6))[:n]
    if outcome == "time":
        times = np.round(4 * rng.exponential(np.exp(-signal / 2)))
        known = {"target": times, "events": rng.random(n) < 0.7}
    elif outcome == "number":
        known = {"target": 1000 + 3 * signal}
    else:
        known = {"y": signal.argsort().argsort() * outcome // n}
    train = TrainingSet.of(X[:n] + 5, held_out=X[n:] + 5, **known)
    return train.with_clinical(7 * terms + 1, ["age", "size"][:clinical]) if clinical else train


def fitted(estimator, train):
    estimator.learn(train)
    assert not train.samples.warnings
    return estimator


def survival(train):
    return Surv.from_arrays(train.events, train.target)


def steepest(train, residuals):
    return np.abs((train.X - train.X.mean(axis=0)).T @ residuals).max()


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([5, 70]), st.sampled_from([1, 0.5, 0.1]))
def test_a_number_agrees_with_scikit_learn(seed, genes, ratio):
    train = simulated("number", genes=genes, seed=seed)
    y = (train.target - train.target.mean()) / train.target.std()
    alpha = 0.07 * steepest(train, y) / train.n / ratio
    oracle = linear_model.ElasticNet(alpha, l1_ratio=ratio, tol=1e-12, max_iter=10**5)
    wanted = oracle.fit(train.X, y).predict(train.held_out) * train.target.std()
    ours = fitted(ElasticNet(ratio, 0.07, **TIGHT), train)
    np.testing.assert_allclose(
        ours.scores(train.held_out)[:, 0] - train.target.mean(), wanted, atol=1e-4
    )
    np.testing.assert_array_equal(ours.coef_[0] != 0, oracle.coef_ != 0)


@pytest.mark.parametrize(("classes", "ratio"), [(2, 1), (2, 0.3), (3, 1), (4, 0.5)])
def test_classes_agree_with_scikit_learn(classes, ratio):
    train = simulated(classes)
    members, centre = np.eye(classes)[train.y], train.X.mean(axis=0)
    cost = ratio / (0.2 * steepest(train, members - members.mean(axis=0)))
    oracle = linear_model.LogisticRegression(
        C=cost, l1_ratio=ratio, solver="saga", tol=1e-9, max_iter=10**5, random_state=0
    )
    wanted = oracle.fit(train.X - centre, train.y).predict_log_proba(train.held_out - centre)
    ours = fitted(ElasticNet(ratio, 0.2, **TIGHT), train)
    np.testing.assert_allclose(ours.scores(train.held_out), wanted, atol=1e-3)
    assert 0 < np.count_nonzero(ours.coef_.any(axis=0)) < train.n_genes


@pytest.mark.parametrize("ratio", [1, 0.4])
def test_a_sparse_cox_model_agrees_with_scikit_survival(ratio):
    train = simulated("time", n=150)
    untied = train.target + np.linspace(0.1, 0.9, train.n)
    train = TrainingSet.of(train.X - train.mean, target=untied, events=train.events)
    options = {"l1_ratio": ratio, "tol": 1e-12, "alpha_min_ratio": 0.3, "n_alphas": 5}
    oracle = CoxnetSurvivalAnalysis(**options).fit(train.X, survival(train))
    ours = fitted(Cox(ratio, oracle.alphas_[-1] / oracle.alphas_[0], **TIGHT), train)
    np.testing.assert_allclose(ours.coef_[0], oracle.coef_[:, -1], atol=1e-4)


def test_with_tied_times_the_cox_lasso_meets_the_conditions_of_an_optimum():
    train = simulated("time")

    def slopes(weights):
        shares = (train.target >= train.target[train.events, None]) * np.exp(train.X @ weights)
        return (train.X[train.events] - shares @ train.X / shares.sum(axis=1)[:, None]).sum(axis=0)

    weights = fitted(Cox(1, 0.3, **TIGHT), train).coef_[0]
    pulls = slopes(weights) / (0.3 * np.abs(slopes(0 * weights)).max())
    np.testing.assert_allclose(pulls[weights != 0], np.sign(weights[weights != 0]), atol=1e-4)
    assert np.abs(pulls[weights == 0]).max() < 1


@pytest.mark.parametrize("genes", [8, 70])
@pytest.mark.parametrize(("penalty", "clinical"), [(1, 0), (0.02, 0), (1, 2)])
def test_ridge_cox_agrees_with_scikit_survival(genes, penalty, clinical):
    train = simulated("time", genes=genes, clinical=clinical)
    alpha = np.r_[[penalty * train.X[:, :genes].var(axis=0).sum()] * genes, [0] * clinical]
    oracle = CoxPHSurvivalAnalysis(alpha, tol=1e-13).fit(train.X, survival(train))
    ours = fitted(Cox(0, penalty, **TIGHT), train)
    np.testing.assert_allclose(ours.coef_[0], oracle.coef_, atol=1e-5)
    assert ours.scores(train.X).mean() == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("genes", [8, 70])
@pytest.mark.parametrize("clinical", [0, 2])
def test_ridge_on_a_number_leaves_clinical_terms_unpenalized(genes, clinical):
    train = simulated("number", genes=genes, clinical=clinical)
    stretch = np.r_[np.ones(genes), [1e4] * clinical]
    oracle = linear_model.Ridge(0.2 * train.X[:, :genes].var(axis=0).sum(), solver="svd")
    wanted = oracle.fit(train.X * stretch, train.target).predict(train.held_out * stretch)
    ours = fitted(Ridge(), train).scores(train.held_out)
    np.testing.assert_allclose(ours[:, 0], wanted, atol=1e-4)


def test_at_the_top_of_the_path_only_the_clinical_terms_are_left():
    train = simulated(3, clinical=2)
    oracle = linear_model.LogisticRegression(C=np.inf, tol=1e-10).fit(train.X[:, -2:], train.y)
    ours = fitted(ElasticNet(1, 1.001, tol=1e-10), train)
    assert not ours.coef_[:, :-2].any()
    wanted = log_softmax(oracle.decision_function(train.held_out[:, -2:]), axis=1)
    np.testing.assert_allclose(ours.scores(train.held_out), wanted, atol=1e-3)


CASES = [
    ("ridge", 3, {"kernel": ["linear", "rbf"], "readout": ["lda", "plain"]}),
    ("ridge", "number", {"kernel": ["linear", "rbf"]}),
    ("elastic-net", 3, {"l1_ratio": [0, 1], "penalty": [0.03, 0.5]}),
    ("elastic-net", "number", {"l1_ratio": [0, 1], "penalty": [0.03, 0.5]}),
    ("cox", "time", {"l1_ratio": [0.5, 0], "penalty": [0.1, 2]}),
]


@pytest.mark.parametrize(("name", "outcome", "grid"), CASES)
@pytest.mark.parametrize(("genes", "clinical"), [(8, 2), (70, 0), (70, 2), (1100, 0)])
def test_a_sweep_equals_separate_fits_and_exports(name, outcome, grid, genes, clinical):
    train = simulated(outcome, genes=genes, clinical=clinical)
    step = ClassifierStep(name, grid, Shape(train.n, genes, train.n_classes))
    for place, swept in enumerate(step.sweep(train)):
        model = step.fit(simulated(outcome, genes=genes, clinical=clinical), place)
        np.testing.assert_allclose(model.scores(train.held_out), swept, atol=1e-7)
    if genes == 8:
        checked_graph(lambda values: {"scores": model.scores(values)}, train.held_out)


@pytest.mark.parametrize(("name", "outcome", "grid"), CASES)
@pytest.mark.parametrize("genes", [8, 70])
def test_clinical_terms_that_repeat_or_mark_one_patient_give_finite_scores(
    name, outcome, grid, genes
):
    train = simulated(outcome, genes=genes)
    first = np.arange(56) == (0 if train.events is None else train.target.argmin())
    terms = np.column_stack([np.arange(56) % 2, np.arange(56) % 2, first, np.ones(56)])
    train = train.with_clinical(terms * 1.0, ["a", "b", "c", "d"])
    scores = ClassifierStep(name, grid, Shape(50, genes, train.n_classes)).sweep(train)
    assert np.abs(scores).max() < 2000
    assert not train.samples.warnings


@pytest.mark.parametrize("n", [53, 530])
@pytest.mark.parametrize(("estimator", "outcome"), [(Ridge, 3), (Ridge, "number"), (Cox, "time")])
def test_single_precision_keeps_four_digits(estimator, outcome, n, monkeypatch):
    def scores():
        train = simulated(outcome, n=n, genes=1101)
        train = train.scaled(train.mean, np.ones(train.n_genes))
        return fitted(estimator(), train).scores(train.held_out)

    rough = scores()
    monkeypatch.setattr(TrainingSet, "rough_gram", property(lambda train: train.gram))
    assert 0 < np.abs(rough - scores()).max() < 1e-4


@pytest.mark.parametrize("n", [30, 260])
def test_single_precision_is_not_moved_by_a_held_out_sample_nor_used_where_it_would_fail(n):
    X = np.random.default_rng(0).normal(size=(n, 1030))
    calm, wild = (TrainingSet.of(X, held_out=X[:2] * [[1], [far]]).rough_gram for far in (1, 1e300))
    np.testing.assert_array_equal(calm[:-1], wild[:-1])
    assert np.isfinite(wild).all()
    for values in (X + 1000, X * 1e30, X * 1e-30):
        train = TrainingSet.of(values)
        assert train.rough_gram is train.gram


def test_the_correlation_is_pearsons():
    train = simulated("number")
    wanted = pearsonr(train.X, train.target[:, None]).statistic
    np.testing.assert_allclose(association(train), wanted)


def test_the_cox_score_is_the_slope_over_the_root_of_the_curvature():
    train = simulated("time", genes=4)
    at_risk = (train.target >= train.target[:, None])[train.events]

    def likelihood(x, slope):
        return slope * x[train.events].sum() - np.log(at_risk @ np.exp(slope * x)).sum()

    wanted = []
    for x in train.X.T - 5:
        below, at, above = (likelihood(x, slope) for slope in (-1e-3, 0, 1e-3))
        wanted.append((above - below) / 2 / np.sqrt(2 * at - below - above))
    np.testing.assert_allclose(cox_scores(train.X + 1e6, risk_sets(train)), wanted, atol=1e-4)
