import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import gemsdx
from gemsdx import simulate
from gemsdx.outcomes.survival import cox, curves

FIVE = {"outer": 5}


def patients(seed, n=80):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(n, 3))
    times = (rng.exponential(10, n) / np.exp(terms[:, 0])).round()
    return terms, times, rng.random(n) < 0.7


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_cox_and_kaplan_meier_equal_scikit_survival(seed):
    terms, times, events = patients(seed)
    oracle = CoxPHSurvivalAnalysis(alpha=0.5, tol=1e-12).fit(terms, Surv.from_arrays(events, times))
    weights, _ = cox.Cohort(times, events).fit(terms, 0.5)
    assert weights == pytest.approx(oracle.coef_, abs=1e-5)
    horizons = np.array([2.0, 7.5])
    baseline = cox.event_free(terms @ weights, times, events, horizons)
    assert baseline == pytest.approx(oracle.baseline_survival_(horizons), abs=1e-5)

    steps, shares, ends = kaplan_meier_estimator(events, times, conf_type="log-log")
    place = steps.searchsorted(7.5) - 1
    assert curves.event_free_at(times, events, 7.5) == pytest.approx(
        (shares[place], *ends[:, place])
    )


def test_strata_are_compared_only_within_themselves():
    terms, times, events = patients(0)
    strata = np.arange(80) % 2
    same = cox.Cohort(times, events, strata).fit(terms, 0)[0]
    moved = cox.Cohort(times * 9.0**strata, events, strata).fit(terms + 5 * strata[:, None], 0)[0]
    assert moved == pytest.approx(same)


def test_the_p_value_is_the_log_rank_tests():
    terms, times, events = patients(1)
    times, high = times + np.linspace(0, 0.5, 80), terms[:, 0] + terms[:, 1] > 0
    sides = (stats.CensoredData.right_censored(times[m], ~events[m]) for m in (high, ~high))
    ratio, p = curves.hazard_ratio(high, times, events, None, 1)
    assert p == pytest.approx(stats.logrank(*sides).pvalue)
    oracle = CoxPHSurvivalAnalysis().fit(high[:, None], Surv.from_arrays(events, times))
    assert ratio.value == pytest.approx(np.exp(oracle.coef_[0]), rel=0.005)


@pytest.fixture(scope="module")
def trained():
    everyone = simulate.cohort(1700, 80, outcome="survival", markers=15)
    study = gemsdx.Study(design=FIVE, horizons=[24, 12])
    return gemsdx.search(everyone.take(np.arange(200)), study), everyone.take(np.arange(200, 1700))


def test_new_patients_fare_as_they_were_told(trained):
    result, new = trained
    X = new.X[:, result.model.inputs]
    said = result.caller(X)
    assert said.risk == pytest.approx(result.model.predict(X))
    assert np.bincount(said.risk_group) / len(X) == pytest.approx(1 / 3, abs=0.08)
    for group in range(3):
        own = said.risk_group == group
        observed = [curves.event_free_at(new.y[own], new.events[own], t).value for t in (12, 24)]
        assert said.event_free[own].mean(axis=0) == pytest.approx(observed, abs=0.1)
    names = [each["name"] for each in result.caller.description["columns"]]
    assert names == ["risk", "risk_group", "status", "event_free_12", "event_free_24"]


def test_the_figures_agree_with_the_table_of_calls(trained):
    found = trained[0].assessment
    calls = found.calls
    assert {k: v.value for k, v in found.intervals.items()} == pytest.approx(trained[0].metrics)
    for name, group in found.groups.items():
        own = calls[calls.risk_group == name]
        assert (group["patients"], group["events"]) == (len(own), own.event.sum())
    assert found.better_than_chance
    assert found.hazard_ratio["ratio"].low > 1
    assert found.baseline["metrics"]["c-index"] == 0.5
    briers = [each["intervals"]["brier"].value for each in found.by_horizon]
    assert np.mean(briers) == pytest.approx(found.intervals["brier"].value)
    assert np.mean(briers) < found.baseline["metrics"]["brier"]
    assert "c-index" not in found.by_horizon[0]["intervals"]
    assert "doubled" in " ".join(found.sentences)


@pytest.mark.parametrize(
    ("change", "study", "message"),
    [
        (lambda d: d.replace(events=np.arange(40) < 3), {}, "at least 8 training patients"),
        (lambda d: d.replace(y=np.ones(40)), {}, "Every time is 1"),
        (lambda d: d, {"horizons": [1e4]}, "Give earlier `horizons=`"),
        (lambda d: d, {"sensitivity": 0.9}, "`sensitivity=` is for classes"),
        (lambda d: gemsdx.Dataset(d.X, d.events), {"horizons": [5]}, "is for survival"),
    ],
)
def test_what_cannot_be_learned_is_refused(change, study, message):
    with pytest.raises(gemsdx.GemsError, match=message):
        gemsdx.Plan(change(simulate.cohort(40, 20, outcome="survival")), gemsdx.Study(**study))


@pytest.mark.parametrize(
    ("times", "events", "study"),
    [
        (np.arange(16.0) // 8, np.ones(16), {"design": {"outer": "loo", "inner": 2}}),
        (np.arange(16.0), np.arange(16) < 8, {"metric": "brier", "design": {"outer": 3}}),
        (np.arange(16.0) * 1e-4, np.arange(16) >= 8, {"design": {"outer": 4, "inner": 2}}),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_and_tied_cohorts_are_assessed(times, events, study):
    data = gemsdx.Dataset(simulate.cohort(16, 20).X, times, events=events)
    result = gemsdx.search(data, gemsdx.Study(**study))
    json.dumps(result.assessment.to_dict(), allow_nan=False)
    assert "nan" not in " ".join(result.assessment.sentences)
    assert "few-events" in [check.name for check in result.assessment.checks]
    assert all(np.isfinite(part).all() for part in result.caller(data.X[:, result.model.inputs]))


def test_a_model_of_two_platforms_still_divides_its_patients_into_thirds():
    parts = simulate.labs(
        simulate.cohort(160, 60, outcome="survival"), ["log", "ratios"], lacking=0
    )
    X, y, events = (np.concatenate([getattr(p, k) for p in parts]) for k in ("X", "y", "events"))
    data = gemsdx.Dataset(X, y, events=events, cohorts=np.arange(160) // 80)
    caller = gemsdx.search(data, gemsdx.Study(task="build", panel=10)).caller
    said = caller(X[:, caller.model.inputs])
    groups = said.risk_group[said.status == 0]
    assert np.bincount(groups) / len(groups) == pytest.approx([1 / 3] * 3, abs=0.03)
    assert said.risk[said.status == 0].mean() == pytest.approx(0, abs=1e-9)
