import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx import GemsError, Plan, Study
from gemsdx.contracts.splitting import stratified
from support import cohort


def study(**design):
    return Study(design=design, normalizers="none", selectors="none", classifiers="svm-ovr")


@given(st.lists(st.integers(1, 14), min_size=2, max_size=6), st.integers(2, 12), st.integers(0, 99))
def test_every_class_and_every_fold_is_as_even_as_can_be(sizes, count, seed):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    folds = stratified(codes, np.arange(len(codes)), count, np.random.default_rng(seed))
    table = np.zeros((len(sizes), min(count, len(codes))), int)
    np.add.at(table, (codes, folds), 1)
    assert np.ptp(table, axis=1).max() <= 1
    assert np.ptp(table.sum(axis=0)) <= 1


@given(st.integers(0, 99), st.sampled_from([3, 5, "loo"]), st.integers(2, 4))
def test_a_patient_is_never_on_both_sides_of_any_split(seed, outer, inner):
    groups = np.random.default_rng(seed).integers(0, 18, 45)
    plan = Plan(cohort(groups=groups, seed=seed), study(outer=outer, inner=inner, repeats=2))
    for train, test in plan.splits:
        assert len(test)
        assert not set(groups[train]) & set(groups[test])
    for fold in plan.outer_folds:
        assert sorted(np.concatenate([test for _, test in fold.inner])) == fold.train.tolist()
    if outer == "loo":
        assert len(plan.layout.folds) == len(set(groups))


def test_grouped_folds_are_stratified():
    data = cohort(n=60)
    groups = np.empty(60, int)
    groups[np.argsort(data.codes)] = np.arange(60) // 2
    for fold in Plan(data.replace(groups=groups), study(outer=5)).layout.folds:
        assert np.bincount(data.codes[fold.test]).tolist() == [4, 4, 4]


def test_design_one_shares_its_training_sets():
    plan = Plan(cohort(), study())
    assert (plan.training_sets, plan.size, plan.models) == (55, 12, 55 * 12 + 1)
    assert Plan(cohort(), study().replace(task="build")).training_sets == 10
    assert Plan(cohort(), study(outer=10, inner=3)).training_sets == 40


def test_repeats_and_seeds_draw_other_folds():
    folds = gemsdx.search(cohort(), study(outer=3, repeats=2)).predictions
    first, second = (part.fold.tolist() for _, part in folds.groupby("repeat"))
    other = gemsdx.search(cohort(), study(outer=3).replace(seed=1)).predictions.fold.tolist()
    assert first != second
    assert first != other


def test_the_users_folds_are_used_and_named():
    names = np.array(["north", "south", "east", "west"])[np.arange(45) % 4]
    result = gemsdx.search(cohort(folds=names), study())
    assert result.predictions.fold.tolist() == names.tolist()
    assert (result.study.design.outer, result.study.design.inner) == (4, 3)


def test_a_train_test_split_tests_the_model_that_it_returns():
    split = np.where(np.arange(45) < 33, "Train", " test")
    data = cohort(folds=split, effect=0.7)
    result = gemsdx.search(data, study())
    assert result.predictions["sample"].tolist() == data.samples[33:]
    assert result.model.rows.tolist() == list(range(33))
    predicted = result.model.predict(data.X[33:, result.model.inputs])
    assert predicted.tolist() == result.predictions.prediction.tolist()


def test_leave_one_batch_out():
    batches = np.arange(45) % 5
    result = gemsdx.search(cohort(batches=batches), study(outer="batch"))
    assert result.predictions.fold.tolist() == batches.tolist()


@pytest.mark.parametrize(
    ("changes", "design", "message"),
    [
        ({"y": ["a"] * 45}, {}, "at least two classes"),
        ({"y": ["a"] * 22 + ["b"] * 22 + ["rare"]}, {}, "these have one: rare"),
        ({"folds": [1] * 45}, {}, "At least two"),
        ({"folds": ["train", "test", "spare"] * 15}, {}, "only 'train' and 'test'"),
        ({"folds": np.arange(45) % 3, "groups": np.arange(45) // 2}, {}, "not all in one fold"),
        ({}, {"outer": "batch"}, "`batch=`"),
    ],
)
def test_designs_that_cannot_be_honest_are_refused(changes, design, message):
    with pytest.raises(GemsError, match=message):
        Plan(cohort().replace(**changes), study(**design))


@pytest.mark.parametrize("names", ["discovery validation", "discovery replication siteC"])
def test_batches_are_left_out_in_turn_whatever_their_names(names):
    batches = names.split()
    data = cohort(n=48, batches=batches * (48 // len(batches)))
    layout = gemsdx.Plan(data, gemsdx.Study(design={"outer": "batch"})).layout
    assert (len(layout.folds), len(layout.final)) == (len(batches), 48)


@pytest.mark.parametrize(("labs", "inner"), [(2, 10), (3, 2), (4, 3)])
def test_several_cohorts_are_left_out_in_turn(labs, inner):
    names = np.array([f"lab{i}" for i in np.arange(60) % labs])
    layout = gemsdx.Plan(cohort(n=60).replace(cohorts=names)).layout
    assert [set(names[fold.test]) for fold in layout.folds] == [{name} for name in layout.names]
    assert {len(fold.inner) for fold in layout.folds} == {inner}
    if labs > 2:
        assert all(len(set(names[test])) == 1 for _, test in layout.folds[0].inner)


def test_a_patient_of_two_cohorts_is_not_trained_on_where_either_is_tested():
    names, patients = np.array([f"lab{i}" for i in np.arange(60) % 3]), np.arange(60)
    patients[1] = 0
    plan = Plan(cohort(n=60).replace(cohorts=names, groups=patients))
    assert all(set(patients[train]).isdisjoint(patients[test]) for train, test in plan.splits)
    assert [len(fold.train) for fold in plan.layout.folds] == [39, 39, 40]


def with_a_copy(parts):
    data = cohort(n=60)
    data.X[1] = data.X[0] + 0.001
    return gemsdx.Dataset(data.X, np.append(data.y[[0, 0]], data.y[2:]), folds=parts * 20)


def test_a_copy_in_another_given_fold_leaves_training():
    plan = Plan(with_a_copy(["a", "b", "c"]))
    assert any(1 in test for _, test in plan.splits)
    assert not any(0 in train for train, test in plan.splits if 1 in test)


def test_a_split_keeps_its_training_samples_and_tests_no_copy_of_them():
    result = gemsdx.search(with_a_copy(["train", "test", "train"]))
    assert (len(result.model.rows), len(result.predictions)) == (40, 19)
    assert result.warnings == ["Left out of the test, as copies of training samples: sample2."]
