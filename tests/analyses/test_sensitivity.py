"""The sensitivity suite."""

import itertools
import json
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.sensitivity import variants
from gemsdx.analyses.sensitivity.factors import ANALYSES, TOO_SMALL
from gemsdx.analyses.sensitivity.learning_curve import LearningCurve
from gemsdx.analyses.sensitivity.wilcoxon import signed_rank_test
from gemsdx_app.cli import invoke
from gemsdx_registry import runs
from support import cohort

STUDY = gemsdx.Study(design={"outer": 4})


def examine(data, study=STUDY, **options):
    return gemsdx.sensitivity(data, study, **{"draws": 3, "permutations": 19} | options)


def replicated(patients=24, effect=0.0, seed=0):
    """Three nearly identical samples of each patient."""
    data, groups = cohort(patients, 60, 2, effect, seed), np.arange(3 * patients) % patients
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(groups), 60))
    return gemsdx.Dataset(data.X[groups] + noise, data.y[groups], groups=groups)


@pytest.fixture(scope="module")
def found():
    return examine(cohort(60, 200, effect=1.6))


def test_real_signal_beats_shuffled_diagnoses_and_random_values(found):
    assert found.metrics == gemsdx.search(found.plan.data, STUDY).metrics
    assert list(found.findings) == list(ANALYSES)
    assert found.findings["permutation"].figures == {
        "p_value": 1 / 20,
        "chance": pytest.approx(1 / 3, abs=0.06),
    }
    assert found.findings["random-values"].figures["auc"] == pytest.approx(0.5, abs=0.1)
    assert "does not invent" in found.findings["random-values"].sentence
    assert not found.notes


def test_fewer_patients_genes_or_members_of_a_class_do_worse(found):
    for name in ("sample-size", "gene-subsets", "class-rarity"):
        series = next(iter(found.findings[name].series.values()))
        assert np.mean(series[min(series)]) < np.mean(series[max(series)]) - 0.1
    assert found.findings["gene-subsets"].figures["enough"] == 200


def test_the_answer_is_the_same_on_any_executor(found):
    def elsewhere(function, context, tasks):
        function, context, tasks = pickle.loads(pickle.dumps((function, context, tasks)))
        return (function(context, task) for task in tasks)

    again = examine(found.plan.data, only="Split_Ratio, permutation", executor=elsewhere)
    assert again.findings == {name: found.findings[name] for name in ("permutation", "split-ratio")}


def test_replicates_of_noise_are_not_significant():
    study = gemsdx.Study(design={"outer": 3})
    found = [examine(replicated(seed=s), study, only="permutation") for s in range(10)]
    p = [each.findings["permutation"].figures["p_value"] for each in found]
    assert np.sum(np.array(p) <= 0.05) <= 2
    assert 0.3 < np.mean(p) < 0.75


def test_trends_in_noise_get_no_verdict(found):
    trends = ["sample-size", "gene-subsets"]
    noise = examine(cohort(60, 200, effect=0), only=trends)
    for name in trends:
        assert "no clear signal" in noise.findings[name].sentence
        assert "no clear signal" not in found.findings[name].sentence


def test_a_loss_is_better_when_lower():
    study = STUDY.replace(metric="log-loss")
    findings = examine(cohort(60), study, only=["permutation", "sample-size"]).findings
    assert findings["permutation"].figures["p_value"] == 1 / 20
    assert 0 < findings["sample-size"].figures["doubled"] < findings["sample-size"].figures["now"]


def test_random_values_expose_a_plugin_that_sees_the_test_diagnoses():
    data = cohort()

    class Cheat(gemsdx.Classifier):
        def sweep(self, train, grid):
            return np.eye(3)[data.codes[train._rows[train.n :]]][None]

    class Hooks:
        @gemsdx.hookimpl
        def register_classifiers(self):
            return [gemsdx.Plugin("cheat", Cheat())]

    with gemsdx.registered(Hooks()):
        found = examine(data, STUDY.replace(classifiers=["cheat"]), only="random-values")
    assert "may be seeing the test samples" in found.findings["random-values"].sentence


@given(st.integers(0, 10**6), st.booleans())
def test_shuffling_deals_whole_patients(seed, mixed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(30), rng.integers(1, 4, 30)))
    y = rng.integers(3, size=len(groups)) if mixed else rng.integers(3, size=30)[groups]
    data = gemsdx.Dataset(rng.normal(size=(len(y), 6)), y, groups=groups)
    after = variants.shuffled(variants.Inputs(data, STUDY), None, rng).data.y

    def held(labels):
        own = (labels[groups == patient].tolist() for patient in range(30))
        return Counter(tuple(sorted(each if mixed else set(each))) for each in own)

    assert held(after) == held(y)
    assert (after != y).any()


def test_shuffling_keeps_the_classes_of_a_train_test_split():
    data = cohort(folds=np.where(np.arange(45) < 15, "test", "train"))
    after = variants.shuffled(variants.Inputs(data, STUDY), None, np.random.default_rng(0)).data.y
    assert Counter(after[:15]) == Counter(data.y[:15])
    assert (after != data.y).any()


def test_subsamples_and_folds_keep_patients_whole():
    case, rng = variants.Inputs(replicated(), STUDY), np.random.default_rng(0)
    half = variants.fewer_patients(case, 0.5, rng).data
    assert list(Counter(half.groups).values()) == [3] * 12
    assert np.bincount(variants.rarer(case, (1, 4), rng).data.codes).tolist() == [36, 12]
    split = variants.split(case, 0.75, rng).data
    assert np.sum(split.folds == "train") == 54
    assert not set(split.groups[split.folds == "train"]) & set(split.groups[split.folds == "test"])
    equal = variants.refolded(case, variants.EQUAL, rng).data
    assert set(Counter(zip(equal.folds, equal.y, strict=True)).values()) == {6}


def test_random_values_keep_each_genes_range():
    data = cohort()
    data.X[0, 0] = np.nan
    X = variants.random_values(variants.Inputs(data, STUDY), None, np.random.default_rng(0)).data.X
    assert ((np.nanmin(data.X, axis=0) <= X) & (np.nanmax(data.X, axis=0) >= X)).all()
    assert not (X == data.X).any()


@given(st.floats(0, 0.3), st.floats(0.5, 3), st.floats(0.3, 1.5))
def test_the_learning_curve_extrapolates_an_inverse_power(floor, scale, decay):
    sizes, truth = np.array([20.0, 35, 50, 65, 80]), LearningCurve(floor, scale, decay)
    assert LearningCurve.fit(sizes, truth(sizes))(160) == pytest.approx(truth(160), abs=0.01)


def test_eleven_wins_to_three_are_the_sign_test():
    wins = np.array([1.0] * 11 + [-1.0] * 3 + [0, np.nan, 1e-16])
    assert signed_rank_test(wins) == pytest.approx(stats.binomtest(11, 14).pvalue)
    assert signed_rank_test(np.repeat([0.1, -0.1], [230, 190])) == pytest.approx(
        stats.binomtest(230, 420).pvalue
    )
    assert signed_rank_test(np.zeros(9)) == 1


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-4, 4).filter(bool), min_size=1, max_size=12))
def test_the_signed_rank_test_counts_every_flip_of_the_signs(tenths):
    ranks = stats.rankdata(np.abs(tenths))
    flips = np.array(list(itertools.product([-1, 1], repeat=len(tenths))))
    exact = np.mean(np.abs(flips @ ranks) >= abs(np.sign(tenths) @ ranks))
    assert signed_rank_test(np.array(tenths) / 10) == pytest.approx(exact)


@pytest.mark.parametrize(("outcome", "chance"), [("survival", 0.5), ("continuous", -0.1)])
def test_other_outcomes_get_the_analyses_that_make_sense(outcome, chance):
    data = simulate.cohort(80, 60, outcome=outcome, effect=2)
    found = examine(data, gemsdx.Study(design={"outer": 3}), draws=2)
    assert set(ANALYSES) - set(found.findings) == {"class-rarity", "classifier-type"}
    assert TOO_SMALL not in found.findings.values()
    assert found.findings["permutation"].figures == {
        "p_value": 1 / 20,
        "chance": pytest.approx(chance, abs=0.12),
    }
    assert "does not invent" in found.findings["random-values"].sentence
    with pytest.raises(gemsdx.GemsError, match=f"about classes, and this outcome is {outcome}"):
        examine(data, only="class-rarity")


def test_shuffling_keeps_a_time_with_its_event_and_within_its_cohort():
    data = simulate.cohort(40, 5, outcome="survival").replace(cohorts=np.arange(40) % 2)
    after = variants.shuffled(variants.Inputs(data, STUDY), None, np.random.default_rng(0)).data

    def pairs(each):
        return sorted(zip(each.cohorts, each.y, each.events, strict=True))

    assert pairs(after) == pairs(data)
    assert (after.y != data.y).any()


@pytest.mark.parametrize(
    ("extra", "design"),
    [
        ({"folds": np.where(np.arange(24) < 8, "test", "train")}, {"outer": 3}),
        ({"batches": np.arange(24) % 3}, {"outer": "batch", "inner": 2}),
        ({"groups": np.arange(24) // 2}, {"outer": "loo", "inner": 2}),
    ],
)
def test_every_design_gets_every_analysis(extra, design):
    data = cohort(24, 20, 2, **extra)
    found = examine(data, gemsdx.Study(design=design), draws=2, permutations=3)
    assert TOO_SMALL not in found.findings.values()
    assert "nan" not in " ".join(finding.sentence for finding in found.findings.values())


def test_a_tiny_cohort_says_what_it_is_too_small_for():
    found = examine(cohort(4, 20, 2), draws=2, permutations=3)
    assert found.findings["sample-size"] == TOO_SMALL
    assert TOO_SMALL.sentence in found.to_html()


@pytest.mark.parametrize("options", [{"only": "permutaton"}, {"draws": 0}, {"permutations": 10**9}])
def test_bad_options_are_refused(options):
    with pytest.raises(gemsdx.GemsError, match=r"Did you mean 'permutation'|Ask for"):
        examine(cohort(), **options)


def test_the_command_logs_a_page_and_its_data(tmp_path, capsys):
    data = cohort(24, 20, 2)
    names = np.array(["<b>tumour</b>", "<b>normal</b>"])[data.codes]
    rows = zip(data.samples, names, *data.X.T, strict=True)
    lines = [["sample", "class", *data.genes], *rows]
    (tmp_path / "t.tsv").write_text("\n".join("\t".join(map(str, line)) for line in lines))
    flags = ["--draws", "2", "--permutations", "3", "--json"]
    assert invoke(["sensitivity", str(tmp_path / "t.tsv"), "--target", "class", *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    run = runs.get(printed["run_id"])
    assert run.metrics["permutation.p_value"] == 1 / 4
    assert json.loads(run.text("sensitivity.json"))["analyses"] == printed["analyses"]
    page = run.text("sensitivity.html")
    assert page.count("<svg") == len(ANALYSES)
    assert "&lt;b&gt;normal" in page
    assert "<b>normal" not in page
