"""The thesis's comparison of classifiers, beside its published figures (docs/thesis.md).

Name some of `tables`, `gordon`, `selection` and `ensembles` to run only those. With --quick there
is one seed, not five.
"""

import sys
import time

import numpy as np

import gemsdx
from common import QUICK, SETS, load, publish, table
from gemsdx_plugins.metrics.counted import rci

SEEDS = range(1 if QUICK else 5)
STUDY = gemsdx.Study.load("gems2005").replace(task="estimate")
# The sets, among these six, to which the thesis applied gene selection.
HARD_SETS = SETS[:3]

# Statnikov 2005, Tables 3 and 4, in the order of SETS.
ACCURACY = {
    "svm-ovr": [65.10, 91.67, 77.00, 97.50, 100.0, 97.50],
    "svm-ovo": [58.57, 90.56, 77.83, 97.32, 100.0, 97.50],
    "svm-dag": [60.24, 90.56, 77.83, 96.07, 100.0, 97.50],
    "svm-ww": [62.24, 90.56, 73.33, 97.50, 100.0, 97.50],
    "svm-cs": [65.33, 90.56, 72.83, 97.50, 100.0, 97.50],
    "knn": [43.90, 87.94, 68.67, 83.57, 86.90, 86.96],
    "nn": [19.38, 84.72, 60.33, 76.61, 91.03, 89.64],
    "pnn": [34.00, 79.61, 62.83, 85.00, 79.50, 80.89],
}
RCI = {
    "svm-ovr": [77.00, 82.31, 77.49, 93.90, 100.0, 90.91],
    "svm-ovo": [78.24, 80.77, 80.27, 93.05, 100.0, 90.91],
    "svm-dag": [78.67, 80.77, 80.27, 90.16, 100.0, 90.91],
    "svm-ww": [76.22, 80.77, 74.75, 93.90, 100.0, 90.91],
    "svm-cs": [77.25, 80.77, 74.44, 93.90, 100.0, 90.91],
    "knn": [63.38, 67.86, 64.48, 64.45, 80.71, 63.08],
    "nn": [65.57, 61.42, 62.49, 53.06, 87.50, 58.36],
    "pnn": [55.59, 43.86, 61.73, 68.85, 68.92, 38.23],
}
NAMES = list(ACCURACY)


def searches(name, **changes):
    data = load(name)
    for seed in SEEDS:
        result = gemsdx.search(data, STUDY.replace(seed=seed, **changes))
        for problem in result.warnings + result.failures:
            print(f"{name}, seed {seed}: {problem}", file=sys.stderr)
        yield result


def accuracy(estimate):
    return 100 * estimate.metrics["accuracy"]


def rci_by_fold(estimate):
    """The thesis's form, which flatters: a fold's few samples make even guesses look informed."""
    (outer,) = estimate.outer
    return 100 * np.nanmean([rci(outer.take(outer.fold == f)) for f in np.unique(outer.fold)])


def over_seeds(sets, measure, **changes):
    """Sets x whatever `measure` makes of a result, averaged over the seeds."""
    return np.array([np.mean([measure(r) for r in searches(s, **changes)], axis=0) for s in sets])


def beside(ours, published):
    rows = []
    for name, found in zip(NAMES, ours.T, strict=True):
        both = [*zip(found, published[name], strict=True), (found.mean(), np.mean(published[name]))]
        cells = [f"{mine:.1f} ({theirs:.1f})" for mine, theirs in both]
        rows.append([f"`{name}`", *cells, f"{both[-1][0] - both[-1][1]:+.1f}"])
    return table(["Classifier", *SETS, "Mean", "Difference"], rows)


def tables():
    def measure(result):
        return [[f(result.by_classifier[n]) for n in NAMES] for f in (accuracy, rci_by_fold)]

    start = time.process_time()
    found = over_seeds(SETS, measure, selectors="none")
    seconds = (time.process_time() - start) / len(SEEDS)
    publish("thesis-accuracy", beside(found[:, 0], ACCURACY))
    publish("thesis-rci", beside(found[:, 1], RCI))
    publish("thesis-time", f"One seed of both tables takes {seconds:.0f} s of processor time.")


def gordon():
    svm = [entry for entry in STUDY.classifiers if entry.name == "svm-ovr"]
    rows = []
    for genes, changes in [("All", {"selectors": "none"}), ("Chosen in the inner loop", {})]:
        found = [accuracy(result) for result in searches("gordon", classifiers=svm, **changes)]
        rows.append([genes, f"{np.mean(found):.1f}", f"{min(found):.1f} to {max(found):.1f}"])
    publish("thesis-gordon", table(["Genes", "Accuracy", "Over the seeds"], rows))


def selection():
    def measure(result):
        fixed = result.by(lambda c: (c["classifier"]["name"], *c["selector"].values()))
        best = [max(accuracy(e) for key, e in fixed.items() if key[0] == name) for name in NAMES]
        nested = [accuracy(result.by_classifier[name]) for name in NAMES]
        return np.transpose([[accuracy(fixed[name, "none"]) for name in NAMES], best, nested])

    found = over_seeds(HARD_SETS, measure).mean(axis=0)
    means = [("The five SVMs", found[:5].mean(axis=0)), ("KNN, NN and PNN", found[5:].mean(axis=0))]
    rows = [
        [name, f"{none:.1f}", f"{best - none:+.1f}", f"{nested - none:+.1f}"]
        for name, (none, best, nested) in [
            *zip(map("`{}`".format, NAMES), found, strict=True),
            *means,
        ]
    ]
    header = ["Classifier", "All genes", "Best selection in hindsight", "Chosen in the inner loop"]
    publish("thesis-selection", table(header, rows))


def ensembles():
    singles = [entry.model_dump() for entry in STUDY.classifiers]
    tops = ["tree", "svm-ovr", "svm-ovo", "svm-dag"]
    entries = [
        entry | {"members": members}
        for members in (singles[:5], singles)
        for entry in ({"name": "vote"}, {"name": "stack", "top": tops})
    ]

    def label(configuration):
        entry = configuration["classifier"]
        if "members" not in entry:
            return entry["name"]
        kind = f"`stack` with `{entry['top']}`" if "top" in entry else "`vote`"
        return f"{kind}, of {'the five SVMs' if len(entry['members']) == 5 else 'all eight'}"

    labels = {}

    def measure(result):
        estimates = result.by(label)
        labels.update(dict.fromkeys(estimates))
        return [accuracy(estimates[each]) for each in labels]

    found = over_seeds(SETS, measure, selectors="none", classifiers=singles + entries).T
    best = found[: len(singles)].mean(axis=1).argmax()
    names = [f"`{NAMES[best]}`, the best single classifier", *list(labels)[len(singles) :]]
    rows = [
        [name, *(f"{v:.1f}" for v in (*own, own.mean())), f"{(own - found[best]).mean():+.1f}"]
        for name, own in zip(names, [found[best], *found[len(singles) :]], strict=True)
    ]
    publish("thesis-ensembles", table(["Classifier", *SETS, "Mean", "Difference"], rows))


if __name__ == "__main__":
    parts = [tables, gordon, selection, ensembles]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
