"""R itself wrote the files in r/, with r/make.R. mat-io writes MATLAB's classes."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gemsdx
from gemsdx import GemsError
from gemsdx.readers.formats.matlab import matio

R = Path(__file__).with_name("r")
COUNTS = np.r_[1:12, np.nan].reshape(4, 3) * 10
GENES, SAMPLES = ["TP53", "MYC", "EGFR"], ["P1", "P2", "P3", "P4"]


@pytest.mark.parametrize(
    "name", ["eset.rds", "dds.rda", "old.rda", "frames.RData", "xy.rds", "sparse.rds", "rows.rds"]
)
def test_what_r_saves(name):
    data = gemsdx.read(R / name, expected_genes=GENES)
    np.testing.assert_array_equal(data.X, COUNTS)
    assert (data.genes, data.y.tolist()) == (GENES, ["tumor", "normal", "", "tumor"])
    assert data.samples == SAMPLES or name == "xy.rds"


def test_the_parts_of_a_container():
    data = gemsdx.read(R / "eset.rds", clinical="age", unlabelled="keep")
    assert (data.genes[0], data.provenance.format) == ("1_at", "R ExpressionSet")
    np.testing.assert_array_equal(data.columns["age"], [50, 61.5, 70, np.nan])
    np.testing.assert_array_equal(gemsdx.read(R / "dds.rda", sheet="mu").X, COUNTS / 2)


def test_a_data_frame_is_a_sample_sheet(load):
    assert load("gene|P2|P1\nG1|1|2\n", labels=R / "sheet.rds").y.tolist() == ["normal", "tumor"]


@pytest.mark.parametrize(
    ("name", "message"), [("function", "no matrix"), ("seurat", "single-cell")]
)
def test_other_r_objects_are_named(name, message):
    with pytest.raises(GemsError, match=message):
        gemsdx.read(R / f"{name}.rds")


def strings(values):
    return np.array(values, np.dtypes.StringDType()).reshape(-1, 1)


X = np.arange(12.0).reshape(4, 3) + 0.5
LABELS = ["b", "a", "a", "b"]
NAMED = {"X": X, "Y": strings(LABELS), "genes": strings(GENES), "samples": strings(SAMPLES)}
MATLAB = {
    "strings": NAMED,
    "categorical": NAMED | {"Y": pd.Categorical(LABELS)},
    "sparse": NAMED | {"X": sparse.csc_array(X)},
    "struct": {"study": NAMED},
    "unrelated": NAMED | {"note": strings(["hi"]), "log": pd.DataFrame({"step": [1.0, 2.0]})},
    "table": {
        "T": pd.DataFrame({"sample": SAMPLES, "class": LABELS} | dict(zip(GENES, X.T, strict=True)))
    },
}


@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("form", MATLAB)
def test_matlabs_own_classes(tmp_path, form, version):
    matio.save_to_mat(tmp_path / "a.mat", MATLAB[form], version)
    data = gemsdx.read(tmp_path / "a.mat")
    assert (data.samples, data.genes, data.y.tolist()) == (SAMPLES, GENES, LABELS)
    np.testing.assert_array_equal(data.X, X)


@pytest.mark.parametrize("name", ["note", "genes"])
def test_a_variable_that_cannot_be_decoded_matters_only_if_it_is_needed(tmp_path, name):
    matio.save_to_mat(tmp_path / "a.mat", {"X": X, "Y": np.c_[[1.0, 2, 1, 2]]}, "v7.3")
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file[name] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file[name].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    if name == "note":
        assert gemsdx.read(tmp_path / "a.mat").y.tolist() == list("1212")
    else:
        with pytest.raises(GemsError, match="'genes' cannot be read"):
            gemsdx.read(tmp_path / "a.mat")
