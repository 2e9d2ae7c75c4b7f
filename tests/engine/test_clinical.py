"""Clinical columns pass by the normalizers and selectors, and are learned in the fold."""

import numpy as np
import pytest

import gemsdx
from support import cohort

STUDY = gemsdx.Study(design={"outer": 3}, selectors={"name": "bw", "genes": 20})


def with_clinical(**changes):
    data, rng = cohort(n=60, classes=2, effect=0), np.random.default_rng(1)
    age = 50 + 20 * data.codes + rng.normal(0, 3, 60)
    age[::15] = np.nan
    stage = np.array(["I", "II", " ii", "", "III"] * 12)
    columns = {"age": age, "stage": stage} | changes
    return data.replace(columns=columns, clinical=["age", "stage"], folds=np.arange(60) % 3)


@pytest.mark.parametrize("classifier", ["ridge", "svm-ovr"])
def test_a_telling_column_is_used_beside_genes_of_noise(classifier):
    result = gemsdx.search(with_clinical(), STUDY.replace(classifiers=classifier))
    model = result.model
    assert result.metrics["accuracy"] > 0.85
    assert model.clinical == [("age", None), ("stage", ["I", "II", "III"])]
    assert model.fitted.terms.names == ["age", "stage=II", "stage=III"]
    assert len(model.genes) == 20
    patients = np.column_stack([np.full((2, 20), np.nan), [45, 75], [np.nan, 1]])
    assert model.predict(patients).tolist() == ["type0", "type1"]


def test_a_test_folds_columns_change_nothing_fitted_for_it():
    data = with_clinical()
    age, stage = data.columns["age"].copy(), data.columns["stage"].copy()
    age[3::3], stage[3::3] = 900, "0"
    one, two = (
        gemsdx.search(d, STUDY).folds[0] for d in (data, with_clinical(age=age, stage=stage))
    )
    np.testing.assert_array_equal(one.choice.held_out.scores, two.choice.held_out.scores)
    np.testing.assert_array_equal(one.scores[:, 0], two.scores[:, 0])


def test_free_text_is_refused():
    data = with_clinical(stage=np.array([f"seen by doctor {i}" for i in range(60)]))
    with pytest.raises(gemsdx.GemsError, match="'stage' has 60 different texts"):
        gemsdx.Plan(data)
