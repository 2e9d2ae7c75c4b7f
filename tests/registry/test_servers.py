"""MLflow's own servers, started on loopback: tracking on PostgreSQL, scoring, and the UI."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pandas as pd
import pytest

import gemsdx
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import counts
from served import Server, free_port, listening
from support import unavailable

MLFLOW = [sys.executable, "-m", "mlflow"]
HTTP = httpx2.Client(trust_env=False, timeout=60)
PASSWORD = "only for this test"
ACCOUNTS = f"""[mlflow]
default_permission = READ
database_uri = sqlite:///accounts.db
admin_username = admin
admin_password = {PASSWORD}
auth_cache_ttl_seconds = 600
"""


@contextmanager
def serving(command, port, **environment):
    """The address of a server, once it answers, and its process."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with listening(command, port, PATH=path, **environment) as process:
        yield f"http://127.0.0.1:{port}", process


@pytest.fixture
def postgres():
    """The URI of a new database. PostgreSQL refuses to run as root."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if initdb is None:
        unavailable("needs PostgreSQL")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "gems", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "-w", "start")
        try:
            yield f"postgresql+psycopg2://gems@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def tracking(postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    port = free_port()
    command = [*MLFLOW, "server", "--backend-store-uri", postgres, "--port", port, "--workers", 1]
    command += ["--artifacts-destination", tmp_path / "server-files"]
    command += ["--uvicorn-opts", "--no-access-log", "--app-name", "basic-auth"]
    (tmp_path / "accounts.ini").write_text(ACCOUNTS)
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_AUTH_CONFIG_PATH": str(tmp_path / "accounts.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "for this test",
    }
    with serving(command, port, **settings) as (address, _):
        for user in ("first", "second"):
            account = {"username": user, "password": PASSWORD}
            create = f"{address}/api/2.0/mlflow/users/create"
            HTTP.post(create, json=account, auth=("admin", PASSWORD)).raise_for_status()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "first")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        monkeypatch.setenv("GEMS_HOME", str(tmp_path / "home"))
        yield address


def as_a_second_user(files, gems, patch):
    """Whatever they may not do is refused before the search."""
    data = gemsdx.read(files / "train.tsv", "class")

    def refused(name, message):
        with pytest.raises(gemsdx.GemsError, match=message):
            gemsdx.run(data, name=name, progress=lambda *_: pytest.fail("it searched"))

    patch.setenv("MLFLOW_TRACKING_USERNAME", "second")
    refused("lung", "add a version to the model 'lung'")
    assert gemsdx.run(data, gemsdx.Study(design={"outer": 3}), name="liver").version == 1
    gems("predict", "lung/2", files / "new.tsv", "--target", "class")
    counts.share()
    assert "does not permit" in gems("models", "promote", "lung/2", status=2)
    assert "does not permit" in gems("erase", "lung/2", status=2)
    patch.setenv("MLFLOW_EXPERIMENT_NAME", "gemsdx")
    refused("liver", "Cannot log to the experiment 'gemsdx'")
    patch.setenv("MLFLOW_TRACKING_PASSWORD", "wrong")
    refused("liver", "MLFLOW_TRACKING_PASSWORD")


def test_the_life_cycle_on_postgresql(built, tracking, files, gems, tmp_path):
    new = files / "new.tsv"
    first = gems(
        "run", files / "train.tsv", "--study", files / "study.toml", "--name", "lung", "--json"
    )
    second = gemsdx.run(gemsdx.read(files / "train.tsv"), name="lung")
    assert (first["model"]["version"], second.version) == (1, 2)
    expected = built[1][0].predictions
    assert runs.load("lung/1").table("predictions")[list(expected)].equals(expected)
    gems("models", "promote", "lung/1")
    gems("models", "promote", "lung/2")
    assert gems("models", "rollback", "lung", "--json")["version"] == 1
    rows = gems("predict", "lung", new, "--target", "class", "--json")
    assert len(gems("models", "show", "lung", "--json")["validations"]) == 1
    assert gems("models", "compare", "lung/1", "lung/2", new, "--json")["samples"] == 30
    gems("models", "export", "lung", "out")
    gems("models", "import", "out")
    assert versions.resolve("lung/3").checksum == versions.resolve("lung/1").checksum
    assert [each["aliases"] for each in gems("models", "--json")] == [[], [], ["champion"]]
    assert "no alias" in gems("models", "show", "lung@other", status=2)
    assert tracking in gems("ui")
    assert not (tmp_path / "home" / "mlflow.db").exists()

    port = free_port()
    command = [*MLFLOW, "models", "serve", "-m", "models:/lung@champion", "-p", port]
    with serving([*command, "--env-manager", "local"], port) as (address, _):
        table = pd.read_csv(new, sep="\t").iloc[:, ::-1].to_dict("split", index=False)
        served = HTTP.post(f"{address}/invocations", json={"dataframe_split": table}).json()
    for theirs, ours in zip(served["predictions"], rows, strict=True):
        shared = theirs.keys() - {"version"}
        assert {"sample", "prediction", "status", "p_type1"} <= shared
        assert {key: theirs[key] for key in shared} == pytest.approx(
            {key: ours[key] for key in shared}
        )

    with Server(tmp_path / "home") as server:
        job = server.ended(server.submit((files / "train.tsv").read_bytes(), name="served"))
        assert (job["status"], server.get("models/served")["run_id"]) == ("finished", job["id"])
        answer = server.post("predict", new.read_bytes(), model="lung@champion", target="class")
        assert answer.json() == rows

    with pytest.MonkeyPatch.context() as patch:
        as_a_second_user(files, gems, patch)
    assert runs.list_runs()[0].name == "liver/1"
    assert len(gems("models", "show", "lung/2", "--json")["validations"]) == 1
    assert runs.list_runs("monitor", tags={"gemsdx.model_run": second.run_id})

    gems("models", "demote", "lung")
    gems("erase", "lung/1")
    assert not [path for path in tmp_path.rglob("*.*") if first["run_id"] in path.parts]
    assert versions.resolve("lung").version == 3
    for file in (tmp_path / "server-files").rglob("model.onnx"):
        file.unlink()
    assert "has no file" in gems("predict", "lung", new, status=2)


def test_the_ui_serves_the_workspace_and_stops_whole(built, home, gems):
    port = free_port()
    command = [
        sys.executable,
        "-c",
        "from gemsdx_app.cli import main; main()",
        "ui",
        "--port",
        port,
    ]
    with serving(command, port) as (address, process):
        query = {"run_uuid": built[1][0].run_id, "path": "result.json"}
        summary = HTTP.get(f"{address}/get-artifact", params=query).json()
        assert summary["metrics"] == built[1][0].metrics
        experiment = HTTP.get(f"{address}/api/2.0/mlflow/experiments/get?experiment_id=1").json()
        tags = {tag["key"]: tag["value"] for tag in experiment["experiment"]["tags"]}
        view = json.loads(tags["mlflow.sharedViewState.gemsdx"])
        shown = workspace.client().search_runs(["1"], view["searchFilter"])
        assert [run.info.run_name for run in shown] == ["lung/2", "lung/1"]
        for column in view["selectedColumns"]:
            kind, key, _ = column.replace(".`", "`").split("`")
            assert kind in ("attributes", "tags") or key in getattr(shown[0].data, kind)
        assert "metrics.`accuracy`" in view["selectedColumns"]
        assert "in use" in gems("ui", "--port", port, status=2)
        children = process.children(recursive=True)
        process.terminate()
        process.wait()
        assert len(children) == 2
        assert not any(child.is_running() for child in children)
