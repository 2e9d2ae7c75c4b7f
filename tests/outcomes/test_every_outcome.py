"""What holds whatever is predicted."""

import json

import numpy as np
import pytest

import gemsdx
from gemsdx import outcomes, simulate
from gemsdx.trust.calling import UNFAMILIAR
from gemsdx.trust.limits import CAUSES

FOLDS = np.arange(60) % 4
SELECTORS = {"survival": "cox-score", "continuous": "correlation"}


def selecting(outcome, **more):
    return gemsdx.Study(selectors={"name": SELECTORS[outcome], "genes": [5, 20]}, **more)


@pytest.fixture(scope="module", params=gemsdx.OUTCOMES)
def trained(request):
    """A model with clinical inputs, and a new cohort as it takes them."""
    everyone = simulate.cohort(700, 60, 2, outcome=request.param, markers=10, clinical=True)
    everyone = everyone.replace(clinical=["age"])
    result = gemsdx.search(everyone.take(np.arange(100)), gemsdx.Study(design={"outer": 5}))
    new = everyone.take(np.arange(100, 700))
    return result, new, np.column_stack([new.X[:, result.model.inputs], new.columns["age"]])


def test_a_new_cohort_confirms_the_estimate(trained):
    result, new, X = trained
    description = json.loads(json.dumps(result.caller.description, allow_nan=False))
    truth = new.codes if new.outcome == "classes" else None
    found = outcomes.evaluate(description, result.caller(X)._asdict(), new, np.arange(600), truth)
    assert found.intervals.keys() == result.metrics.keys()
    stated, there = (each.intervals[found.headline] for each in (result.assessment, found))
    assert stated.low < there.value < stated.high
    assert there.high - there.low < stated.high - stated.low
    assert found.better_than_chance
    assert found.calling["unfamiliar"].value < 0.08
    assert "On these 600 samples" in found.to_dict()["sentences"][0]
    if new.outcome == "continuous":
        assert found.calling["coverage"].value == pytest.approx(0.9, abs=0.06)


def test_clinical_columns_genes_and_both_stand_side_by_side(trained):
    result = trained[0]
    added, name = result.assessment.covariates, result.assessment.headline
    alone = gemsdx.search(result.data.replace(clinical=[]), gemsdx.Study(design={"outer": 5}))
    figures = {key: each.value for key, each in added.metrics[name].items()}
    assert figures["both"] == pytest.approx(result.metrics[name])
    assert figures["genes"] == pytest.approx(alone.metrics[name])
    assert figures["gain"] == pytest.approx(figures["both"] - figures["clinical"])
    assert added.in_model
    assert added.adds == (list(added.metrics.values())[-1]["gain"].low > 0)
    assert figures["gain"] > 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_wild_value_makes_one_unfamiliar_row(trained):
    result, _, X = trained
    wild = X[:5].copy()
    wild[0, 3], wild[1, 3], wild[2, -1] = 1e308, -1e20, X[2, -1] * 365
    usual, said = result.caller(X[:5]), result.caller(wild)
    assert (said.status[:3] == UNFAMILIAR).all()
    assert [list(CAUSES)[c] for c in said.cause[[0, 2]]] == ["scale", "clinical"]
    for before, after in zip(usual, said, strict=True):
        assert np.isfinite(after).all()
        assert after[3:] == pytest.approx(before[3:])


def test_a_sample_without_most_genes_gets_no_answer(trained):
    result, _, X = trained
    gapped = X[:50].copy()
    gapped[:, :50] = np.nan
    assert (result.caller(gapped).status != 0).all()


def test_a_rule_survives_json(trained):
    caller, X = trained[0].caller, trained[2][:50]
    rule = outcomes.rule_from_data(json.loads(json.dumps(caller.rule.to_data(), allow_nan=False)))
    for before, after in zip(caller(X), rule.call(caller.evidence(X)), strict=True):
        np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("outcome", SELECTORS)
def test_genes_selected_for_an_unrelated_outcome_predict_nothing(outcome):
    found = []
    for seed in range(12):
        data = simulate.cohort(50, 300, outcome=outcome, effect=0, seed=seed)
        result = gemsdx.search(data, selecting(outcome, design={"outer": 4}), threads=1)
        found.append(result.metrics[result.study.metric])
    if outcome == "survival":
        assert np.mean(found) == pytest.approx(0.5, abs=0.06)
    else:
        assert np.mean(found) < 0


@pytest.mark.parametrize("outcome", SELECTORS)
def test_a_fold_learns_nothing_from_its_test_samples(outcome):
    data = simulate.cohort(60, 40, outcome=outcome, markers=8, clinical=True)
    data = data.replace(folds=FOLDS, clinical=["age", "stage"])
    data.X[::5, :3] = np.nan
    horizons = [10, 20] if outcome == "survival" else None
    study, own = selecting(outcome, design={"outer": 4}, horizons=horizons), FOLDS == 0
    X, y = data.X.copy(), np.where(own, data.y[::-1] * 3, data.y)
    X[np.flatnonzero(own)[3:]] += np.random.default_rng(0).normal(0, 2, (12, 40))
    changed = data.replace(X=X, y=y, events=horizons and data.events ^ own)
    before, after = (gemsdx.search(each, study).assessment.outer for each in (data, changed))
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(new[:3], old[:3], rtol=1e-5, atol=1e-7)
    assert not np.allclose(before.scores[15:], after.scores[15:], atol=1e-3)


def test_missing_genes_widen_a_patients_interval():
    data = simulate.cohort(60, 40, outcome="continuous", markers=20)
    caller = gemsdx.search(data, gemsdx.Study(task="build")).caller
    X = data.X[[0, 0]][:, caller.model.inputs]
    X[1, :4] = np.nan
    said = caller(X)
    whole, gapped = said.high - said.low
    assert whole == pytest.approx(2 * caller.linear["above"])
    assert gapped > 1.05 * whole


@pytest.mark.parametrize("outcome", SELECTORS)
def test_the_outcome_among_the_genes_or_a_batch_that_follows_it_is_named(outcome):
    data = simulate.cohort(80, 40, outcome=outcome, effect=0)
    data.X[:, 7] = data.y
    plate = np.where(data.y > np.median(data.y), "P1", "P2")
    found = gemsdx.search(data.replace(columns={"plate": plate})).assessment
    checks = {check.name: check.subjects for check in found.checks}
    assert (checks["giveaway"], checks["batch"]) == ([data.genes[7]], ["P1", "P2"])
    assert "'plate'" in found.sentences[0]


def test_a_number_that_cannot_be_learned_is_refused():
    X = simulate.cohort(12, 20).X
    with pytest.raises(gemsdx.GemsError, match="at least 10 training patients"):
        gemsdx.Plan(gemsdx.Dataset(X[:8], np.arange(8) + 0.5))
    with pytest.raises(gemsdx.GemsError, match=r"has the value 0\.5"):
        gemsdx.Plan(gemsdx.Dataset(X, np.full(12, 0.5), outcome="continuous"))
