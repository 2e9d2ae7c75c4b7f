import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx import simulate
from gemsdx.outcomes.classes.calling import ClassRule
from gemsdx.trust import conformal
from gemsdx.trust.calling import AMBIGUOUS, CALLED, UNFAMILIAR, Evidence
from gemsdx.trust.limits import CAUSES, Limits
from gemsdx.trust.novelty import DISTANCE
from support import cohort, shared

PANEL = {
    "normalizers": ["minmax", "zscore"],
    "selectors": {"name": "bw", "genes": [10, 20]},
    "classifiers": {"name": "svm-ovr", "kernel": "linear", "C": [1, 10]},
}


def build(data, **study):
    caller = gemsdx.search(data, gemsdx.Study(**{"task": "build"} | study)).caller
    return lambda X: caller(X[:, caller.model.inputs])


@pytest.fixture(scope="module", params=[{}, PANEL], ids=["default", "panel"])
def deployed(request):
    """A model of three classes, new samples of those, and samples of a fourth."""
    everyone = cohort(1600, 300, classes=4, effect=3)
    known = everyone.take(everyone.y != "type3")
    call = build(known.take(np.arange(150)), **request.param)
    return call, known.take(np.arange(150, 1200)), everyone.X[everyone.y == "type3"]


def test_ordinary_samples_are_familiar_and_mostly_called(deployed):
    call, new, _ = deployed
    calls = call(new.X)
    assert np.mean(calls.status == UNFAMILIAR) < 0.07
    assert np.mean(calls.status == CALLED) > 0.8
    assert calls.probabilities.sum(axis=1) == pytest.approx(1)
    assert (calls.probabilities.argmax(axis=1) == calls.prediction).all()
    assert calls.plausible[np.arange(len(new.X)), calls.prediction].all()
    assert (calls.plausible[calls.status == CALLED].sum(axis=1) == 1).all()
    assert (calls.plausible[calls.status == AMBIGUOUS].sum(axis=1) > 1).all()
    assert ((calls.novelty > 1) == (calls.status == UNFAMILIAR)).all()


def test_an_unknown_class_is_unfamiliar(deployed):
    call, _, foreign = deployed
    calls = call(foreign)
    assert np.mean(calls.status == UNFAMILIAR) > 0.7
    assert np.mean(calls.status == CALLED) < 0.1
    assert list(CAUSES)[np.bincount(calls.cause[calls.status == UNFAMILIAR]).argmax()] == "class"


@pytest.mark.parametrize(
    "change",
    [
        np.exp2,
        lambda X: np.log2(np.abs(X)),
        lambda X: X + 3,
        lambda X: (X - X.mean(axis=0)) / X.std(axis=0),
        lambda X: X.mean(axis=0) + 0.1 * (X - X.mean(axis=0)),
        lambda X: X + np.random.default_rng(0).normal(0, 3, X.shape[1]),
        np.zeros_like,
    ],
    ids=["linear", "log", "shifted", "z-scores", "squeezed", "probes", "zeros"],
)
def test_another_scale_or_platform_is_unfamiliar(deployed, change):
    call, new, _ = deployed
    assert np.mean(call(change(new.X)).status == UNFAMILIAR) > 0.95


def test_a_sample_alone_gets_its_answer_in_a_batch(deployed):
    call, new, _ = deployed
    X = new.X[:8].copy()
    X[[1, 4, 5], :7] = np.nan
    together = call(X)
    for i in range(len(X)):
        for alone, among in zip(call(X[[i]]), together, strict=True):
            np.testing.assert_allclose(alone[0] * 1.0, among[i] * 1.0, atol=1e-9)


def test_missing_values_stop_a_call_only_if_they_matter(deployed):
    call, new, _ = deployed
    X = new.X[call(new.X).status == CALLED][:200]
    unimportant, markers = X.copy(), X.copy()
    unimportant[:, 50:60], markers[:, :15] = np.nan, np.nan
    assert np.mean(call(unimportant).status == CALLED) > 0.95
    assert not (call(markers).status == CALLED).any()
    assert not (call(X * np.nan).status == CALLED).any()
    assert not call(X).undecided.any()


def test_a_confident_answer_that_rests_on_the_fill_is_not_called():
    data = cohort(120, 20, classes=6, effect=0)
    data = data.replace(y=np.where(data.y == "type0", "rare", "common"))
    data.X[data.y == "rare", 0] += 15
    X = data.X[data.y == "rare"].copy()
    X[:, 0] = np.nan
    calls = build(data)(X)
    assert (calls.prediction == 0).all()
    assert not (calls.status == CALLED).any()
    assert calls.undecided.mean() > 0.5


def test_sequencing_depth_is_not_another_scale():
    everyone = simulate.cohort(200, 400, counts=True, effect=2)
    call = build(everyone.take(np.arange(100)))
    assert np.mean(call(everyone.X[100:] * 20).status == UNFAMILIAR) < 0.1
    assert (call(np.log2(everyone.X[100:] + 1)).status == UNFAMILIAR).all()


def test_genes_selected_from_noise_do_not_make_new_samples_unfamiliar():
    """Distances within the training set would be too small: the genes were picked for that."""
    shares = []
    for seed in range(6):
        everyone = cohort(240, 3000, classes=2, effect=0, seed=seed)
        call = build(everyone.take(np.arange(40)), **PANEL)
        shares.append(np.mean(call(everyone.X[40:]).status == UNFAMILIAR))
    assert np.mean(shares) < 0.07


@given(st.integers(19, 200), st.sampled_from([0.8, 0.9, 0.95]), st.integers(0, 99))
def test_the_conformal_quantile_is_the_least_that_keeps_the_promise(n, share, seed):
    values = np.random.default_rng(seed).normal(size=n)
    rank = np.sum(values <= conformal.upper_bound(values, np.arange(n), share))
    assert (rank - 1) / (n + 1) < share <= rank / (n + 1) + 1e-12


def test_a_rare_class_is_covered_on_its_own():
    data = cohort(600, 30, classes=10, effect=0.5)
    data = data.replace(y=np.where(data.y == "type0", "rare", "common"))
    found = gemsdx.search(data, gemsdx.Study(**PANEL)).assessment
    assert "rare" in found.missed
    assert 0.85 <= found.by_class["rare"]["coverage"].value <= 0.97
    assert found.by_class["common"]["coverage"].value >= 0.87
    assert found.calibration["error"] < 0.05


def test_the_summary_agrees_with_the_table_of_calls():
    result = gemsdx.search(cohort(60, effect=1), gemsdx.Study(design={"repeats": 2}))
    found, calls = result.assessment, result.assessment.calls
    assert calls[result.predictions.columns].equals(result.predictions)
    assert (calls.filter(like="p_").idxmax(axis=1) == "p_" + calls.prediction).all()
    called = calls[calls.status == "called"]
    own = [row[f"p_{row.truth}"] for _, row in calls.iterrows()]
    assert -np.log(own).mean() == pytest.approx(result.metrics["log-loss"])
    assert found.calling["called"].value == len(called) / len(calls)
    assert found.calling["accuracy_called"].value == np.mean(called.truth == called.prediction)
    covered = [truth in kept for truth, kept in zip(calls.truth, calls.plausible, strict=True)]
    assert found.calling["coverage"].value == np.mean(covered)


@pytest.mark.parametrize("gaps", [False, True])
def test_an_outer_fold_is_called_as_the_model_of_its_training_samples_would(gaps):
    data = cohort(50, effect=1.2, folds=np.arange(50) % 5)
    if gaps:
        data.X[::3, :4] = np.nan
    result = gemsdx.search(data, gemsdx.Study(design={"outer": 5}, **PANEL))
    fold = result.folds[0].fold
    study = gemsdx.Study(design={"outer": 4}, task="build", **PANEL)
    caller = gemsdx.search(data.take(fold.train), study).caller
    expected = caller(data.X[np.ix_(fold.test, caller.model.inputs)])
    for name in ("probabilities", "plausible", "status", "novelty", "undecided"):
        got = getattr(result.assessment.outer, name)[: len(fold.test)]
        np.testing.assert_allclose(
            got * 1.0, getattr(expected, name) * 1.0, atol=5e-3, err_msg=name
        )
    selected = result.assessment.fold_genes[0].columns
    assert [data.genes[j] for j in selected] == caller.model.selected


@pytest.mark.parametrize(
    ("extra", "study"),
    [
        ({}, {"design": {"outer": "loo"}}),
        (
            {},
            {
                "design": {"outer": "loo", "inner": 3},
                "metric": "auc",
                "positive": "b",
                "sensitivity": 0.9,
            },
        ),
        ({"folds": ["test"] + ["train"] * 11}, {"positive": "b", "prevalence": 0.1}),
        ({"batches": list("xxxyyyyyyzzz")}, {"design": {"outer": "batch"}, "positive": "a"}),
        ({"batches": list("xxxxxxyyyyyy")}, {"design": {"outer": "batch"}, **PANEL}),
        ({"batches": list("xxxxxxyyyyyy")}, {"design": {"outer": "batch"}, "selectors": "s2n-ovr"}),
        ({"groups": np.arange(12) // 3}, {"selectors": "kw", "classifiers": "knn"}),
        ({}, {"selectors": {"name": "s2n-ovr", "genes": 1}, "classifiers": "tree"}),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_and_lopsided_designs_are_assessed(extra, study):
    X = cohort(12, 20).X
    X[:, 3], X[0, 5] = 1.0, np.nan
    clinical = {"columns": {"age": np.arange(12.0)}, "covariates": ["age"]}
    data = gemsdx.Dataset(X, list("aaaaaabbbbbb"), **extra, **clinical)
    result = gemsdx.search(data, gemsdx.Study(**study))
    json.dumps(result.assessment.to_dict(), allow_nan=False)
    assert "nan" not in " ".join(result.assessment.sentences)
    caller = result.caller
    for calls in (result.assessment.outer, caller(X[:, caller.model.inputs])):
        assert calls.probabilities.sum(axis=1) == pytest.approx(1)
        assert calls.plausible.any(axis=1).all()
        assert np.isfinite(calls.novelty).all()


def test_an_estimate_alone_has_no_caller():
    with pytest.raises(gemsdx.GemsError, match="built no model"):
        _ = gemsdx.search(cohort(), gemsdx.Study(task="estimate")).caller


def test_khans_foreign_samples_are_not_called():
    khan = gemsdx.read(shared("cohorts/khan.tsv.gz"), target="class", folds="split")
    call = build(khan.take(khan.folds == "train").replace(folds=None))
    assert not (call(khan.X[khan.y == "non-SRBCT"]).status == CALLED).any()


def test_nearly_all_of_a_well_separated_cohort_is_called():
    rng, y = np.random.default_rng(0), np.arange(1090) % 3
    X = rng.normal(size=(len(y), 300)) + rng.normal(size=(3, 300))[y]
    calls = build(gemsdx.Dataset(X[:90], y[:90]))(X[90:])
    assert np.mean(calls.status == AMBIGUOUS) < 0.02
    assert np.mean(calls.status == CALLED) > 0.9


def test_an_odd_sample_needs_a_wider_lead():
    limits = Limits(np.zeros(8), np.ones(8), np.ones(8), typical=0.4, veto=np.zeros(8))
    rule = ClassRule(limits, 1.0, np.zeros(2), np.zeros(2), np.full(2, 0.5), coverage=0.9)
    leads, oddness = np.array([1.0, 4.3, 4.5, 50]), np.array([0.3, 0.8, 0.8, 1.1])
    calls = rule.call(Evidence(np.outer(leads, [1, 0]), np.outer(oddness, np.eye(8)[DISTANCE])))
    # At twice the typical oddness, the lead must be twice log(0.9 / 0.1), which is 4.39.
    assert calls.status.tolist() == [CALLED, AMBIGUOUS, CALLED, UNFAMILIAR]
