"""The default study on the sets it was developed on, and on cohorts that it never saw.

Name `development`, `unseen`, `more`, `kernel`, `averaging` or `outcomes` to run only that table.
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
from common import DATA, QUICK, SETS, load, publish, table
from gemsdx.simulate import cohort

# Table 3 of the thesis: the one-versus-rest SVM, and the best of its eight classifiers.
THESIS_OVR = [65.10, 91.67, 77.00, 97.50, 100, 97.50]
THESIS_BEST = [65.33, 91.67, 77.83, 97.50, 100, 97.50]
# R's cv.glmnet on repeated draws of five folds: ridge, then the lasso.
GLMNET = {
    "vandevijver": (0.747, 0.710),
    "rosenwald_dlbcl": (0.631, 0.634),
    "rosenwald_mcl": (0.716, 0.697),
    "bullinger": (0.571, 0.555),
    "riboflavin": (0.686, 0.686),
    "liver": (0.874, 0.864),
}
PEERS = {
    "Logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "SVC": make_pipeline(StandardScaler(), SVC()),
    "Forest": RandomForestClassifier(random_state=0),
}


def search(data, seed, **settings):
    return gemsdx.search(data, gemsdx.Study(task="estimate", seed=seed, **settings))


def mean_of(metric, data, draws, **settings):
    """Over some draws of five folds."""
    seeds = range(1 if QUICK else draws)
    return np.mean(
        [search(data, s, design={"outer": 5}, **settings).metrics[metric] for s in seeds]
    )


def folder(name):
    paths = sorted((DATA / name).glob("*.tsv.gz"))[: 3 if QUICK else None]
    return {path.name.split(".")[0]: gemsdx.read(path, target="class") for path in paths}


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


def more():
    figures = {name: 100 * mean_of("accuracy", data, 10) for name, data in folder("more").items()}
    figures["**Mean**"] = np.mean(list(figures.values()))
    publish(
        "default-more", table(["Set", "Accuracy"], [[n, f"{v:.1f}"] for n, v in figures.items()])
    )


def kernel():
    """What it costs that the default stays linear."""
    data, rows = load("metabric", drop_classes=["NC"]), []
    for size, draws in [(200, 8), (600, 3), (len(data.X), 1)][: 1 if QUICK else None]:
        orders = [np.random.default_rng(draw).permutation(len(data.X)) for draw in range(draws)]
        parts = [data.take(np.sort(order[:size])) for order in orders]
        ridges = [{"name": "ridge", "kernel": each} for each in ("linear", "auto")]
        means = [np.mean([mean_of("accuracy", d, 1, classifiers=r) for d in parts]) for r in ridges]
        rows.append([f"{size:,}", draws, *(f"{100 * mean:.1f}" for mean in means)])
    publish("default-kernel", table(["Patients", "Subsets", "Default", 'kernel = "auto"'], rows))


def averaging():
    """Ridge and the elastic net, each at one penalty, and the sum of their scores."""
    recipes = [
        {"selectors": "soft", "classifiers": {"name": "ridge", "penalty": 0.2, "readout": "plain"}},
        {
            "selectors": "none",
            "classifiers": {"name": "elastic-net", "l1_ratio": 0.3, "penalty": 0.025},
        },
    ]

    def accuracies(data, seed):
        settings = {"design": {"outer": 5, "inner": 4}}
        ridge, net = (search(data, seed, **settings, **recipe).outer[0] for recipe in recipes)
        # Ridge's margins are about a third of the logits' size.
        scores = [ridge.scores[0], net.scores[0], 3 * ridge.scores[0] + net.scores[0]]
        return [100 * np.mean(each.argmax(axis=1) == ridge.truth) for each in scores]

    rows = []
    for name in ("more", "benchmark"):
        runs = [accuracies(d, s) for d in folder(name).values() for s in range(1 if QUICK else 5)]
        rows.append([name, *(f"{mean:.1f}" for mean in np.mean(runs, axis=0))])
    publish("default-averaging", table(["Sets", "Ridge", "Elastic net", "Both"], rows))


def outcomes():
    lasso = {"name": "elastic-net", "l1_ratio": 1}
    rows = []
    for name, peers in list(GLMNET.items())[2 if QUICK else 0 :: 2 if QUICK else 1]:
        survival = name not in ("riboflavin", "liver")
        columns = {"time": "time", "event": "event"} if survival else {"target": "value"}
        data = gemsdx.read(DATA / "outcomes" / f"{name}.tsv.gz", **columns)
        metric = "c-index" if survival else "r2"
        ours = (
            mean_of(metric, data, 10),
            mean_of(metric, data, 2, selectors="none", classifiers=lasso),
        )
        rows.append([name, metric, *(f"{value:.3f}" for value in (*ours, *peers))])
    header = ["Set", "Metric", "Default", "Our lasso", "glmnet's ridge", "glmnet's lasso"]
    publish("default-outcomes", table(header, rows))


if __name__ == "__main__":
    parts = [development, unseen, more, kernel, averaging, outcomes]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
