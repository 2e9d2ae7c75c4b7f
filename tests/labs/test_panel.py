"""Panels: what they hold, that their figures are their own, and that nothing leaks."""

import numpy as np
import pytest

import gemsdx
from gemsdx import Study, TrainingSet, simulate
from gemsdx_plugins.assays.panel import _forward
from gemsdx_plugins.assays.scales import Housekeeping
from support import cohort, shared

FOLDS = {"outer": 4}


def search(data, **study):
    return gemsdx.search(data, Study(**{"design": FOLDS} | study), threads=1)


@pytest.mark.parametrize(
    "study",
    [{}, {"design": FOLDS | {"repeats": 2}}, {"positive": "type1", "sensitivity": 0.9}],
    ids=["plain", "repeats", "threshold"],
)
def test_the_figures_beside_a_panel_are_those_of_that_panel_built(study):
    result = search(cohort(60, 120, 2, effect=1.0), **study)
    panel = result.panel
    for recipe in (Study.from_toml(panel.study.to_toml()), Study(**{"design": FOLDS} | study)):
        built = gemsdx.search(result.data, recipe.replace(panel=len(panel.genes)), threads=1)
        assert built.model.genes == panel.genes
        assert built.assessment.intervals["accuracy"] == pytest.approx(panel.estimate)
    assert panel.full == pytest.approx(result.assessment.intervals["accuracy"])


def test_more_genes_must_earn_more_than_noise():
    data = cohort(80, 300, 2, effect=1.8)
    results = [search(data, panel="auto", seed=seed) for seed in range(3)]
    assert all(len(each.model.genes) <= 10 for each in results)
    spread = simulate.cohort(120, 400, 4, markers=60, effect=0.6)
    assert len(search(spread, panel="auto").model.genes) >= 20


@pytest.mark.parametrize("missing", [0, 0.05])
def test_a_folds_genes_and_size_do_not_depend_on_its_test_samples(missing):
    rng, folds = np.random.default_rng(0), np.arange(60) % 4
    data = cohort(n=60, genes=120, effect=0.9, folds=folds)
    data = data.replace(X=np.where(rng.random(data.X.shape) < missing, np.nan, data.X))
    X, y, out = data.X.copy(), data.y.copy(), folds == 0
    X[out], y[out] = rng.normal(8, 4, (15, 120)), rng.permutation(y[out])
    tables = data, data.replace(X=X, y=y)
    before, after = (search(each, panel="auto", housekeeping="auto").folds for each in tables)
    assert before[0].choice.configuration == after[0].choice.configuration
    np.testing.assert_array_equal(before[0].choice.held_out.scores, after[0].choice.held_out.scores)
    assert not np.array_equal(before[1].choice.inner_scores, after[1].choice.inner_scores)


def test_noise_gets_no_credit():
    found = [search(cohort(40, 300, 2, 0, seed), panel="auto") for seed in range(8)]
    assert np.mean([each.metrics["accuracy"] for each in found]) < 0.57


def test_a_panel_of_counts_does_not_depend_on_depth():
    data = gemsdx.read(shared("labs/breast_tcga.tsv.gz"), "class")
    model = search(data.take(slice(0, None, 2)), panel=10, task="build").model
    new = data.take(slice(1, None, 2), model.inputs)
    thinned = np.random.default_rng(0).binomial(new.X.astype(int), 0.03)
    np.testing.assert_allclose(model.scores(new.X), model.scores(new.X * 30), atol=1e-9)
    assert np.mean(model.predict(thinned) == new.y) > 0.85


def test_candidates_forced_and_housekeeping_genes_count_toward_the_size():
    data = cohort(effect=3)
    wanted = {"genes": [*data.genes[5:40], "NOSUCH"], "include": "GENE70"}
    result = search(data, panel=8, housekeeping="gene60,gene61", **wanted)
    assert result.model.genes[:3] == ["gene60", "gene61", "gene70"]
    assert set(result.model.genes[3:]) < set(data.genes[5:40])
    assert len(result.model.genes) == 8
    assert "lacks NOSUCH" in result.data.notes[-1]
    again = gemsdx.search(data, Study.from_toml(result.study.to_toml()), threads=1)
    assert again.model.genes == result.model.genes


def test_picked_housekeeping_genes_follow_the_amount_of_sample():
    data, rng = cohort(60, 80, 2, effect=2), np.random.default_rng(1)
    X = data.X.copy()
    X[:, 50:53], X[:, 53] = rng.normal(12, 0.05, (60, 3)), 0
    X[:, :53] += (amount := rng.normal(0, 1, (60, 1)))
    X[:, 54:] += amount
    model = search(data.replace(X=X), panel=8, housekeeping="auto", task="build").model
    assert sorted(model.inputs[:3]) == [50, 51, 52]
    own = X[:, model.inputs]
    delta = own[:, 3:] - own[:, :3].mean(axis=1, keepdims=True)
    np.testing.assert_allclose(model.steps[1].apply(own), delta, atol=1e-9)


def test_housekeeping_alone_takes_logarithms_of_linear_values():
    X = 2 ** cohort().X
    (step := Housekeeping("x3; x4")).learn(TrainingSet.of(X))
    np.testing.assert_allclose(step.apply(X * 9), step.apply(X), atol=1e-9)
    assert step.apply(X).shape[1] == 78


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"panel": 1}, "at least 2"),
        ({"panel": 3, "housekeeping": "auto"}, "at least 4"),
        ({"panel": 5, "include": "TP53"}, "no gene 'TP53'"),
        ({"include": "gene1"}, "`panel=`"),
        ({"genes": ["TP53"]}, "none of `genes=`"),
    ],
)
def test_a_panel_that_cannot_be_is_refused(study, message):
    with pytest.raises(gemsdx.GemsError, match=message):
        search(cohort(), **study)


def test_a_twin_stands_in_for_a_gene_and_noise_for_none():
    data = cohort(80, 60, 2, effect=2)
    X = data.X.copy()
    X[:, 40:50] = X[:, :10] + np.random.default_rng(1).normal(0, 0.1, (80, 10))
    panel = search(data.replace(X=X), panel=4).panel
    twins = dict(zip(data.genes[:10], data.genes[40:50], strict=True))
    twins |= {twin: gene for gene, twin in twins.items()}
    for gene in panel.genes:
        assert twins[gene] in panel.stand_ins[gene] + panel.genes
        assert set(panel.stand_ins[gene]) <= twins.keys()


def test_forward_selection_agrees_with_refitting_every_candidate():
    rng = np.random.default_rng(0)
    X, T = rng.normal(size=(30, 12)) @ rng.normal(size=(12, 12)), rng.normal(size=(30, 2))
    products, chosen = X.T @ X + 5 * np.eye(12), [0]

    def explained(genes):
        links = X[:, genes].T @ T
        return np.sum(links * np.linalg.solve(products[np.ix_(genes, genes)], links))

    while len(chosen) < 6:
        chosen.append(max(set(range(12)) - set(chosen), key=lambda j: explained([*chosen, j])))
    assert _forward(products, T.T @ X, 6, 1).tolist() == chosen


@pytest.mark.parametrize(("outcome", "least"), [("survival", 0.62), ("continuous", 0.4)])
def test_other_outcomes_get_panels(outcome, least):
    panel = search(simulate.cohort(120, 200, outcome=outcome)).panel
    assert len(panel.genes) <= 20
    assert panel.estimate.value > least


def test_cohorts_on_different_scales_share_a_panel():
    labs = simulate.labs(simulate.cohort(120, 150, 2, effect=2), lacking=0, bias=0.3)
    X, y = np.vstack([lab.X for lab in labs]), np.concatenate([lab.y for lab in labs])
    data = gemsdx.Dataset(X, y, cohorts=np.arange(120) // 40)
    result = gemsdx.search(data, Study(panel=12), threads=1)
    assert len(result.model.genes) == 12
    assert result.metrics["balanced-accuracy"] > 0.85
