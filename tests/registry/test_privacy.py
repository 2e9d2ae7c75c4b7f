"""What an export holds, and what erasing leaves."""

import json

import numpy as np
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import record, workspace
from gemsdx_registry.tracking.runs import log_files

LINEAR = gemsdx.Study(design={"outer": 3})


def everything(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def numbers(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers(each)
    elif isinstance(value, float):
        yield value


@pytest.mark.parametrize("outcome", ["classes", "continuous", "survival"])
def test_each_outcome_is_stored_and_exported_with_no_single_sample(home, gems, tmp_path, outcome):
    cohort = simulate.cohort(100, 40, outcome=outcome, seed=2, effect=3)
    data, new = cohort.take(range(60)), cohort.take(range(60, 100))
    X, y = data.X.copy(), data.y.copy()
    X[1], y[1] = X[2] + 1e-3, y[2]  # Checks name copies, and samples with a wrong label.
    y[0] = next(each for each in y if each != y[0])
    data = data.replace(X=X, y=y, samples=[f"PRIVATE{i}" for i in range(60)])
    command, study = f"gems run {tmp_path} --exclude PRIVATE99", LINEAR.replace(repeats=3)
    result = gemsdx.run(data, study, name="shared", command=command, note="About PRIVATE7")
    assert any("PRIVATE" in check.message for check in result.assessment.checks)
    assert result.warnings == []

    headline, listed = result.assessment.headline, runs.list_runs()[0].outline()
    assert (listed["outcome"], listed["note"]) == (outcome, "About PRIVATE7")
    assert [listed["estimate"][k] for k in ("value", "low", "high")] == pytest.approx(
        result.assessment.intervals[headline]
    )
    report = runs.get(result.run_id).text(record.REPORT)
    assert all(part in report for part in (result.run_id, "shared/1", "About PRIVATE7"))
    assert next(home.rglob(f"{result.run_id}/*/figures/*")).read_bytes().startswith(b"\x89PNG")

    known = ["--target", "class" if outcome == "classes" else "value"]
    if outcome == "survival":
        known = ["--time", "time", "--event", "event"]
    (tmp_path / "new.tsv").write_bytes(simulate.to_tsv(new))
    (tmp_path / "PRIVATE.tsv").write_bytes(simulate.to_tsv(new.take(range(3))))
    for table in ("PRIVATE.tsv", "new.tsv"):
        gems("predict", "shared", table, *known)
    assert f"called; {headline} " in gems("models", "show", "shared")
    assert "On new.tsv (40)" in gems("models", "promote", "shared/1")
    assert gems("models", "monitor", "shared", "--json")["weeks"][0]["samples"] == 43

    gems("models", "export", "shared", "out")
    assert "new.tsv" in (tmp_path / "out" / record.CARD).read_text()
    model_folder = home / "artifacts" / "models" / versions.resolve("shared").model_id
    for folder in (tmp_path / "out", model_folder):
        assert b"PRIVATE" not in everything(folder)
        assert bytes(tmp_path) not in everything(folder)
        assert not list(folder.rglob("recognition*"))
    told = set(numbers(json.loads((tmp_path / "out" / record.SUMMARY).read_text())))
    own = {*X.ravel().tolist(), *(y.tolist() if outcome != "classes" else ())}
    assert not {each for each in told & own if each % 1}
    gems("models", "import", "out")
    assert headline in gems("models", "compare", "shared/1", "shared/2", "new.tsv", *known)


def test_files_and_cohorts_of_single_patients_are_not_named(built, home):
    summary = runs.get(built[1][0].run_id).summary
    summary["data"]["paths"] = [f"PRIVATE{i}.sf" for i in range(40)]
    summary["cohorts"] = [{"name": "PRIVATE", "samples": 1}, {"name": "lab", "samples": 39}]
    shared = record.shareable(summary)
    assert b"PRIVATE" not in record.encode(shared)
    assert (shared["data"]["path"], len(shared["cohorts"])) == ("40 files", 1)


def test_a_model_that_holds_samples_leaves_only_on_request(home, files, gems, tmp_path):
    study = LINEAR.replace(classifiers=[{"name": "knn", "k": 3}])
    gemsdx.run(gemsdx.read(files / "train.tsv", "class"), study, name="near")
    assert "--with-samples" in gems("models", "export", "near", "out", status=2)
    assert not (tmp_path / "out").exists()
    gems("models", "export", "near", "out", "--with-samples")
    gems("models", "import", "out", "--name", "far")
    assert "--with-samples" in gems("models", "export", "far", "again", status=2)


def test_training_samples_are_recognised_only_in_their_own_workspace(home, files, gems):
    validate = files / "train.tsv", "--target", "class"
    assert all(row["trained_on"] for row in gems("predict", "lung/1", *validate, "--json"))
    gems("models", "export", "lung/1", "out")
    gems("models", "import", "out", "--name", "abroad")
    assert "not checked" in gems("predict", "abroad", *validate)
    assert "not checked" in gems("models", "show", "abroad")


def test_erasing_leaves_no_trace_of_a_patient(built, home, files, gems):
    data, new = (gemsdx.read(files / f"{name}.tsv", "class") for name in ("train", "new"))
    data, new = (
        each.replace(samples=[f"PRIVATE{s}" for s in each.samples]) for each in (data, new)
    )
    result = gemsdx.run(data, LINEAR, name="lung", note="Mine")
    (home.parent / "new.tsv").write_bytes(simulate.to_tsv(new))
    gems("predict", "lung/3", "new.tsv", "--target", "class")
    workspace.client().delete_run(versions.validations(versions.resolve("lung/3"))[0].id)
    log_files(result.run_id, {f"job/{'a' * 32}.txt": b"PRIVATE"})
    record.write({f"{'a' * 32}.txt": b"PRIVATE", f"{'b' * 32}.txt": b"other"}, home / "uploads")

    gems("models", "promote", "lung/3", "staging")
    for reference in ("lung/3", result.run_id):
        assert "in use as lung@staging" in gems("erase", reference, status=2)
    gems("models", "demote", "lung@staging")
    assert b"PRIVATE" in everything(home)
    erased = gems("erase", result.run_id[:8], "--json")
    assert (erased["versions"], len(erased["runs"])) == (["lung/3"], 2)
    assert b"PRIVATE" not in everything(home)
    assert [path.read_text() for path in (home / "uploads").iterdir()] == ["other"]
    assert len(list(home.rglob(record.ONNX))) == len(runs.list_runs()) == 2
    assert runs.NOTE not in workspace.client().get_run(result.run_id).data.tags
    assert "There is no run" in gems("erase", result.run_id, status=2)
    rows = gemsdx.load_model("lung").predict(new)
    assert np.all(rows["version"] == 2)


def test_erasing_needs_an_exact_and_idle_target(built, home, gems):
    assert "as in 'lung/2'" in gems("erase", "lung", status=2)
    assert "has not ended" in gems("erase", runs.start("busy", "search"), status=2)
    assert "one fold" in gems("erase", runs.list_runs("fold")[0].id, status=2)
    assert "names no runs" in gems("erase", "liver", status=2)
    assert len(versions.list_versions()) == 2


def test_erasing_one_of_two_versions_of_a_run_spares_the_other(home, gems):
    first = versions.resolve("lung/1")
    workspace.client().create_model_version("lung", f"runs:/{first.run_id}/model", first.run_id)
    assert gems("erase", "lung/1", "--json")["runs"] == []
    assert versions.fetch(versions.resolve("lung/3"))
