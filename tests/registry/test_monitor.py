import sqlite3
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import gemsdx
from gemsdx_registry import versions
from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import counts, monitor

ONE = {"samples": 1, "statuses": {"called": 1}, "answers": {"type1": 1}, "novelty": [1]}


def test_every_way_of_predicting_is_counted_and_comparing_is_not(home, files, gems):
    new = files / "new.tsv"
    assert "No sample" in gems("models", "monitor", "lung")
    rows = gems("predict", "lung/1", new, "--json")
    model = gemsdx.load_model("lung/1")
    model.predict(new)
    model.predict(pd.read_csv(new, sep="\t"))
    gems("models", "compare", "lung/1", "lung/2", new)
    found = gems("models", "monitor", "lung", "--json")
    (week,) = found["weeks"]
    called = Counter(row["prediction"] for row in rows if row["status"] == "called")
    assert (week["version"], week["samples"], week["drift"]) == (1, 90, [])
    assert week["no_calls"] == pytest.approx(1 - called.total() / 30)
    assert week["answers"] == pytest.approx({k: n / called.total() for k, n in called.items()})
    assert found["training"]["1"]["samples"] == 40
    assert "shows no drift" in gems("models", "monitor", "lung/1")
    with closing(sqlite3.connect(home / "monitor" / "counts.db")) as database:
        kept = database.execute("SELECT key, n FROM counts").fetchall()
    assert all(type(n) is int and rows[0]["sample"] not in key for key, n in kept)


def test_another_scale_and_another_mix_are_drift(home, files, gems, monkeypatch):
    new, model = gemsdx.read(files / "new.tsv", "class"), gemsdx.load_model("lung/1")
    with monkeypatch.context() as patch:
        patch.setattr(counts, "this_week", lambda: "2020-01-06")
        for _ in range(3):
            model.predict(new.take(new.y == "type1"))
    model.predict(new.replace(X=new.X * 50))
    first, second = monitor.summary("lung", weeks=5000)["weeks"]
    assert any("of calls were type1" in each for each in first["drift"])
    assert "100% of samples were unfamiliar" in " ".join(second["drift"])
    assert (second["novel"], len(monitor.summary("lung")["weeks"])) == (1, 1)
    assert "lung/1 has drifted" in gems("models", "monitor", "lung")


def test_drift_is_seldom_claimed_by_chance_and_shows_in_small_weeks():
    rng, keys = np.random.default_rng(0), ["answers/a", "answers/b", "statuses/ambiguous"]

    def week(samples, shares=(0.5, 0.3, 0.2)):
        a, b, _ = drawn = rng.multinomial(samples, shares).tolist()
        return Counter(
            dict(zip(keys, drawn, strict=True)) | {"statuses/called": a + b}, samples=samples
        )

    alarms = [bool(monitor._drift(week(100), [week(30)])) for _ in range(300)]
    assert np.mean(alarms) <= 0.02
    small = [week(3, (0, 0, 1)) for _ in range(4)]
    assert not monitor._drift(week(100), small[:1])
    assert "last 4 weeks" in monitor._drift(week(100), small)[0]


def count_often(version):
    count = counts.counter(version)
    for _ in range(50):
        count(ONE)


def test_no_count_is_lost_among_processes(home):
    version = versions.resolve("lung")
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        list(pool.map(count_often, [version] * 4))
    assert monitor.summary("lung")["weeks"][0]["samples"] == 200


def test_machines_that_share_a_store_see_each_others_counts(home, tmp_path, monkeypatch):
    version = versions.resolve("lung")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", workspace.uri())
    for machine in ("one", "two", "one"):
        monkeypatch.setenv("GEMS_HOME", str(tmp_path / machine))
        counts.counter(version)(ONE)
        counts.share()
    for machine in ("one", "three"):
        monkeypatch.setenv("GEMS_HOME", str(tmp_path / machine))
        assert monitor.summary("lung")["weeks"][0]["samples"] == 3


def test_a_damaged_count_file_stops_no_prediction(home, files, gems):
    (home / "monitor").mkdir()
    (home / "monitor" / "counts.db").write_text("not a database" * 100)
    assert len(gems("predict", "lung", files / "new.tsv", "--json")) == 30
    assert "counts.db" in gems("models", "monitor", "lung", status=2)
