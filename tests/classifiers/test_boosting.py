import sys

import numpy as np
import pytest

import gemsdx
from gemsdx import ClassifierStep, Shape, TrainingSet
from gemsdx_registry.onnx.tracing import checked_graph
from support import cohort

each_library = pytest.mark.parametrize("name", ["xgboost", "lightgbm"])


@each_library
@pytest.mark.parametrize("classes", [1, 2, 3])
def test_boosted_trees_learn_and_export(name, classes):
    data = cohort(90, 16, max(classes, 2), effect=3)
    known = {"y": data.codes[:60]} if classes > 1 else {"target": data.codes[:60] + 0.0}
    step = ClassifierStep(name, {"n_estimators": 30}, Shape(60, 16, classes))
    fitted = step.fit(TrainingSet.of(data.X[:60], **known), 0)
    scores = fitted.scores(data.X[60:])
    predicted = scores.argmax(axis=1) if classes > 1 else scores[:, 0].round()
    assert np.mean(predicted == data.codes[60:]) > 0.85
    checked_graph(lambda values: {"scores": fitted.scores(values)}, data.X)


@each_library
def test_a_missing_library_names_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(gemsdx.GemsError, match=r"gemsdx\[boosting\]"):
        gemsdx.search(cohort(), gemsdx.Study(classifiers=name, design={"outer": 3}))
