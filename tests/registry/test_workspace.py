"""Workspaces that are old, damaged, full, renamed or cleaned by MLflow's own tools."""

import errno
import json
import os
import signal
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import gemsdx
from gemsdx.api import NotStored
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import experiments, record, scratch, upgrade, workspace
from gemsdx_registry.tracking.runs import log_values
from gemsdx_registry.versions import transfer

HERE = Path(__file__).parent


@pytest.fixture
def old(tmp_path, monkeypatch):
    """What gemsdx 0.1.0 wrote on MLflow 3.10, from simulated data.

    It holds old/1 (the default study; champion after old/2, and validated on new.tsv with the rows
    in expected.json) and old/2 (nearest neighbours).
    """
    with tarfile.open(HERE / "format1_workspace.tar.xz") as archive:
        archive.extractall(folder := tmp_path / "old", filter="data")
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        store.executescript((folder / "mlflow.sql").read_text())
    monkeypatch.setenv("GEMS_HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


def collect_garbage(*run_ids):
    from mlflow.cli import gc

    for run_id in run_ids:
        workspace.client().delete_run(run_id)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", workspace.uri())
        gc.main(["--backend-store-uri", workspace.uri()], standalone_mode=False)


def in_mlflow(reference, table):
    import mlflow

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", workspace.uri())
        return mlflow.pyfunc.load_model(f"models:/{reference}").predict(table)


def test_a_workspace_of_the_first_release_opens_whole_and_survives_gc(old, gems, tmp_path):
    expected, new = json.loads((old / "expected.json").read_text()), old / "new.tsv"
    listed = gems("models", "--json")
    assert [(v["version"], v["aliases"]) for v in listed] == [(2, []), (1, ["champion"])]
    assert [run.outline()["model"]["version"] for run in runs.list_runs()] == [2, 1]
    collect_garbage(*(each["run_id"] for each in listed))

    for row, before in zip(gems("predict", "old", new, "--json"), expected, strict=True):
        shared = before.keys() - {"truth", "trained_on", "message"}
        assert {k: row[k] for k in shared} == pytest.approx({k: before[k] for k in shared})
    theirs = in_mlflow("old@champion", pd.read_csv(new, sep="\t"))
    assert list(theirs["prediction"]) == [row["prediction"] for row in expected]
    shown = gems("models", "show", "old", "--json")
    assert (shown["has_report"], shown["validations"][0]["called"]) == (True, 0.75)
    assert len(runs.load("old/1").table("predictions")) == 36
    assert gems("models", "monitor", "old", "--json")["weeks"][0]["samples"] == 24
    assert [gems("models", "rollback", "old", "--json")["version"]] == [2]
    gems("models", "promote", "old/1")
    assert gemsdx.run(gemsdx.read(old / "train.tsv", "class"), name="old").version == 3

    gems("models", "export", "old/1", "out")
    summary, original = record.read_summary(tmp_path / "out"), versions.resolve("old/1")
    assert b"hashes" in versions.fetch(original)
    assert b"hashes" not in (tmp_path / "out" / record.ONNX).read_bytes()
    assert summary["original_checksum"] == original.checksum != summary["checksum"]
    gems("models", "import", "out", "--name", "again")
    again = gems("predict", "again", new, "--json")
    assert [row["p_type1"] for row in again] == pytest.approx([row["p_type1"] for row in expected])
    assert "--with-samples" in gems("models", "export", "old/2", "knn", status=2)
    gems("erase", "old/2")
    assert not list((old / "artifacts" / listed[0]["run_id"]).rglob("*.*"))


def test_a_migration_that_is_killed_leaves_the_store_as_it_was(old):
    import mlflow.store.db.utils  # noqa: F401  (imported before the fork)
    from sqlalchemy import Engine, event

    before = (old / "mlflow.db").read_bytes()
    if not (child := os.fork()):

        @event.listens_for(Engine, "after_cursor_execute")
        def kill(connection, cursor, statement, *rest):
            if statement.lstrip().startswith("UPDATE alembic_version"):
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            upgrade.migrate(old / "mlflow.db")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert (old / "mlflow.db").read_bytes() == before
    assert versions.resolve("old").version == 1
    assert not list(old.glob("*.migrating"))


def test_a_migration_that_adds_no_table_is_applied(home):
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    with closing(sqlite3.connect(home / "mlflow.db")) as store, store:
        (head,) = store.execute("SELECT version_num FROM alembic_version").fetchone()
    scripts = ScriptDirectory(str(Path(db_migrations.__file__).parent))
    with pytest.MonkeyPatch.context() as patch:
        # The store has every table, and lacks a last migration that changes only a row.
        module, applied = scripts.get_revision(head), []
        patch.setattr(ScriptDirectory, "from_config", lambda config: scripts)
        patch.setattr(module.module, "upgrade", lambda: applied.append(head))
        with closing(sqlite3.connect(home / "mlflow.db")) as store, store:
            store.execute("UPDATE alembic_version SET version_num = ?", [module.down_revision])
        assert (versions.resolve("lung").version, applied) == (2, [head])


def test_a_store_of_a_newer_mlflow_is_left_alone(home, gems):
    with closing(sqlite3.connect(home / "mlflow.db")) as store, store:
        store.execute("UPDATE alembic_version SET version_num = 'ffffffffffff'")
    before = (home / "mlflow.db").read_bytes()
    assert "Upgrade MLflow" in gems("models", status=2)
    assert (home / "mlflow.db").read_bytes() == before


def test_a_version_outlives_its_run(built, home, files, gems, monkeypatch):
    # MLflow's own loader misreads a path with # or %.
    monkeypatch.setenv("GEMS_HOME", str(home := home.rename(home.with_name("my wörk"))))
    new, run_id = files / "new.tsv", built[1][0].run_id
    gems("models", "promote", "lung/1")
    rows, listed = gems("predict", "lung", new, "--json"), gems("models", "--json")
    collect_garbage(run_id)
    assert runs.find(run_id) is None
    assert gems("predict", "lung", new, "--json") == rows
    theirs = in_mlflow("lung@champion", pd.read_csv(new, sep="\t"))
    assert list(theirs["p_type1"]) == pytest.approx([row["p_type1"] for row in rows])
    assert gems("models", "--json")[1] == listed[1] | {"has_report": False}
    assert built[1][0].assessment.sentences[0] in gems("models", "show", "lung")
    assert "not checked" in gems("predict", "lung", new, "--target", "class")
    gems("models", "export", "lung", "out")
    assert "first add it" in gems("models", "show", "out", status=2)
    assert "The model still predicts" in gems("paper", "lung", status=2)
    gems("models", "demote", "lung")
    gems("erase", "lung/1")
    assert len(list(home.rglob(record.ONNX))) == 1


def test_a_renamed_experiment_keeps_its_runs_and_takes_more(home, files, gems):
    gems("predict", "lung", files / "new.tsv", "--target", "class")
    workspace.client().rename_experiment(experiment := experiments.writable(), "Lung, 2026")
    assert len(runs.list_runs()) == 2
    assert len(versions.validations(versions.resolve("lung"))) == 1
    assert runs.get(runs.start("more", "k")).experiment_id == experiment


def test_mlflows_variable_names_the_experiment(home, tmp_path, monkeypatch):
    client, elsewhere = workspace.client(), (tmp_path / "theirs").as_uri()
    theirs = client.create_experiment("theirs", elsewhere)
    for name in ("mine", "theirs"):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
        logged = transfer.adopt(HERE / "format1", name)
        assert client.get_experiment(runs.get(logged.run_id).experiment_id).name == name
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    upgrade.follow_move(home / "mlflow.db", (home / "artifacts").as_uri())
    assert client.get_experiment(theirs).artifact_location == elsewhere
    assert len(runs.list_runs()) == 4
    assert versions.fetch(versions.resolve("theirs")) == versions.fetch(versions.resolve("mine"))


def test_anyones_model_may_have_any_name(home, gems):
    client, name = workspace.client(), """Bob's "best" \\ model"""
    client.create_registered_model(name)
    client.create_model_version(name, "s3://bucket/model")
    assert [each["name"] for each in gems("models", "--json")] == ["lung", "lung"]
    assert [each["name"] for each in gems("models", "list", name, "--json")] == [name]
    assert "not built by gemsdx" in gems("erase", f"{name}/1", status=2)


def test_a_full_database_is_named(home):
    from sqlalchemy import Engine, event

    def fill(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")

    run_id = runs.start("n", "k")
    event.listen(Engine, "begin", fill)
    try:
        with pytest.raises(workspace.DiskFull, match="Free some space"), workspace.reaching():
            log_values(run_id, dict.fromkeys(map(str, range(99)), "x" * 5000), {})
    finally:
        event.remove(Engine, "begin", fill)


def test_a_full_workspace_loses_no_result(home, files, tmp_path, monkeypatch, gems):
    write = Path.write_bytes

    def write_outside(path, content):
        if path.is_relative_to(home):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_outside)
        with pytest.raises(NotStored, match="The disk is full") as failure:
            gemsdx.run(gemsdx.read(files / "train.tsv", "class"), name="full")
    (saved,) = tmp_path.glob("full-*")
    assert str(saved) in str(failure.value)
    assert not [*(home / "unlogged").iterdir(), *(home / "scratch").iterdir()]
    assert gems("models", "import", saved, "--json")["version"] == 1


def test_a_working_folder_is_private_and_swept_only_when_abandoned(home):
    with scratch.folder() as outer:
        (outer / "patients.csv").touch()
        with scratch.folder():
            assert outer.stat().st_mode & 0o077 == 0
        assert (outer / "patients.csv").exists()
    assert not list(outer.parent.iterdir())
