"""Adapting a finished model to a lab, from its file and that lab's samples."""

import contextlib
import functools
import itertools
import json

import numpy as np
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.adaptation.mixture import Expected, fit_mixture
from gemsdx_app import cli
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.versions import adapting


@functools.cache
def labs(outcome="classes", classes=("A", "B"), clinical=False):
    cohort = simulate.cohort(400, 150, classes, outcome=outcome, effect=1.8, clinical=clinical)
    names = ["home", "counts", "ratios", "log"]
    return dict(zip(names, simulate.labs(cohort, ["log", *names[1:]], lacking=0), strict=True))


@functools.cache
def model(outcome="classes", classes=("A", "B"), **study):
    home = labs(outcome, classes)["home"]
    study = gemsdx.Study(task="build", design={"outer": 5}, **study)
    return LoadedModel(export(gemsdx.search(home, study, threads=1)))


def unlabelled(data):
    return data.replace(y=None, events=None)


def calls(parent, reference, lab, mix=None):
    caller = adapting.fit(parent, reference, mix)[1].caller
    return caller(lab.X[:, [lab.genes.index(gene) for gene in caller.model.genes]])


def shares(found, lab):
    """Right, called, and called wrongly."""
    right, called = found.prediction == lab.codes, found.status == 0
    return right.mean(), called.mean(), (called & ~right).mean()


@pytest.mark.parametrize("platform", ["counts", "ratios"])
@pytest.mark.parametrize("study", [{}, {"preset": "portable"}, {"panel": 10}], ids=str)
def test_undiagnosed_samples_adapt_a_model(study, platform):
    lab = labs()[platform]
    new = lab.take(range(20, 100))
    right, called, wrong = shares(calls(model(**study), unlabelled(lab.take(range(20))), new), new)
    assert right > 0.9
    assert called > 0.6
    assert wrong < 0.05


def test_the_file_takes_one_patient_at_a_time_without_the_absent_genes():
    classes = ("A", "B", "C")
    lab = labs(classes=classes)["counts"].take(genes=slice(0, None, 2))
    onnx, fitted = adapting.adapted(model(classes=classes), unlabelled(lab.take(range(30))))
    adapted, new = LoadedModel(onnx), lab.take(range(30, 100))
    rows = adapted.rows_of(new)
    assert set(adapted.genes) == set(lab.genes)
    assert np.mean([row["prediction"] for row in rows] == new.y) > 0.9
    assert adapted.rows_of(new.take([3]))[0] == pytest.approx(rows[3])
    assert "lacks 75 of the 150 genes" in " ".join(fitted.sentences)
    foreign = adapted.rows_of(labs(classes=classes)["home"])
    assert all(row["status"] == "unfamiliar" for row in foreign)


def test_an_adapted_panel_calls_nobody_from_another_kind_of_table():
    for own, other in itertools.permutations(["counts", "ratios", "log"], 2):
        found = calls(model(panel=10), labs()[own].take(range(16)), labs()[other])
        assert np.mean(found.status == 0) < 0.1, (own, other)


def test_one_class_is_refused_until_it_is_diagnosed_or_stated():
    lab = labs()["ratios"]
    one = lab.take(np.flatnonzero(lab.y == "B")[:25])
    with pytest.raises(gemsdx.GemsError, match=r"\d+ diagnosed samples would settle it"):
        adapting.fit(model(), unlabelled(one))
    partly = one.replace(y=np.where(np.arange(25) < 5, "b", ""))
    for reference, mix in ((one, None), (partly, None), (unlabelled(one), "A=0,B=1")):
        right, _, wrong = shares(calls(model(), reference, lab, mix), lab)
        assert right > 0.9
        assert wrong < 0.05


@pytest.mark.parametrize("study", [{}, {"preset": "portable"}], ids=str)
def test_one_class_is_refused_or_hardly_called_wrongly(study):
    wrong = []
    for lab, name, count in itertools.product(labs().values(), "AB", (8, 25)):
        with contextlib.suppress(gemsdx.GemsError):
            one = unlabelled(lab.take(np.flatnonzero(lab.y == name)[:count]))
            wrong.append(shares(calls(model(**study), one, lab), lab)[2])
    assert sum(wrong) / 16 < 0.03


def test_an_uneven_mix_is_estimated_and_ten_plain_samples_suffice():
    lab = labs()["log"]
    a, b = (np.flatnonzero(lab.y == name) for name in "AB")
    fitted = adapting.fit(model(), unlabelled(lab.take([*a[:32], *b[:8]])))[1]
    assert fitted.summary["mix"]["B"] == pytest.approx(0.2, abs=0.1)
    for start in range(0, 40, 5):
        ten = lab.take([*a[start : start + 5], *b[start : start + 5]])
        assert shares(calls(model(), unlabelled(ten), lab), lab)[0] > 0.9


def test_cycles_are_named_until_they_are_declared():
    parent, lab = model(panel=10), labs()["log"]
    lab = lab.take(genes=[lab.genes.index(gene) for gene in parent.genes])
    cycles = lab.replace(X=36 - lab.X + np.random.default_rng(0).normal(0, 1, (100, 1)))
    for reference in (cycles.take(range(16)), unlabelled(cycles.take(range(16)))):
        with pytest.raises(gemsdx.GemsError, match=f"backwards.*{parent.genes[0]}.*`ct=True`"):
            adapting.fit(parent, reference)
    reference = adapting.read_reference(parent, unlabelled(cycles.take(range(16))), ct=True)
    rows = LoadedModel(adapting.adapted(parent, reference)[0]).rows_of(cycles)
    assert np.mean([row["prediction"] for row in rows] == lab.y) > 0.9


def test_one_backward_gene_is_named_and_turned():
    parent, lab = model(panel=10), labs()["log"]
    X, gene = lab.X.copy(), parent.genes[0]
    X[:, lab.genes.index(gene)] *= -1
    for reference in (lab.replace(X=X), unlabelled(lab.replace(X=X))):
        assert adapting.fit(parent, reference.take(range(40)))[1].summary["backward"] == [gene]


def test_a_target_sensitivity_carries_over():
    cohort = simulate.cohort(900, 100, ["A", "B"], effect=0.55)
    home, lab = simulate.labs(cohort, ["log", "counts"], lacking=0)
    study = gemsdx.Study(task="build", design={"outer": 3}, positive="B", sensitivity=0.95)
    parent = LoadedModel(export(gemsdx.search(home.take(range(150)), study, threads=1)))
    found = calls(parent, lab.take(range(80)), lab)
    assert 0.88 < np.mean(found.prediction[lab.y == "B"] == 1) < 1


@pytest.mark.parametrize("outcome", ["survival", "continuous"])
def test_other_outcomes_are_adapted(outcome):
    lab, parent = labs(outcome)["counts"], model(outcome)
    adapted = LoadedModel(adapting.adapted(parent, unlabelled(lab.take(range(40))))[0])
    rows = adapted.predict(lab)
    assert np.mean(rows.status == "called") > 0.8
    if outcome == "survival":
        assert np.corrcoef(rows.risk, np.log(lab.y))[0, 1] < -0.3
    else:
        assert np.mean((rows.prediction - lab.y) ** 2) < 0.5 * lab.y.var()


def test_clinical_inputs_and_derived_features_are_adapted():
    home, lab = (labs(clinical=True)[name] for name in ("home", "log"))
    study = gemsdx.Study(task="build", design={"outer": 3}, normalizers="pca+abs", selectors="none")
    for recipe in (study, study.replace(normalizers="zscore")):
        result = gemsdx.search(home.replace(clinical=["age", "stage"]), recipe, threads=1)
        parent = LoadedModel(export(result))
        # To its own lab, with every diagnosis, a model stays about what it was.
        adapted = LoadedModel(adapting.adapted(parent, home)[0])
        before, after = (each.predict(home).p_A for each in (parent, adapted))
        assert adapted.clinical == ["age", "stage"]
        assert before.corr(after, method="spearman") > 0.8
    assert (
        np.mean(LoadedModel(adapting.adapted(parent, lab)[0]).predict(lab).prediction == lab.y)
        > 0.9
    )


def test_the_mixture_finds_the_centres_that_made_the_scores():
    rng, centres = np.random.default_rng(0), 4 * (np.eye(3) - 1 / 3)
    codes, flat = rng.choice(3, 300, p=[0.6, 0.3, 0.1]), np.eye(3) - 1 / 3
    shift = np.array([1.5, -1.0, -0.5])
    scores = centres[codes] + shift + rng.normal(size=(300, 3)) @ flat
    found = fit_mixture(
        scores, np.full(300, -1), Expected(centres, flat, 0 * shift, 4 * flat), None
    )
    best = ((scores - shift) @ centres.T).argmax(axis=1)
    assert np.mean((scores @ found.weights + found.biases).argmax(axis=1) == best) > 0.96
    np.testing.assert_allclose(found.members.mean(axis=0), [0.6, 0.3, 0.1], atol=0.06)


@pytest.mark.parametrize(
    ("spoil", "mix", "message"),
    [
        (lambda lab: lab.take(range(4)), None, "at least 5"),
        (lambda lab: lab.replace(y=["new"] * 100), None, "does not know the diagnoses new"),
        (lambda lab: lab.take(genes=range(8)), None, "most of its signal"),
        (lambda lab: lab.replace(genes=[f"p{j}" for j in range(150)]), None, "`gene_map=`"),
        (lambda lab: lab.replace(X=np.ones_like(lab.X) * np.arange(150)), None, "at least 5"),
        (unlabelled, "A=0.7,C=0.3", "no class C"),
        (unlabelled, "A=0.7,B=0.7", "adds up to 1.4"),
        (unlabelled, "A=nan,B=1", "adds up"),
        (unlabelled, "half", "cannot be read"),
    ],
)
def test_an_unusable_reference_is_refused(spoil, mix, message):
    with pytest.raises(gemsdx.GemsError, match=message):
        adapting.fit(model(), spoil(labs()["log"]), mix)


def test_the_command_adapts_an_imported_model_and_never_stacks(tmp_path, monkeypatch, capsys):
    def gems(*words):
        capsys.readouterr()
        assert cli.invoke(words) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    lab = labs()["counts"]
    (tmp_path / "lab.tsv").write_bytes(simulate.to_tsv(lab.take(range(30))))
    gemsdx.run(labs()["home"], gemsdx.Study(task="build"), name="far", threads=1)
    gems("models", "export", "far", "folder")
    gems("models", "import", "folder", "--name", "near")
    first = json.loads(gems("adapt", "near", "lab.tsv", "--json"))
    assert (first["model"], first["diagnosed"]) == ({"name": "near", "version": 2}, 0)
    second = gemsdx.adapt("near", tmp_path / "lab.tsv", target="class")
    assert (second.version, second.parent, second.summary["diagnosed"]) == (3, "near/1", 30)
    adapted = gemsdx.load_model("near")
    assert np.mean(adapted.predict(lab).prediction == lab.y) > 0.9
    assert not adapted.overlap(lab).checked.any()
    own = gemsdx.load_model(str(gemsdx.adapt("far", lab.take(range(30)))))
    assert own.overlap(lab).found.tolist() == [True] * 30 + [False] * 70
