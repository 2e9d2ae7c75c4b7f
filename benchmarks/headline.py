"""`gemsdx.search` beside two scikit-learn scripts on the 72-configuration study, in one run.

Every script runs in full, on the same folds and on all cores: about 12 minutes. With --quick there
are two sets, and the stock script runs one outer fold. scikit-learn-intelex is a third peer if it
is installed.
"""

import importlib.util
import os
import subprocess
import sys
import warnings

import numpy as np

import gemsdx
import peers
from common import QUICK, ROOT, SETS, geomean, load, publish, table, timed

STUDY = gemsdx.Study.load(ROOT / "benchmarks" / "study.toml")
os.environ["PYTHONWARNINGS"] = "ignore"
warnings.simplefilter("ignore")


def ours(data):
    """All that a user would wait for: folds, search, final model, metrics and predictions."""
    result = gemsdx.search(data, STUDY)
    return result.metrics, result.predictions


def one_fold(data, folds, **options):
    """One outer fold's time, scaled to the 100 inner and outer splits of the whole search."""
    seconds, predicted = timed(lambda: peers.stock(data.X, data.codes, folds, [0], **options))
    return seconds * 100 / 9, predicted


def agreement(predicted, mine):
    tested = predicted >= 0
    return f"{np.sum(predicted[tested] == mine[tested])}/{tested.sum()}"


def measure(name, intel):
    data = load(name)
    predictions = ours(data)[1]
    folds, mine = predictions.fold.to_numpy(), data.classes.searchsorted(predictions.prediction)
    # Start the peers' worker processes, as ours' compiled code is loaded, before any clock runs.
    peers.stock(data.X[:, :30], data.codes, folds % 3, [0])
    seconds = timed(lambda: ours(data), 21)[0]
    others = [
        one_fold(data, folds) if QUICK else timed(lambda: peers.stock(data.X, data.codes, folds)),
        timed(lambda: peers.expert(data.X, data.codes, folds)),
    ]
    if intel:
        peers.stock(data.X[:, :30], data.codes, folds % 3, [0], svc=intel)
        others.append(one_fold(data, folds, svc=intel))
    cells = [f"{s:.1f} s, {s / seconds:,.0f}x ({agreement(p, mine)})" for s, p in others]
    shape = "{} x {:,}".format(*data.X.shape)
    return [name, shape, f"{seconds * 1e3:.1f} ms", *cells], [s / seconds for s, _ in others]


def peak_megabytes():
    """The peak of a new process that reads and searches every set."""
    script = (
        "import gemsdx, common, sys\n"
        "study = gemsdx.Study.load('study.toml')\n"
        "for name in common.SETS: gemsdx.search(common.load(name), study)\n"
        "print(common.peak_bytes())"
    )
    return (
        int(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "benchmarks")) / 1e6
    )


def main():
    intel = None
    if importlib.util.find_spec("sklearnex"):
        from sklearnex.svm import SVC as intel
    rows, ratios = zip(
        *(measure(name, intel) for name in (SETS[3:5] if QUICK else SETS)), strict=True
    )
    means = [f"**{geomean(column):,.0f}x**" for column in zip(*ratios, strict=True)]
    names = ["Stock `GridSearchCV`", "Precomputed kernels", "scikit-learn-intelex"][: len(means)]
    body = table(["Set", "Shape", "gemsdx", *names], [*rows, ["Geometric mean", "", "", *means]])
    publish("headline", f"{body}\n\nPeak memory, with the libraries: {peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
