"""A threshold overrules the more probable class, and all that speaks of the model must know it."""

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

import gemsdx
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime import patient_pages
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate
from support import cohort

DATA = cohort(160, classes=2, effect=0.7)
TRAINING, NEW = DATA.take(range(80)), DATA.take(range(80, 160))
STUDY = gemsdx.Study(design={"outer": 4, "repeats": 3})


@pytest.fixture(scope="module")
def result():
    return gemsdx.search(TRAINING, STUDY.replace(positive="type1", sensitivity=0.95))


@pytest.fixture(scope="module")
def model(result):
    return LoadedModel(export(result))


def test_its_false_alarms_are_not_blamed_on_the_labels(result):
    def blamed(found):
        return [c.subjects for c in found.assessment.checks if c.name == "misclassified"]

    plain = gemsdx.search(TRAINING, STUDY)
    assert result.metrics["accuracy"] < plain.metrics["accuracy"]
    assert blamed(result) == blamed(plain)


def test_a_validation_gives_each_class_its_sensitivity_and_predictive_value(model):
    found = validate(model, NEW)
    predicted = [row["prediction"] for row in found.rows]
    for name in model.classes:
        [sentence] = [each for each in found.sentences if each.startswith(f"Of the {name}")]
        assert f"samples, {recall_score(NEW.y, predicted, pos_label=name):.1%}" in sentence
        assert f"right for {precision_score(NEW.y, predicted, pos_label=name):.1%}" in sentence


def test_a_patients_page_says_when_it_decided(model):
    rows = model.rows_of(NEW)
    overruled = np.sum([row[f"p_{row['prediction']}"] < 0.5 for row in rows])
    page = patient_pages.render(model, NEW, rows)
    assert page.count("is the prediction because of") == overruled > 0
    assert "by -" not in page
