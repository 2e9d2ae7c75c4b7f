"""Each method against an independent implementation, or its definition written out plainly."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, logsumexp
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from gemsdx import ClassifierStep, Shape, TrainingSet
from gemsdx_plugins.classifiers import network
from gemsdx_plugins.classifiers.centroid import ShrunkenCentroids
from gemsdx_plugins.classifiers.joint import CrammerSinger, WestonWatkins
from gemsdx_plugins.classifiers.logistic import Logistic
from gemsdx_plugins.classifiers.neighbors import NearestNeighbors, ProbabilisticNetwork
from gemsdx_plugins.classifiers.pairs import TopScoringPairs
from gemsdx_plugins.classifiers.trees import RandomForest, Tree
from gemsdx_plugins.classifiers.voting import VotingInPairs, VotingVersusRest

SEEDS, CLASSES = st.integers(0, 10**6), st.integers(2, 4)
WEIGHTS = st.sampled_from(["none", "balanced"])


def drawn(seed, classes, n=30, genes=12, new=10):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(2 * classes) % classes, rng.integers(classes, size=n + new - 2 * classes)]
    X = 2 + rng.normal(size=(n + new, genes)) + 0.7 * rng.normal(size=(classes, genes))[y]
    return X[:n], y[:n], X[n:]


def sample_weights(class_weight, y):
    return compute_sample_weight(None if class_weight == "none" else class_weight, y)


@given(
    SEEDS,
    CLASSES,
    st.sampled_from([WestonWatkins, CrammerSinger]),
    st.sampled_from([("poly", 1), ("poly", 2), ("rbf", 1)]),
    st.sampled_from([0.01, 1.0, 100.0]),
    WEIGHTS,
)
@settings(max_examples=40)
def test_joint_svms_reach_the_primal_optimum(seed, classes, machine, kernel, C, class_weight):
    X, y, _ = drawn(seed, classes, n=20)
    fitted = machine(kernel[0], C, kernel[1], class_weight=class_weight, tol=1e-8).fit(X, y)
    K = pairwise_kernels(X, metric=kernel[0], filter_params=True, degree=kernel[1], coef0=0)
    roots, axes = np.linalg.eigh(K)
    features, own = axes * np.sqrt(np.maximum(roots, 0)), np.eye(classes)[y]
    if machine is WestonWatkins:
        features = np.column_stack([features, np.ones(len(y))])
    W = cp.Variable((features.shape[1], classes))
    values = features @ W
    behind = values - cp.sum(cp.multiply(values, own), axis=1, keepdims=True)
    if machine is WestonWatkins:
        slack = cp.sum(cp.pos(behind + 2 * (1 - own)), axis=1)
    else:
        slack = cp.max(behind + 1 - own, axis=1)
    cost = cp.sum_squares(W) / 2 + C * sample_weights(class_weight, y) @ slack
    cp.Problem(cp.Minimize(cost)).solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    np.testing.assert_allclose(fitted.scores(X), values.value, atol=1e-4 * abs(values.value).max())


def test_crammer_singer_equals_liblinear():
    X, y, new = drawn(0, 4)
    oracle = LinearSVC(multi_class="crammer_singer", fit_intercept=False, max_iter=10**5)
    expected = oracle.set_params(random_state=0).fit(X, y).decision_function(new)
    np.testing.assert_allclose(CrammerSinger("linear").fit(X, y).scores(new), expected, atol=0.01)


@pytest.mark.parametrize("machine", [WestonWatkins, CrammerSinger])
@pytest.mark.parametrize("scale", [1e-8, 1e4])
@pytest.mark.filterwarnings("error")
def test_joint_svms_converge_on_any_scale(machine, scale):
    X, y, _ = drawn(0, 3, genes=200)
    scores = machine(degree=2).fit(X * scale, y).scores(X * scale)
    assert np.isfinite(scores).all()
    assert scale < 1 or (scores.argmax(axis=1) == y).all()


@given(SEEDS, CLASSES)
@settings(max_examples=5)
def test_knn_equals_scikit_learn_for_every_k(seed, classes):
    X, y, new = drawn(seed, classes)
    swept = ClassifierStep("knn", {}, Shape(30, 12, classes)).sweep(TrainingSet.of(X, y, new))
    expected = [KNeighborsClassifier(k).fit(X, y).predict_proba(new) for k in range(1, 31)]
    np.testing.assert_allclose(swept, expected)


def test_neighbours_at_the_same_distance_all_vote():
    fitted = NearestNeighbors(1).fit([[0.1], [0.3], [0.3], [0.9]], [0, 1, 1, 0])
    np.testing.assert_allclose(fitted.scores(np.array([[0.2]])), [[1 / 3, 2 / 3]])


@given(SEEDS, CLASSES, st.floats(0.01, 1), WEIGHTS)
def test_pnn_is_a_parzen_estimate_whatever_the_genes_number_and_scale(seed, k, sigma, class_weight):
    X, y, new = drawn(seed, k)
    logs = -cdist(new, X, "sqeuclidean") / (2 * sigma**2 * X.var(axis=0).sum())
    logs += np.log(sample_weights(class_weight, y))
    expected = log_softmax([logsumexp(logs[:, y == c], axis=1) for c in range(k)], axis=0).T
    fitted = ProbabilisticNetwork(sigma, class_weight).fit(np.tile(X, 9) * 50, y)
    np.testing.assert_allclose(fitted.scores(np.tile(new, 9) * 50), expected, atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*[lL]ine [sS]earch")
@given(SEEDS, CLASSES, st.sampled_from([5, 60]), st.sampled_from([0.01, 1.0, 100.0]), WEIGHTS)
def test_logistic_equals_scikit_learn(seed, classes, genes, C, class_weight):
    X, y, new = drawn(seed, classes, genes=genes)
    oracle = LogisticRegression(C=C, solver="newton-cg", tol=1e-10, max_iter=1000)
    expected = oracle.fit(X, y, sample_weights(class_weight, y)).predict_proba(new)
    found = np.exp(Logistic(C, class_weight).fit(X, y).scores(new))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(SEEDS, CLASSES, st.floats(0.01, 3))
def test_centroids_shrink_as_in_scikit_learn_and_score_as_in_pam(seed, classes, shrinkage):
    X, y, new = drawn(seed, classes)
    oracle = NearestCentroid(shrink_threshold=shrinkage).fit(X, y)
    spread = oracle.within_class_std_dev_ + np.median(oracle.within_class_std_dev_)
    distances = cdist(new / spread, oracle.centroids_ / spread, "sqeuclidean")
    expected = log_softmax(np.log(np.bincount(y)) - distances / 2, axis=1)
    np.testing.assert_allclose(
        ShrunkenCentroids(shrinkage).fit(X, y).scores(new), expected, 0, 1e-8
    )


def strength(against, pro, new):
    ratio = (pro.mean(0) - against.mean(0)) / (pro.std(0, ddof=1) + against.std(0, ddof=1))
    votes = ratio * (new - (pro.mean(0) + against.mean(0)) / 2)
    return votes.sum(axis=1) / abs(votes).sum(axis=1)


@given(SEEDS, CLASSES)
def test_weighted_voting_is_golubs(seed, classes):
    X, y, new = drawn(seed, classes)
    expected = np.transpose([strength(X[y != c], X[y == c], new) for c in range(classes)])
    np.testing.assert_allclose(VotingVersusRest().fit(X, y).scores(new), expected, atol=1e-10)
    wins = np.zeros((len(new), classes))
    for a, b in itertools.permutations(range(classes), 2):
        wins[:, b] += strength(X[y == a], X[y == b], new) > 0
    called = VotingInPairs().fit(X, y).predict(new)
    np.testing.assert_array_equal(wins[np.arange(len(new)), called], wins.max(axis=1))


@given(SEEDS)
def test_ktsp_takes_the_best_disjoint_pairs_and_needs_only_their_order(seed):
    X, y, new = drawn(seed, 2)
    rise = rankdata(X[y == 1], axis=1).mean(axis=0) - rankdata(X[y == 0], axis=1).mean(axis=0)

    def merit(pair):
        higher = X[:, pair[0]] > X[:, pair[1]]
        change = higher[y == 1].mean() - higher[y == 0].mean()
        return round(change, 6), round(rise[pair[0]] - rise[pair[1]], 5)

    fitted = TopScoringPairs(3).fit(np.exp(X) * np.arange(1, 31)[:, None], y)
    left, votes = set(range(12)), 0
    for pair in fitted.pairs_[:, 0].T:
        assert merit(pair) == max(map(merit, itertools.permutations(left, 2)))
        left -= set(pair)
        votes += new[:, pair[0]] > new[:, pair[1]]
    np.testing.assert_array_equal(fitted.predict(new), votes > 1)


@given(SEEDS, CLASSES, st.integers(1, 4), WEIGHTS)
def test_every_split_of_a_tree_is_as_pure_as_scikit_learns(seed, classes, min_leaf, class_weight):
    X, y, _ = drawn(seed, classes, n=90, genes=4)
    X, weights = X.round(1), sample_weights(class_weight, y)
    tree = Tree(30, min_leaf, class_weight).fit(X, y).trees_
    reaching = {0: np.arange(len(y))}
    for node in range(len(tree.left)):
        rows = reaching[node]
        stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=min_leaf, random_state=0)
        oracle = stump.fit(X[rows], y[rows], weights[rows]).tree_
        np.testing.assert_allclose(tree.weights[node], np.bincount(y[rows], weights[rows], classes))
        if tree.left[node] == node:
            assert oracle.node_count == 1 or len(set(y[rows])) == 1
            continue
        above, child = X[rows, tree.genes[node]] > tree.thresholds[node], tree.left[node]
        reaching[child], reaching[child + 1] = rows[~above], rows[above]
        sides = tree.weights[child : child + 2]
        impurity = sides.sum() - ((sides**2).sum(axis=1) / sides.sum(axis=1)).sum()
        assert impurity == pytest.approx(oracle.impurity[1:] @ oracle.weighted_n_node_samples[1:])
        if node > 4:
            break


def test_a_forest_votes_as_scikit_learns_does():
    X, y, new = drawn(0, 3, n=150, genes=30, new=60)
    expected = RandomForestClassifier(400, random_state=0).fit(X, y).predict_proba(new)
    found = np.exp(RandomForest(1000).fit(X, y).scores(new))
    assert abs(found - expected).mean() < 0.025


def test_backpropagation_follows_the_numerical_gradient():
    X, y, _ = drawn(0, 3, genes=4)
    rng, inputs = np.random.default_rng(0), np.column_stack([X, np.ones(30)])
    layers = rng.normal(size=(3, 5)) / 3, rng.normal(size=(3, 4))

    def loss():
        return -network._output(inputs @ layers[0].T, layers[1].T)[np.arange(30), y].mean()

    moved = [layer.copy() for layer in layers]
    network._descend(inputs, y, np.full(30, 1 / 30), np.zeros(30), 10, 1, *moved)
    for layer, after in zip(layers, moved, strict=True):
        step, slopes, before = layer - after, np.zeros(layer.shape), loss()
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-7
            slopes[place] = (loss() - before) / 1e-7
            layer[place] -= 1e-7
        np.testing.assert_allclose(step, slopes * network._FIRST_RATE * 1.05, atol=1e-5)


def test_a_network_learns_what_no_line_divides_and_stops_early_on_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert network.NeuralNetwork(30).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9
    noise = rng.normal(size=(80, 500))
    memorised = np.exp(network.NeuralNetwork().fit(noise, y[:80]).scores(noise)).max(axis=1)
    assert memorised.mean() < 0.85


def test_early_stopping_keeps_patients_whole():
    X, y, _ = drawn(0, 2)
    patients = np.arange(30) // 3
    taught, judged = network._set_aside(TrainingSet.of(X, y, patients=patients))
    assert judged.any()
    assert set(patients[taught > 0]).isdisjoint(patients[judged > 0])
