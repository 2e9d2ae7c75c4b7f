"""Comparing methods."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gemsdx
from gemsdx.analyses.comparison import permutation_test
from gemsdx.analyses.pairing import Contestant
from gemsdx_app.cli import invoke
from support import cohort


def entrant(classifier, right, groups=None, repeats=1, data="a", first=0):
    n = len(right)
    truth = np.where(np.arange(first, first + n) % 4, "common", "rare")
    table = pd.DataFrame(
        {
            "sample": [f"s{i}" for i in range(first, first + n)],
            "truth": truth,
            "prediction": np.where(right, truth, "other"),
            "group": range(n) if groups is None else groups,
        }
    )
    study = gemsdx.Study(classifiers=[classifier]).model_dump()
    predictions, values = pd.concat([table] * repeats), dict.fromkeys(table["sample"], data)
    return Contestant(classifier, classifier, study, f"{data}.tsv", values, predictions)


def p_value(*entrants):
    return gemsdx.compare(entrants).tests["p_value"].iloc[1]


def search(data, **study):
    return gemsdx.search(data, gemsdx.Study(design={"outer": 3}, task="estimate", **study))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(-6, 6), min_size=2, max_size=9))
def test_the_permutation_test_agrees_with_full_enumeration(thirds):
    exact = stats.permutation_test(
        (np.array(thirds),), np.sum, permutation_type="samples", alternative="greater"
    )
    ours = permutation_test(np.array(thirds)[:, None] / 3)[0]
    assert ours == pytest.approx(exact.pvalue, abs=0.02)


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
    entrants = [entrant("lazy", places % 4 > 0), entrant("fair", places % 10 > 2)]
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
        (relabelled, "other diagnoses"),
        (data.replace(X=data.X + 1), "not the values"),
    ]:
        for study in ({}, {"classifiers": ["knn"]}):
            with pytest.raises(gemsdx.GemsError, match=cause):
                gemsdx.compare([whole, search(other, **study)])
    with pytest.raises(gemsdx.GemsError, match="One method"):
        gemsdx.compare([whole])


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
