import json
from typing import Literal

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import gemsdx
from gemsdx.catalog.discovery import catalog
from gemsdx.testing.check import examine
from gemsdx_app.cli import invoke
from support import offered

BUILT_IN = [key for key, origin in catalog().origins.items() if origin.package == "gemsdx"]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_every_built_in_keeps_the_contract_and_exports(kind, name):
    smaller = {"trees": 20} if name == "random-forest" else {}
    [verdict] = gemsdx.check_plugin(name, kind, **smaller)
    assert verdict.notes == {}


@pytest.mark.parametrize(
    ("kind", "estimator", "grid"),
    [
        ("classifiers", LogisticRegression(), {"C": [0.1, 1.0]}),
        ("classifiers", GaussianNB(), {}),
        ("classifiers", ExtraTreeClassifier(), {}),
        ("normalizers", StandardScaler(), {}),
        ("selectors", SelectKBest(), {"k": [5, 20]}),
    ],
)
def test_stock_estimators_keep_the_contract(kind, estimator, grid):
    with offered(kind, estimator, **grid):
        assert gemsdx.check_plugin("it")[0].notes == {}


class Means(gemsdx.Classifier):
    def learn(self, train):
        self.weights_ = (train.moments.means - train.mean).T

    def scores(self, X):
        return X @ X.__array_namespace__().asarray(self.weights_)


class Unseeded(Means):
    def learn(self, train):
        super().learn(train)
        self.weights_ += np.random.default_rng().normal(0, 1e-3, self.weights_.shape)


class WritesSamples(Means):
    def learn(self, train):
        train.X[:] -= train.mean
        super().learn(train)


class WritesGram(Means):
    def learn(self, train):
        train.gram[0, 0] += 1
        super().learn(train)


class CentresTheBatch(Means):
    def scores(self, X):
        return super().scores(X - X.__array_namespace__().mean(X, axis=0))


class DividesByDeviation(Means):
    def learn(self, train):
        super().learn(train)
        self.weights_ /= train.deviation[:, None]


class ExpectsThreeClasses(Means):
    def learn(self, train):
        self.weights_ = train.moments.means[[0, 1, 2]].T


class OtherSweep(Means):
    def sweep(self, train, grid):
        return super().sweep(train, grid) * 1.05


class OtherGraph(Means):
    def scores(self, X):
        return super().scores(X) * (1.0 if isinstance(X, np.ndarray) else 1.0001)


class Crashes(Means):
    def learn(self, train):
        raise RuntimeError("not written yet")


class StockWriter(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        X *= 2
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X))


class PeeksAtHeldOut(gemsdx.RankingSelector):
    def merit(self, train):
        return train.values.var(axis=0)


class Shuffles(gemsdx.RankingSelector):
    def merit(self, train):
        return np.random.default_rng().random(train.n_genes)


class ClaimsPerGene(gemsdx.Normalizer):
    per_gene = True

    def apply(self, X):
        return X - X.__array_namespace__().mean(X, axis=1, keepdims=True)


class ClaimsPerSample(gemsdx.Normalizer):
    per_sample = True

    def learn(self, train):
        self.mean_ = train.mean

    def apply(self, X):
        return X - X.__array_namespace__().asarray(self.mean_)


class BareLog(gemsdx.Normalizer):
    def apply(self, X):
        return X.__array_namespace__().log(X)


def hits(predictions):
    return (predictions.predicted == predictions.truth).mean(axis=1)


def sorts_scores(predictions):
    predictions.scores.sort(axis=2)
    return np.zeros(len(predictions.scores))


@pytest.mark.parametrize(
    ("kind", "subject", "rules"),
    [
        ("classifiers", Means(), set()),
        ("classifiers", Crashes(), {"runs"}),
        ("classifiers", Unseeded(), {"deterministic"}),
        ("classifiers", WritesSamples(), {"input"}),
        ("classifiers", WritesGram(), {"input"}),
        ("classifiers", StockWriter(), {"input"}),
        ("classifiers", CentresTheBatch(), {"independent"}),
        ("classifiers", DividesByDeviation(), {"constant-genes"}),
        ("classifiers", ExpectsThreeClasses(), {"absent-class"}),
        ("classifiers", OtherSweep(), {"sweep"}),
        ("classifiers", OtherGraph(), {"onnx"}),
        ("selectors", PeeksAtHeldOut(), {"independent", "sweep"}),
        ("selectors", Shuffles(), {"deterministic"}),
        ("normalizers", ClaimsPerGene(), {"sweep"}),
        ("normalizers", ClaimsPerSample(), {"sweep"}),
        ("normalizers", BareLog(), {"constant-genes"}),
        ("metrics", hits, set()),
        ("metrics", lambda p: hits(p).mean(), {"runs"}),
        ("metrics", lambda p: hits(p) + np.random.default_rng().random(), {"deterministic"}),
        ("metrics", sorts_scores, {"input"}),
        ("metrics", lambda p: 1 / np.abs(p.scores).max(axis=(1, 2)), {"constant-genes"}),
        ("metrics", lambda p: p.scores.mean(axis=(1, 2)), {"absent-class"}),
        ("metrics", lambda p: hits(p) / hits(p).max(), {"sweep"}),
    ],
)
def test_a_fault_is_caught_by_its_own_rule_and_no_other(kind, subject, rules):
    with offered(kind, subject):
        assert set(examine(kind, "it").failures) == rules


def test_every_choice_of_a_named_option_is_tried():
    class Optional(DividesByDeviation):
        def __init__(self, way: Literal["safe", "rash"] = "safe"):
            self.way = way

        def learn(self, train):
            (Means if self.way == "safe" else DividesByDeviation).learn(self, train)

    with offered("classifiers", Optional()):
        gemsdx.check_plugin("it", way="safe")
        with pytest.raises(AssertionError, match=r"'it', constant-genes: .*way = 'rash'"):
            gemsdx.check_plugin("it")


def test_a_plugin_with_no_onnx_form_passes_with_a_note():
    class NumpyOnly(Means):
        def scores(self, X):
            return np.asarray(X, dtype=float) @ self.weights_

    with offered("classifiers", NumpyOnly()):
        assert "not built into a model" in gemsdx.check_plugin("it")[0].notes["onnx"]


def test_the_command_reports_and_sets_its_status(capsys):
    with offered("classifiers", OtherSweep()):
        assert invoke(["plugins", "check", "IT", "accuracy", "--json"]) == 1
        rows = json.loads(capsys.readouterr().out)
        assert [(row["name"], row["passed"]) for row in rows] == [("it", False), ("accuracy", True)]
        assert invoke(["plugins", "check", "trial"]) == 1
        assert "FAILED  classifier it\n        sweep: " in capsys.readouterr().out
    assert invoke(["plugins", "check", "--kind", "Metric"]) == 0
    assert invoke(["plugins", "check", "svm-ovx"]) == 2
    assert "Did you mean 'svm-ov" in capsys.readouterr().err
