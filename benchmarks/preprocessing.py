"""Every normalizer and selector beside its nearest in scikit-learn.

Each runs in a nested search with `minmax` and one linear SVM, and is timed as in plugins.py.
"""

import time
import warnings

import numpy as np
from scipy import stats
from sklearn import preprocessing
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import gemsdx
from common import QUICK, SETS, load, publish, table
from plugins import STUDY, against_rest, our_seconds, peer_seconds, row

SVM = {"C": 100, "degree": 1}
BASE = STUDY.replace(selectors="none", classifiers={"name": "svm-ovr", **SVM})


def by(function):
    return "`FunctionTransformer`", preprocessing.FunctionTransformer(function)


def stock(estimator):
    return f"`{type(estimator).__name__}`", estimator


def quantiles(X):
    return np.sort(X).mean(axis=0)[stats.rankdata(X, axis=1).astype(int) - 1]


def size_factors(X):
    logs = np.log(X[:, X.min(axis=0) > 0])
    return X / np.exp(np.median(logs - logs.mean(axis=0), axis=1, keepdims=True))


def kruskal(X, y):
    return stats.kruskal(*(X[y == c] for c in np.unique(y))).statistic


NORMALIZERS = {
    "zscore": stock(preprocessing.StandardScaler()),
    "center-genes": stock(preprocessing.StandardScaler(with_std=False)),
    "scale-genes": stock(preprocessing.StandardScaler(with_mean=False)),
    "center-samples": by(lambda X: X - X.mean(axis=1, keepdims=True)),
    "scale-samples": stock(preprocessing.Normalizer()),
    "abs": by(np.abs),
    "log": by(np.log1p),
    "rank": by(lambda X: stats.rankdata(X, axis=1)),
    "quantile": by(quantiles),
    "log-cpm": by(lambda X: np.log2(X / X.sum(axis=1, keepdims=True) * 1e6 + 1)),
    "size-factors": by(size_factors),
    "low-counts": stock(VarianceThreshold(1)),
    "batch": stock(preprocessing.StandardScaler()),
    "impute-mean": stock(SimpleImputer()),
    "impute-median": stock(SimpleImputer(strategy="median")),
}
F_TEST = "`SelectKBest`", lambda k: SelectKBest(k=k)
SELECTORS = {
    "bw": F_TEST,
    "s2n-ovr": F_TEST,
    "s2n-ovo": F_TEST,
    "kw": ("`SelectKBest` with SciPy's `kruskal`", lambda k: SelectKBest(kruskal, k=k)),
    "svm-rfe": ("`RFE`", lambda k: RFE(SVC(kernel="linear"), n_features_to_select=k, step=0.2)),
}


def normalizer(name, datasets):
    (peer, first), study, times = NORMALIZERS[name], BASE.replace(normalizers=f"{name}+minmax"), []
    for data in datasets:
        # Positive values and three batches suit every step, and the imputers need gaps.
        X = np.abs(data.X) * 100 + 1
        if name.startswith("impute"):
            X[np.random.default_rng(0).random(X.shape) < 0.02] = np.nan
        seconds, plan = our_seconds(data.replace(X=X, batches=np.arange(len(X)) % 3), study)
        times.append((seconds, peer_seconds(plan, [SVM], lambda p, X: against_rest(p), [first])))
    return row(f"`{name}`", peer, 1, times)


def selector(name, datasets):
    (peer, select), study, times = SELECTORS[name], BASE.replace(selectors=name), []

    def make(point, X):
        return make_pipeline(select(point["genes"]), against_rest(SVM))

    gemsdx.search(datasets[0], study.replace(design={"outer": 2}))
    for data in datasets:
        seconds, plan = our_seconds(data, study)
        times.append((seconds, peer_seconds(plan, plan.selectors[0].points, make)))
    return row(f"`{name}`", peer, plan.size, times)


def hiton(name, data):
    cells = [name]
    for entry in ("hiton-pc", "hiton-mb", {"name": "hiton-mb", "test": "g2"}):
        start = time.process_time()
        result = gemsdx.search(data, BASE.replace(selectors=entry), threads=1)
        cells.append(f"{time.process_time() - start:.1f} s, {len(result.genes)} genes")
    return cells


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    datasets = {name: load(name) for name in (["Leukemia1"] if QUICK else SETS)}
    every = list(datasets.values())
    with threadpool_limits(1):
        rows = [selector(name, every) for name in SELECTORS]
        rows += [normalizer(name, every) for name in NORMALIZERS]
        header = ["Plugin", "Peer", "Grid", "gemsdx, s", "Peer, s", "Faster", "At least"]
        publish("preprocessing-speed", table(header, rows))
        hiton("compiling", every[0].take(genes=np.arange(50)))
        header = ["Dataset", "`hiton-pc`", "`hiton-mb`", "`hiton-mb` with `g2`"]
        publish("hiton-speed", table(header, [hiton(*each) for each in datasets.items()]))
