"""Panels of a fixed size on twelve cohorts, and the size that `auto` finds for ER status."""

import sys

import numpy as np

import common
import gemsdx

SIZES = [20] if common.QUICK else [5, 10, 20, 50]
REPEATS = 1 if common.QUICK else 3


def accuracy(data, size):
    """A panel of one size has nothing to choose, so the outer folds are all that is needed."""
    study = gemsdx.Study(panel=size, task="build", design={"outer": 5, "repeats": REPEATS})
    return 100 * gemsdx.search(data, study).final.inner_scores[0]


def main():
    files = sorted((common.DATA / "more").glob("*.tsv.gz"))[: 1 if common.QUICK else None]
    if not files:
        sys.exit("The public data is not shipped: set GEMS_TEST_DATA.")
    found = {}
    for file in files:
        data = gemsdx.read(file, "class")
        found[file.name.partition(".")[0]] = [accuracy(data, size) for size in SIZES]
    found["Mean"] = np.mean(list(found.values()), axis=0)
    rows = [[name, *(f"{value:.1f}" for value in values)] for name, values in found.items()]
    common.publish("panels", common.table(["Cohort", *(f"{n} genes" for n in SIZES)], rows))

    breast, rows = gemsdx.read(common.DATA / "labs" / "breast_tcga.tsv.gz", "class"), []
    for seed in range(1 if common.QUICK else 5):
        auto = gemsdx.search(breast, gemsdx.Study(panel="auto", seed=seed))
        offered = gemsdx.search(breast, gemsdx.Study(seed=seed)).panel
        own = [len(auto.model.genes), f"{auto.metrics['accuracy']:.1%}", len(offered.genes)]
        rows.append([seed, *own, f"{offered.estimate.value:.1%}", f"{offered.full.value:.1%}"])
    header = ["Seed", "auto: genes", "Accuracy", "The report's: genes", "Accuracy", "All genes"]
    common.publish("panel-sizes", common.table(header, rows))


if __name__ == "__main__":
    main()
