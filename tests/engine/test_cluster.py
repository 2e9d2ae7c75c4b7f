"""A real scheduler with worker processes, on loopback."""

import json
import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import gemsdx
from gemsdx.catalog.discovery import Origin, catalog
from gemsdx_app.cli import invoke
from support import ROOT, cohort

distributed = pytest.importorskip("distributed")
STUDY = gemsdx.Study.load(ROOT / "benchmarks" / "study.toml")


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as local:
        yield local


def assert_same(remote, local):
    assert (remote.metrics, remote.best) == (local.metrics, local.best)
    for theirs, ours in zip(remote.folds, local.folds, strict=True):
        np.testing.assert_array_equal(theirs.scores, ours.scores)


def test_results_equal_the_local_ones(workers):
    data = cohort(effect=0.7)
    with gemsdx.Cluster(workers.scheduler_address) as cluster:
        remote, local = gemsdx.search(data, STUDY, executor=cluster), gemsdx.search(data, STUDY)
        assert_same(remote, local)
        assert remote.assessment.to_dict() == local.assessment.to_dict()


def test_the_command_takes_a_scheduler(workers, tmp_path, capsys):
    data, path = cohort(effect=0.7), tmp_path / "cohort.csv"
    pd.DataFrame(data.X, columns=data.genes).assign(**{"class": data.y}).to_csv(path, index=False)
    with distributed.Client(workers) as client, distributed.get_task_stream(client) as stream:
        assert invoke(["run", str(path), "--scheduler", workers.scheduler_address, "--json"]) == 0
    assert len(stream.data) >= 55
    local = gemsdx.search(gemsdx.read(path)).metrics
    assert json.loads(capsys.readouterr().out)["metrics"] == local


def test_a_worker_that_lacks_a_plugin_is_named_before_work_starts(workers):
    class OnlyHere:
        @gemsdx.hookimpl
        def register_classifiers(self):
            return [gemsdx.Plugin("t-bayes", GaussianNB())]

    done = []
    with gemsdx.registered(OnlyHere()), gemsdx.Cluster(workers) as cluster:
        study = STUDY.replace(classifiers="t-bayes")
        with pytest.raises(gemsdx.GemsError, match=r"Worker tcp://127.0.0.1:\d+ lacks .*t-bayes"):
            gemsdx.search(cohort(), study, executor=cluster, progress=lambda *n: done.append(n))
    assert done == []


def test_a_worker_killed_in_mid_run_changes_nothing(workers):
    data = cohort(effect=0.7)
    with gemsdx.Cluster(workers) as cluster:
        victim = next(iter(cluster.client.run(os.getpid).values()))

        def kill(done, total):
            if done == 1:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

        study = STUDY.replace(design={"repeats": 3})
        remote = gemsdx.search(data, study, executor=cluster, progress=kill)
        assert victim not in cluster.client.run(os.getpid).values()
    assert_same(remote, gemsdx.search(data, study))


def test_losing_the_scheduler_is_a_message():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=1, **options) as local,
        gemsdx.Cluster(local.scheduler_address) as cluster,
    ):
        results = cluster(lambda _, seconds: time.sleep(seconds), None, [0] + [1] * 600)
        next(results)
        local.close()
        with pytest.raises(gemsdx.GemsError, match=r"cluster stopped.*repeat the run"):
            list(results)


def test_an_adaptive_cluster_with_no_worker_yet_starts():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    study = gemsdx.Study(design={"outer": 3})
    with distributed.LocalCluster(n_workers=0, **options) as local:
        local.adapt(minimum=0, maximum=1, interval="100ms")
        with gemsdx.Cluster(local, wait=60) as cluster:
            remote = gemsdx.search(cohort(), study, executor=cluster)
    assert_same(remote, gemsdx.search(cohort(), study))


def test_a_worker_that_joins_after_the_check_is_checked_too(workers, monkeypatch):
    monkeypatch.setattr(gemsdx.Cluster, "check", lambda *_: None)
    monkeypatch.setitem(catalog().origins, ("classifiers", "svm-ovr"), Origin("gemsdx", "99"))
    refusal = pytest.raises(gemsdx.GemsError, match="another version of classifiers/svm-ovr")
    with gemsdx.Cluster(workers) as cluster, refusal:
        gemsdx.search(cohort(), STUDY, executor=cluster)
