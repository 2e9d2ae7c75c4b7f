import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler
from sklearn.svm import SVC

import gemsdx
from gemsdx import GemsError, Study
from gemsdx.engine import budget, pipeline
from support import cohort, shared

GENES, COSTS, DEGREES = [5, 20], [1, 100], [1, 2]
STUDY = Study(
    metric="accuracy",
    design={"outer": 4},
    normalizers="minmax",
    selectors={"name": "bw", "genes": GENES},
    classifiers={"name": "svm-ovr", "C": COSTS, "degree": DEGREES, "tol": 1e-8},
)


def grid_search(X, y, folds):
    svm = OneVsRestClassifier(SVC(kernel="poly", gamma="auto", tol=1e-8))
    steps = make_pipeline(SimpleImputer(), MinMaxScaler(), SelectKBest(), svm)
    prefix = "onevsrestclassifier__estimator__"
    grid = [
        {"selectkbest__k": [k], f"{prefix}C": [C], f"{prefix}degree": [degree]}
        for k, C, degree in itertools.product(GENES, COSTS, DEGREES)
    ]
    right = make_scorer(accuracy_score, normalize=False)
    return GridSearchCV(steps, grid, scoring=right, cv=PredefinedSplit(folds)).fit(X, y)


@pytest.mark.parametrize(("classes", "missing"), [(2, 0), (3, 0.05)])
def test_same_choices_and_predictions_as_nested_grid_search(classes, missing):
    data = cohort(classes=classes, effect=0.8, seed=classes)
    data = data.replace(
        X=np.where(np.random.default_rng(0).random((45, 80)) < missing, np.nan, data.X)
    )
    result = gemsdx.search(data, STUDY)
    folds, predicted = result.predictions.fold.to_numpy(), result.predictions.prediction
    for tested in result.folds:
        train, test = tested.fold.train, tested.fold.test
        oracle = grid_search(data.X[train], data.y[train], folds[train])
        inner = oracle.cv_results_["mean_test_score"] * 3 / len(train)
        np.testing.assert_allclose(tested.choice.inner_scores, inner)
        assert tested.choice.configuration == oracle.best_index_
        assert predicted[test].tolist() == oracle.predict(data.X[test]).tolist()
    final, new = grid_search(data.X, data.y, folds), cohort(classes=classes, seed=9).X
    assert result.final.configuration == final.best_index_
    assert result.model.predict(new[:, result.model.inputs]).tolist() == final.predict(new).tolist()
    assert result.metrics["accuracy"] == pytest.approx((predicted == data.y).mean())


def noise(seed, n=40):
    return gemsdx.Dataset(np.random.default_rng(seed).normal(size=(n, 1000)), np.arange(n) % 2)


def test_noise_stays_at_chance_with_gene_selection():
    results = [gemsdx.search(noise(seed), STUDY) for seed in range(20)]
    assert abs(np.mean([r.metrics["accuracy"] for r in results]) - 0.5) < 0.06
    assert abs(np.mean([r.metrics["auc"] for r in results]) - 0.5) < 0.08


def test_leave_one_out_auc_is_not_biased_on_noise():
    weak = {"name": "svm-ovr", "C": 1e-3, "degree": 1}
    study = STUDY.replace(design={"outer": "loo", "inner": 2}, classifiers=weak, selectors="none")
    results = [gemsdx.search(noise(seed, n=20), study) for seed in range(20)]
    assert all(r.predictions.fold.nunique() == 20 for r in results)
    assert abs(np.mean([r.metrics["auc"] for r in results]) - 0.5) < 0.12


WIDE = Study(
    normalizers=["none", "log+zscore", "minmax"],
    selectors=["none", *({"name": n, "genes": GENES} for n in ("bw", "kw", "s2n-ovr", "s2n-ovo"))],
    classifiers=[
        {"name": name, "C": [0.01, 10], "degree": [1, 3], "max_iter": 500}
        for name in ("svm-ovr", "svm-ovo")
    ],
)


@pytest.mark.parametrize("study", [WIDE, WIDE.replace(design={"inner": 3, "outer": 9}), Study()])
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("change", ["values", "labels"])
def test_nothing_fitted_or_chosen_for_a_fold_depends_on_it(study, missing, change):
    data = cohort(folds=np.arange(45) % 5, effect=0.8)
    X, y, held = data.X.copy(), data.y.copy(), data.folds == 2
    X[::4, ::7] = np.nan if missing else X[::4, ::7]
    before = gemsdx.search(data.replace(X=X.copy()), study)
    if change == "values":
        X[held] *= -1e9
    else:
        y[held] = np.roll(y[held], 1)
    after = gemsdx.search(data.replace(X=X, y=y), study)
    old, new = before.folds[2], after.folds[2]
    np.testing.assert_array_equal(old.choice.inner_scores, new.choice.inner_scores)
    np.testing.assert_array_equal(old.choice.held_out.scores, new.choice.held_out.scores)
    assert (old.choice.configuration, old.choice.head.inverse_temperature) == (
        new.choice.configuration,
        new.choice.head.inverse_temperature,
    )
    models = [
        pipeline.fit(r.plan, old.fold.train, old.choice.configuration) for r in (before, after)
    ]
    np.testing.assert_array_equal(*(m.scores(data.X[:, m.inputs]) for m in models))
    if change == "labels":
        np.testing.assert_array_equal(old.scores, new.scores)
    assert not np.array_equal(before.folds[0].scores, after.folds[0].scores)


def test_one_seed_gives_one_result_whatever_the_threads():
    first, *others = (gemsdx.search(cohort(effect=0.6), WIDE, threads=n) for n in (1, 2, 5))
    for other in others:
        pd.testing.assert_frame_equal(first.predictions, other.predictions)
        np.testing.assert_array_equal(first.folds[3].scores, other.folds[3].scores)
        assert (first.metrics, first.best) == (other.metrics, other.best)


def test_a_fitted_model_gives_the_scores_of_the_sweep():
    study = STUDY.replace(normalizers=["minmax", "log+zscore"], selectors=WIDE.selectors)
    result = gemsdx.search(cohort(), study)
    tested = result.folds[0]
    for configuration in range(0, result.plan.size, 5):
        model = pipeline.fit(result.plan, tested.fold.train, configuration)
        scores = model.scores(result.data.X[tested.fold.test][:, model.inputs])
        np.testing.assert_allclose(scores, tested.scores[configuration], atol=1e-4)


def test_ties_go_to_the_first_written():
    study = STUDY.replace(
        selectors={"name": "bw", "genes": [20, 15]},
        classifiers=[{"name": "svm-dag", "degree": [2, 1], "C": [1000, 100]}, "svm-ovr"],
    )
    result = gemsdx.search(cohort(effect=9), study)
    assert result.best["selector"] == {"name": "bw", "genes": 20}
    assert result.best["classifier"] == {
        "name": "svm-dag",
        "degree": 2,
        "C": 1000,
        "kernel": "poly",
    }
    assert [result.plan.describe(c)["classifier"]["C"] for c in (0, 1)] == [1000, 100]


def test_the_three_tasks():
    build, estimate, both = (
        gemsdx.search(cohort(), STUDY.replace(task=task)) for task in ("build", "estimate", "both")
    )
    assert (build.metrics, len(build.predictions), estimate.model) == ({}, 0, None)
    assert (build.best, build.genes, estimate.metrics) == (both.best, both.genes, both.metrics)


def test_each_classifier_has_the_estimate_of_a_study_of_its_own():
    data = cohort(effect=0.7)
    together = gemsdx.search(data, WIDE)
    for entry in WIDE.classifiers:
        alone = gemsdx.search(data, WIDE.replace(classifiers=entry))
        pd.testing.assert_frame_equal(
            together.by_classifier[entry.name].predictions, alone.predictions
        )


def test_a_class_absent_from_training_scores_minus_infinity():
    data = cohort()
    folds = np.where(data.codes == 1, 0, np.arange(45) % 4)
    result = gemsdx.search(data.replace(folds=folds), STUDY)
    assert np.isneginf(result.folds[0].scores[:, :, 1]).all()
    assert np.isfinite(list(result.metrics.values())).all()


def test_the_smallest_cohort_that_can_be_validated():
    result = gemsdx.search(cohort(n=4, classes=2), WIDE)
    assert len(result.predictions) == 4
    assert result.failures == []


def test_a_model_needs_only_the_genes_that_it_depends_on():
    data = cohort()
    narrow = gemsdx.search(data, STUDY.replace(normalizers="log+zscore")).model
    assert narrow.genes == narrow.selected
    assert len(narrow.genes) in GENES
    ranked = gemsdx.search(data, STUDY.replace(normalizers="rank+zscore")).model
    assert ranked.genes == data.genes
    assert len(ranked.selected) in GENES


class Stock:
    @gemsdx.hookimpl
    def register_normalizers(self):
        return [gemsdx.Plugin("t-robust", RobustScaler())]

    @gemsdx.hookimpl
    def register_selectors(self):
        return [gemsdx.Plugin("t-best", SelectKBest(), {"k": 7})]

    @gemsdx.hookimpl
    def register_classifiers(self):
        return [gemsdx.Plugin("t-lda", LinearDiscriminantAnalysis(solver="lsqr"))]


@pytest.fixture
def stock():
    with gemsdx.registered(Stock()):
        yield STUDY.replace(normalizers="t-robust", selectors="t-best")


def test_stock_estimators_fill_every_stage_and_a_failing_point_is_left_out(stock):
    data = cohort(effect=0.8)
    study = stock.replace(classifiers={"name": "t-lda", "shrinkage": [7.0, 0.5]})
    result = gemsdx.search(data, study)
    assert len(result.failures) == 1
    assert "shrinkage=7" in result.failures[0]
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)
    for tested in result.folds:
        train, test = tested.fold.train, tested.fold.test
        oracle = make_pipeline(RobustScaler(), SelectKBest(k=7), lda).fit(
            data.X[train], data.y[train]
        )
        np.testing.assert_allclose(tested.scores[1], oracle.decision_function(data.X[test]))


@pytest.mark.filterwarnings("ignore")
def test_a_failing_selection_leaves_its_neighbours_their_own_scores(stock):
    def scores(sizes):
        study = stock.replace(selectors={"name": "t-best", "k": sizes})
        return gemsdx.search(cohort(), study).folds[0].scores.reshape(len(sizes), -1)

    with_gap = scores([5, 0, 9, 20])
    assert np.isnan(with_gap[1]).all()
    np.testing.assert_allclose(with_gap[[0, 2, 3]], scores([5, 9, 20]), atol=1e-5)


def test_a_study_whose_every_configuration_fails_says_why(stock):
    with pytest.raises(GemsError, match=r"Every configuration failed.*shrinkage"):
        gemsdx.search(cohort(), stock.replace(classifiers={"name": "t-lda", "shrinkage": 7.0}))


def test_an_iteration_limit_is_reported():
    result = gemsdx.search(cohort(), STUDY.replace(classifiers={"name": "svm-ovr", "max_iter": 2}))
    assert any("iteration limit" in warning for warning in result.warnings)
    assert gemsdx.search(cohort(), STUDY).warnings == []


def test_a_study_too_large_for_memory_is_refused_and_a_tight_one_gets_fewer_threads(monkeypatch):
    data = cohort(n=4000, genes=20)
    plan = gemsdx.Plan(data, STUDY)
    monkeypatch.setattr(budget, "available_memory", lambda: budget.memory_needed(plan, 2))
    assert budget.check_memory(plan, 8) == 2
    monkeypatch.setattr(budget, "available_memory", lambda: 10**8)
    with pytest.raises(GemsError, match="GB of memory"):
        gemsdx.search(data, STUDY)


def test_a_result_survives_pickling():
    result = gemsdx.search(cohort(), STUDY)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.metrics, copy.best, copy.genes) == (result.metrics, result.best, result.genes)


def test_classes_smaller_than_the_fold_count():
    data = gemsdx.read(shared("benchmark/9_Tumors.tsv.gz"), target="class")
    result = gemsdx.search(data, STUDY.replace(design={}, selectors="none"))
    assert result.predictions.fold.value_counts().tolist() == [6] * 10
    assert result.metrics["accuracy"] > 0.45


def test_leave_one_out_can_choose_by_auc_among_few_patients():
    study = Study(metric="auc", design={"outer": "loo"})
    assert gemsdx.search(cohort(n=10, classes=2, effect=4), study).metrics["auc"] > 0.9
