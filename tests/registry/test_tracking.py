import json
import re
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx.api import NotStored, default_name
from gemsdx.data.provenance import Provenance
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import experiments, record, workspace
from support import cohort

FORMAT_1 = Path(__file__).parent / "format1"


def test_a_run_records_what_was_found(built, home):
    result = built[1][0]
    run = runs.load("lung/1")
    assert (run.id, run.status, result.version) == (result.run_id, "FINISHED", 1)
    assert result.metrics.items() <= run.metrics.items()
    assert run.metrics["interval.accuracy.low"] < run.metrics["accuracy"]
    assert run.params["data.digest"] == result.data.digest
    assert [run.params[key] for key in ("data.samples", "data.genes", "seed")] == ["40", "60", "0"]
    assert run.params["best.classifier"] == result.best["classifier"]["name"]
    assert run.tags["version.numpy"] == np.__version__
    assert run.tags["version.classifiers_knn"] == f"gemsdx {gemsdx.__version__}"
    assert gemsdx.Study.from_toml(run.text(record.STUDY)) == result.study
    assert list(run.table("genes")["gene"]) == result.genes
    scores = run.table("configurations")["inner_score"]
    assert list(scores) == pytest.approx(list(result.configurations["inner_score"]), abs=1e-14)
    table, calls = run.table("predictions"), result.assessment.calls
    assert table[list(result.predictions)].equals(result.predictions)
    assert list(table["status"]) == list(calls["status"])
    assert list(table["p_type1"]) == pytest.approx(list(calls["p_type1"]))
    own = run.table("by_classifier").groupby("classifier")["prediction"].agg(list)
    for name, estimate in result.by_classifier.items():
        assert own[name] == list(estimate.predictions["prediction"])


def test_two_classes_in_two_cohorts_get_their_own_figures(home):
    data = cohort(48, 20, 2, cohorts=["north", "south"] * 24)
    result = gemsdx.run(data, gemsdx.Study(positive="type1"), name="two")
    run, table = runs.load("two"), result.predictions
    cases, said = table["truth"] == "type1", table["prediction"] == "type1"
    expected = [said[cases].mean(), 1 - said[~cases].mean(), cases[said].mean()]
    for suffix in ("", ".type1"):
        logged = [run.metrics[name + suffix] for name in ("sensitivity", "specificity", "ppv")]
        assert logged == pytest.approx(expected)
    assert run.metrics["interval.auc.low"] < run.metrics["auc"] <= run.metrics["interval.auc.high"]
    right = (cases == said).groupby(table["fold"]).mean()
    cohorts = [(c["name"], c["samples"], c["metrics"]["accuracy"]) for c in run.summary["cohorts"]]
    assert cohorts == [(name, 24, pytest.approx(right[name])) for name in ("north", "south")]


def test_each_outer_fold_is_a_child_run(built, home):
    result = built[1][0]
    children = runs.list_runs("fold", tags={"mlflow.parentRunId": result.run_id})[::-1]
    assert [c.metrics["fold.inner_score"] for c in children] == list(result.choices["inner_score"])
    assert [c.params["best.selector.genes"] for c in children] == [
        re.search(r"\d+", each)[0] for each in result.choices["selector"]
    ]
    errors = sum(child.metrics["fold.errors"] for child in children)
    assert errors == round(40 * (1 - result.metrics["accuracy"]))


def test_files_stay_in_the_workspace_and_none_is_a_pickle(files, home, tmp_path):
    result = gemsdx.run(gemsdx.read(files / "train.tsv", "class"))
    assert (result.name, result.version) == ("train", 1)
    assert list(tmp_path.iterdir()) == [home]
    stored = [path for path in (home / "artifacts").rglob("*") if path.is_file()]
    assert record.ONNX in {path.name for path in stored}
    assert not any(path.read_bytes().startswith(b"\x80") for path in stored)


def test_users_text_survives_and_groups_are_stored(home):
    plain = cohort(24, 20, 2)
    names = np.where(plain.codes == 0, "ER+ (<b>é</b>)", "007")
    samples, groups = [f"{i:03}" for i in range(24)], [f"NA{i // 2}" for i in range(24)]
    data = plain.replace(y=names, samples=samples, groups=groups)
    study = gemsdx.Study(task="estimate", design={"outer": 3})
    result = gemsdx.run(data, study, name="odd")
    assert result.version is None
    assert not versions.exists("odd")
    table = runs.load("odd").table("predictions")
    assert table[["sample", "truth", "group"]].to_numpy().T.tolist() == [samples, [*names], groups]


def test_building_alone_registers_a_model_with_no_metrics(home):
    result = gemsdx.run(cohort(), gemsdx.Study(task="build", design={"outer": 3}))
    run = runs.load("model")
    assert (run.id, run.metrics, result.version) == (result.run_id, {}, 1)
    with pytest.raises(gemsdx.GemsError, match="task was 'build'"):
        run.table("predictions")


@pytest.mark.parametrize("name", ["", "a/1", "a@b", "..", "a:b", " a", "a\n", "x" * 101])
def test_a_bad_name_is_refused_before_the_search(name):
    with pytest.raises(gemsdx.GemsError, match="cannot name a model"):
        gemsdx.run(cohort(), name=name, progress=lambda *_: pytest.fail("it searched"))


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=200))
def test_any_file_gives_a_legal_name(file):
    data = gemsdx.Dataset(np.ones((2, 2)), provenance=Provenance(f"{file}.tsv.gz"))
    assert versions.check_name(default_name(data)) is None


def test_a_run_is_found_by_id_prefix_or_model(built, home):
    first, second = (result.run_id for result in built[1])
    assert [runs.load(each).id for each in (first, first[:8], "lung")] == [first, first, second]
    with pytest.raises(gemsdx.GemsError, match=f"names no runs.*{second[:8]}"):
        runs.load("liver")


def test_an_analysis_is_logged_whatever_its_keys_and_values(home):
    params, metrics = {"class <a>": "x" * 7000}, {"auc (ER+)": np.float32(0.5), "none": np.nan}
    run = runs.get(runs.log_analysis("n", "k", params=params, metrics=metrics, files={"a": "é"}))
    assert (run.metrics, run.text("a")) == ({"auc _ER__": 0.5}, "é")
    paged = runs.log_analysis("n", "k", params={}, metrics={}, files={"a.html": ""})
    assert (run.has_report, runs.get(paged).has_report) == (False, True)
    assert "(cut;" in run.params["class _a_"]


def test_a_server_that_is_down_loses_nothing(home, gems, monkeypatch):
    data = cohort()
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(NotStored, match="Check MLFLOW_TRACKING_URI") as failure:
            gemsdx.run(data, name="late")
    (saved,) = (home / "unlogged").iterdir()
    assert str(saved) in str(failure.value)
    assert "secret" not in str(failure.value)
    assert gems("models", "import", saved, "--json")["version"] == 1
    expected = failure.value.result.model.predict(data.X[:, failure.value.result.model.inputs])
    assert list(gemsdx.load_model("late").predict(data)["prediction"]) == list(expected)


def test_a_model_that_fails_its_export_is_logged_but_not_registered(home, monkeypatch):
    def refuse(*arguments, **options):
        raise gemsdx.GemsError("it differs")

    monkeypatch.setattr("gemsdx_registry.onnx.export.export", refuse)
    with pytest.raises(NotStored, match="has no model: it differs") as failure:
        gemsdx.run(cohort(), name="lung")
    assert runs.get(failure.value.result.run_id).metrics["accuracy"] > 0.5
    assert versions.resolve("lung").version == 2


def test_an_experiment_deleted_in_the_ui_takes_new_runs(home):
    workspace.client().delete_experiment(experiments.writable())
    assert runs.get(runs.start("again", "k")).status == "RUNNING"


def test_a_format_1_folder_still_opens(home, gems):
    gems("models", "import", FORMAT_1)
    expected = pd.read_csv(FORMAT_1 / "expected.csv")
    found = gemsdx.load_model("format1").predict(expected)
    assert list(found["prediction"]) == list(expected["prediction"])
    assert list(found["p_type1"]) == pytest.approx(list(expected["p_type1"]))
    table, shown = (
        runs.load("format1").table("predictions"),
        gems("models", "show", "format1", "--json"),
    )
    assert (table["truth"] == table["prediction"]).mean() == shown["metrics"]["accuracy"]


@pytest.mark.parametrize(
    ("summary", "message"), [({"format": 3}, "Upgrade gemsdx"), ({"format": 1}, "is damaged")]
)
def test_a_summary_that_cannot_be_read_is_named(home, gems, tmp_path, summary, message):
    folder = shutil.copytree(FORMAT_1, tmp_path / "other")
    (folder / record.SUMMARY).write_text(json.dumps(summary))
    assert message in gems("models", "import", folder, status=2)
