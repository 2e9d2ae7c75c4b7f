import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_score, recall_score

import gemsdx
from gemsdx.outcomes.classes import binary, operating
from support import cohort

CLASSES = np.array(["healthy", "sick"])


def held_out(margins, truth):
    rows = np.arange(len(truth))
    return gemsdx.Predictions(np.column_stack([-margins, margins])[None] / 2, truth, rows * 0, rows)


@pytest.mark.parametrize(
    ("classes", "settings", "message"),
    [
        (2, {"sensitivity": 0.9}, "Set `positive=` to one of: type0, type1"),
        (2, {"prevalence": 0.1}, "Set `positive=`"),
        (2, {"positive": "typ1"}, "Did you mean 'type1'"),
        (3, {"positive": "type1"}, "needs two classes"),
    ],
)
def test_bad_settings_are_refused_before_the_search(classes, settings, message):
    with pytest.raises(gemsdx.GemsError, match=message):
        gemsdx.Plan(cohort(classes=classes), gemsdx.Study(**settings))


@pytest.mark.parametrize(
    ("given_as", "classes"), [(" SICK", CLASSES), (1, [0, 1]), (1, [0.0, 1.0]), ("a", ["A", "a"])]
)
def test_the_positive_class_is_found_as_people_type_it(given_as, classes):
    assert operating.positive_class(gemsdx.Study(positive=given_as), np.array(classes)) == 1


@given(st.integers(0, 999), st.floats(0.5, 0.99), st.sampled_from([0, 3]))
def test_the_threshold_reaches_the_target_and_wastes_no_control(seed, target, decimals):
    truth = np.arange(80) % 2
    margins = (np.random.default_rng(seed).normal(size=80) + truth).round(decimals)
    study = gemsdx.Study(positive="sick", sensitivity=target)
    above = margins + operating.offsets(study, CLASSES, held_out(margins, truth))[1] > 0
    assert above[truth == 1].mean() >= target
    needed = np.quantile(margins[truth == 1], 1 - target, method="weibull")
    needed = min(needed, np.sort(margins[truth == 1])[int(40 * (1 - target) + 1e-9)]) - 1e-6
    assert (margins[above & (truth == 0)] >= needed).all()


def test_a_prevalence_is_logistic_regression_with_another_prior():
    truth = (np.arange(4000) % 4 == 0).astype(int)
    margins = np.random.default_rng(0).normal(size=4000) + 1.5 * truth
    study = gemsdx.Study(positive="sick", prevalence=0.02)
    slope, shifts = operating.at_prevalence(study, CLASSES, held_out(margins, truth))
    oracle = LogisticRegression(C=1e9).fit(margins[:, None], truth)
    intercept = oracle.intercept_[0] + np.log(0.02 / 0.98 * 3)
    assert (slope, slope * shifts[1]) == pytest.approx((oracle.coef_[0, 0], intercept), rel=0.01)


@pytest.mark.parametrize("prevalence", [None, 0.03])
def test_pr_auc_agrees_with_scikit_learn(prevalence):
    truth = np.arange(90) % 3 // 2
    margins = (np.random.default_rng(0).normal(size=90) + truth).round(1)
    weights = prevalence and np.where(truth, prevalence / 30, (1 - prevalence) / 60)
    expected = average_precision_score(truth, margins, sample_weight=weights)
    assert binary.average_precision(held_out(margins, truth), 1, prevalence) == pytest.approx(
        expected
    )


@pytest.fixture(scope="module")
def screening():
    everyone = cohort(4400, 30, classes=5, effect=0.7)
    everyone = everyone.replace(y=np.where(everyone.y == "type0", "sick", "healthy"))
    return everyone.take(np.arange(400)), everyone.take(np.arange(400, 4400))


def search(data, **settings):
    ridge = {"name": "ridge", "kernel": "linear", "penalty": 0.2, "readout": "plain"}
    return gemsdx.search(data, gemsdx.Study(positive="sick", classifiers=ridge, **settings))


def test_the_model_keeps_the_target_sensitivity_on_new_patients(screening):
    data, new = screening
    usual, result = search(data), search(data, sensitivity=0.9)
    assert usual.assessment.binary.metrics["sensitivity"].value < 0.6
    assert result.metrics["log-loss"] == pytest.approx(usual.metrics["log-loss"])
    caller = result.caller
    X = new.X[:, caller.model.inputs]
    prediction = caller.model.classes[caller(X).prediction]
    assert (prediction == result.model.predict(X)).all()
    assert recall_score(new.y, prediction, pos_label="sick") == pytest.approx(0.9, abs=0.07)

    figures, rows = result.assessment.binary.metrics, result.predictions
    for name, score, label in (
        ("sensitivity", recall_score, "sick"),
        ("specificity", recall_score, "healthy"),
        ("ppv", precision_score, "sick"),
        ("npv", precision_score, "healthy"),
    ):
        value, low, high = figures[name]
        assert low < value < high
        assert value == pytest.approx(score(rows.truth, rows.prediction, pos_label=label))


def test_probabilities_and_predictive_values_are_at_the_prevalence(screening):
    data, new = screening
    result = search(data, prevalence=0.6)
    caller = result.caller
    calls = caller(new.X[:, caller.model.inputs])
    assert (calls.prediction == calls.probabilities.argmax(axis=1)).all()
    weights = np.where(new.y == "sick", 0.6 / 0.2, 0.4 / 0.8)
    assert np.average(calls.probabilities[:, 1], weights=weights) == pytest.approx(0.6, abs=0.05)
    figures = {name: each.value for name, each in result.assessment.binary.metrics.items()}
    found, alarms = 0.6 * figures["sensitivity"], 0.4 * (1 - figures["specificity"])
    assert figures["ppv"] == pytest.approx(found / (found + alarms))
    assert result.assessment.calibration["error"] < 0.08


@pytest.mark.parametrize("cases", [12, 18, 20, 27, 60])
def test_any_number_of_cases_aims_at_the_same_sensitivity(cases):
    """So the folds, which have fewer cases, describe the final model."""
    rng, truth = np.random.default_rng(0), np.arange(cases + 400) < cases
    study, missed = gemsdx.Study(positive="sick", sensitivity=0.9), []
    for _ in range(300):
        missed.append(
            -operating.offsets(study, CLASSES, held_out(rng.random(len(truth)), truth))[1]
        )
    assert np.mean(missed) == pytest.approx(0.1, abs=0.015)
