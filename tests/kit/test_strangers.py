"""Plugins as people first write them."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gemsdx
from gemsdx import GemsError, Study
from gemsdx.engine.executors import Threads
from gemsdx.engine.resume import Resumable
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime.prediction import LoadedModel
from support import cohort, offered

DATA = cohort(effect=3)
SMALL = Study(design={"outer": 3})


def searched(estimator, **options):
    with offered("classifiers", estimator):
        return gemsdx.search(DATA, SMALL.replace(classifiers="it"), **options)


def test_three_pairs_of_classes_are_not_taken_for_three_classes():
    assert searched(SVC(decision_function_shape="ovo")).metrics["accuracy"] > 0.95


def test_a_pipeline_exports():
    with offered("classifiers", make_pipeline(StandardScaler(), LogisticRegression())):
        result = gemsdx.search(DATA, SMALL.replace(classifiers="it"))
        model = LoadedModel(export(result))
    assert model.predict(DATA).prediction.tolist() == DATA.y.tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_stock_solver_says_when_it_stopped_early():
    [warning] = searched(LogisticRegression(max_iter=1)).warnings
    assert "LogisticRegression reached its iteration limit" in warning
    assert searched(LogisticRegression()).warnings == []


def test_a_failure_is_not_replayed_once_its_cause_is_gone(tmp_path):
    class Flaky(LogisticRegression):
        broken = True

        def fit(self, X, y):
            if Flaky.broken:
                raise OSError("the disk is away")
            return super().fit(X, y)

    with pytest.raises(GemsError, match="the disk is away"):
        searched(Flaky(), executor=Resumable(Threads(), tmp_path, 0))
    Flaky.broken = False
    assert searched(Flaky(), executor=Resumable(Threads(), tmp_path, 0)).failures == []


def test_a_metric_that_raises_is_named_and_costs_no_run():
    class Hooks:
        @gemsdx.hookimpl
        def register_metrics(self):
            def binary_only(p):
                return np.array([f1_score(p.truth, each) for each in p.predicted])

            return [gemsdx.Metric("f1", binary_only)]

    with gemsdx.registered(Hooks()):
        result = gemsdx.run(DATA, SMALL, name="bystander")
        with pytest.raises(GemsError, match="The metric 'f1' failed: ValueError"):
            gemsdx.search(DATA, SMALL.replace(metric="f1"))
    assert result.version == 1
    assert "f1" not in result.metrics
    [warning] = result.warnings
    assert "The metric 'f1' failed" in warning
