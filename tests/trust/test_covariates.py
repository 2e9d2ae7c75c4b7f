import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gemsdx
from support import cohort


def assessed(data, **columns):
    data = data.replace(columns=columns, covariates=list(columns))
    return gemsdx.search(data, gemsdx.Study(design={"outer": 5})).assessment


def test_the_clinical_model_is_logistic_regression_on_the_same_folds():
    data = cohort(90, effect=1.5)
    age = np.random.default_rng(0).normal(60, 10, 90) + 6 * data.codes
    found = assessed(data, age=age)
    folds = [(each.fold.train, each.fold.test) for each in found.search.folds]
    oracle = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))
    chances = cross_val_predict(oracle, age[:, None], data.y, cv=folds, method="predict_proba")
    added = found.covariates
    assert added.metrics["log-loss"]["clinical"].value == pytest.approx(
        log_loss(data.y, chances), abs=1e-3
    )
    assert added.metrics["accuracy"]["gain"].low > 0.2
    assert "the genes add to them" in found.sentences[-1]


def test_genes_that_only_echo_a_clinical_column_add_nothing():
    rng = np.random.default_rng(0)
    smoker = rng.random(150) < 0.5
    X = rng.normal(size=(150, 100))
    X[:, :10] += 2 * smoker[:, None]
    data = gemsdx.Dataset(X, smoker ^ (rng.random(150) < 0.15))
    found = assessed(data, smokes=np.where(smoker, "yes", "no"))
    assert found.intervals["accuracy"].low > 0.65
    assert (
        found.covariates.metrics["accuracy"]["gain"].low
        < 0
        < found.covariates.metrics["accuracy"]["gain"].high
    )
    assert "not shown to add" in found.sentences[-1]


def test_columns_with_gaps_are_read_from_a_file(tmp_path):
    data = cohort(60, 20, classes=2, effect=0)
    table = pd.DataFrame(data.X, columns=data.genes).assign(
        sample=data.samples, **{"class": data.y}
    )
    table["stage"] = np.where(np.arange(60) % 10 == 0, "", np.where(data.codes, "III", "I"))
    table["age"] = np.where(np.arange(60) % 7 == 0, np.nan, np.arange(60))
    table.set_index("sample").to_csv(tmp_path / "cohort.csv")
    read = gemsdx.read(tmp_path / "cohort.csv", target="class", covariates=["stage", "age"])
    added = gemsdx.search(read).assessment.covariates
    assert added.columns == ["stage", "age"]
    assert added.metrics["accuracy"]["clinical"].value > 0.88


def test_leaving_one_out_does_not_credit_the_genes_with_a_useless_columns_errors():
    data = cohort(24, classes=2)
    sex = np.where(np.argsort(np.argsort(data.codes)) % 2, "f", "m")
    data = data.replace(columns={"sex": sex}, covariates=["sex"])
    added = gemsdx.search(data, gemsdx.Study(design={"outer": "loo"})).assessment.covariates
    assert added.metrics["accuracy"]["clinical"].value == 0.5
    assert added.metrics["accuracy"]["gain"].value == pytest.approx(
        added.metrics["accuracy"]["both"].value - 0.5
    )
