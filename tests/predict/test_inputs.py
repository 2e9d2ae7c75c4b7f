"""One table gives one answer, in whatever form it reaches the model."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest

import gemsdx
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime.prediction import LoadedModel


@pytest.mark.parametrize(("trained", "other"), [("sum", "mean"), ("mean", "sum")])
def test_repeats_are_merged_as_in_training(tmp_path, trained, other):
    counts = np.random.default_rng(0).poisson(50, (30, 6)).astype(float)
    counts[::2, [0, 5]] += 40
    frame = pd.DataFrame(counts, columns=["TP53", "G1", "G2", "G3", "G4", "TP53"])
    path = tmp_path / "counts.csv"
    frame.assign(dx=["a", "b"] * 15).to_csv(path, index_label="sample")
    model = LoadedModel(export(gemsdx.search(gemsdx.read(path, merge=trained), threads=1)))
    wanted = model.predict(path)["p_a"]
    np.testing.assert_allclose(model.predict(gemsdx.read(path, merge=other))["p_a"], wanted)
    respelled = frame.set_axis(["tp53", "g1", "g2", "g3", "g4", "tp53.1"], axis=1)
    np.testing.assert_allclose(model.predict(respelled)["p_a"], wanted)

    frame.iloc[0, 5] = np.nan
    frame.to_csv(path, index_label="sample")
    from_file, from_frame = model.predict(path), model.predict(frame)
    np.testing.assert_allclose(from_frame["p_a"], from_file["p_a"])
    assert from_frame["filled"][0] == from_file["filled"][0] == (trained == "sum")


@pytest.mark.parametrize("form", [anndata.AnnData, lambda f: pl.from_pandas(f.reset_index())])
def test_anndata_and_polars_are_matched_by_name(model, split, form):
    new = split[1]
    frame = pd.DataFrame(new.X, pd.Index(new.samples, name="sample"), new.genes).iloc[:, ::-1]
    pd.testing.assert_frame_equal(model.predict(form(frame)), model.predict(new))


def test_a_column_of_patients_names_only_samples_that_have_no_other_id(model):
    table = pd.DataFrame(np.full((2, len(model.genes)), 8.0), ["s1", "s2"], model.genes)

    def ids(frame):
        return model.predict(frame)["sample"].tolist()

    assert ids(table.assign(patient=["P1", "P2"])) == ["s1", "s2"]
    numbered = table.reset_index(drop=True)
    assert ids(numbered.assign(patient_id=["P1", "P2"])) == ["P1", "P2"]
    assert ids(numbered.assign(patient=["P1", "P2"], id=["a", "b"])) == ["a", "b"]
    assert ids(numbered.assign(patient="P1")) == ["0", "1"]
