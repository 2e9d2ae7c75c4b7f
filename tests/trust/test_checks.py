import numpy as np
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.trust import checks
from support import cohort, shared


def fired(data, **study):
    found = gemsdx.search(data, gemsdx.Study(**study)).assessment.checks
    return {check.name: check for check in found}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("counts", [False, True])
def test_a_sound_cohort_with_strong_markers_fires_nothing(seed, counts):
    assert not fired(simulate.cohort(60, 1000, 2, effect=2, counts=counts, batches=3, seed=seed))


def test_chance_fires_nothing_in_tiny_cohorts():
    for seed in range(20):
        data = cohort(8, 3000, classes=2, effect=0, seed=seed, batches=np.arange(8) % 2)
        assert not [*checks.technical(data), *checks.giveaways(data), *checks.batch(data)]


@pytest.mark.parametrize(
    ("quantity", "spoil"),
    [
        ("mean intensity", lambda X: X + 1),
        ("spread of intensities", lambda X: 2 * X - X.mean(axis=1, keepdims=True)),
        ("share of missing values", lambda X: np.where(np.arange(80) == 50, np.nan, X)),
    ],
)
def test_a_technical_quantity_that_tells_the_classes_apart(quantity, spoil):
    data = cohort(60)
    data.X[data.y == "type1"] = spoil(data.X[data.y == "type1"])
    (check,) = checks.technical(data)
    assert check.subjects == [quantity]
    assert "type0, type2 from type1" in check.message


def test_rounding_is_not_a_technical_signal():
    data = cohort(60)
    X = (data.X - data.X.mean(axis=1, keepdims=True)) / data.X.std(axis=1, keepdims=True)
    assert not list(checks.technical(data.replace(X=X + 1e-12 * data.codes[:, None])))


def test_brain_tumor2_is_confounded_with_intensity():
    (check,) = checks.technical(gemsdx.read(shared("benchmark/Brain_Tumor2.tsv.gz"), "class"))
    assert "mean intensity alone separates 2, 3 from 0, 1 (AUC 0.997)" in check.message


def test_a_batch_that_predicts_the_diagnosis():
    data = cohort(60)
    batches = np.where(np.arange(60) % 6 == 0, 0, data.codes)
    assert "batch" in fired(data.replace(batches=batches), task="build")


def test_copies_of_a_few_patients_are_no_evidence():
    patients = np.arange(4).repeat(20)
    X = patients[:, None] % 2 + cohort(80).X
    data = gemsdx.Dataset(X, patients % 2, batches=patients % 2)
    assert list(checks.batch(data))
    grouped = data.replace(groups=patients)
    assert not [*checks.batch(grouped), *checks.technical(grouped), *checks.giveaways(grouped)]


@pytest.mark.parametrize(
    "column",
    [
        lambda codes, rng: codes * 1e-3,
        lambda codes, rng: codes == 1,
        lambda codes, rng: codes * 10 + rng.uniform(0, 9, 60),
        lambda codes, rng: np.where(np.arange(60) < 2, codes != 1, codes == 1),
        lambda codes, rng: np.where(np.arange(60) < 9, np.nan, codes),
    ],
    ids=["code", "flag", "ranges", "nearly", "gaps"],
)
def test_a_column_that_gives_the_label_away(column):
    data = cohort(60, 5000)
    data.X[:, 4500] = column(data.codes, np.random.default_rng(0))
    (check,) = checks.giveaways(data)
    assert check.subjects == ["gene4501"]


def test_a_covariate_that_gives_the_label_away():
    data = cohort(60)
    columns = {"code": data.codes, "age": np.arange(60.0), "sex": np.array(list("mf" * 30))}
    (check,) = checks.giveaways(data.replace(columns=columns, covariates=list(columns)))
    assert check.subjects == ["code"]


def test_small_classes_are_counted_in_patients():
    data = cohort(60)
    groups = np.where(data.y == "type2", np.arange(60) % 4 - 10, np.arange(60))
    assert fired(data.replace(groups=groups), task="build")["small-classes"].subjects == ["type2"]


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_mislabelled_sample_is_named(repeats):
    data = cohort(60, effect=3)
    y = data.y.copy()
    y[7] = "type0" if y[7] != "type0" else "type1"
    found = fired(data.replace(y=y), design={"repeats": repeats})
    assert found["misclassified"].subjects == ["sample8"]


def test_a_column_named_like_a_batch_is_checked_and_qualifies_the_estimate():
    data, rng = cohort(60, 200, classes=2, effect=0), np.random.default_rng(0)
    plate = np.where(np.arange(60) < 3, 1 - data.codes, data.codes)
    data.X[:] += rng.normal(0, 1, (2, 200))[plate]
    columns = {"Plate": np.array(["P1", "P2"])[plate], "lane": np.arange(60) % 3}
    found = gemsdx.search(data.replace(columns=columns)).assessment
    (check,) = [each for each in found.checks if each.name == "batch"]
    assert '`batch="Plate"` and `outer="batch"`' in check.message
    assert "the column 'Plate' alone gets 95.0%" in found.sentences[0]


def test_noise_measured_twice_scores_as_noise_and_says_why():
    data, twice = cohort(40, 300, classes=2, effect=0), np.arange(40).repeat(2)
    X = data.X[twice] + np.random.default_rng(0).normal(0, 0.3, (80, 300))
    found = gemsdx.search(gemsdx.Dataset(X, data.y[twice])).assessment
    assert not found.better_than_chance
    (check,) = [each for each in found.checks if each.name == "copies"]
    assert "sample1 = sample2" in check.message
    assert "sample1" not in check.anonymous
    assert not list(checks.copies(gemsdx.Dataset(X, data.y[twice], groups=twice)))
