import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import gemsdx
from support import cohort


@parametrize_with_checks([gemsdx.GemsClassifier(gemsdx.Study(design={"outer": 3}), threads=1)])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


def test_it_is_the_search_with_names_and_groups():
    data = cohort(groups=np.arange(45) // 2)
    frame = pd.DataFrame(data.X, columns=data.genes)
    fitted = gemsdx.GemsClassifier(random_state=4).fit(frame, data.y, groups=data.groups)
    result = gemsdx.search(data, gemsdx.Study(seed=4))
    assert (fitted.result_.metrics, fitted.result_.genes) == (result.metrics, result.genes)
    likeliest = fitted.classes_[fitted.predict_proba(frame).argmax(axis=1)]
    assert likeliest.tolist() == fitted.predict(frame).tolist()


@pytest.mark.parametrize("point", [{}, {"prevalence": 0.05}, {"sensitivity": 0.9}], ids=str)
def test_its_answers_are_the_deployed_models(point):
    data = cohort(60, classes=2, effect=1)
    study = gemsdx.Study(positive=True, **point)
    fitted = gemsdx.GemsClassifier(study).fit(data.X, data.y == "type1")
    deployed = fitted.result_.caller
    calls = deployed(data.X[:, deployed.model.inputs])
    np.testing.assert_allclose(fitted.predict_proba(data.X), calls.probabilities)
    assert fitted.predict(data.X).tolist() == (calls.prediction == 1).tolist()
