import ast
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import gemsdx
from gemsdx.engine import pipeline
from gemsdx_registry.onnx.agreement import ExportError
from gemsdx_registry.onnx.export import export
from gemsdx_registry.onnx.packaging import standalone_files
from gemsdx_registry.onnx.preflight import check_exportable
from gemsdx_registry.onnx.tracing import checked_graph
from gemsdx_registry.runtime.explain import Explainer
from gemsdx_registry.runtime.graph import open_session
from gemsdx_registry.runtime.prediction import LoadedModel
from support import cohort


class Means(ClassifierMixin, BaseEstimator):
    """A stranger's classifier with no converter, written against the array API."""

    def fit(self, X, y):
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        self.means_ = np.array([X[y == c].mean(axis=0) for c in self.classes_])
        return self

    def decision_function(self, X):
        return X @ X.__array_namespace__().asarray(self.means_.T)


class NumpyOnly(Means):
    def decision_function(self, X):
        return np.einsum("sg,cg->sc", np.asarray(X, dtype=float), self.means_)


STOCK = {
    "s-lda": LinearDiscriminantAnalysis(),
    "s-logistic": LogisticRegression(),
    "s-svc": SVC(),
    "s-bayes": GaussianNB(),
    "s-knn": KNeighborsClassifier(),
    "s-forest": RandomForestClassifier(5),
    "s-tree": DecisionTreeClassifier(),
    "s-means": Means(),
}


class Strangers:
    @gemsdx.hookimpl
    def register_classifiers(self):
        return [gemsdx.Plugin(*each) for each in [*STOCK.items(), ("s-numpy", NumpyOnly())]]

    @gemsdx.hookimpl
    def register_normalizers(self):
        return [gemsdx.Plugin("s-scaler", StandardScaler()), gemsdx.Plugin("s-pca", PCA(5))]


@pytest.fixture(scope="module", autouse=True)
def _strangers():
    with gemsdx.registered(Strangers()):
        yield


def study(classifier, normalizer="zscore", **more):
    return gemsdx.Study(normalizers=normalizer, selectors="none", classifiers=classifier, **more)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("normalizer", "classifier"),
    [*(("zscore", name) for name in STOCK), ("s-scaler+s-pca", "s-lda")],
)
def test_stock_estimators_give_their_own_scores(normalizer, classifier, classes):
    data = cohort(n=60, genes=20, classes=classes)
    fitted = pipeline.fit(gemsdx.Plan(data, study(classifier, normalizer)), np.arange(40), 0)
    X = data.X[:, fitted.inputs]
    graph = checked_graph(lambda values: {"scores": fitted.scores(values)}, X[:5])
    (scores,) = open_session(graph.SerializeToString()).run(None, {"values": X[40:]})
    np.testing.assert_allclose(scores, fitted.scores(X[40:]), atol=1e-4)


@pytest.mark.parametrize("entry", ["s-numpy", {"name": "vote", "members": ["s-lda", "s-numpy"]}])
def test_a_plugin_that_cannot_export_is_refused_before_the_search(entry):
    with pytest.raises(gemsdx.GemsError, match=r"'s-numpy'.*task=.estimate"):
        check_exportable(gemsdx.Plan(cohort(), study(entry)))
    check_exportable(gemsdx.Plan(cohort(), study(["s-lda", "s-means"], "s-scaler")))


@pytest.mark.parametrize(
    "function",
    [
        lambda X: X * (1.0 if isinstance(X, np.ndarray) else 1.00001),
        lambda X: X - X.__array_namespace__().mean(X, axis=0),
    ],
    ids=["other values", "depends on the batch"],
)
def test_a_graph_with_other_answers_is_refused(function):
    with pytest.raises(ExportError, match="different scores"):
        checked_graph(lambda X: {"scores": function(X)}, cohort().X)


def test_products_and_reductions_of_no_rows_are_traced():
    def totals(X):
        xp = X.__array_namespace__()
        none = X[X[:, 0] > np.inf] @ xp.asarray(np.ones((80, 2)))
        empty = xp.sum(xp.max(none, axis=1)) + xp.sum(xp.astype(xp.any(none, axis=1), xp.float64))
        return {"scores": xp.min(X, axis=-1) + empty}

    X = cohort().X
    (found,) = open_session(checked_graph(totals, X).SerializeToString()).run(None, {"values": X})
    np.testing.assert_array_equal(found, X.min(axis=1))


@pytest.mark.parametrize(
    "part",
    [
        lambda xp, X, chosen: X[:, :3] @ xp.asarray(np.arange(3.0)),
        lambda xp, X, chosen: xp.sum(chosen.mT @ chosen, axis=0)[0] + X[:, 0],
        lambda xp, X, chosen: (X[:, None, :] @ X[:, :, None])[:, 0, 0],
        lambda xp, X, chosen: xp.max(X, axis=-1, keepdims=True)[:, 0] - xp.min(X, axis=1),
        lambda xp, X, chosen: xp.astype(xp.all(chosen > 0, axis=0)[0], xp.float64) + X[:, 0],
        lambda xp, X, chosen: xp.astype(xp.any(xp.floor(X), axis=1), xp.float64),
    ],
    ids=["vector", "empty product", "stacks", "extremes", "empty all", "any number"],
)
def test_tracing_shortcuts_hold_for_data_that_the_check_never_saw(part):
    def function(X):
        xp = X.__array_namespace__()
        return {"scores": part(xp, X, X[X[:, 0] > 1e6])}

    X = cohort().X
    session = open_session(checked_graph(function, X).SerializeToString())
    for new in (X, X * 1e7, X * 0):
        np.testing.assert_allclose(session.run(None, {"values": new})[0], function(new)["scores"])


ENDS = st.none() | st.integers(-6, 6)
ITEMS = st.integers(-4, 3) | st.builds(slice, ENDS, ENDS)


@given(items=st.tuples(ITEMS, ITEMS), new=st.integers(0, 3))
def test_indexing_is_traced_as_numpy_does_it(items, new):
    key = (slice(None), *items[:new], None, *items[new:]) if new < 3 else (slice(None), *items)

    def function(X):
        return {"scores": X.__array_namespace__().reshape(X, (-1, 4, 5))[key]}

    X = cohort(genes=20).X
    (found,) = open_session(checked_graph(function, X).SerializeToString()).run(None, {"values": X})
    np.testing.assert_array_equal(found, function(X)["scores"])


def test_the_file_gives_every_answer_of_the_python_model(searched, model, split):
    X = split[1].X[:, searched.model.inputs].copy()
    X[::3, :6], X[1] = np.nan, X[1] * 5
    wanted = searched.caller(X)
    assert set(wanted.status) == {0, 1, 2}
    found = model.runtime.run(X)
    for name, own in wanted._asdict().items():
        np.testing.assert_allclose(found[name], own, rtol=1e-9, atol=1e-12)


def test_integer_classes_and_missing_training_values_survive():
    data = cohort()
    data.X[::4, 3] = np.nan
    data = data.replace(y=data.codes * 10)
    result = gemsdx.search(data, threads=1)
    rows = LoadedModel(export(result)).rows_of(data)
    wanted = result.model.predict(data.X[:, result.model.inputs])
    assert [row["prediction"] for row in rows] == wanted.tolist()
    assert "p_20" in rows[0]


def test_a_newer_format_and_a_foreign_file_are_refused(model):
    graph = onnx.load_from_string(model.onnx)
    next(each for each in graph.metadata_props if each.key == "gemsdx_format").value = "3"
    with pytest.raises(gemsdx.GemsError, match=r"format 3.*Upgrade"):
        LoadedModel(graph.SerializeToString())
    with pytest.raises(gemsdx.GemsError, match="not an ONNX model"):
        LoadedModel(b"\x80\x04N.")


def test_a_model_of_format_1_still_opens():
    """The file holds a ridge model of `cohort(n=40, genes=10, classes=2, effect=3)`."""
    data = cohort(n=40, genes=10, classes=2, effect=3)
    old = LoadedModel(Path(__file__).with_name("format1.onnx").read_bytes())
    assert [row["prediction"] for row in old.rows_of(data)] == data.y.tolist()
    X = data.X[:4].copy()
    X[1], X[2, :2], X[3, 0] = X[1] * 500, np.nan, 1e308
    rows = old.rows(data.genes, X)
    assert [row["status"] for row in rows] == ["called", "unfamiliar"] * 2
    # What gemsdx 0.1.0 gave.
    assert [rows[i]["p_type1"] for i in (0, 2)] == pytest.approx([0.97487565056, 0.03344996298])
    assert Explainer(old).explain(X[0], 1).contributions[0].name in old.genes


def test_a_model_too_large_for_onnx_is_refused_before_the_search(monkeypatch):
    monkeypatch.setattr("gemsdx_registry.onnx.preflight.LARGEST_FILE", 8 * 45 * 80)
    with pytest.raises(gemsdx.GemsError, match=r"'knn' keeps the training samples: 45 by 80"):
        check_exportable(gemsdx.Plan(cohort(), study("knn")))
    check_exportable(gemsdx.Plan(cohort(), study("ridge")))
    fewer = study("knn").replace(selectors=[{"name": "bw", "genes": 20}])
    check_exportable(gemsdx.Plan(cohort(), fewer))


def test_our_own_plugins_are_checked_too(monkeypatch):
    plan = gemsdx.Plan(cohort())
    ridge = type(plan.classifiers[0].estimator)
    monkeypatch.setattr(ridge, "scores", lambda self, X: np.asarray(X, float)[:, :3])
    with pytest.raises(gemsdx.GemsError, match="No model can be built with 'ridge'"):
        check_exportable(plan)


def test_the_assembled_runtime_defines_no_name_twice_and_imports_none_of_ours():
    tree = ast.parse(standalone_files()["runtime.py"])
    scope = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    names = [node.name for node in scope if hasattr(node, "name")]
    targets = [t for node in scope for t in getattr(node, "targets", [getattr(node, "target", 0)])]
    names += [each.id for t in targets if t for each in ast.walk(t) if isinstance(each, ast.Name)]
    assert [name for name, times in Counter(names).items() if times > 1] == []
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert not [name for name in modules if name.startswith("gemsdx")]
