"""A cause of unfamiliarity is named when it is the cause, and only then."""

import json

import numpy as np
import pytest

import gemsdx
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime import answers, patient_pages
from gemsdx_registry.runtime.prediction import LoadedModel
from support import shared

CAUSES = "look like logarithms", "look linear", "far larger", "far smaller", "far outside"


def named(model, data, X):
    """The causes that the messages name, and the share of samples that get one."""
    rows = model.rows(data.genes, X)
    assert {row["status"] for row in rows} == {"unfamiliar"}
    found = [cause for row in rows for cause in CAUSES if cause in row["message"]]
    return set(found), len(found) / len(rows)


def built(data):
    return LoadedModel(export(gemsdx.search(data, gemsdx.Study(task="build"), threads=1)))


@pytest.fixture(scope="module")
def linear(split):
    # Below 30, linear values are no larger than logarithms.
    train, new = (each.replace(X=2 ** (each.X * 0.75 - 3)) for each in split)
    return built(train), new


@pytest.mark.parametrize(
    ("slip", "cause"),
    [(np.log2, CAUSES[0]), (lambda X: X * 1000, "far larger"), (lambda X: X / 50, "far smaller")],
)
def test_a_slip_with_a_model_of_linear_values(linear, slip, cause):
    model, new = linear
    causes, share = named(model, new, slip(new.X))
    assert causes == {cause}
    assert share > 0.8


@pytest.mark.parametrize(
    ("slip", "cause"), [(np.exp2, "look linear"), (lambda X: X * 1000, "far larger")]
)
def test_a_slip_with_a_model_of_logarithms(model, split, slip, cause):
    causes, share = named(model, split[1], slip(split[1].X))
    assert causes == {cause}
    assert share > 0.8


def test_no_slip_is_named_for_samples_of_another_kind(model, split):
    shifts = np.random.default_rng(0).normal(0, 8, 60)
    assert named(model, split[1], split[1].X + shifts) == (set(), 0)


def test_khans_log_copy_and_linear_copy_are_each_named():
    data = gemsdx.read(shared("benchmark/SRBCT.tsv.gz"), "class")
    train, new = data.take(slice(0, None, 2)), data.take(slice(1, None, 2))
    model = built(train)
    for X, cause in ((np.log2(new.X), CAUSES[0]), (new.X * 1000, "far larger")):
        causes, share = named(model, new, X)
        assert causes == {cause}
        assert share > 0.9


@pytest.mark.parametrize("wild", [1e308, -1e308, 1e20])
def test_one_wild_value_is_one_unfamiliar_row(model, split, wild):
    data = split[1].replace(X=split[1].X.copy())
    data.X[1, data.genes.index(model.genes[0])] = wild
    before, rows = model.rows_of(split[1]), model.rows_of(data)
    assert rows[1]["result"] == "Not called: unfamiliar"
    assert f"value of {model.genes[0]} is far outside" in rows[1]["message"]
    assert rows[:1] + rows[2:] == before[:1] + before[2:]
    json.dumps(rows, allow_nan=False)
    assert "Not called" in patient_pages.render(model, data.take([1]), rows[1:2])


def test_a_remark_common_to_a_table_is_said_once(model, split):
    calm = [row["status"] == "called" for row in model.rows_of(split[1])]
    found = answers.answer(model, split[1].take(calm).replace(X=2 ** split[1].X[calm]))
    assert not found.foreign
    assert found.sentences[1:] == [f"Every sample: {found.rows[0]['message']}"]
