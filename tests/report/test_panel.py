"""The smallest panel: no leak, and a study that builds just what was estimated."""

import pickle

import numpy as np
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.panel import TOLERANCE, PanelPlan
from support import cohort


def test_its_study_builds_it_and_repeats_its_point_on_the_curve(result):
    panel = result.panel
    built = gemsdx.search(result.data, gemsdx.Study.from_toml(panel.study.to_toml()))
    assert built.model.genes == panel.genes
    assert built.metrics["accuracy"] == panel.by_size[len(panel.genes)]
    assert panel.full == pytest.approx(result.assessment.intervals["accuracy"])


def test_it_is_the_smallest_that_does_about_as_well(result):
    panel = result.panel
    enough = [k for k, v in panel.by_size.items() if v >= result.final.merits.max() - TOLERANCE]
    assert panel.reached
    assert len(panel.genes) == min(enough)


def test_the_estimate_tests_each_folds_own_size(result):
    hits = 0
    for tested, size in zip(result.folds, result.panel.chosen, strict=True):
        normalizer = result.panel.study.normalizers[0].name
        study = result.panel.study.replace(
            task="build", normalizers={"name": normalizer, "genes": size}
        )
        model = gemsdx.search(result.data.take(tested.fold.train), study).model
        test = result.data.take(tested.fold.test, model.inputs)
        hits += (model.predict(test.X) == test.y).sum()
    assert result.panel.estimate.value == pytest.approx(hits / 60)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_a_folds_size_does_not_depend_on_its_test_samples(missing):
    rng, folds = np.random.default_rng(0), np.arange(60) % 5
    data = cohort(n=60, genes=120, effect=0.9, folds=folds)
    data = data.replace(X=np.where(rng.random(data.X.shape) < missing, np.nan, data.X))
    before, moved = gemsdx.search(data).panel.chosen, 0
    for fold in range(5):
        X, y, out = data.X.copy(), data.y.copy(), folds == fold
        X[out], y[out] = rng.normal(0, 40, (12, 120)), rng.permutation(y[out])
        after = gemsdx.search(data.replace(X=X, y=y)).panel.chosen
        assert after[fold] == before[fold]
        moved += after != before
    assert moved


def test_noise_gets_no_credit():
    study = gemsdx.Study(design={"outer": 5})
    found = [gemsdx.search(cohort(40, 300, 2, 0, seed), study).panel for seed in range(10)]
    assert np.mean([panel.estimate.value for panel in found]) < 0.57


def test_a_panel_of_counts_needs_neither_the_other_genes_nor_their_depth():
    data = simulate.cohort(150, 400, 3, counts=True, seed=2)
    train, new = data.take(np.arange(90)), data.take(np.arange(90, 150))
    found = gemsdx.search(train, gemsdx.Study(design={"outer": 5}))
    model = gemsdx.search(train, found.panel.study).model
    assert len(found.model.genes) == 400
    assert len(model.genes) == len(found.panel.genes) < 400
    own = new.X[:, model.inputs]
    assert np.mean(model.predict(own) == new.y) > 0.8
    assert np.mean(model.predict(3 * own) == model.predict(own)) >= 0.95


def test_every_class_brings_its_raised_genes():
    data = cohort(effect=5)
    study = gemsdx.Study(task="build", normalizers={"name": "panel", "genes": 6}, selectors="none")
    assert (gemsdx.search(data, study).model.inputs // 5).tolist() == [0, 1, 2, 0, 1, 2]


def test_its_plan_can_be_sent_to_a_worker(result):
    plan = pickle.loads(pickle.dumps(PanelPlan(result.plan, result.panel.study)))
    assert [f.test.tolist() for f in plan.layout.folds] == [
        t.fold.test.tolist() for t in result.folds
    ]
