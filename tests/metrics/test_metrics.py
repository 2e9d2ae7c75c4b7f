"""Every metric against scikit-learn, or against counting pairs one by one."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy
from sklearn import metrics as oracle

from gemsdx import SMALLEST_PROBABILITY, Predictions
from gemsdx_plugins.metrics import register_metrics

METRICS = {metric.name: metric.function for metric in register_metrics()}
SEEDS, CLASSES = st.integers(0, 10**6), st.integers(2, 5)


def predictions(scores, truth, fold=None):
    truth = np.asarray(truth)
    fold = np.zeros(len(truth), int) if fold is None else np.asarray(fold)
    return Predictions(np.asarray(scores, float), truth, fold, np.arange(len(truth)))


def drawn(seed, classes, n=24, folds=1):
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(classes), rng.integers(classes, size=n - classes)])
    scores = (rng.normal(size=(2, n, classes)) + np.eye(classes)[truth]).round()
    return predictions(scores, truth, rng.integers(folds, size=n))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@given(SEEDS, st.integers(3, 5), st.booleans())
def test_counted_metrics_equal_scikit_learn(seed, classes, absent):
    p = drawn(seed, classes)
    p = p.take(p.truth != 1) if absent else p
    truth, called = p.truth, p.scores[1].argmax(axis=1)
    (tn, fp), (fn, tp) = oracle.multilabel_confusion_matrix(
        truth, called, labels=range(classes)
    ).transpose(1, 2, 0)
    expected = {
        "accuracy": oracle.accuracy_score(truth, called),
        "balanced-accuracy": oracle.balanced_accuracy_score(truth, called),
        "mcc": oracle.matthews_corrcoef(truth, called),
        "macro-f1": oracle.f1_score(truth, called, average="macro"),
        "rci": oracle.mutual_info_score(truth, called) / entropy(np.bincount(truth)),
        "sensitivity": tp / np.where(tp + fn, tp + fn, np.nan),
        "specificity": tn / (tn + fp),
    }
    for name, value in expected.items():
        np.testing.assert_allclose(METRICS[name](p)[1], value, atol=1e-12, err_msg=name)


@given(SEEDS, CLASSES)
def test_auc_and_log_loss_equal_scikit_learn(seed, classes):
    p = drawn(seed, classes)
    shares = softmax(p.scores + np.random.default_rng(seed).normal(size=p.scores.shape), axis=2)
    given_to_oracle = shares[1] if classes > 2 else shares[1, :, 1]
    assert METRICS["auc"](predictions(shares, p.truth))[1] == pytest.approx(
        oracle.roc_auc_score(p.truth, given_to_oracle, multi_class="ovo")
    )
    calibrated = softmax(p.scores[1] * p.inverse_temperature[1, 0], axis=1)
    assert METRICS["log-loss"](p)[1] == pytest.approx(oracle.log_loss(p.truth, calibrated))


@given(SEEDS, CLASSES, st.integers(1, 8))
def test_auc_counts_pairs_within_a_fold(seed, classes, folds):
    p = drawn(seed, classes, folds=folds)
    scores = p.scores[1] - p.scores[1, :, ::-1] if classes == 2 else p.scores[1]
    outcomes = {}
    for i, j in itertools.permutations(range(len(p.truth)), 2):
        a, b = p.truth[[i, j]]
        if a != b and p.fold[i] == p.fold[j]:
            outcomes.setdefault((a, b), []).append((np.sign(scores[i, a] - scores[j, a]) + 1) / 2)
    expected = np.mean([np.mean(each) for each in outcomes.values()])
    assert METRICS["auc"](p)[1] == pytest.approx(expected)


def test_auc_is_undefined_without_a_pair_or_with_failed_scores():
    scores = [[[1, 0], [0, 1]], [[np.nan, 0], [0, 1]]]
    assert np.isnan(METRICS["auc"](predictions(scores, [0, 1], fold=[0, 1]))).all()
    np.testing.assert_array_equal(METRICS["auc"](predictions(scores, [0, 1])), [1, np.nan])


def test_a_class_absent_from_training_costs_a_finite_amount():
    p = predictions([[[2, 0, -np.inf], [0, 2, -np.inf], [1, 1, -np.inf]]], [0, 1, 2])
    assert METRICS["auc"](p)[0] == pytest.approx(5 / 6)
    assert METRICS["log-loss"](p)[0] == pytest.approx(-np.log(SMALLEST_PROBABILITY) / 3, abs=0.5)


def test_one_diagnosis_leaves_information_undefined():
    p = predictions([[[1, 0], [0, 1]]], [0, 0])
    assert np.isnan(METRICS["rci"](p)[0])
    assert METRICS["mcc"](p)[0] == 0
    assert METRICS["balanced-accuracy"](p)[0] == 0.5


@given(SEEDS, CLASSES)
def test_each_confusion_matrix_may_have_its_own_weights(seed, classes):
    p = drawn(seed, classes)
    weights = np.random.default_rng(seed).exponential(0.1, size=p.predicted.shape)
    both = zip(p.predicted, weights, strict=True)
    p.confusion = np.array([oracle.confusion_matrix(p.truth, c, sample_weight=w) for c, w in both])
    for name, function in [
        ("accuracy", oracle.accuracy_score),
        ("balanced-accuracy", oracle.balanced_accuracy_score),
        ("mcc", oracle.matthews_corrcoef),
    ]:
        expected = function(p.truth, p.predicted[1], sample_weight=weights[1])
        assert METRICS[name](p)[1] == pytest.approx(expected, abs=1e-9)
    information = METRICS["rci"](p)
    p.confusion = p.confusion * 1000
    np.testing.assert_allclose(METRICS["rci"](p), information, atol=1e-9)
