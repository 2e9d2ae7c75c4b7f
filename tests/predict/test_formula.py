"""A formula gives the model's own answers: by hand from its JSON, and in its spreadsheet."""

import io
import json
from dataclasses import replace

import formulas
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import gemsdx
from gemsdx import simulate
from gemsdx.data.provenance import ReadOptions
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime import calculator, formula
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.versions.adapting import adapted
from support import cohort, offered

LOGS = cohort(n=50, genes=12, effect=1.0)
LINEAR = LOGS.replace(X=2**LOGS.X)


def built(data, **study):
    """The model of all samples but the last two."""
    study = gemsdx.Study(task="build", design={"outer": 3}, **study)
    return LoadedModel(export(gemsdx.search(data.take(slice(-2)), study, threads=1)), "m", 1)


def calculated(found, values, folder):
    """The answers of the spreadsheet, as another program works them out from these values."""
    book = openpyxl.load_workbook(io.BytesIO(calculator.workbook(found)))
    places = {line[0].value: line[1] for line in book.active.iter_rows(max_col=2)}
    for name, value in values.items():
        places[name].value = None if value != value else value
    book.save(folder / "typed.xlsx")
    cells = formulas.ExcelModel().loads(str(folder / "typed.xlsx")).finish().calculate()
    cells = {name.rpartition("!")[2]: cell for name, cell in cells.items()}
    return {name: cells[places[name].coordinate].value[0, 0] for name in found.answer}


def assert_same_answer(model, values, folder):
    found = formula.of(model)
    row = model.predict(pd.DataFrame([values])).iloc[0]
    assert calculated(found, values, folder) == pytest.approx(dict(row[list(found.answer)]))


def by_hand(stated, data):
    frame = pd.DataFrame(data.X, columns=data.genes)
    weights = pd.DataFrame(stated["weights"])
    return frame[weights.index] @ weights + pd.Series(stated["intercept"])


@pytest.mark.parametrize(
    "study",
    [
        {},
        {"panel": 5},
        {"classifiers": "it", "normalizers": "minmax"},
        {"classifiers": "elastic-net"},
        {"normalizers": {"name": "zscore+pca", "components": 4}},
    ],
    ids=str,
)
def test_on_log_values_the_probabilities_are_the_softmax_of_the_weights(study):
    with offered("classifiers", LogisticRegression()):
        model = built(LOGS, **study)
    stated = json.loads(json.dumps(formula.of(model).to_dict(), allow_nan=False))
    wanted = model.predict(LOGS)[[f"p_{name}" for name in model.classes]]
    assert stated["transform"] == "none"
    np.testing.assert_allclose(softmax(by_hand(stated, LOGS), axis=1), wanted, atol=1e-9)
    example = stated["example"]
    worked = softmax(list(example["scores"].values()))
    np.testing.assert_allclose(worked, [example["answer"][name] for name in wanted], atol=1e-9)


@pytest.mark.parametrize(
    "normalizers",
    ["auto-log+damped-zscore", "log+scale-samples+zscore", "log-cpm", "rank", "own-log"],
)
def test_the_spreadsheet_gives_the_probabilities_after_a_transform(normalizers, tmp_path):
    model = built(LINEAR, normalizers=normalizers)
    assert formula.of(model).to_dict()["transform"] != "none"
    assert_same_answer(model, dict(zip(LINEAR.genes, LINEAR.X[-1], strict=True)), tmp_path)


@pytest.mark.parametrize("outcome", ["classes", "survival", "continuous"])
def test_the_spreadsheet_takes_clinical_values_and_gaps_for_every_outcome(outcome, tmp_path):
    data = simulate.cohort(80, 10, 2, outcome=outcome, markers=4, clinical=True)
    model = built(data.replace(clinical=["age", "stage"]))
    values = dict(zip(data.genes, data.X[-1], strict=True))
    stage = max(data.columns["stage"].tolist())
    assert_same_answer(model, values | {"age": 71.0, "stage": stage}, tmp_path)
    # Only the model widens its interval for a missing gene.
    genes = [] if outcome == "continuous" else data.genes[:1]
    gaps = dict.fromkeys(["age", "stage", *genes], np.nan)
    assert_same_answer(model, values | gaps, tmp_path)
    assert f"stage={stage}" in formula.of(model).text()


def test_a_threshold_decides_in_the_spreadsheet_too(tmp_path):
    data = cohort(n=120, genes=10, classes=2, effect=0.6)
    model = built(data, positive="type1", sensitivity=0.95)
    rows = model.predict(data)
    overruled = np.flatnonzero((rows.prediction == "type1") & (rows.p_type1 < 0.5))[0]
    assert_same_answer(model, dict(zip(data.genes, data.X[overruled], strict=True)), tmp_path)


def test_a_model_of_qpcr_takes_cycles_everywhere(tmp_path):
    data = LOGS.replace(provenance=replace(LOGS.provenance, options=ReadOptions(ct=True)))
    model, cycles = built(data), pd.DataFrame(40 - data.X, data.samples, data.genes)
    pd.testing.assert_frame_equal(model.predict(cycles), model.predict(data))
    assert_same_answer(model, dict(cycles.iloc[-1]), tmp_path)
    undetected, late = (cycles.assign(gene1=cell) for cell in ("Undetermined", 45.0))
    pd.testing.assert_frame_equal(model.predict(undetected), model.predict(late))


@pytest.mark.parametrize("platform", ["log", "counts"])
def test_an_adapted_version_has_a_formula_on_its_labs_scale(platform, tmp_path):
    home, lab = simulate.labs(simulate.cohort(80, 24, 2, markers=6), ["log", platform])
    model = LoadedModel(adapted(built(home), lab, None, "m")[0])
    assert (formula.of(model).to_dict()["transform"] == "none") == (platform == "log")
    values = dict(zip(lab.genes, lab.X[0], strict=True))
    assert_same_answer(model, {gene: values[gene] for gene in model.genes}, tmp_path)


def test_a_genes_name_stays_text_in_the_spreadsheet():
    model = built(LOGS.replace(genes=["=1+1", *LOGS.genes[1:]]))
    book = openpyxl.load_workbook(io.BytesIO(calculator.workbook(formula.of(model))))
    assert [cell.data_type for cell in book.active["A"] if cell.value == "=1+1"] == ["s"]


@pytest.mark.parametrize(
    ("study", "reason"),
    [({"classifiers": "knn"}, "classifier is not linear"), ({"normalizers": "quantile"}, "states")],
)
def test_a_model_that_has_no_formula_says_why(study, reason):
    with pytest.raises(gemsdx.GemsError, match=reason):
        formula.of(built(LOGS, **study))
