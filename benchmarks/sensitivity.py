"""The sensitivity suite: beside the companion study, its projections, and its time.

Name `paper`, `projection` or `timing` to run only that table.
"""

import sys

import numpy as np

import gemsdx
from common import QUICK, load, publish, table, timed
from gemsdx.simulate import cohort

# Figures 1 to 5 of the paper, for its SVM and its KNN.
ROWS = [
    "Every gene",
    "Random values",
    "About 40 patients",
    "500 genes",
    "1,000 genes",
    "40/60 split",
]
PAPER = {
    "Cancer or normal": {
        "SVM": [0.996, 0.583, 1, 0.991, 0.989, 0.997],
        "KNN": [0.981, 0.522, 1, 0.959, 0.961, 0.960],
    },
    "Adeno or squamous": {
        "SVM": [0.990, 0.572, 0.981, 0.982, 0.987, 0.989],
        "KNN": [0.976, 0.559, 0.916, 0.928, 0.955, 0.960],
    },
}


def paper():
    lung = load("bhattacharjee")
    # The paper names its classes by their sizes: 139 adenocarcinomas, 21 squamous and 17 normal.
    sizes = np.bincount(lung.codes)[lung.codes]
    cohorts = [lung.replace(y=sizes == 17), lung.take(np.isin(sizes, [139, 21]))]
    preset = gemsdx.Study.load("sensitivity-study")
    entries = {"SVM": preset.classifiers[0], "KNN": preset.classifiers[2]}
    only = ["random-values", "sample-size", "gene-subsets", "split-ratio"]
    columns = {}
    for data, (task, published) in zip(cohorts, PAPER.items(), strict=True):
        for name, entry in entries.items():
            study = preset.replace(classifiers=[entry])
            found = gemsdx.sensitivity(data, study, only=only, draws=2 if QUICK else 10).findings
            values, patients, genes, ratios = (found[each].series["auc"] for each in only)
            ours = [values["real"], values["random"], patients[min(patients)]]
            ours += [genes[500], genes[1000], ratios["40/60"]]
            pairs = zip(ours, published[name], strict=True)
            columns[f"{task}, {name}"] = [f"{np.mean(a):.3f} ({b:.3f})" for a, b in pairs]
    rows = zip(ROWS, *columns.values(), strict=True)
    publish("sensitivity-paper", table(["AUC (the paper's)", *columns], rows))


def projection():
    """Project from 60 simulated patients to 120, and then train on 120 and test on 400 more."""
    rows = []
    for effect in (0.5, 0.7, 0.9):
        runs = []
        for seed in range(1 if QUICK else 8):
            data = cohort(520, 500, markers=15, effect=effect, seed=seed)
            found = gemsdx.sensitivity(data.take(np.arange(60)), only="sample-size")
            figures, truths = found.findings["sample-size"].figures, []
            for n in (60, 120):
                model = gemsdx.search(data.take(np.arange(n)), gemsdx.Study(task="build")).model
                truths.append(np.mean(model.predict(data.X[120:, model.inputs]) == data.y[120:]))
            gains = figures["doubled"] - figures["now"], truths[1] - truths[0]
            runs.append([*gains, abs(figures["doubled"] - truths[1])])
        points = np.mean(runs, axis=0)
        rows.append([effect, *(f"{100 * value:.1f}" for value in points)])
    header = ["Effect size", "Projected gain", "True gain", "Mean error"]
    publish("sensitivity-projection", table(header, rows))


def timing():
    rows = []
    for name in ["SRBCT"] if QUICK else ["SRBCT", "Brain_Tumor1", "9_Tumors"]:
        data, effort = load(name), {"draws": 2, "permutations": 2} if QUICK else {}
        seconds, found = timed(lambda data=data, effort=effort: gemsdx.sensitivity(data, **effort))
        rows.append([name, found.searches, f"{seconds:.0f}"])
    publish("sensitivity-timing", table(["Set", "Nested searches", "Seconds"], rows))


if __name__ == "__main__":
    parts = [paper, projection, timing]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
