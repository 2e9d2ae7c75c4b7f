"""The default study and its plugins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as Regression
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import KernelCenterer

import gemsdx
from gemsdx import simulate
from gemsdx_plugins.classifiers.ridge import Ridge, _fits
from gemsdx_plugins.normalizers.adaptive import AutoLog, DampedZScore
from gemsdx_plugins.selectors.soft import SoftWeights
from gemsdx_registry.onnx.tracing import checked_graph
from support import cohort, shared


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    n=st.integers(12, 120),
    genes=st.integers(20, 110),
    classes=st.integers(2, 4),
    penalty=st.sampled_from([0.001, 0.2, 50]),
    weight=st.sampled_from(["none", "balanced"]),
)
def test_ridge_agrees_with_scikit_learn(n, genes, classes, penalty, weight):
    data = cohort(n + 5, genes, classes, seed=n)
    X, y, new = data.X[:n], data.y[:n], data.X[n:]
    oracle = RidgeClassifier(
        penalty * X.var(axis=0).sum(), class_weight=None if weight == "none" else weight
    )
    ours = Ridge(penalty=penalty, class_weight=weight).fit(X, y).decision_function(new)
    np.testing.assert_allclose(ours, oracle.fit(X, y).decision_function(new), atol=1e-8)


def test_rbf_ridge_agrees_with_kernel_ridge():
    data = cohort(70, 30)
    X, codes = data.X[:60], data.codes[:60]
    distances = cdist(data.X, X, "sqeuclidean")
    kernel = np.exp(-0.5 * distances / distances[:60].mean())
    kernel = KernelCenterer().fit(kernel[:60]).transform(kernel)
    targets = 2 * np.eye(3)[codes] - 1
    oracle = KernelRidge(0.2 * np.trace(kernel[:60]) / 60, kernel="precomputed")
    expected = oracle.fit(kernel[:60], targets).predict(kernel[60:]) + targets.mean(axis=0)
    ours = Ridge("rbf").fit(X, codes).decision_function(data.X[60:])
    np.testing.assert_allclose(ours, expected, atol=1e-9)


@pytest.mark.parametrize("genes", [16, 60])
def test_leave_one_out_scores_are_those_of_refitting(genes):
    data = cohort(31, genes)
    params = Ridge(penalty=0.5, class_weight="balanced").get_params()
    grid = gemsdx.Grid([params, params | {"readout": "lda"}])
    _, fit = _fits(gemsdx.TrainingSet.of(data.X, data.codes), grid)[0]
    targets, weights = 2 * np.eye(3)[data.codes] - 1, (31 / 3 / np.bincount(data.codes))[data.codes]
    for i in range(31):
        rest = np.arange(31) != i
        oracle = Regression(0.5 * data.X.var(axis=0).sum())
        oracle.fit(data.X[rest], targets[rest], weights[rest])
        np.testing.assert_allclose(fit.left_out[i], oracle.predict(data.X[[i]])[0], atol=1e-9)


def test_the_lda_readout_finds_a_class_that_lies_between_two_others():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1200, p=[0.45, 0.2, 0.35])
    X = rng.normal(size=(1200, 6)) + 1.5 * y[:, None]
    plain, lda, oracle = (
        model.fit(X[:900], y[:900]).predict(X[900:])
        for model in (Ridge(), Ridge(readout="lda"), LinearDiscriminantAnalysis())
    )
    assert np.mean(plain[y[900:] == 1] == 1) < 0.2
    assert np.mean(lda[y[900:] == 1] == 1) > 0.85
    assert np.mean(lda == oracle) > 0.98


@pytest.mark.parametrize("genes", [3, 50])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("value", [0.0, 1234.567])
def test_identical_samples_get_the_commonest_class(genes, kernel, value):
    X, y = np.full((11, genes), value), np.arange(11) > 3
    for readout in ("plain", "lda"):
        assert Ridge(kernel, readout=readout).fit(X, y).predict(X).all()


def test_the_grid_grows_with_the_cohort_and_has_a_kernel_only_on_request():
    shapes = [gemsdx.Shape(n, p, 3) for n, p in [(60, 5000), (500, 5000), (500, 50_000), (8000, 9)]]
    for given_, sizes in [({}, [2, 6, 6, 6]), ({"kernel": "auto"}, [2, 12, 6, 6])]:
        assert [len(gemsdx.ClassifierStep("ridge", given_, shape)) for shape in shapes] == sizes


@pytest.mark.parametrize("samples", [40, 160])
def test_a_default_model_keeps_nothing_of_any_one_sample(samples):
    data = cohort(samples, 211)
    model = gemsdx.search(data, gemsdx.Study(task="build")).model
    for step in [*model.steps, model.classifier]:
        assert not getattr(step, "holds_samples_", False)
        kept = step._asdict() if isinstance(step, tuple) else vars(step)
        for array in (value for value in kept.values() if isinstance(value, np.ndarray)):
            assert samples not in array.shape
            assert not np.isin(array, data.X).any()
    assert not np.isin(model.fill, data.X).any()


def kinds_of_values():
    logs = simulate.cohort(60, 300).X
    return {
        "logs": (logs, False, False),
        "z-scores": ((logs - logs.mean(axis=0)) / logs.std(axis=0), False, False),
        "ratios": (2 ** (logs - logs.mean(axis=0)), False, False),
        "old arrays": (np.round(2**logs - 150), False, False),
        "intensities": (2**logs, True, False),
        "counts": (simulate.cohort(60, 300, counts=True).X, True, True),
        "a small panel of counts": (simulate.cohort(60, 30, counts=True).X, True, True),
        "three genes of counts": (np.round(2 ** logs[:, :3]) + 99, True, False),
        "shallow counts": (np.round(2 ** (logs - logs.max() + 5)), True, True),
    }


@pytest.mark.parametrize("kind", kinds_of_values())
def test_auto_log_recognises_the_kind_of_values(kind):
    X, logged, sized = kinds_of_values()[kind]
    X[0, 0] = 1e6
    fitted = AutoLog().fit(X)
    assert np.array_equal(fitted.transform(X), X) != logged
    assert fitted.per_gene != sized


@pytest.mark.parametrize(("genes", "size"), [(300, "auto"), (10, "auto"), (2, "always")])
def test_sequencing_depth_does_not_change_a_sample(genes, size):
    X = simulate.cohort(40, 300, counts=True).X[:, :genes]
    fitted = AutoLog(size).fit(X)
    np.testing.assert_allclose(fitted.transform(0.03 * X), fitted.transform(X))
    assert not fitted.transform(0 * X).any()


def test_a_panel_of_counts_is_as_right_at_a_thirtieth_of_the_depth():
    data = simulate.cohort(120, 300, 2, counts=True, effect=2)
    chain = {"name": "panel+auto-log+center-samples+damped-zscore", "genes": 10}
    study = gemsdx.Study(task="build", normalizers=chain)
    model = gemsdx.search(data.take(np.arange(60)), study).model
    deep = data.X[60:, model.inputs]
    thinned = np.random.default_rng(0).binomial(deep.astype(int), 1 / 30)
    assert np.mean(model.predict(thinned) == data.y[60:]) > 0.9


def test_damping_ignores_constant_genes():
    X = np.hstack([cohort(20, 30).X, np.zeros((20, 40))])
    spread = X.std(axis=0)
    expected = 2 * (X - X.mean(axis=0)) / (spread + np.median(spread[:30]))
    np.testing.assert_allclose(DampedZScore().fit_transform(X), expected, atol=1e-12)


def test_soft_weights_follow_the_analysis_of_variance():
    data = cohort(45, 400)
    ratio = f_classif(data.X, data.y)[0] * 2 / 42
    share = ratio / (1 + ratio)
    squares = sum(w * share**p / np.mean(share**p) for p, w in [(1, 1), (2, 4), (4, 1)]) / 6
    fitted = SoftWeights().fit(data.X, data.y)
    np.testing.assert_array_equal(fitted.genes_, np.argsort(-share))
    np.testing.assert_allclose(fitted.weights_**2, squares[fitted.genes_])


def test_soft_leaves_out_only_the_faintest_twentieth_of_the_weight():
    data = cohort(30, 6000)
    squares = SoftWeights().fit(data.X, data.y).weights_ ** 2
    assert 2500 < len(squares) < 5000
    assert 0.95 <= squares.sum() / 6000 < 0.951
    assert np.all(np.diff(squares) <= 0)


@pytest.mark.parametrize(
    ("outcome", "selector", "metric", "least"),
    [("survival", "cox-score", "c-index", 0.62), ("continuous", "correlation", "r2", 0.3)],
)
def test_each_outcome_has_a_default_and_a_ranking(outcome, selector, metric, least):
    data = simulate.cohort(120, 300, outcome=outcome)
    for given_ in ({}, {"selectors": {"name": selector, "genes": 25}}):
        result = gemsdx.search(data, gemsdx.Study(design={"outer": 4}, **given_))
        assert result.plan.metric.name == metric
        assert result.metrics[metric] > least
    assert len(result.model.genes) == 25


@pytest.mark.parametrize("classifier", ["svm-ovr", "knn", "logistic"])
def test_the_default_sections_serve_other_classifiers_on_raw_counts(classifier):
    data = simulate.cohort(60, 400, counts=True, effect=1.5, batches=2)
    study = gemsdx.Study(classifiers=[classifier], design={"outer": 4})
    assert gemsdx.search(data, study).metrics["accuracy"] > 0.9


def test_a_top_k_model_of_array_values_asks_for_k_genes():
    study = gemsdx.Study(selectors=[{"name": "bw", "genes": 10}])
    assert len(gemsdx.search(cohort(genes=200), study).model.genes) == 10


def test_noise_scores_as_chance():
    results = [gemsdx.search(simulate.cohort(60, 400, 2, effect=0, seed=s)) for s in range(6)]
    assert abs(np.mean([result.metrics["accuracy"] for result in results]) - 0.5) < 0.1


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_model_of_counts_exports_and_repeats_its_search_scores(kernel):
    data = simulate.cohort(60, 150, counts=True)
    data = data.replace(folds=np.where(np.arange(60) < 45, "train", "test"))
    study = gemsdx.Study(classifiers=[{"name": "ridge", "kernel": kernel, "readout": "lda"}])
    result = gemsdx.search(data, study)
    new = data.X[45:][:, result.model.inputs]
    np.testing.assert_allclose(result.model.scores(new), result.outer[0].scores[0], atol=1e-7)
    checked_graph(lambda values: {"scores": result.model.scores(values)}, new)


def test_khan_from_train_to_test():
    data = gemsdx.read(shared("cohorts/khan.tsv.gz"), target="class", folds="split")
    train = data.take(data.folds == "train").replace(folds=None)
    test = data.take((data.folds == "test") & np.isin(data.y, train.y))
    model = gemsdx.search(train, gemsdx.Study(task="build")).model
    assert len(test.y) == 20
    assert (model.predict(test.X[:, model.inputs]) == test.y).sum() >= 19


def test_the_presets_have_the_published_grids():
    data = cohort(100, 1200)
    thesis = gemsdx.Plan(data, gemsdx.Study.load("gems2005"))
    assert sum(map(len, thesis.selectors)) == 21
    assert list(map(len, thesis.classifiers)) == [12] * 5 + [80, 5, 100]
    companion = gemsdx.Plan(data, gemsdx.Study.load("sensitivity-study"))
    assert companion.metric.name == "auc"
    assert list(map(len, companion.classifiers)) == [7, 21, 60, 7]


@pytest.mark.parametrize("markers", [0, 5, 2000])
def test_weights_level_out_only_when_every_gene_carries_the_signal(markers):
    rng, y = np.random.default_rng(0), np.arange(660) % 2
    X = rng.normal(size=(len(y), 2000))
    X[:, :markers] += np.outer(y, rng.choice([-1, 1], markers)) * (2 if markers == 5 else 0.2)
    model = gemsdx.search(gemsdx.Dataset(X[:60], y[:60]), gemsdx.Study(task="build")).model
    weights = model.steps[-1].weights
    assert (weights.min() > 0.5) == (markers == 2000)
    if markers:
        assert np.mean(model.predict(X[60:, model.inputs]) == y[60:]) > 0.95


def test_a_strong_shift_of_every_gene_as_in_a_batch_does_not_level_the_weights():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 2000)) + np.outer(y, rng.normal(size=2000))
    assert SoftWeights().fit(X, y).weights_.min() < 0.1
