import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from gemsdx import Dataset, GemsError

X = np.arange(18.0).reshape(3, 6)
FRAME = pd.DataFrame(X, ["a", "b", "c"], list("PQRSTU"))


def test_arrays_keep_their_labels_and_pickle():
    data = pickle.loads(pickle.dumps(Dataset(sparse.csr_matrix(X), [2, 10, 2])))
    assert (data.classes.tolist(), data.codes.tolist()) == ([2, 10], [0, 1, 0])
    assert np.array_equal(data.X, X)
    assert repr(data) == "<Dataset: 3 samples x 6 genes; 2 (2), 10 (1)>"


def test_series_are_aligned_by_index():
    data = Dataset(FRAME, pd.Series({"c": 3, "z": 9, "a": 1, "b": 2}))
    assert (data.samples, data.y.tolist()) == (["a", "b", "c"], [1, 2, 3])
    with pytest.raises(GemsError, match="lacks the samples a, b, c"):
        Dataset(FRAME, pd.Series([1, 2, 3]))


def test_text_and_label_columns_are_never_genes():
    frame = FRAME.assign(kind=[0, 1, 0], who=list("xxy"), label=[1, 0, 1], note="fine")
    for y in ("kind", frame["kind"], frame[["kind"]]):
        data = Dataset(frame, y, groups="who")
        assert (data.genes, data.y.tolist()) == (list("PQRSTU"), [0, 1, 0])
        assert data.patients.tolist() == [0, 0, 1]
    assert Dataset(frame.T.T.drop(columns="kind")).genes == list("PQRSTU")


def test_a_repeating_patient_must_be_declared():
    frame = FRAME.assign(patient=[7, 7, 8])
    assert "groups='patient'" in Dataset(frame).blockers[0]
    assert not Dataset(frame, groups="patient").blockers
    assert not Dataset(frame.iloc[1:]).blockers


def test_polars_and_anndata():
    frame = pl.from_pandas(FRAME.reset_index(names="sample")).with_columns(dx=pl.Series([1, 2, 1]))
    obs = pd.DataFrame({"dx": pd.Categorical([1, 2, 1])}, FRAME.index)
    for table in (frame, anndata.AnnData(FRAME, obs)):
        data = Dataset(table, "dx")
        assert (data.samples, data.genes) == (["a", "b", "c"], list("PQRSTU"))
        assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), [1, 2, 1])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (X[0], {}, "shape"),
        (X[:0], {}, "shape"),
        (X.T, {"y": [1, 2, 1]}, "transpose"),
        (np.where(X == 7, np.inf, X), {}, "'gene2' for sample 'sample2' is infinite"),
        ([[1, "high"]], {}, "'high'"),
        (FRAME.assign(Q=[1, "high", 2]), {}, "'Q' has the text 'high'"),
        (X, {"samples": "aab"}, "ids repeat: a"),
        (X, {"genes": "ab"}, "6 genes but 2"),
        (X, {"y": ["a", np.nan, "b"]}, "missing for sample2"),
        (FRAME, {"y": pd.array([1, 2, None])}, "missing for c"),
        (FRAME, {"y": "dx"}, "no column 'dx'"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(GemsError, match=message):
        Dataset(values, **options)


def test_copies_join_their_groups():
    values = np.vstack([X, X[:1]])
    values[:, 2] = np.nan
    assert Dataset(values).patients.tolist() == [0, 1, 2, 0]
    assert Dataset(values, groups=[1, 2, 3, 2]).patients.tolist() == [0, 0, 1, 0]
    assert Dataset(np.ones((3, 6))).patients.tolist() == [0, 1, 2]


def test_take_and_replace_leave_the_original():
    data = Dataset(FRAME, ["x", "y", "x"], columns={"age": [1, 2, 3]})
    digest = data.digest
    part = data.take([2, 0], np.arange(6) > 3)
    assert (part.samples, part.genes) == (["c", "a"], ["T", "U"])
    assert (part.X.tolist(), part.columns["age"].tolist()) == ([[16, 17], [4, 5]], [3, 1])
    other = data.replace(y=["y", "y", "x"])
    assert other.codes.tolist() == [1, 1, 0]
    assert other.digest != digest == data.take().digest
