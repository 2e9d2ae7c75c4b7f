"""Outages, lost replies and kills."""

import os
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

import gemsdx
from gemsdx.api import NotStored
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import orphans
from gemsdx_registry.versions import transfer

FORMAT_1 = Path(__file__).parent / "format1"


def down(*arguments, **options):
    raise MlflowException("Connection refused")


@contextmanager
def losing_reply(method, then_down=()):
    """The store does what it is asked, and the client hears nothing."""
    real = getattr(MlflowClient, method)

    def lose(*arguments, **options):
        real(*arguments, **options)
        for name in then_down:
            patch.setattr(MlflowClient, name, down)
        down()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MlflowClient, method, lose)
        yield


def test_a_run_that_ends_in_an_outage_is_ended_after_it(home, monkeypatch):
    with orphans.owning() as tags:
        run_id = runs.start("job", "search", tags)
        with monkeypatch.context() as patch:
            patch.setattr(MlflowClient, "search_model_versions", down)
            orphans.end(run_id, "KILLED", "Why.")
        assert runs.get(run_id).status == "RUNNING"
        orphans.close_abandoned()
        assert [runs.get(run_id).outline()[key] for key in ("status", "problem")] == [
            "KILLED",
            "Why.",
        ]


def test_a_version_whose_reply_was_lost_is_found(home):
    with losing_reply("create_model_version"):
        logged = transfer.adopt(FORMAT_1)
    run = runs.get(logged.run_id)
    assert (logged.version, run.status, run.name) == (1, "FINISHED", "format1/1")


def test_a_lost_reply_before_an_outage_gives_one_version_on_a_finished_run(home, files, gems):
    outage = "search_model_versions", "set_terminated", "search_runs"
    with losing_reply("create_model_version", outage), pytest.raises(NotStored):
        gemsdx.run(gemsdx.read(files / "train.tsv", "class"), name="late")
    gems("models")
    assert runs.load("late").status == "FINISHED"
    assert gems("models", "import", *(home / "unlogged").iterdir(), "--json")["version"] == 1
    assert len(versions.list_versions("late")) == 1


def test_a_model_that_was_never_registered_is_erased_with_its_run(home, gems, monkeypatch):
    monkeypatch.setattr(MlflowClient, "create_model_version", down)
    assert "Connection refused" in gems("models", "import", FORMAT_1, status=2)
    (failed,) = (run for run in runs.list_runs() if run.status == "FAILED")
    gems("erase", failed.id)
    assert len(list(home.rglob("model.onnx"))) == 2


def test_a_run_whose_creation_was_not_confirmed_is_ended(home):
    with losing_reply("create_run"), pytest.raises(gemsdx.GemsError, match="Connection refused"):
        runs.log_analysis("n", "sensitivity", params={}, metrics={}, files={})
    assert [run.status for run in runs.list_runs("sensitivity")] == ["FAILED"]


@pytest.mark.parametrize("kind", ["validation", "sensitivity"])
def test_a_killed_analysis_leaves_no_open_run_and_no_predictions(
    home, gems, tmp_path, monkeypatch, kind
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gems("models")
    if not (child := os.fork()):
        try:
            MlflowClient.log_artifacts = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
            runs.log_analysis("n", kind, params={}, metrics={}, files={"patients.csv": "P1,AML"})
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    (left,) = tmp_path.rglob("patients.csv")
    assert left.is_relative_to(home)
    assert [run.status for run in runs.list_runs(kind)] == ["RUNNING"]
    gems("models")
    assert ([run.status for run in runs.list_runs(kind)], left.exists()) == (["FAILED"], False)
