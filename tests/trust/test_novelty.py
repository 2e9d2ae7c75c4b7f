import numpy as np
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.trust.calling import CALLED, UNFAMILIAR
from support import cohort, shared


def caller_of(data, **study):
    return gemsdx.search(
        data, gemsdx.Study(**{"task": "build", "design": {"outer": 5}} | study)
    ).caller


def statuses(caller, X):
    return caller(X[:, caller.model.inputs]).status


@pytest.fixture(scope="module")
def hidden():
    """Two classes, and foreign samples that differ from one only in genes that neither marks."""
    rng = np.random.default_rng(0)
    data, pathway = cohort(700, 200, classes=2, effect=3), (np.arange(200) >= 170) * 1.0
    data.X[:] += rng.normal(size=(700, 1)) * pathway
    return data.take(np.arange(120)), data.X[120:], data.X[120:] + 5 * pathway


def test_a_class_beyond_a_known_ones_own_variation_is_not_called(hidden):
    data, known, foreign = hidden
    caller = caller_of(data)
    assert np.mean(statuses(caller, known) == CALLED) > 0.85
    assert np.mean(statuses(caller, data.X) == CALLED) > 0.85
    assert np.mean(statuses(caller, foreign) == CALLED) < 0.15


def test_missing_genes_make_no_call(hidden):
    data, known, foreign = hidden
    caller, X = caller_of(data), np.vstack([known, (known + foreign) / 2])
    X = X[statuses(caller, X) != CALLED]
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    assert np.mean(statuses(caller, X) == CALLED) < 0.02


def test_no_pattern_is_one_patients(hidden):
    data = hidden[0].replace(
        X=hidden[0].X.copy(), y=np.where(np.arange(120) < 2, "rare", hidden[0].y)
    )
    rng = np.random.default_rng(1)
    data.X[[0, 1, 50]] += rng.normal(0, 30, (3, 200))
    caller = caller_of(data)
    chosen, directions, _ = caller.reference.patterns
    assert directions.shape[1] < 120 / 5
    features = caller.model.features(data.X[:, caller.model.inputs])[:, chosen]
    features -= np.array([features[data.y == name].mean(axis=0) for name in data.y])
    units = features.std(axis=0)
    basis, own = np.linalg.qr(directions * units[:, None])[0], features[[0, 1, 50]] / units
    assert (np.sum((own @ basis) ** 2, axis=1) / np.sum(own**2, axis=1) < 0.5).all()


def test_the_mean_of_two_patients_is_not_stored():
    data = cohort(42, 100, classes=2)
    data = data.replace(X=np.exp2(data.X), y=np.where(np.arange(42) < 2, "rare", data.y))
    caller = caller_of(data)
    X = data.X[:, caller.model.inputs]
    # The other classes' means and the overall one would give it too.
    by_subtraction = (
        42 * caller.model.fill - np.bincount(data.codes)[1:] @ caller.profiles[1:]
    ) / 2
    for mean in (caller.profiles[0], by_subtraction):
        assert np.median(np.abs(mean - X[:2].mean(axis=0)) / X.std(axis=0)) > 0.2


def test_a_small_panel_does_not_call_shuffled_genes():
    data = gemsdx.read(shared("benchmark/Leukemia1.tsv.gz"), target="class")
    caller = caller_of(data, panel=10, design={})
    X = data.X[:, caller.model.inputs]
    assert np.mean(caller(X).status == CALLED) > 0.8
    assert (
        np.mean(caller(np.random.default_rng(0).permuted(X.repeat(5, 0), axis=1)).status == CALLED)
        < 0.2
    )


@pytest.fixture(scope="module")
def labs():
    """Three labs of intensities or counts and one of ratios, as one table; then two new labs."""
    platforms = ["log", "counts", "linear", "ratios", "log", "ratios"]
    parts = simulate.labs(simulate.cohort(240, 200, 2, effect=2), platforms)
    genes = sorted(set.intersection(*(set(part.genes) for part in parts)))
    tables = [part.X[:, [part.genes.index(gene) for gene in genes]] for part in parts]
    y, cohorts = np.concatenate([part.y for part in parts[:4]]), np.arange(160) // 40
    return gemsdx.Dataset(np.vstack(tables[:4]), y, cohorts=cohorts), *tables[4:]


def test_a_portable_model_gives_one_answer_on_any_scale_and_none_for_ratios(labs):
    data, logs, ratios = labs
    caller = gemsdx.search(data, gemsdx.Study(task="build")).caller
    X = logs[:, caller.model.inputs]
    X[::4, :5] = np.nan
    for one, other in zip(caller(X), caller(np.exp2(X) * 7), strict=True):
        np.testing.assert_allclose(other * 1.0, one * 1.0, atol=1e-9)
    assert np.mean(caller(X).status == CALLED) > 0.6
    assert (statuses(caller, ratios) == UNFAMILIAR).all()


def test_a_held_out_cohorts_labels_change_nothing_said_of_it(labs):
    data = labs[0]
    flipped = data.replace(y=np.where(data.cohorts == 0, data.classes[1 - data.codes], data.y))
    before, after = (gemsdx.search(each).assessment.outer for each in (data, flipped))
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(new[:40] * 1.0, old[:40] * 1.0, rtol=1e-5, atol=1e-7)
    assert not np.allclose(before.scores[40:], after.scores[40:], atol=1e-3)
