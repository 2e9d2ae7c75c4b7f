"""Several cohorts in one run: the recipe's plugins, each cohort's figures, and no leak."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

import gemsdx
from gemsdx import TrainingSet, simulate
from gemsdx_plugins.assays import portable
from gemsdx_plugins.assays.effects import effects


def joined(labs):
    events = None if labs[0].events is None else np.concatenate([lab.events for lab in labs])
    return gemsdx.Dataset(
        np.vstack([lab.X for lab in labs]),
        np.concatenate([lab.y for lab in labs]),
        events=events,
        genes=labs[0].genes,
        cohorts=np.repeat(list("abcd")[: len(labs)], [len(lab.X) for lab in labs]),
    )


@pytest.fixture(scope="module")
def labs():
    platforms = ["log", "counts", "linear", "log", "ratios"]
    return simulate.labs(simulate.cohort(200, 200, 2, effect=1.5), platforms, lacking=0, bias=0.4)


@pytest.fixture(scope="module")
def result(labs):
    return gemsdx.search(joined(labs[:3]), threads=1)


def test_each_cohort_gets_its_own_figures_beside_those_within_cohorts(result):
    assert result.study.design.outer == "cohort"
    rows, found = result.predictions, result.cohorts
    for cohort in found.each:
        own = rows[rows.fold == cohort.name]
        value, low, high = cohort.intervals["balanced-accuracy"]
        assert cohort.samples == len(own) == 40
        assert value == pytest.approx(balanced_accuracy_score(own.truth, own.prediction))
        assert low < value == cohort.metrics["balanced-accuracy"] <= high
    ordinary = gemsdx.search(result.data, gemsdx.Study(design={"outer": 5}), threads=1)
    assert found.within["balanced-accuracy"].value == ordinary.metrics["balanced-accuracy"]
    assert result.metrics["balanced-accuracy"] > 0.85


def test_logarithms_and_linear_values_get_one_answer_and_ratios_none(result, labs):
    X = labs[3].X[:, result.model.inputs].copy()
    X[::2, ::9] = np.nan
    logs, linear = result.caller(X), result.caller(2**X * 7)
    np.testing.assert_allclose(logs.probabilities, linear.probabilities)
    np.testing.assert_array_equal(logs.status, linear.status)
    assert np.mean(logs.status == 0) > 0.4
    assert np.all(result.caller(labs[4].X[:, result.model.inputs]).status == 2)


def test_a_held_out_cohort_changes_nothing_fitted_for_it(result):
    data, out = result.data, result.data.cohorts == "b"
    y = np.where(out, np.random.default_rng(0).permutation(data.y), data.y)
    changed = gemsdx.search(data.replace(y=y), threads=1)
    np.testing.assert_array_equal(changed.folds[1].scores, result.folds[1].scores)
    before, after = (each.assessment.outer for each in (result, changed))
    np.testing.assert_array_equal(before.status[out], after.status[out])
    np.testing.assert_array_equal(before.probabilities[out], after.probabilities[out])
    assert not np.allclose(changed.folds[0].scores, result.folds[0].scores)


def test_a_class_of_one_cohort_is_named_and_batches_get_the_same_table(labs):
    data = joined([labs[0], labs[3], labs[4]])
    y = np.where((data.cohorts == "c") & (data.codes == 0), "rare", data.y)
    data = data.replace(y=y, cohorts=None, batches=data.cohorts)
    found = gemsdx.search(data, gemsdx.Study(design={"outer": "batch"}), threads=1).cohorts
    assert [each.name for each in found.each] == ["a", "b", "c"]
    assert "one batch only: rare (from c)" in found.sentences[-1]


@pytest.mark.parametrize(("outcome", "metric"), [("survival", "c-index"), ("continuous", "r2")])
def test_other_outcomes_travel_too(outcome, metric):
    cohort = simulate.cohort(180, 150, outcome=outcome)
    found = gemsdx.search(joined(simulate.labs(cohort, lacking=0, bias=0.3)), threads=1).cohorts
    assert np.mean([each.metrics[metric] for each in found.each]) > (0.62 if "-" in metric else 0.3)


def test_a_gene_whose_effect_disagrees_gets_little_weight():
    rng, y, cohorts = np.random.default_rng(0), np.arange(120) % 2, np.arange(120) // 40
    X = rng.normal(size=(120, 3)) + 50 * cohorts[:, None]
    X[:, 1] += 1.5 * y
    X[:, 2] += y * np.array([6, 0.5, -2])[cohorts]
    (selector := portable.Agreeing()).learn(TrainingSet.of(X, y, cohorts=cohorts))
    assert selector.genes_[0] == 1
    assert selector.weights_[0] > 1.5 * selector.weights_[1]


def test_a_cohorts_level_does_not_depend_on_its_class_mix():
    y, cohorts = (
        np.array([0] * 9 + [1] + [0] * 2 + [1] * 8 + [1] * 5),
        np.repeat(range(3), [10, 10, 5]),
    )
    X = (np.array([1.0, 7, -4])[cohorts] + 3 * y)[:, None]
    levels = (effects(TrainingSet.of(X, y, cohorts=cohorts)).levels @ X)[:, 0]
    np.testing.assert_allclose(levels - levels[0], [0, 6, -5], atol=1e-4)


def test_cohort_ridge_is_ridge_on_centred_cohorts(monkeypatch):
    monkeypatch.setattr(portable, "_IGNORED_FOR_NUMBERS", 0)
    rng, cohorts = np.random.default_rng(0), np.arange(30) // 15
    X, y = rng.normal(size=(30, 50)) + cohorts[:, None], np.tile(rng.normal(size=15), 2)
    (fitted := portable.CohortRidge(0.5)).learn(TrainingSet.of(X, target=y, cohorts=cohorts))
    centred = X - np.array([X[cohorts == c].mean(axis=0) for c in (0, 1)])[cohorts]
    oracle = Ridge(alpha=0.5 * centred.var(axis=0).sum()).fit(centred, y)
    new = rng.normal(size=(5, 50))
    np.testing.assert_allclose(fitted.scores(new)[:, 0], oracle.predict(new - X.mean(0)), atol=1e-5)


def test_every_training_cohort_has_the_same_mean_risk():
    cohort = simulate.cohort(120, 60, outcome="survival", clinical=True)
    labs = simulate.labs(cohort, ["log", "ratios"], lacking=0)
    ages = np.concatenate([lab.columns["age"] - lab.columns["age"].mean() for lab in labs])
    data = joined(labs).replace(columns={"age": ages}, clinical=["age"])
    model = gemsdx.search(data, gemsdx.Study(panel=10, task="build"), threads=1).model
    risks = model.scores(np.column_stack([data.X[:, model.inputs], ages]))[:, 0]
    assert abs(risks[:60].mean() - risks[60:].mean()) < 0.05 * risks.std()


def test_survival_targets_are_martingale_residuals():
    times, events = np.array([1.0, 2, 2, 3]), np.array([True, True, False, True])
    found = effects(TrainingSet.of(np.eye(4), target=times, events=events)).targets[:, 0]
    np.testing.assert_allclose(found, events - np.array([1 / 4, 7 / 12, 7 / 12, 19 / 12]))
