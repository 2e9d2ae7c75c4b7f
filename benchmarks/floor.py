"""How far the headline search is from this machine's limits, and how other studies fare."""

import numpy as np

import gemsdx
from common import ROOT, SETS, geomean, load, publish, table, timed
from gemsdx.engine.budget import cores
from gemsdx.engine.executors import single_threaded_blas
from gemsdx.engine.task import Ledger

STUDY = gemsdx.Study.load(ROOT / "benchmarks" / "study.toml")


def rates():
    """One core's best multiply-adds a second, by BLAS or our tiles, and bytes read from cache."""
    A, row = np.random.default_rng(0).random((1500, 1500)), np.ones(400_000)
    tall = np.random.default_rng(0).random((240, 4000))
    with single_threaded_blas():
        blas = 1500**3 / min(timed(lambda: A @ A)[0] for _ in range(3))
        tiles = min(timed(lambda: gemsdx.TrainingSet.of(tall).gram)[0] for _ in range(20))
        read = row.nbytes / min(timed(lambda: row @ row)[0] for _ in range(200))
    return blas, 240 * 241 / 2 * 4000 / tiles, read


def floor(data, multiply, read):
    """Each training set's statistics read its rows once; its Gram matrices take their products."""
    seconds, genes = 0, data.X.shape[1]
    for train, held_out in Ledger(gemsdx.Plan(data, STUDY)).tasks:
        pairs = len(train) * (len(train) + 1) / 2 + len(train) * len(held_out)
        seconds += pairs * (genes + 1000) / multiply + 8 * len(train) * genes / read
    return seconds / cores()


def seconds(data, study):
    gemsdx.search(data, study)
    return timed(lambda: gemsdx.search(data, study).metrics, 9)[0]


def main():
    blas, tiles, read = rates()
    sets = [load(name) for name in SETS]
    least = geomean(floor(data, max(blas, tiles), read) for data in sets)
    taken = geomean(seconds(data, STUDY) for data in sets)
    publish(
        "floor",
        f"One core does {2 * blas / 1e9:.0f} GFLOP/s through BLAS and {2 * tiles / 1e9:.0f} in "
        f"gemsdx's own Gram routine, and reads {read / 1e9:.0f} GB/s from its cache. At the better "
        f"rate the floor is {least * 1e3:.1f} ms. The search takes {taken * 1e3:.1f} ms, "
        f"{taken / least:.1f} times that.",
    )
    studies = {"The default study": gemsdx.Study(), "`minmax` (the headline)": STUDY}
    for chain in ("zscore", "log+zscore", "rank+zscore", "quantile+zscore"):
        studies[f"`{chain}`"] = STUDY.replace(normalizers=chain)
    rows = [
        [name, f"{geomean(seconds(data, study) for data in sets) * 1e3:.0f} ms"]
        for name, study in studies.items()
    ]
    publish("other-studies", table(["Study, or the headline's normalizer", "Time"], rows))


if __name__ == "__main__":
    main()
