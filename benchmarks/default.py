"""The default study on the sets it was developed on, and on cohorts that it never saw.

Name `development` or `unseen` to run only that table.
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gemsdx
from common import QUICK, SETS, load, publish, table
from gemsdx.simulate import cohort

# Table 3 of the thesis: the one-versus-rest SVM, and the best of its eight classifiers.
THESIS_OVR = [65.10, 91.67, 77.00, 97.50, 100, 97.50]
THESIS_BEST = [65.33, 91.67, 77.83, 97.50, 100, 97.50]
PEERS = {
    "Logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "SVC": make_pipeline(StandardScaler(), SVC()),
    "Forest": RandomForestClassifier(random_state=0),
}


def search(data, seed):
    return gemsdx.search(data, gemsdx.Study(task="estimate", seed=seed))


def development():
    seeds = [range(1), range(1, 2)] if QUICK else [range(5), range(5, 20)]
    figures = []
    for name, *thesis in zip(SETS, THESIS_OVR, THESIS_BEST, strict=True):
        data = load(name)
        ours = [np.mean([search(data, s).metrics["accuracy"] for s in some]) for some in seeds]
        figures.append([100 * each for each in ours] + thesis)
    rows = zip([*SETS, "**Mean**"], [*figures, np.mean(figures, axis=0)], strict=True)
    header = ["Set", "Seeds 0 to 4", "Seeds 5 to 19", "Thesis, OVR", "Thesis, best of eight"]
    publish("default-development", table(header, [[n, *(f"{v:.1f}" for v in r)] for n, r in rows]))


def as_an_expert_would(data):
    """Log counts per million for sequencing, logs for other linear values with no negatives."""
    X = data.X
    if X.min() < 0 or X.max() < 50:
        return X
    return np.log2(1 + (1e6 * X / X.sum(axis=1, keepdims=True) if X.min() == 0 else X))


def against_peers(data, seed):
    result = search(data, seed)
    folds, X = PredefinedSplit(result.predictions["fold"]), as_an_expert_would(data)
    theirs = [np.mean(cross_val_predict(m, X, data.y, cv=folds) == data.y) for m in PEERS.values()]
    return [result.metrics["accuracy"], *theirs]


def counts(samples, shares, effect):
    options = {"shares": shares, "effect": effect, "counts": True, "batches": 3}
    return [cohort(samples, 2000, len(shares), seed=seed, **options) for seed in range(3)]


def unseen():
    cohorts = {
        "gordon": lambda: [load("gordon")] * 3,
        "bhattacharjee": lambda: [load("bhattacharjee")] * 3,
        "metabric": lambda: [load("metabric", drop_classes=["NC"])],
        "tcga_paired": lambda: [load("tcga_paired", groups="patient")],
        "Counts, 85 : 15": lambda: counts(80, [85, 15], 1.0),
        "Counts, 8 : 4 : 2 : 1 : 1": lambda: counts(240, [8, 4, 2, 1, 1], 0.8),
    }
    rows = []
    for name, make in list(cohorts.items())[1 if QUICK else 0 : 2 if QUICK else None]:
        runs = make()
        ours, *theirs = 100 * np.mean([against_peers(d, s) for s, d in enumerate(runs)], axis=0)
        cells = [f"{value:.1f}" for value in (ours, *theirs)]
        shape = "{:,} x {:,}".format(*runs[0].X.shape)
        rows.append([name, shape, len(runs), *cells, f"{ours - max(theirs):+.1f}"])
        print(rows[-1], file=sys.stderr)
    header = ["Cohort", "Shape", "Seeds", "Default", *PEERS, "Default minus the best"]
    publish("default-unseen", table(header, rows))


if __name__ == "__main__":
    parts = [development, unseen]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
