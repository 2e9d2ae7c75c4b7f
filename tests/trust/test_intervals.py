import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gemsdx
from gemsdx.catalog.discovery import catalog
from gemsdx.outcomes.classes.resampling import ClassResampler
from support import cohort


def plain(n):
    return ClassResampler(np.arange(n), np.arange(n), seed=0, crossed=False)


def predictions(scores, truth):
    rows = np.arange(len(truth))
    return gemsdx.Predictions(scores[None], truth, rows * 0, rows, np.ones((1, len(rows))))


def ends(name, stated, resampler):
    metric = catalog().find("metrics", name)
    return resampler.ends(metric, metric.function(stated)[0], [stated])


@given(st.integers(20, 200), st.floats(0, 1))
def test_a_plain_test_set_gets_clopper_and_pearsons_interval(n, share):
    right = np.arange(n) < round(n * share)
    exact = stats.binomtest(int(right.sum()), n).proportion_ci()
    close = pytest.approx(tuple(exact), abs=0.1 * (exact.high - exact.low))
    assert plain(n).share(np.arange(n), right)[1:] == close
    truth = np.arange(n) % 3
    stated = predictions(np.eye(3)[np.where(right, truth, (truth + 1) % 3)], truth)
    assert tuple(ends("accuracy", stated, plain(n))) == close


def test_a_perfect_class_gets_the_interval_of_its_own_size():
    truth = np.repeat([0, 1], [90, 10])
    low, high = ends("sensitivity", predictions(np.eye(2)[truth], truth), plain(100))
    assert low == pytest.approx([0.025 ** (1 / 90), 0.025 ** (1 / 10)], abs=0.025)
    assert high == pytest.approx(1)


def test_copies_of_a_patient_add_no_certainty():
    right = np.arange(40) < 30
    copies = ClassResampler(np.arange(40).repeat(5), np.arange(200), seed=0, crossed=False)
    once = plain(40).share(np.arange(40), right)
    assert copies.share(np.arange(200), right.repeat(5)) == pytest.approx(once, abs=1e-5)


def test_the_auc_interval_agrees_with_delongs():
    truth = np.arange(300) % 2
    margin = np.random.default_rng(0).normal(size=300) + truth
    wins = margin[truth == 1][:, None] > margin[truth == 0]
    error = np.sqrt((wins.mean(axis=0).var(ddof=1) + wins.mean(axis=1).var(ddof=1)) / 150)
    low, high = ends("auc", predictions(np.column_stack([-margin, margin]), truth), plain(300))
    assert low < wins.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.3)


def test_rci_of_guesses_is_not_shown_as_above_zero():
    rng = np.random.default_rng(0)
    assert (
        ends("rci", predictions(rng.normal(size=(90, 6)), np.arange(90) % 6), plain(90))[0] < 0.02
    )


def test_intervals_cover_chance_on_noise():
    study = gemsdx.Study(design={"outer": 5})
    found = [
        gemsdx.search(cohort(40, 30, 2, 0, seed), study, threads=1).assessment.intervals["accuracy"]
        for seed in range(60)
    ]
    assert np.mean([low <= 0.5 <= high for _, low, high in found]) >= 0.9
    assert np.mean([high - low for _, low, high in found]) < 0.42


def test_repeats_do_not_narrow_an_interval():
    data = cohort(60, effect=1)
    one, many = (
        gemsdx.search(data, gemsdx.Study(design={"repeats": n})).assessment.intervals["accuracy"]
        for n in (1, 6)
    )
    assert many.high - many.low > 0.75 * (one.high - one.low)


def test_no_errors_is_not_certainty():
    result = gemsdx.search(cohort(30, effect=6))
    found = result.assessment
    assert result.metrics["accuracy"] == 1
    assert found.intervals.keys() == result.metrics.keys()
    for name in ("accuracy", "balanced-accuracy", "auc", "mcc", "rci"):
        assert 0.5 < found.intervals[name].low < 0.93, name
        assert found.intervals[name].high == pytest.approx(1), name


def test_a_missed_class_is_named_beside_the_baseline():
    data = cohort(100, classes=10, effect=0)
    data = data.replace(y=np.where(data.y == "type0", "rare", "common"))
    found = gemsdx.search(data).assessment
    assert found.baseline["class"] == "common"
    expected = {"accuracy": 0.9, "balanced-accuracy": 0.5, "auc": 0.5, "mcc": 0, "rci": 0}
    expected["log-loss"] = stats.entropy([0.9, 0.1])
    assert {k: found.baseline["metrics"][k] for k in expected} == pytest.approx(expected, abs=1e-9)
    assert list(found.missed) == ["rare"]
    text = " ".join(found.sentences)
    assert "Mostly missed: rare" in text
    assert "not clearly better" in text


def test_task_one_shows_no_estimate():
    found = gemsdx.search(cohort(), gemsdx.Study(task="build")).assessment
    assert found.intervals == found.calling == {}
    assert found.calls.empty
    assert "%" not in json.dumps(found.to_dict(), allow_nan=False)


def test_a_log_loss_without_errors_allows_for_one():
    result = gemsdx.search(cohort(40, classes=2, effect=4))
    assert result.metrics["accuracy"] == 1
    loss = result.assessment.intervals["log-loss"]
    doubt = 1 - result.assessment.outer.probabilities.max(axis=1)
    assert loss.high > loss.value + 0.9 * -np.log(np.median(doubt)) / 41


def test_the_curves_agree_with_counting():
    found = gemsdx.search(
        cohort(60, classes=2, effect=0.8), gemsdx.Study(positive="type1")
    ).assessment
    chances, sick = found.outer.probabilities[:, 1], found.truth == 1
    curve = found.roc["type1"]
    area = np.mean(chances[sick][:, None] > chances[~sick])
    assert np.trapezoid(curve["true"], curve["false"]) == pytest.approx(area)
    benefit, acts = found.decision_curve, chances >= 0.2
    assert benefit["threshold"][19] == 0.2
    assert benefit["model"][19] == pytest.approx(
        (np.sum(acts & sick) - np.sum(acts & ~sick) / 4) / 60
    )
    assert benefit["all"][19] == pytest.approx(0.5 - 0.5 / 4)
