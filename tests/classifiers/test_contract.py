"""What every classifier here must do, whatever its method."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import gemsdx
from gemsdx import ClassifierStep, Shape, TrainingSet
from gemsdx_registry.onnx.tracing import checked_graph
from support import cohort

BOTH = {"class_weight": ["none", "balanced"]}
MEMBERS = [{"name": "svm-ovr", "C": [1, 100], "degree": 1}, {"name": "knn", "k": [1, 3]}, "wv-ovo"]
GRIDS = {
    "svm-ww": {"kernel": ["poly", "rbf"], "C": [0.01, 10], "degree": [1, 2], **BOTH},
    "svm-cs": {"kernel": ["poly", "rbf"], "C": [0.01, 10], "degree": [1, 2], **BOTH},
    "knn": {"k": [1, 2, 500, 5]},
    "pnn": {"sigma": [0.01, 1, 0.2], **BOTH},
    "nn": {"hidden": [2, 10], **BOTH},
    "tree": {"max_depth": [1, 2, 30], "min_leaf": [2, 1], **BOTH},
    "random-forest": {"trees": 30, "max_features": [1.0, "sqrt"], **BOTH},
    "wv-ovr": {},
    "wv-ovo": {},
    "logistic": {"C": [100, 0.01, 1], **BOTH},
    "elastic-net": {"l1_ratio": [1, 0, 0.5], "penalty": [0.03, 0.5], **BOTH},
    "centroid": {"shrinkage": [1.5, 50, 0], **BOTH},
    "ktsp": {"k": [1, 4, 5], "candidates": [6, 100]},
    "vote": {"members": MEMBERS},
    "stack": {"members": MEMBERS, "top": ["tree", "svm-dag", "svm-ovo", "svm-ovr"]},
}
each_classifier = pytest.mark.parametrize("name", GRIDS)


def step_for(name, train):
    return ClassifierStep(name, GRIDS[name], Shape(train.n, train.n_genes, train.n_classes))


def divided(data, held_out=8):
    X = (data.X - data.X.min(axis=0)) / np.ptp(data.X, axis=0)
    return X[held_out:], data.codes[held_out:], X[:held_out]


def awkward():
    rng = np.random.default_rng(0)
    X, y, new = divided(cohort(n=30, genes=40))
    counts = rng.poisson(1.0, (30, 12)).astype(float)
    return {
        "wide": (X, y, new),
        "tall, two classes": divided(cohort(n=50, genes=10, classes=2)),
        "constant genes": (X * (np.arange(40) < 15), y, new),
        "nothing varies": (np.full_like(X, 0.3), y, new),
        "all zero": (np.zeros_like(X), y, new),
        "duplicates that disagree": (np.vstack([X, X[:6]]), np.r_[y, (y[:6] + 1) % 3], X[:8]),
        "a class of one": (X, np.r_[3, y[1:]], new),
        "one sample a class": (X[:2], np.arange(2), new),
        "one gene": (X[:, :1], y, new[:, :1]),
        "tied values": (counts[8:], y, counts[:8]),
    }


@each_classifier
@pytest.mark.parametrize("case", awkward())
def test_a_sweep_equals_separate_fits(name, case):
    X, y, new = awkward()[case]
    train = TrainingSet.of(X, y, new, seed=3)
    step = step_for(name, train)
    swept = step.sweep(train)
    assert np.isfinite(swept).all()
    assert not train.samples.warnings
    for place in range(len(step)):
        fitted = step.fit(TrainingSet.of(X, y, seed=3), place)
        np.testing.assert_allclose(fitted.scores(new), swept[place], rtol=1e-6, atol=1e-6)


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    inside = vars(value).values() if isinstance(value, gemsdx.Classifier) else value
    nested = isinstance(value, gemsdx.Classifier | list | tuple)
    return [array for each in inside for array in arrays_in(each)] if nested else []


@pytest.mark.parametrize("name", [*GRIDS, "svm-ovr", "ridge"])
def test_a_classifier_that_keeps_a_sample_says_so(name):
    X, y, _ = awkward()["wide"]
    train = TrainingSet.of(X, y)
    grid = (GRIDS | {"svm-ovr": {"C": 1}, "ridge": {"kernel": ["linear", "rbf"]}})[name]
    step = ClassifierStep(name, grid, Shape(*X.shape, 3))
    inner = X[(X > 0) & (X < 1)]
    for place in range(len(step)):
        fitted = step.fit(train, place)
        keeps = any(np.isin(array, inner).any() for array in arrays_in(fitted))
        assert getattr(fitted, "holds_samples_", False) == keeps


def test_a_network_with_a_unit_for_every_other_sample_gives_them_away():
    train = TrainingSet.of(*awkward()["wide"])
    step = ClassifierStep("nn", {"hidden": [5, 30]}, Shape(22, 40, 3))
    assert [step.fit(train, place).holds_samples_ for place in range(2)] == [False, True]


@each_classifier
def test_onnx_equals_python(name):
    X, y, new = awkward()["wide"]
    train = TrainingSet.of(X, y)
    step = step_for(name, train)
    for place in {0, len(step) - 1}:
        fitted = step.fit(train, place)
        graph = checked_graph(lambda values, f=fitted: {"scores": f.scores(values)}, new)
        assert [output.name for output in graph.graph.output] == ["scores"]


@each_classifier
def test_it_learns_and_calibrates_alike_on_any_number_of_threads(name):
    study = gemsdx.Study(
        metric="accuracy",
        design={"outer": 4},
        normalizers="minmax",
        selectors="none",
        classifiers={"name": name, **GRIDS[name]},
    )
    data = cohort(n=60, genes=20, effect=2.5)
    one, two = (gemsdx.search(data, study, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.outer[0].scores, two.outer[0].scores)
    assert one.metrics["accuracy"] > 0.75
    assert one.metrics["log-loss"] < 0.8  # a guess scores log(3) = 1.1
    assert not one.failures


@pytest.mark.parametrize("name", [name for name in GRIDS if "class_weight" in GRIDS[name]])
def test_balanced_weights_find_more_of_a_rare_class(name):
    rng = np.random.default_rng(0)
    y = (np.arange(200) < 25).astype(int)
    X, rare = rng.normal(size=(200, 2)) + y[:, None] * 0.7, rng.normal(size=(300, 2)) + 0.7
    X, rare = (np.column_stack([part, np.ones(len(part))]) for part in (X, rare))
    smooth = {"tree": {"max_depth": 2}, "random-forest": {"trees": 50, "min_leaf": 5}}
    train = TrainingSet.of(X, y, rare)
    step = ClassifierStep(name, smooth.get(name, {}) | BOTH, Shape(200, 3, 2))
    found = step.sweep(train).argmax(axis=2).mean(axis=1)
    balanced = step.grid.column("class_weight") == "balanced"
    assert found[balanced].mean() > found[~balanced].mean() + 0.15


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("svm-ww", {"max_iter": 1}),
        ("svm-cs", {"max_iter": 1}),
        ("logistic", {"max_iter": 1}),
        ("elastic-net", {"max_iter": 1}),
        ("nn", {"max_epochs": 2}),
        ("stack", {"members": [{"name": "logistic", "max_iter": 1}]}),
    ],
)
def test_an_iteration_limit_is_reported(name, limit):
    train = TrainingSet.of(*awkward()["wide"])
    ClassifierStep(name, limit, Shape(22, 40, 3)).sweep(train)
    assert any("max_" in warning for warning in train.samples.warnings)


@each_classifier
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(name):
    estimator = ClassifierStep(name, GRIDS[name], Shape(100, 100, 3)).make(0)
    kept = {k: v for k, v in estimator.get_params().items() if k in ("members", "trees")}
    excused = {"check_class_weight_classifiers": "class_weight is a word, not a dictionary"}
    if name.startswith("svm"):
        excused["check_non_transformer_estimators_n_iter"] = "an SVM keeps no count of iterations"
    if name == "ktsp":
        excused["check_classifiers_train"] = "two genes make one pair, too few for three classes"
    check_estimator(type(estimator)(**kept), expected_failed_checks=excused)
