"""What a Dask scheduler adds to each task, against threads on the same cores."""

from distributed import LocalCluster

import gemsdx
from common import ROOT, load, publish, table, timed
from gemsdx.engine.budget import cores

STUDY = gemsdx.Study.load(ROOT / "benchmarks" / "study.toml")


def row(name, data, study, cluster):
    tasks = gemsdx.Plan(data, study).training_sets
    runs = [lambda on=on: gemsdx.search(data, study, executor=on) for on in (None, cluster)]
    local, remote = (min(timed(run)[0] for _ in range(3)) for run in runs)
    added = f"{(remote - local) / tasks * 1e3:.1f} ms"
    return [
        name,
        tasks,
        f"{local / tasks * cores() * 1e3:.1f} ms",
        f"{local:.2f} s",
        f"{remote:.2f} s",
        added,
    ]


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=cores(), **options) as local, gemsdx.Cluster(local) as cluster:
        rows = [
            row("Leukemia1, 72 configurations", load("Leukemia1"), STUDY, cluster),
            row("gordon, 72 configurations", load("gordon"), STUDY, cluster),
            row("SRBCT, `gems2005`", load("SRBCT"), gemsdx.Study.load("gems2005"), cluster),
        ]
    header = ["Search", "Tasks", "Work in a task", "Threads", "Dask", "Added by each task"]
    publish("cluster", table(header, rows))
