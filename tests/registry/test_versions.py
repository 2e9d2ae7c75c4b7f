import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gemsdx
from gemsdx import simulate
from gemsdx_registry import runs, versions
from gemsdx_registry.runtime.head_to_head import sign_test
from gemsdx_registry.tracking import experiments, workspace
from gemsdx_registry.versions import aliases, history, transfer

FORMAT_1 = Path(__file__).parent / "format1"


def meant(reference="lung"):
    return versions.resolve(reference).version


def test_a_bare_name_means_the_champion_or_else_the_newest(home, gems):
    assert meant() == 2
    gems("models", "promote", "lung/1", "Champion")
    assert [meant(), meant("lung@CHAMPION"), meant("lung/latest"), meant("lung/v2")] == [1, 1, 2, 2]
    listed = gems("models", "--json")
    assert [(v["version"], v["aliases"]) for v in listed] == [(2, []), (1, ["champion"])]
    assert gems("models", "--json", "list", "lung") == listed
    assert "now means lung/2" in gems("models", "demote", "lung@champion")
    assert meant() == 2
    gems("models", "rollback", "lung")
    assert meant() == 1


def test_rolling_back_retraces_the_promotions(home, gems):
    for number in (1, 2, 2, 1):
        gems("models", "promote", f"lung/{number}")
    assert [gems("models", "rollback", "lung", "--json")["version"] for _ in "12"] == [2, 1]
    assert "no earlier version" in gems("models", "rollback", "lung", status=2)
    assert meant() == 1


def test_changes_made_in_mlflow_hold_here(home):
    client = workspace.client()
    versions.promote("lung/1")
    client.set_registered_model_alias("lung", "champion", "2")
    assert meant() == 2
    assert versions.rollback("lung").version == 1
    versions.promote("lung/2")
    first = versions.resolve("lung/1")
    client.delete_model_version("lung", "1")
    with pytest.raises(gemsdx.GemsError, match="no earlier version"):
        versions.rollback("lung")
    client.rename_registered_model("lung", "Bob's lung")
    client.create_model_version("Bob's lung", f"runs:/{first.run_id}/model", first.run_id)
    assert [each.version for each in versions.list_versions()] == [3, 2]
    assert versions.fetch(versions.resolve("Bob's lung/3")) == versions.fetch(first)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_deleted_champion_is_not_replaced_in_silence(home, files, gems, by_hand):
    client = workspace.client()
    transfer.adopt(FORMAT_1, "lung")
    versions.promote("lung/1")
    if by_hand:
        client.set_registered_model_alias("lung", "champion", "2")
    else:
        versions.promote("lung/2")
    assert meant() == 2
    client.delete_model_version("lung", "2")
    assert "version 2, which has been deleted" in gems(
        "predict", "lung", files / "new.tsv", status=2
    )
    assert meant("lung/latest") == 3
    gems("models", "rollback", "lung")
    assert meant() == 1
    gems("models", "demote", "lung")
    gems("erase", "lung/1")
    assert meant() == 3


@pytest.mark.parametrize("one_machine", [True, False])
def test_promotions_made_at_once_are_all_remembered(home, monkeypatch, one_machine):
    first, together = versions.resolve("lung/1"), threading.Barrier(3)
    for _ in "34":
        workspace.client().create_model_version("lung", first.location(), first.run_id)
    versions.promote("lung/1")
    if not one_machine:  # No lock holds, and each has read the model before any of them writes.
        monkeypatch.setattr(aliases.scratch, "locked", nullcontext)
        monkeypatch.setattr(aliases, "objection", lambda version: together.wait(60) and None)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(versions.promote, ["lung/2", "lung/3", "lung/4"]))
    visited = [meant()]
    while visited[-1] != 1:
        visited.append(versions.rollback("lung").version)
    assert set(visited) == {1, 2, 3, 4}


@given(st.lists(st.integers(0, 4), max_size=25))
def test_the_history_is_a_stack(moves):
    """0 stands for a rollback."""
    model, stack = SimpleNamespace(name="m", tags={}, aliases={}), []
    client = SimpleNamespace(
        set_registered_model_tag=lambda _, k, v: model.tags.update({k: str(v)})
    )
    with patch.object(workspace, "client", lambda: client):
        for move in moves:
            if move and stack[-1:] != [move]:
                stack.append(move)
            elif not move and len(stack) > 1:
                stack.pop()
            elif not move:
                continue
            history.add(model, "a", move or -stack[-1])
            model.aliases["a"] = stack[-1]
            assert history.recorded(model, "a") == stack


def test_a_move_from_a_stale_page_is_refused(home):
    versions.promote("lung/1", replaces=0)
    versions.promote("lung/2", replaces=1)
    versions.rollback("lung", replaces=2)
    with pytest.raises(versions.Conflict, match="is lung/1 by now"):
        versions.promote("lung/2", replaces=2)
    assert meant() == 1


def test_promotion_weighs_the_evidence(home, files, gems, tmp_path):
    new = gemsdx.read(files / "new.tsv", "class")
    (tmp_path / "mixed-up.tsv").write_bytes(simulate.to_tsv(new.replace(y=np.roll(new.y, 1))))
    gems("models", "promote", "lung/2")
    for cohort in (files / "new.tsv", "mixed-up.tsv"):
        gems("predict", "lung/1", cohort, "--target", "class")
    assert "mixed-up.tsv, did not show" in gems("models", "promote", "lung/1", status=2)
    assert meant() == 2
    text = gems("models", "promote", "lung/1", "--force")
    assert text.split()[:2] == ["lung/2", "lung/1"]
    assert "On new.tsv (30)" in text
    assert text.endswith("lung@champion is now lung/1, in place of lung/2.\n")


def test_an_imported_model_takes_a_derived_version_without_its_estimate(home, gems):
    gems("models", "export", "lung/1", "out")
    parent = versions.resolve(f"abroad/{transfer.adopt(Path('out'), 'abroad').version}")
    transfer.derive(
        parent, versions.fetch(parent), adaptation={"samples": 12}, sentences=["Moved."]
    )
    shown = gems("models", "show", "abroad", "--json")
    assert (shown["version"], shown["adapted_from"], shown["estimate"]) == (2, "abroad/1", None)
    assert "- Moved." in shown["card"]
    with pytest.raises(gemsdx.GemsError, match="it adapted abroad/1"):
        runs.load("abroad").table("predictions")


def test_a_version_for_another_question_is_warned_of(home, files):
    data = gemsdx.read(files / "train.tsv", "class")
    assert versions.other_classes("lung", data.classes[::-1]) is None
    assert "this version predicts survival" in versions.other_classes("lung", [], "survival")
    (warning,) = transfer.adopt(FORMAT_1, "lung").warnings
    assert "lung/2 predicts type1, type2, type3, and this version predicts type1, type2." in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show Lung", "Did you mean 'lung'"),
        ("show lung/7", "no version 7. It has: 2, 1"),
        ("show lung/0", "no version 0"),
        ("show lung@staging", "no alias 'staging'"),
        ("show lung/1/2", "does not name a model"),
        ("promote lung", "as in 'lung/2'"),
        ("promote lung/1 latest", "cannot be an alias"),
        ("promote lung/1 a.b", "cannot be an alias"),
        ("demote lung", "no alias 'champion'"),
        ("export lung .", "not an empty folder"),
        ("import nowhere", "holds no result.json"),
    ],
)
def test_mistakes_are_named(home, gems, arguments, message):
    assert message in gems("models", *arguments.split(), status=2)


def test_a_damaged_or_missing_file_is_refused(home, files, gems):
    file = home / "artifacts/models" / versions.resolve("lung/2").model_id / "artifacts/model.onnx"
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    for command in (["predict", "lung", files / "new.tsv"], ["models", "promote", "lung/2"]):
        assert "checksum" in gems(*command, status=2)
    file.unlink()
    assert "has no file model.onnx" in gems("predict", "lung", files / "new.tsv", status=2)


def test_a_version_whose_card_failed_is_still_shown_and_exported(home, files, gems, monkeypatch):
    monkeypatch.setattr("gemsdx.report.model_card", lambda *_: 1 / 0)
    result = gemsdx.run(gemsdx.read(files / "train.tsv", "class"), name="plain")
    assert any("no card.md" in warning for warning in result.warnings)
    assert result.assessment.sentences[0] in gems("models", "show", "plain")
    gems("models", "export", "plain", "out")
    assert "no model card" in (home.parent / "out" / "card.md").read_text()


def test_show_has_the_card_lineage_and_validations(built, home, files, gems):
    rows = gems("predict", "lung/1", files / "new.tsv", "--target", "class", "--json")
    gems("predict", "lung/1", files / "new.tsv", "--target", "class", "-o", "again.xlsx")
    shown, result = gems("models", "show", "lung/1", "--json"), built[1][0]
    assert shown["lineage"]["data_digest"] == result.data.digest
    assert shown["metrics"]["accuracy"] == result.metrics["accuracy"]
    (validation,) = shown["validations"]
    right = np.mean([row["prediction"] == row["truth"] for row in rows])
    assert (validation["samples"], validation["metrics"]["accuracy"]) == (30, pytest.approx(right))
    text = gems("models", "show", "lung/1")
    assert shown["card"].strip() in text
    (run,) = versions.validations(versions.resolve("lung/1"))
    assert (run.name, run.text("report.html")[:9].lower()) == ("lung/1 on new.tsv", "<!doctype")
    called = np.mean([row["status"] == "called" for row in rows])
    assert f"{called:.0%} called" in shown["card"]
    assert f"AUC {validation['auc']:.3f}" in versions.resolve("lung/1").description
    assert gems("models", "show", "lung/2", "--json")["validations"] == []


def test_two_versions_are_judged_on_samples_new_to_both(home, files, gems, tmp_path):
    seen = (files / "train.tsv").read_text().splitlines()[1]
    (mixed := tmp_path / "mixed.tsv").write_text((files / "new.tsv").read_text() + seen)
    compare = ["models", "compare", "lung/1", "lung/2", mixed]
    found = gems(*compare, "--target", "class", "--json")
    assert (found["samples"], found["judged"], found["left_out"]) == (31, 30, ["S01"])
    new = gemsdx.read(files / "new.tsv", "class")
    a, b = (gemsdx.load_model(f"lung/{n}").predict(new)["prediction"] == new.y for n in (1, 2))
    assert [m["accuracy"]["value"] for m in found["metrics"]] == pytest.approx([a.mean(), b.mean()])
    assert found["better_for"] == [(a & ~b).sum(), (b & ~a).sum()]
    assert "sign test" in gems(*compare, "--target", "class")
    assert "same diagnosis" in gems(*compare)


@given(st.lists(st.integers(-2, 2), max_size=40))
def test_the_sign_test_is_scipys(gains):
    wins, changed = sum(gain > 0 for gain in gains), np.count_nonzero(gains)
    expected = stats.binomtest(wins, changed).pvalue if changed else 1
    assert sign_test(np.array(gains, float)) == pytest.approx(expected)


def test_an_export_runs_alone_and_imports_elsewhere(home, files, gems, tmp_path, monkeypatch):
    rows = gems("predict", "lung/1", files / "new.tsv", "--json")
    gems("models", "export", "lung/1", "out")
    (bare := tmp_path / "bare").mkdir()
    for name in ("gemsdx", "gemsdx_registry", "mlflow", "pandas", "onnx", "sklearn"):
        (bare / f"{name}.py").write_text("raise ImportError")
    lines = subprocess.check_output(
        [sys.executable, "out/example.py", files / "new.tsv"],
        env=os.environ | {"PYTHONPATH": str(bare)},
        text=True,
    ).splitlines()
    expected = [[row["sample"], row["prediction"], row["status"]] for row in rows]
    assert [line.split("\t")[:3] for line in lines] == expected

    monkeypatch.setenv("GEMS_HOME", str(tmp_path / "another"))
    assert "No models" in gems("models")
    gems("models", "import", "out")
    assert gems("predict", "lung", files / "new.tsv", "--json") == rows
    assert gems("models", "show", "lung", "--json")["lineage"]["imported_from"].startswith("lung/1")
    with open("out/model.onnx", "ab") as file:
        file.write(b"\0")
    assert "checksum" in gems("models", "import", "out", "--name", "other", status=2)
    assert len(gems("models", "--json")) == 1


def test_a_moved_workspace_works_for_mlflow_too(home, files, tmp_path, monkeypatch):
    import mlflow
    import pandas as pd

    new = pd.read_csv(files / "new.tsv", sep="\t")
    before = gemsdx.load_model("lung/1").predict(new)
    moved = shutil.move(home, tmp_path / "moved")
    monkeypatch.setenv("GEMS_HOME", str(moved))
    assert gemsdx.load_model("lung/1").predict(new).equals(before)
    result = gemsdx.run(gemsdx.read(files / "train.tsv", "class"), name="lung")
    assert Path(result.report).is_relative_to(moved)
    assert (result.version, home.exists()) == (3, False)
    for run in workspace.client().search_runs([experiments.writable()]):
        assert run.info.artifact_uri.startswith(moved.as_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", workspace.uri())
    found = mlflow.pyfunc.load_model("models:/lung/1").predict(new)
    assert list(found["p_type1"]) == list(before["p_type1"])
