import os
import time

import psutil
import pytest

import gemsdx
from gemsdx_app.service import uploads
from gemsdx_registry.tracking import runs
from served import SLOW, Server, table_of, until


def test_a_job_is_an_mlflow_run_with_the_searchs_own_result(
    server, built, training, same_workspace
):
    job = built[0]
    result, expected = server.get(f"jobs/{job['id']}/result"), gemsdx.Study(seed=3)
    found = gemsdx.search(training, expected)
    assert result["metrics"] == pytest.approx(found.metrics)
    assert [row["fold"] for row in result["predictions"]] == found.predictions["fold"].tolist()
    assert result["model"] == {"name": "tumour", "version": 1}
    assert result["command"].startswith("gems run cohort.tsv --target class --seed 3 ")
    assert runs.get(job["id"]).tags["mlflow.note.content"] == job["note"] == "First <try>"
    assert job in server.get("jobs")
    study = server.client.get(f"/api/jobs/{job['id']}/study.toml").text
    assert gemsdx.Study.from_toml(study) == found.study
    assert len(server.client.get(f"/api/jobs/{job['id']}/predictions.csv").text.splitlines()) == 61
    report = server.client.get(f"/api/jobs/{job['id']}/report")
    assert "--gene-sets sets.gmt" in report.text
    assert str(server.home) not in report.text
    assert "allow-same-origin" not in report.headers["content-security-policy"]
    assert report.headers["content-security-policy"].startswith("sandbox ")


def test_a_held_upload_is_inspected_and_planned_as_python_would(server, training):
    held = server.post("uploads", table_of(training, "subtype"), "my cohort.tsv").json()["id"]
    fields = {"file": held, "target": "subtype", "drop_classes": ["type2"]}
    read = server.client.post("/api/inspect", data=fields).json()
    assert (read["path"], read["name"]) == ("my cohort.tsv", "my-cohort")
    assert list(read["classes"]) == ["type0", "type1"]
    plan = server.client.post("/api/plan", data=fields | {"study": "gems2005"}).json()
    expected = gemsdx.Plan(training.take(training.y != "type2"), gemsdx.Study.load("gems2005"))
    assert (plan["models"], plan["configurations"]) == (expected.models, expected.size)
    assert plan["seconds"] > 0


def test_unused_uploads_are_deleted_after_a_day(server, training, same_workspace):
    old, fresh = (server.post("uploads", table_of(training)).json()["id"] for _ in range(2))
    for path in (server.home / "uploads").glob(f"{old}*"):
        os.utime(path, (0, time.time() - 25 * 3600))
    uploads.expire()
    assert "again" in server.client.post("/api/inspect", data={"file": old}).json()["detail"]
    assert server.client.post("/api/inspect", data={"file": fresh}).json()["samples"] == 60


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"target": "clas"}, "'class'"),
        ({"study": 'classifiers = ["svm"]'}, "Unknown classifier 'svm'"),
        ({"study": "seed = = 1"}, "not valid TOML"),
        ({"study": '{"seed": -1}'}, "--seed"),
        ({"study": '{"self": 1}'}, "'self'"),
        ({"name": "a/b"}, "cannot name a model"),
        ({"files": [("gene_sets", ("empty.gmt", b"no sets"))]}, "empty.gmt"),
        ({"nmae": "a"}, "Field 'nmae'"),
    ],
)
def test_a_bad_study_is_refused_and_makes_no_run(server, training, fields, words):
    before = len(server.get("jobs"))
    response = server.post("jobs", table_of(training), **fields)
    assert response.status_code in (400, 422)
    assert words in response.json()["detail"]
    assert len(server.get("jobs")) == before


def test_jobs_run_aside_and_can_be_cancelled(server, built, training, new):
    table = table_of(training)
    running, queued = (server.submit(table, study=SLOW, name="slow") for _ in range(2))
    last = server.submit(table, study='task = "estimate"', name="after", outer=3)
    progress = server.searching(running)
    assert 0 < progress["done"] < progress["total"]
    assert max(child.nice() for child in server.process.children()) > server.process.nice()
    assert len(server.post("predict", table_of(new), model="tumour").json()) == 6
    assert server.client.get(f"/api/jobs/{running}/result").status_code == 409

    assert server.get(f"jobs/{queued}")["status"] == "queued"
    for job in (queued, running):
        assert server.post(f"jobs/{job}/cancel").json()["status"] == "cancelled"
    assert server.ended(last)["status"] == "finished"
    assert server.get(f"jobs/{last}/result")["model"] is None
    assert server.post(f"jobs/{last}/cancel").status_code == 409
    assert server.post(f"jobs/{'0' * 32}/cancel").status_code == 404


def test_killed_jobs_have_failed_after_a_restart_and_rerun_on_a_scheduler(
    server, training, tmp_path
):
    distributed = pytest.importorskip("distributed")
    table = table_of(training)
    anothers = server.submit(table, study=SLOW, name="alive")
    with Server(server.home, TMPDIR=str(tmp_path)) as doomed:
        running = doomed.submit(table, study=SLOW, name="slow")
        queued = doomed.submit(table, name="revived", outer=3)
        doomed.searching(running)
        workers = doomed.process.children()
        for process in (*workers, doomed.process):
            process.suspend()
        for process in (*workers, doomed.process):
            process.kill()
        until(lambda: not any(map(_lives, workers)))
    assert not any(tmp_path.rglob("*.tsv"))
    assert len(list(server.home.glob("scratch/**/cohort.tsv"))) == 2

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster,
        Server(server.home, "--scheduler", cluster.scheduler_address) as restarted,
    ):
        for job in (running, queued):
            assert restarted.get(f"jobs/{job}")["status"] == "failed"
        assert restarted.get(f"jobs/{anothers}")["status"] == "running"
        assert len(list(server.home.glob("scratch/**/cohort.tsv"))) == 1
        assert server.post(f"jobs/{anothers}/cancel").json()["status"] == "cancelled"
        assert "revived" not in [model["name"] for model in restarted.get("models")]

        again = restarted.post(f"jobs/{queued}/rerun", seed=7).json()["id"]
        assert restarted.ended(again)["status"] == "finished"
        assert restarted.get(f"jobs/{again}/result")["model"] == {"name": "revived", "version": 1}
        assert restarted.get(f"jobs/{again}/result")["study"]["seed"] == 7
        assert cluster.workers[0].state.executed_count >= 6
        lacking = restarted.ended(restarted.post(f"jobs/{running}/rerun").json()["id"])
        assert lacking["status"] == "failed"
        assert "lacks classifiers/sleeper" in lacking["problem"]


def _lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
