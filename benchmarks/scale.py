"""The default study on large cohorts: time and peak memory, each in a process of its own.

It takes about six minutes; --quick leaves out the two largest cohorts.
"""

import multiprocessing
import time

import numpy as np
import psutil

import gemsdx
from common import QUICK, load, peak_bytes, publish, table

COHORTS = {
    "metabric": lambda: load("metabric"),
    "tcga_paired, by patient": lambda: load("tcga_paired", groups="patient"),
    "simulated, small": lambda: simulated(200, 20_000, 4),
    "simulated, wide": lambda: simulated(2_000, 50_000, 8),
    "simulated, pan-cancer": lambda: simulated(10_000, 20_000, 33),
}


def simulated(n, genes, classes):
    """Log-scale values with 40 markers a class, made in place so that the peak is the search's."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(8, 1, (n, genes)), rng.permutation(n) % classes
    for c in range(classes):
        X[y == c, 40 * c : 40 * c + 40] += 0.6
    return gemsdx.Dataset(X, y)


def measure(name):
    gemsdx.search(simulated(60, 500, 3))
    libraries = psutil.Process().memory_info().rss
    data, start = COHORTS[name](), time.perf_counter()
    design = {"outer": 5} if len(data.X) > 5_000 else {}
    result = gemsdx.search(data, gemsdx.Study(design=design))
    seconds, (n, genes) = time.perf_counter() - start, data.X.shape
    used = peak_bytes() - libraries
    return [
        name,
        f"{n:,} x {genes:,}, {len(data.classes)}",
        result.plan.training_sets,
        f"{seconds:,.1f} s",
        f"{result.metrics['accuracy']:.1%}",
        f"{used / 1e6:,.0f} MB",
        f"{data.X.nbytes / 1e6:,.0f} MB",
        f"{8 * n * n / 1e6:,.0f} MB",
    ]


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = []
        for row in pool.imap(measure, list(COHORTS)[: 3 if QUICK else None]):
            print(*row, sep="; ", flush=True)
            rows.append(row)
    header = [
        "Cohort",
        "Shape, classes",
        "Training sets",
        "Search",
        "Accuracy",
        "Peak",
        "Matrix",
        "One kernel",
    ]
    publish("scale", table(header, rows))
