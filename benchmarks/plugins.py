"""Every classifier beside its nearest in scikit-learn, in a nested search.

Both sides run on one thread and are timed in processor seconds. The peer is not run to the end:
some points of its grid are fitted and tested on one inner fold, and their mean time is multiplied
by the number of fits that `GridSearchCV` would make, with none of that class's own overhead.
"""

import time
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import gemsdx
from common import QUICK, ROOT, SETS, geomean, load, publish, table
from peers import GRID

STUDY = gemsdx.Study.load(ROOT / "benchmarks" / "study.toml")
SAMPLED = 2 if QUICK else 6
NEIGHBOURS, SHRINKAGES = [1, 3, 5, 7], [0.5, 1.0, 2.0]
# The default members would take the peer minutes for a single fit.
MEMBERS = [
    {"name": "svm-ovr", "C": [1, 100], "degree": 1},
    {"name": "knn", "k": NEIGHBOURS},
    {"name": "centroid", "shrinkage": SHRINKAGES},
]


def svc(p):
    return SVC(kernel="poly", gamma="auto", C=p["C"], degree=p["degree"])


def against_rest(p):
    return OneVsRestClassifier(svc(p))


def parzen(p, X):
    width = 2 * p["sigma"] ** 2 * MinMaxScaler().fit_transform(X).var(axis=0).sum()

    def gaussian(distances):
        return np.exp((distances.min(axis=1, keepdims=True) ** 2 - distances**2) / width)

    return KNeighborsClassifier(len(X), weights=gaussian)


def tuned_members():
    grids = [
        (against_rest({"C": 1, "degree": 1}), {"estimator__C": [1, 100]}),
        (KNeighborsClassifier(), {"n_neighbors": NEIGHBOURS}),
        (NearestCentroid(), {"shrink_threshold": SHRINKAGES}),
    ]
    folds = KFold(5, shuffle=True, random_state=0)
    return [(str(i), GridSearchCV(*grid, cv=folds)) for i, grid in enumerate(grids)]


def stacked(p, X):
    folds = KFold(5, shuffle=True, random_state=0)
    top = OneVsRestClassifier(SVC(kernel="linear"))
    return StackingClassifier(tuned_members(), top, cv=folds)


# A plugin's peer, and the peer for one point of its grid.
PEERS = {
    "svm-ovr": ("`SVC`, one versus rest", lambda p, X: against_rest(p)),
    "svm-ovo": ("`SVC`", lambda p, X: svc(p)),
    "svm-dag": ("`SVC`", lambda p, X: svc(p)),
    "svm-ww": ("`SVC`, one versus rest", lambda p, X: against_rest(p)),
    "svm-cs": ("`SVC`, one versus rest", lambda p, X: against_rest(p)),
    "knn": ("`KNeighborsClassifier`", lambda p, X: KNeighborsClassifier(p["k"])),
    "pnn": ("`KNeighborsClassifier`, Gaussian weights", parzen),
    "centroid": (
        "`NearestCentroid`",
        lambda p, X: NearestCentroid(shrink_threshold=p["shrinkage"] or None),
    ),
    "nn": (
        "`MLPClassifier`, early stopping",
        lambda p, X: MLPClassifier(
            p["hidden"], early_stopping=True, validation_fraction=0.2, random_state=0
        ),
    ),
    "logistic": ("`LogisticRegression`", lambda p, X: LogisticRegression(C=p["C"])),
    "ridge": ("`RidgeClassifier`", lambda p, X: RidgeClassifier(p["penalty"])),
    "wv-ovr": ("`NearestCentroid`", lambda p, X: NearestCentroid()),
    "wv-ovo": ("`NearestCentroid`", lambda p, X: NearestCentroid()),
    "ktsp": (
        "`SelectKBest`, then a tree",
        lambda p, X: make_pipeline(SelectKBest(k=2 * p["k"]), DecisionTreeClassifier()),
    ),
    "tree": (
        "`DecisionTreeClassifier`",
        lambda p, X: DecisionTreeClassifier(max_depth=p["max_depth"]),
    ),
    "random-forest": ("`RandomForestClassifier`", lambda p, X: RandomForestClassifier(500)),
    "vote": ("`VotingClassifier`", lambda p, X: VotingClassifier(tuned_members())),
    "stack": ("`StackingClassifier`", stacked),
}


def our_seconds(data, study):
    """The best of up to three searches, of which the first may compile."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 0.5:
        start = time.process_time()
        result = gemsdx.search(data, study, threads=1)
        assert result.metrics
        seconds.append(time.process_time() - start)
    return min(seconds), result.plan


def peer_seconds(plan, points, make, first=()):
    data, (train, test) = plan.data, plan.layout.folds[0].inner[0]
    X, y = data.X[train], data.codes[train]
    drawn = np.random.default_rng(0).permutation(len(points))[:SAMPLED]
    pipelines = [make_pipeline(*first, MinMaxScaler(), make(points[place], X)) for place in drawn]
    start = time.process_time()
    for pipeline in pipelines:
        clone(pipeline).fit(X, y).predict(data.X[test])
    each = (time.process_time() - start) / len(pipelines)
    # Every outer fold, and the final model, tries the grid on its inner folds and refits the best.
    splits = [len(fold.inner) for fold in plan.layout.folds] + [plan.study.design.inner]
    return each * sum(count * len(points) + 1 for count in splits)


def row(name, peer, size, times):
    ours, theirs = zip(*times, strict=True)
    ratios = np.divide(theirs, ours)
    cells = [f"{geomean(ours):.3f}", f"{geomean(theirs):.1f}", f"{geomean(ratios):,.0f}x"]
    return [name, peer, size, *cells, f"{min(ratios):,.0f}x"]


def classifier(name, datasets):
    peer, make = PEERS[name]
    entry = {"name": name} | ({"members": MEMBERS} if name in ("vote", "stack") else {})
    study, times, sizes = STUDY.replace(selectors="none", classifiers=entry), [], set()
    gemsdx.search(datasets[0], study.replace(design={"outer": 2}))
    for data in datasets:
        seconds, plan = our_seconds(data, study)
        times.append((seconds, peer_seconds(plan, plan.classifiers[0].grid, make)))
        sizes.add(plan.size)
    size = f"{min(sizes)} to {max(sizes)}" if len(sizes) > 1 else min(sizes)
    return row(f"`{name}`", peer, size, times)


def design_two(datasets):
    """Leave-one-out around ten folds, on the study of study.toml."""

    def make(point, X):
        genes, C, degree = point
        return make_pipeline(SelectKBest(k=genes), against_rest({"C": C, "degree": degree}))

    study = STUDY.replace(design={"outer": "loo", "inner": 10})
    searches = (our_seconds(data, study) for data in datasets)
    times = [(seconds, peer_seconds(plan, GRID, make)) for seconds, plan in searches]
    return row("Design II", "`SelectKBest`, then `SVC`", len(GRID), times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    datasets = [load(name) for name in (["Leukemia1"] if QUICK else SETS)]
    with threadpool_limits(1):
        rows = [*(classifier(name, datasets) for name in PEERS), design_two(datasets)]
    header = ["Plugin", "Peer", "Grid", "gemsdx, s", "Peer, s", "Faster", "At least"]
    publish("classifier-speed", table(header, rows))
