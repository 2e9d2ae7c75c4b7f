import csv
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx.data.provenance import Provenance
from gemsdx_registry.onnx.export import export
from gemsdx_registry.onnx.packaging import write_model
from gemsdx_registry.runtime import output, patient_pages
from gemsdx_registry.runtime.explain import Explainer
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate
from support import cohort


def frame(data):
    return pd.DataFrame(data.X.copy(), index=data.samples, columns=data.genes)


def built(data, **study):
    result = gemsdx.search(data, gemsdx.Study(task="build", **study), threads=1)
    return LoadedModel(export(result), "other", 1)


def test_rows_name_the_model_and_are_json(model, split):
    rows = json.loads(json.dumps(model.rows_of(split[1]), allow_nan=False))
    assert list(rows[0])[:5] == ["sample", "result", "prediction", "status", "p_type0"]
    assert {(row["model"], row["version"], row["filled"]) for row in rows} == {("toy", 3, 0)}
    assert np.mean([row["prediction"] for row in rows] == split[1].y) > 0.9
    assert all(bool(row["message"]) == (row["status"] != "called") for row in rows)


@given(order=st.permutations(range(60)), sample=st.integers(0, 29))
def test_neither_gene_order_nor_other_samples_matter(model, split, order, sample):
    data = split[1].replace(X=np.where(np.eye(30, 60) > 0, np.nan, split[1].X))
    (alone,) = model.rows_of(data.take([sample], list(order)))
    pd.testing.assert_frame_equal(*map(pd.DataFrame, ([alone], [model.rows_of(data)[sample]])))


def test_unused_genes_and_text_columns_are_ignored(model, split):
    table = frame(split[1])
    cut = table[model.genes].assign(note="x", junk=np.inf).reset_index(names="Sample ID")
    pd.testing.assert_frame_equal(model.predict(cut), model.predict(table))


def test_other_spellings_are_matched_and_reported(model, split):
    names = {"SEPT2": "2-Sep", "HLA-A": "HLA.A", "1007_s_at": "X1007_s_at", "gene5": "GENE5"}
    names["ENSG00000141510.7"] = "ENSG00000141510.9"
    found = model.predict(frame(split[1]).rename(columns=names))
    pd.testing.assert_frame_equal(found, model.predict(split[1]))
    assert all(f"{new} as {old}" in found.attrs["notes"][0] for old, new in names.items())


def test_a_training_gene_is_not_taken_for_its_lookalike():
    data = cohort()
    data = data.replace(genes=["MARCH1", *data.genes[1:-1], "MARC1"])
    model = built(data, selectors={"name": "bw", "genes": 15})
    assert "MARCH1" in model.genes
    dated = frame(data).drop(columns="MARCH1").rename(columns={"MARC1": "1-Mar"})
    assert set(model.predict(dated).filled) == {1}


@pytest.mark.parametrize(("merge", "parts"), [("mean", (0.5, 1.5)), ("sum", (0.25, 0.75))])
@pytest.mark.parametrize("second", ["gene1", "gene1.1"])
def test_repeats_are_merged_as_in_training(merge, parts, second):
    data = cohort(genes=15, provenance=Provenance(merge=merge, repeated=("gene1",)))
    model = built(data)
    X = np.column_stack([data.X[:, 0] * parts[0], data.X[:, 1:], data.X[:, 0] * parts[1]])
    found = model.predict(pd.DataFrame(X, index=data.samples, columns=[*data.genes, second]))
    pd.testing.assert_frame_equal(found, model.predict(data))


def test_missing_values_are_counted_and_stop_a_call_that_they_could_change(model, split):
    table = frame(split[1])
    whole = model.predict(table)
    slight = model.predict(table.drop(columns=model.genes[-1]))
    assert set(slight.filled) == {1}
    assert (slight.status == whole.status).mean() > 0.9
    table[model.genes[:15]] = np.nan
    table.iloc[0] = np.nan
    blind = model.predict(table)
    assert blind.filled.tolist() == [30] + [15] * 29
    assert "called" not in set(blind.status)
    assert blind.message.str.contains("Missing values could change").any()


def test_a_table_that_lacks_much_is_refused_with_the_genes_and_the_remedy(model, split):
    with pytest.raises(gemsdx.GemsError, match=rf"lacks 7 of .* 30 .*{model.genes[0]}.*genes_of"):
        model.predict(frame(split[1]).drop(columns=model.genes[:7]))


@pytest.mark.parametrize("cell", ["high", np.inf])
def test_a_cell_that_is_no_number_is_named(model, split, cell):
    table = frame(split[1]).astype(object)
    table.loc[table.index[2], "HLA-A"] = cell
    with pytest.raises(gemsdx.GemsError, match=f"Sample 3 has '{cell}' for the gene HLA-A"):
        model.predict(table)


def test_unnamed_genes_and_an_empty_table_are_refused(model, split):
    with pytest.raises(gemsdx.GemsError, match="matched by name"):
        model.predict(split[1].X)
    with pytest.raises(gemsdx.GemsError, match="no samples"):
        model.predict(frame(split[1]).iloc[:0])


def test_validation_leaves_out_training_foreign_and_unlabelled_samples(model, split):
    train, new = split
    labels = [*train.y[:2], "other", "", *np.char.upper(new.y[2:])]
    mixed = gemsdx.Dataset(np.vstack([train.X[:2].round(3), new.X]), labels, genes=new.genes)
    found = validate(model, mixed.take(genes=[new.genes.index(g) for g in sorted(model.genes)]))
    assert [row["trained_on"] for row in found.rows] == [True] * 2 + [False] * 30
    assert found.samples == 28
    assert "trained on them: sample1, sample2." in " ".join(found.sentences)
    rows = model.predict(new.take(range(2, 30)))
    assert found.metrics["accuracy"].value == pytest.approx(np.mean(rows.prediction == new.y[2:]))
    chances = [rows[f"p_{label}"][i] for i, label in enumerate(new.y[2:])]
    assert found.metrics["log-loss"].value == pytest.approx(-np.log(chances).mean())
    with pytest.raises(gemsdx.GemsError, match=r"merge.classes"):
        validate(model, new.replace(y=["x"] * 30))


def test_a_page_lists_the_genes_of_largest_exact_effect():
    data = cohort(n=61, genes=900)
    result = gemsdx.search(data.take(range(60)), gemsdx.Study(task="build"), threads=1)
    model, sample = LoadedModel(export(result)), data.X[60, result.model.inputs]
    scores = result.model.scores(sample[None])[0]
    rival, best = np.argsort(scores)[-2:]
    occluded = result.model.scores(np.where(np.eye(900) > 0, result.model.fill, sample))
    effects = scores[best] - scores[rival] - (occluded[:, best] - occluded[:, rival])
    top = np.argsort(-np.abs(effects))[:15]
    found = Explainer(model).explain(sample, best).contributions
    assert [each.name for each in found] == [model.genes[j] for j in top]
    np.testing.assert_allclose([each.effect for each in found], effects[top], rtol=1e-3)


def test_each_patient_gets_a_page_whatever_the_id(model, split, tmp_path):
    data = split[1].take(range(4)).replace(samples=["../a", "A", "<script>x", "P-1"])
    patient_pages.write(model, data, model.rows_of(data), tmp_path / "pages")
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.rglob("*.html")}
    assert set(pages) == {"a.1.html", "A.2.html", "script_x.html", "P-1.html"}
    assert "&lt;script&gt;x" in pages["script_x.html"]
    assert "toy/3" in pages["P-1.html"]


def test_ids_stay_text_in_a_spreadsheet():
    rows = [{"sample": name, "p": 0.5} for name in ("007", "=1+1", "-1", "@a", "é\n,")]
    read = csv.reader(io.StringIO(output.encode(rows, "csv").decode("utf-8-sig"), newline=""))
    assert [line[0] for line in read] == ["sample", "007", "'=1+1", "-1", "'@a", "é\n,"]
    book = zipfile.ZipFile(io.BytesIO(output.encode(rows, "xlsx")))
    assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert b"<t>007</t></si><si><t>=1+1</t>" in book.read("xl/sharedStrings.xml")


WITHOUT_GEMSDX = """
import sys
for name in "gemsdx gemsdx_registry gemsdx_plugins sklearn numba ndonnx onnx".split():
    sys.modules[name] = None
import mlflow, pandas
model = mlflow.pyfunc.load_model("model")
model.predict(pandas.read_csv("new.csv")).to_csv("rows.csv")
"""


def test_mlflow_applies_the_model_where_gemsdx_is_absent(model, split, tmp_path):
    write_model(model.onnx, tmp_path / "model")
    table = frame(split[1]).iloc[:, ::-1].assign(diagnosis=split[1].y)
    table.to_csv(tmp_path / "new.csv", index_label="sample")
    subprocess.run([sys.executable, "-c", WITHOUT_GEMSDX], cwd=tmp_path, check=True)
    columns = ["sample", "prediction", "status", "p_type0"]
    found = pd.read_csv(tmp_path / "rows.csv")[columns]
    pd.testing.assert_frame_equal(found, model.predict(split[1])[columns])
    assert not list(tmp_path.rglob("*.pkl"))
