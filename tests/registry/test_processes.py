"""Real `gems` processes: together, interrupted and killed."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from gemsdx_registry import runs, versions

HERE = Path(__file__).parent
GEMS = [sys.executable, "-c", "from gemsdx_app.cli import main; main()"]


def start(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*GEMS, *map(str, arguments)], **pipes)


def test_four_runs_on_a_new_workspace_give_four_versions(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMS_HOME", str(tmp_path / "new"))
    run = ["run", files / "train.tsv", "--name", "crowd", "--outer", 3, "--json"]
    processes = [start(*run, "--seed", seed) for seed in range(4)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert not any("mlflow" in err.lower() for _, err in outputs)
    printed = {
        (each["model"]["version"], each["run_id"]) for each in (json.loads(o) for o, _ in outputs)
    }
    found = versions.list_versions("crowd")
    assert [each.version for each in found] == [4, 3, 2, 1]
    assert {(each.version, each.run_id) for each in found if versions.fetch(each)} == printed


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_search_leaves_no_run_and_no_process(home, files, stop, status):
    process = start("run", files / "train.tsv", "--repeats", 1000)
    next(line for line in process.stdout if line.startswith("Models to build"))
    children = psutil.Process(process.pid).children()
    process.send_signal(stop)
    assert (process.communicate()[1], process.returncode) == ("", status)
    assert children
    for child in psutil.wait_procs(children, timeout=0 if status > 0 else 20)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE
    assert len(runs.list_runs()) == 2


def test_a_kill_at_any_write_leaves_only_whole_versions(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMS_HOME", str(tmp_path / "new"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    kills = subprocess.check_output([sys.executable, HERE / "kill_uploads.py", HERE / "format1"])
    assert int(kills) > 10
    found = versions.list_versions()
    assert {run.status for kind in ("search", "fold") for run in runs.list_runs(kind)} == {
        "FINISHED",
        "FAILED",
    }
    assert not [*tmp_path.glob("new/owners/*"), *tmp_path.glob("new/scratch/*")]
    for version in found:
        assert runs.get(version.run_id).status == "FINISHED"
        assert versions.fetch(version) == (HERE / "format1" / "model.onnx").read_bytes()
        assert len(runs.get(version.run_id).table("predictions")) == 20


def test_a_workspace_that_cannot_be_made_loses_nothing(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMS_HOME", str(files / "new.tsv" / "home"))
    monkeypatch.chdir(tmp_path)
    process = start("run", files / "train.tsv")
    out, err = process.communicate()
    (saved,) = tmp_path.iterdir()
    assert (process.returncode, "Expect" in out, "Traceback" in err) == (2, True, False)
    assert f"Check GEMS_HOME. The result is saved in {saved}" in err
    assert (saved / "model.onnx").exists()


def test_ctrl_c_does_not_wait_for_a_long_task():
    code = """
import os, signal, threading, time, polars
from gemsdx.engine.executors import Threads

def endless(context, task):
    time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    threading.Event().wait()

try:
    next(Threads(1)(endless, None, [0]))
except KeyboardInterrupt:
    os._exit(0)
"""
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
