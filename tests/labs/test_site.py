import pickle

import numpy as np
import pandas as pd
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.analyses import platforms
from gemsdx.analyses.site import SitePlan
from gemsdx.engine.executors import Threads
from gemsdx.engine.nested import carry_out
from gemsdx_registry.onnx.export import export, sketch
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate
from support import cohort, shared


def labs(change=lambda X: X, effect=2.0):
    """One population, measured at home and by a lab whose every gene has its own bias."""
    data = cohort(n=160, genes=60, classes=2, effect=effect)
    rng = np.random.default_rng(1)
    away = data.take(range(60, 160))
    away = away.replace(X=change(away.X * rng.uniform(0.7, 1.3, 60) + rng.normal(0, 3, 60)))
    return data.take(range(60)), away.take(range(16)), away.take(range(16, 100))


def search(plan):
    return gemsdx.Result(carry_out(plan, Threads(1)), Threads(1))


@pytest.mark.parametrize("change", [lambda X: X, lambda X: 2 ** (X / 2)], ids=["log", "linear"])
def test_a_site_model_diagnoses_that_lab_one_patient_at_a_time(change):
    home, reference, new = labs(change)
    plain = LoadedModel(export(gemsdx.search(home, threads=1))).predict(new)
    assert (plain.status == "unfamiliar").mean() > 0.95
    result = search(platforms.plan(home, site=reference))
    assert sorted(result.predictions["sample"]) == sorted(reference.samples)
    model = LoadedModel(export(result), sketch=lambda: sketch(result))
    rows = [model.rows_of(new.take([i]))[0] for i in range(len(new.X))]
    assert np.mean([row["prediction"] for row in rows] == new.y) > 0.92
    assert np.mean([row["status"] == "called" for row in rows]) > 0.6
    assert all(row["trained_on"] for row in validate(model, reference).rows)


def test_a_reference_of_one_class_does_not_bias_the_model():
    home, _, new = labs()
    one = np.flatnonzero(new.y == "type0")[:12]
    result = search(platforms.plan(home, site=new.take(one)))
    rest = new.take(np.setdiff1d(np.arange(len(new.X)), one))
    assert np.mean(result.model.predict(rest.X[:, result.model.inputs]) == rest.y) > 0.92
    assert "no type1" in result.data.notes[-1]
    assert result.assessment.sentences


def test_held_out_reference_samples_change_nothing_fitted_or_chosen():
    home, reference, _ = labs(effect=0.7)
    plan = SitePlan(home, reference)
    fold = plan.layout.folds[0]
    held = fold.test - len(home.X)
    X, y = reference.X.copy(), reference.y.copy()
    X[held], y[held] = X[held] * 50 + 7, np.where(y[held] == "type0", "type1", "type0")
    changed = SitePlan(home, reference.replace(X=X, y=y))
    changed.layout = plan.layout
    np.testing.assert_array_equal(
        *(p.training_set(fold.train, fold.test).X for p in (plan, changed))
    )
    before, after = (search(p).folds[0].choice for p in (plan, changed))
    np.testing.assert_array_equal(before.held_out.scores, after.held_out.scores)
    np.testing.assert_array_equal(before.inner_scores, after.inner_scores)


def test_noise_is_estimated_at_chance():
    found = []
    for seed in range(6):
        data = cohort(n=50, genes=200, classes=2, effect=0, seed=seed)
        plan = SitePlan(data.take(range(30)), data.take(range(30, 50)))
        found.append(search(plan).metrics["accuracy"])
    assert np.mean(found) < 0.62


def test_a_patient_of_both_labs_is_never_on_both_sides():
    home, reference, _ = labs()
    plan = SitePlan(
        home.replace(groups=np.arange(60)), reference.replace(groups=np.arange(16) // 2)
    )
    patients = plan.data.patients
    assert all(not set(patients[a]) & set(patients[b]) for a, b in plan.splits)
    assert pickle.loads(pickle.dumps(plan)).data.digest == plan.data.digest


def test_missing_values_and_counts_keep_their_kind():
    home, reference, _ = labs(lambda X: np.round(2 ** (X / 2)))
    home.X[::5, 2] = reference.X[:, 3] = reference.X[0, 4] = np.nan
    result = search(SitePlan(home, reference))
    assert np.array_equal(np.isnan(result.data.X), np.isnan(np.vstack([home.X, reference.X])))
    assert np.nanmax(result.data.X % 1) == 0
    assert result.metrics["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda home, site: site.take([0, 1]), "at least 3"),
        (lambda home, site: site.replace(y=None), "`site_labels=`"),
        (lambda home, site: site.replace(y=["new"] * 16), "lacks: new"),
        (lambda home, site: site.replace(genes=[f"p{j}" for j in range(60)]), "`gene_map=`"),
    ],
)
def test_an_unusable_reference_is_refused(spoil, message):
    home, reference, _ = labs()
    with pytest.raises(gemsdx.GemsError, match=message):
        platforms.plan(home, site=spoil(home, reference))


def test_genes_of_uses_only_the_other_tables_names():
    home, _, new = labs()
    other = new.take(genes=range(40, 5, -1))
    other = other.replace(genes=[gene.upper() for gene in other.genes])
    plans = (platforms.plan(home, genes_of=each) for each in (other, other.genes))
    assert {plan.data.digest for plan in plans} == {home.take(genes=range(6, 41)).digest}


def test_golub_gets_no_wrong_call_from_armstrong_until_a_site_model_diagnoses_it():
    maps = [shared("annotation/hgu95av2.tsv"), shared("annotation/hu6800.tsv")]
    armstrong = gemsdx.read(
        shared("cohorts/armstrong.tsv.gz"), "class", gene_map=maps, drop_classes="MLL"
    )
    golub = gemsdx.read(
        shared("cohorts/golub.tsv.gz"), "class", gene_map=maps, merge_classes="ALL=ALL-B,ALL-T"
    )
    plain = validate(LoadedModel(export(search(platforms.plan(armstrong, genes_of=golub)))), golub)
    assert plain.metrics["auc"].value > 0.98
    assert plain.metrics["wrong_calls"].value <= 0.05
    order = np.random.default_rng(0).permutation(72)
    model = LoadedModel(export(search(platforms.plan(armstrong, site=golub.take(order[:16])))))
    assert validate(model, golub.take(order[16:])).metrics["accuracy"].value >= 0.92


@pytest.mark.parametrize("known_by", ["id", "values"])
def test_cohort_patients_measured_again_are_not_tested_on_themselves(known_by):
    home, rng = cohort(n=40, genes=300, classes=2, effect=0), np.random.default_rng(0)
    again = home.take(range(20))
    noise = rng.normal(0, 0.9 if known_by == "id" else 0.2, again.X.shape)
    again = again.replace(X=2 ** (again.X + noise + rng.normal(0, 1, 300)))
    if known_by == "values":
        again = again.replace(samples=[f"new{i}" for i in range(20)])
    plan = SitePlan(home, again, gemsdx.Study(design={"outer": 5}))
    assert plan.data.patients[40:].tolist() == plan.data.patients[:20].tolist()
    assert search(plan).metrics["accuracy"] <= 0.7


def test_a_small_panel_calls_steadily_whichever_samples_are_drawn():
    home, lab = simulate.labs(
        simulate.cohort(200, 100, 2, effect=1.8), ["log", "counts"], lacking=0
    )
    for start in range(0, 64, 16):
        drawn, study = np.arange(start, start + 16), gemsdx.Study(panel=10, task="build")
        caller = search(SitePlan(home, lab.take(drawn), study)).caller
        rest = lab.take(np.setdiff1d(np.arange(100), drawn), caller.model.inputs)
        assert np.mean(caller(rest.X).status == 0) > 0.65


def test_a_reference_of_cycles_is_refused_by_its_genes_names():
    home, reference, _ = labs()
    with pytest.raises(gemsdx.GemsError, match=r"run backwards.*gene\d"):
        SitePlan(home, reference.replace(X=35 - reference.X))


@pytest.mark.parametrize(("outcome", "least"), [("survival", 0.58), ("continuous", 0.4)])
def test_other_outcomes_take_a_site(outcome, least):
    home, lab = simulate.labs(simulate.cohort(140, 100, outcome=outcome), ["log", "linear"])
    result = search(platforms.plan(home, gemsdx.Study(design={"outer": 3}), site=lab))
    assert result.metrics[result.study.metric] > least


def test_numeric_columns_have_the_same_jobs_in_the_reference(tmp_path):
    for name, data in zip(("home", "site"), labs()[:2], strict=True):
        table = pd.DataFrame(data.X, data.samples, data.genes).rename_axis("sample")
        table.assign(ER=data.codes, pair=np.arange(len(table)) // 2).to_csv(tmp_path / name)
    home = gemsdx.read(tmp_path / "home", "ER", groups="pair")
    site = platforms.read_reference(tmp_path / "site", home)
    assert site.genes == home.genes
    assert site.patients.max() == 7
    assert site.classes.tolist() == ["0", "1"]
