"""Survival, numbers, clinical inputs and derived features, through every way of predicting."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sksurv.metrics import concordance_index_censored

import gemsdx
from gemsdx import simulate
from gemsdx_registry.onnx.export import export, sketch
from gemsdx_registry.onnx.packaging import standalone_files
from gemsdx_registry.runtime import answers, head_to_head, patient_pages
from gemsdx_registry.runtime.explain import Explainer
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate


def built(data, version=1, **study):
    found = gemsdx.search(data, gemsdx.Study(task="build", design={"outer": 4}, **study), threads=1)
    return LoadedModel(export(found), "m", version, lambda: sketch(found))


@pytest.fixture(scope="module", params=["survival", "continuous"])
def prognosis(request):
    data = simulate.cohort(200, 60, outcome=request.param, markers=20)
    return built(data.take(range(100))), data


def test_rows_and_pages_show_the_columns_that_the_file_describes(prognosis):
    model, data = prognosis
    new = data.take(range(100, 110))
    rows = model.rows_of(new)
    called = next(row for row in rows if row["status"] == "called")
    if model.outcome == "survival":
        assert called["result"].endswith(called["risk_group"])
        assert 0 < called[next(name for name in called if name.startswith("event_free"))] < 1
    else:
        assert called["low"] < called["prediction"] < called["high"]
        assert " to " in called["result"]
    page = patient_pages.render(model, new, rows)
    assert called["result"] in page
    assert all(each["title"] in page for each in model.columns if each["name"] != "status")


def test_a_validation_has_the_oracles_figure_and_a_report(prognosis):
    model, data = prognosis
    found, new = validate(model, data.take(range(95, 200))), data.take(range(100, 200))
    rows = model.predict(new)
    if model.outcome == "survival":
        name, wanted = "c-index", concordance_index_censored(new.events, new.y, rows.risk)[0]
    else:
        name, wanted = "r2", r2_score(new.y, rows.prediction)
    assert found.samples == 100
    assert found.metrics[name].value == pytest.approx(wanted)
    assert found.better_than_chance
    assert "trained on them" in found.files()["report.html"]


def test_the_better_of_two_versions_is_named(prognosis):
    model, data = prognosis
    train, new = data.take(range(100)), data.take(range(100, 200))
    noise = built(train.replace(X=train.X[::-1]), version=2)
    found = head_to_head.compare([model, noise], [new, new], judge=True)
    assert found["gain"]["high"] < 0
    assert "m/1 is better" in found["sentences"][1]
    assert head_to_head.compare([model, model], [new, new], judge=False)["agreement"] == 1


@pytest.fixture(scope="module")
def clinical():
    data = simulate.cohort(70, 30, 2, markers=5, clinical=True).replace(clinical=["age", "stage"])
    new = data.take(range(60, 70))
    frame = pd.DataFrame(new.X, pd.Index(new.samples, name="sample"), new.genes)
    return built(data.take(range(60))), new, frame.assign(**new.columns)


def test_clinical_inputs_reach_the_model_by_every_way(clinical, tmp_path):
    model, new, frame = clinical
    wanted = model.predict(new)
    assert not np.allclose(
        model.predict(frame.assign(age=frame.age + 9)).iloc[:, 4], wanted.iloc[:, 4]
    )
    frame.to_csv(table := tmp_path / "all.csv")
    frame[new.genes].to_csv(genes := tmp_path / "genes.csv")
    frame[["age", "stage"]].iloc[::-1].to_csv(sheet := tmp_path / "sheet.csv")
    respelled = frame.rename(columns={"age": "Age"}).assign(stage=frame.stage.str.lower())
    by_values = answers.answer_values(model, list(frame), frame.to_numpy(), new.samples)
    by_sheet = answers.answer(model, model.read(genes, labels=sheet), validate=True)
    for rows in (model.predict(table), model.predict(respelled), by_values.rows, by_sheet.rows):
        pd.testing.assert_frame_equal(pd.DataFrame(rows), wanted)

    for name, text in standalone_files().items():
        (tmp_path / name).write_text(text)
    (tmp_path / "model.onnx").write_bytes(model.onnx)
    printed = subprocess.check_output([sys.executable, tmp_path / "example.py", table], text=True)
    shown = [line.split("\t")[1:3] for line in printed.splitlines()]
    assert shown == wanted[["prediction", "status"]].to_numpy().tolist()


def test_clinical_inputs_are_asked_for(clinical, tmp_path):
    model, new, frame = clinical
    frame.drop(columns="age").to_csv(path := tmp_path / "lacking.csv")
    for lacking in (frame.drop(columns="age"), path):
        with pytest.raises(gemsdx.GemsError, match=r"clinical.*age"):
            model.predict(lacking)
    with pytest.raises(gemsdx.GemsError, match=r"'IX' for stage. Give one of I"):
        model.predict(frame.assign(stage="IX"))
    assert set(model.predict(frame.assign(age=np.nan, stage=None)).filled) == {2}
    assert "<td>stage</td>" in patient_pages.render(model, new, model.rows_of(new))


def test_derived_features_are_named_with_their_effects():
    data = simulate.cohort(40, 30, 2, markers=5)
    study = gemsdx.Study(task="build", normalizers={"name": "zscore+pca", "components": 3})
    found = gemsdx.search(data, study, threads=1)
    why = Explainer(LoadedModel(export(found))).explain(data.X[0], 0)
    assert {(each.name, each.role) for each in why.contributions} == {
        (name, "derived") for name in found.model.selected
    }
    # In a linear model, the effects add up to the lead over that of the average sample.
    average = found.model.scores(data.X.mean(axis=0)[None])[0]
    total = sum(each.effect for each in why.contributions)
    assert total == pytest.approx(why.lead - (average[0] - average[1]), abs=1e-5)
