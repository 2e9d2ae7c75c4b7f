"""Ensembles combine as they say, and learn only from their own training samples."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import gemsdx
from gemsdx import ClassifierStep, Shape, TrainingSet
from support import cohort

TOPS = ["tree", "svm-ovr", "svm-ovo", "svm-dag"]


def study(classifier, **changes):
    plain = {"normalizers": "minmax", "selectors": "none", "design": {"outer": 3}}
    return gemsdx.Study(metric="accuracy", classifiers=classifier, **plain | changes)


def swept(name, train, **params):
    return ClassifierStep(name, params, Shape(train.n, train.n_genes, train.n_classes)).sweep(train)


def test_the_majority_wins_a_vote():
    data = cohort(n=140, genes=30, effect=0.6)
    train = TrainingSet.of(data.X[:40], data.codes[:40], data.X[40:])
    members = [{"name": "knn", "k": 1}, {"name": "tree", "max_depth": 3}, {"name": "wv-ovr"}]
    calls = [swept(train=train, **member)[0].argmax(axis=1) for member in members]
    votes = np.eye(3)[calls].sum(axis=0)
    winners = swept("vote", train, members=members)[0].argmax(axis=1)
    assert {1, 2, 3} == set(votes.max(axis=1))
    np.testing.assert_array_equal(votes[np.arange(100), winners], votes.max(axis=1))


@pytest.mark.parametrize("top", TOPS)
def test_a_stack_is_not_fooled_by_a_member_that_memorises(top):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = np.column_stack([y + rng.normal(0, 0.4, 300), rng.normal(0, 30, (300, 20))])
    members = [{"name": "knn", "k": 1}, {"name": "tree", "max_depth": 1}]
    scores = swept("stack", TrainingSet.of(X[:150], y[:150], X[150:]), members=members, top=top)
    assert (scores[0].argmax(axis=1) == y[150:]).mean() > 0.75


@pytest.mark.parametrize("name", ["stack", "vote"])
def test_no_member_scores_a_patient_that_it_was_trained_on(name):
    meetings = []

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            return self

        def decision_function(self, X):
            meetings.append(self.seen_ & set(X[:, 0]))
            return X[:, 1]

    @gemsdx.hookimpl
    def register_classifiers():
        return [gemsdx.Plugin("spy", Spy())]

    patients = np.arange(36) // 2
    X = np.column_stack([patients, np.random.default_rng(0).normal(size=36)])
    data = gemsdx.Dataset(X, np.array(["a", "b"])[patients % 2], groups=patients)

    class Hooks(SimpleNamespace):
        __hash__ = object.__hash__

    with gemsdx.registered(Hooks(register_classifiers=register_classifiers)):
        gemsdx.search(data, study({"name": name, "members": ["spy"]}, normalizers="none"))
    assert len(meetings) > 30
    assert not any(meetings)


@pytest.mark.parametrize("entry", [{"name": "stack", "top": TOPS}, "vote", "nn"], ids=str)
def test_a_fold_does_not_feel_its_own_labels_or_its_other_samples(entry):
    folds = np.arange(45) % 3
    data = cohort(genes=30, folds=folds)
    X, y, spoiled = data.X.copy(), data.y.copy(), np.flatnonzero(folds == 0)
    y[spoiled], X[spoiled[1:]] = np.roll(y[spoiled], 1), X[spoiled[1:]] * 1e3
    selected = study(entry, selectors={"name": "bw", "genes": 10})
    before, after = (
        gemsdx.search(each, selected).folds[0] for each in (data, gemsdx.Dataset(X, y, folds=folds))
    )
    np.testing.assert_allclose(before.scores[:, 0], after.scores[:, 0], atol=1e-9)
    np.testing.assert_array_equal(before.choice.inner_scores, after.choice.inner_scores)
    assert not np.allclose(before.scores[:, 1], after.scores[:, 1])


@pytest.mark.parametrize("name", ["stack", "vote", "nn"])
def test_a_single_training_patient_needs_no_sub_split(name):
    data = cohort(n=12, classes=2, effect=4)
    train = TrainingSet.of(data.X, data.codes, data.X, patients=np.zeros(12, int))
    np.testing.assert_array_equal(swept(name, train)[0].argmax(axis=1), data.codes)
