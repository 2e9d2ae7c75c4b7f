"""Comparing methods."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.comparison.tested import TestedMethod
from gemsdx_app.cli import invoke
from support import cohort, offered

ORACLES = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
}
STUDIES = {}


def method(classifier, truth, repeats, values, groups=None, data="a", first=0, outcome="classes"):
    """What a run would have stored of one classifier."""
    n = len(truth)
    stored = {
        "outcome": outcome,
        "classes": ["common", "rare"] if outcome == "classes" else [],
        "samples": [f"s{i}" for i in range(first, first + n)],
        "truth": truth,
        "events": None,
        "patients": np.arange(n) if groups is None else groups,
        "fingerprints": [data] * n,
        "classifiers": {
            classifier: {
                "metrics": values,
                "repeats": [{"rows": np.arange(n), "fold": np.zeros(n, int), **r} for r in repeats],
                "pairs": [],
            }
        },
    }
    study = STUDIES.setdefault(classifier, gemsdx.Study(classifiers=[classifier]).model_dump())
    return TestedMethod(classifier, classifier, study, f"{data}.tsv", stored)


def entrant(classifier, right, groups=None, repeats=1, data="a", first=0, by=("accuracy",)):
    truth = (np.arange(first, first + len(right)) % 4 == 0).astype(int)
    predicted = np.where(right, truth, 1 - truth)
    values = {name: ORACLES[name](truth, predicted) for name in by}
    return method(
        classifier, truth, [{"predicted": predicted}] * repeats, values, groups, data, first
    )


def p_value(*entrants, **options):
    return gemsdx.compare(entrants, **options).tests["p_value"].iloc[1]


def search(data, **study):
    return gemsdx.search(data, gemsdx.Study(design={"outer": 3}, task="estimate", **study))


def enumerated(value, one, two):
    """The share of all swaps that give the better of two at least its lead."""
    one, two = sorted((one, two), key=value, reverse=True)
    differing = np.flatnonzero(one != two)
    leads = []
    for marks in itertools.product([False, True], repeat=len(differing)):
        swapped = np.isin(np.arange(len(one)), differing[list(marks)])
        leads.append(value(np.where(swapped, two, one)) - value(np.where(swapped, one, two)))
    return np.mean(np.array(leads) >= leads[0] - 1e-9)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(list(ORACLES)))
def test_a_metric_of_counts_agrees_with_full_enumeration(seed, metric):
    rng, truth = np.random.default_rng(seed), np.arange(16) % 4 == 0
    first = rng.random(16) < 0.8
    rights = first, first ^ (rng.permutation(16) < 5)
    exact = enumerated(lambda said: ORACLES[metric](truth, said), *(truth == r for r in rights))
    entrants = [entrant(name, right, by=[metric]) for name, right in zip("xy", rights, strict=True)]
    assert p_value(*entrants, metric=metric) == pytest.approx(exact, abs=0.02)


def test_auc_agrees_with_full_enumeration_whatever_the_scores_scale():
    rng, truth = np.random.default_rng(1), np.arange(8) % 2
    scores = [stats.zscore(truth * gap + rng.normal(size=8)) for gap in (3, 0.3)]

    def area(own):
        return stats.mannwhitneyu(own[truth == 1], own[truth == 0], method="asymptotic")[0] / 16

    entrants = [
        method(name, truth, [{"scores": np.outer(scale * own + 5, [-1, 1])}], {"auc": area(own)})
        for name, own, scale in zip("xy", scores, (1, 1000), strict=True)
    ]
    assert p_value(*entrants, metric="auc") == pytest.approx(enumerated(area, *scores), abs=0.02)


def test_the_lower_loss_wins_and_agrees_with_full_enumeration():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=8)
    said = [truth + rng.normal(0, noise, 8) for noise in (1.5, 0.5)]

    def error(own):
        return np.abs(own - truth).mean()

    entrants = [
        method(name, truth, [{"scores": own[:, None]}], {"mae": error(own)}, outcome="continuous")
        for name, own in zip("xy", said, strict=True)
    ]
    assert gemsdx.compare(entrants, metric="mae").best == "y"
    exact = enumerated(lambda own: -error(own), *said)
    assert p_value(*entrants, metric="mae") == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("outcome", ["classes", "continuous", "survival"])
def test_searches_are_compared_by_every_metric_of_their_outcome(outcome):
    data = simulate.cohort(60, 80, outcome=outcome, effect=1.5)
    results = [search(data), search(data.replace(X=data.X[::-1]))]
    for name, value in results[0].metrics.items():
        found = gemsdx.compare(results, metric=name, permutations=99, same_samples=True)
        assert (found.best[-4:], found.table.iloc[0, 0]) == ("[#1]", value)
        assert found.tests["p_value"].iloc[1] < 0.2
    assert gemsdx.compare(results, same_samples=True).metric == results[0].study.metric


def test_a_strangers_metric_compares_like_ours_at_an_operating_point():
    def share(predictions):
        return (predictions.predicted == predictions.truth).mean(axis=1)

    with offered("metrics", share):
        data, threshold = cohort(classes=2, effect=0.8), {"positive": "type1", "sensitivity": 0.9}
        results = [search(data, classifiers=name, **threshold) for name in ("ridge", "knn")]
        theirs, ours = (gemsdx.compare(results, metric=m, permutations=500) for m in ("it", None))
    assert theirs.tests.to_numpy() == pytest.approx(ours.tests.to_numpy(), nan_ok=True)


def test_a_metric_that_cannot_be_tested_is_refused_with_the_reason():
    data = cohort()
    one, reseeded = search(data), search(data, seed=1)
    for results, metric, reason in [
        ([one, reseeded], "auc", "need the same folds"),
        ([search(data, classifiers=["knn", "ridge"])], "log-loss", "a run for each classifier"),
        ([one, reseeded], "r2", "cannot be compared by 'r2'"),
    ]:
        with pytest.raises(gemsdx.GemsError, match=reason):
            gemsdx.compare(results, metric=metric)


def test_repeats_and_a_patients_samples_are_no_new_evidence():
    good, bad, pairs = np.ones(24, bool), np.arange(24) >= 4, np.arange(24) // 2
    alone = p_value(entrant("svm", good), entrant("knn", bad))
    assert alone == pytest.approx(1 / 16, abs=0.01)
    assert p_value(entrant("svm", good, repeats=5), entrant("knn", bad, repeats=3)) == alone
    grouped = p_value(entrant("svm", good), entrant("knn", bad, pairs))
    assert grouped == pytest.approx(1 / 4, abs=0.02)


def test_the_best_has_the_highest_mean_and_the_test_pools_samples():
    small, large = np.arange(10), np.arange(40)
    comparison = gemsdx.compare(
        [
            entrant("knn", small >= 4),
            entrant("svm", small >= 0),
            entrant("svm", large >= 2, data="b"),
            entrant("knn", large >= 0, data="b"),
        ]
    )
    assert comparison.table.to_dict("index") == {
        "svm": {"a": 1.0, "b": 0.95},
        "knn": {"a": 0.6, "b": 1.0},
    }
    assert comparison.tests["pooled"].tolist() == pytest.approx([48 / 50, 46 / 50])
    exact = stats.binomtest(4, 6, alternative="greater").pvalue
    assert comparison.tests.loc["knn", "p_value"] == pytest.approx(exact, abs=0.02)
    assert "could be chance" in comparison.sentence


def test_balanced_accuracy_can_change_the_winner():
    places = np.arange(40)
    entrants = [
        entrant("lazy", places % 4 > 0, by=ORACLES),
        entrant("fair", places % 10 > 2, by=ORACLES),
    ]
    assert gemsdx.compare(entrants).best == "lazy"
    balanced = gemsdx.compare(entrants, metric="balanced-accuracy")
    assert (balanced.best, balanced.table.loc["lazy", "a"]) == ("fair", pytest.approx(0.5))


def test_the_adjusted_p_value_holds_its_level_among_equal_methods():
    rng = np.random.default_rng(0)
    smallest = [
        gemsdx.compare([entrant(m, rng.random(60) < 0.7) for m in "abcde"], permutations=2000)
        .tests[["p_value", "p_adjusted"]]
        .min()
        for _ in range(40)
    ]
    raw, adjusted = (np.array(smallest) < 0.05).mean(axis=0)
    assert adjusted <= 0.075 < raw


def test_runs_on_other_samples_are_refused():
    data = cohort()
    whole = search(data)
    relabelled = data.replace(y=np.roll(data.y, 1))
    for other, cause in [
        (data.take(np.arange(44)), "only one of them tested sample45"),
        (relabelled, "other outcomes"),
        (data.replace(X=data.X + 1), "not the values"),
    ]:
        for study in ({}, {"classifiers": ["knn"]}):
            with pytest.raises(gemsdx.GemsError, match=cause):
                gemsdx.compare([whole, search(other, **study)])
    with pytest.raises(gemsdx.GemsError, match="One method"):
        gemsdx.compare(whole)


def test_a_cohort_and_its_subset_are_not_two_datasets():
    right = np.ones(20, bool)
    with pytest.raises(gemsdx.GemsError, match="samples differ"):
        gemsdx.compare([entrant(m, right[n:], first=n) for m in "xy" for n in (0, 3)])


def test_a_method_that_a_dataset_lacks_is_named():
    right = np.ones(20, bool)
    with pytest.raises(gemsdx.GemsError, match="b lacks y"):
        gemsdx.compare(
            [entrant("x", right), entrant("y", right), entrant("x", right[1:], data="b")]
        )


def test_order_does_not_matter_and_other_values_pair_on_request():
    data = cohort()
    turned = data.take(np.arange(45)[::-1], np.arange(80)[::-1])
    results = [search(data), search(turned, selectors=["bw"])]
    comparison = gemsdx.compare(results)
    assert comparison.table["data"].to_dict() == pytest.approx(
        {
            f"{s} > ridge": r.metrics["accuracy"]
            for s, r in zip(["soft", "bw"], results, strict=True)
        }
    )
    panel = search(data.take(genes=np.arange(20, 80)))
    assert gemsdx.compare([results[0], panel], same_samples=True).best == "ridge [#1]"


def test_methods_are_named_by_what_differs_and_matched_across_resolved_grids():
    cohorts = [cohort(30, 40), cohort(45, 60, seed=1)]
    results = [
        search(
            data, selectors=[{"name": "bw", "genes": 500}], classifiers=[{"name": "knn", "k": k}]
        )
        for data in cohorts
        for k in (1, 7)
    ]
    assert sorted(gemsdx.compare(results).table.index) == ["knn (k=1)", "knn (k=7)"]


def test_the_command_compares_stored_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GEMS_HOME", str(tmp_path))
    data, study = cohort(effect=0.8), gemsdx.Study(task="estimate", design={"outer": 3})
    both = gemsdx.run(data, study.replace(classifiers=["svm-ovr", "knn"]), name="both")
    one = gemsdx.run(data, study, name="one")
    fewer = gemsdx.run(data.take(np.arange(40)), study, name="fewer")
    capsys.readouterr()
    assert invoke(["compare", both.run_id, "one", "--json"]) == 0
    printed, direct = json.loads(capsys.readouterr().out), gemsdx.compare([both, one])
    assert {row["method"]: row["mean"] for row in printed["methods"]} == pytest.approx(
        {k: e.metrics["accuracy"] for k, e in (both.by_classifier | one.by_classifier).items()}
    )
    assert [row["p_value"] for row in printed["methods"]] == [None, *direct.tests["p_value"][1:]]
    assert invoke(["compare", "both"]) == 0
    assert "svm-ovr" in capsys.readouterr().out
    assert invoke(["compare", "one", fewer.run_id]) == 2
    assert "samples differ" in capsys.readouterr().err
