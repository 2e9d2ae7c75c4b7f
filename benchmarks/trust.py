"""How well intervals, plausible sets, statuses and operating points keep their promises.

Name sections to run only those: intervals calls foreign panels platforms operating threshold.
"""

import sys
from functools import cache

import numpy as np

import gemsdx
from common import DATA, QUICK, SETS, load, publish, table
from gemsdx import simulate
from gemsdx.catalog.discovery import catalog
from gemsdx.trust.calling import CALLED, STATUSES, UNFAMILIAR

SEEDS = range(1 if QUICK else 5)


def percent(value):
    return f"{100 * value:.1f}"


def built(data, **settings):
    """A function that calls another table's samples, by the default study's model of this one."""
    caller = gemsdx.search(data, gemsdx.Study(task="build", **settings)).caller

    def call(X):
        calls = caller(X[:, caller.model.inputs])
        return calls.status, caller.model.classes[calls.prediction]

    return call


def simulated(patients, samples_each, seed, **traits):
    """A cohort, and 1,500 more patients of its population. A patient's samples are near copies."""
    everyone = simulate.cohort(patients + 1500, 200, markers=10, seed=seed, **traits)
    rng = np.random.default_rng(seed)
    while (
        np.bincount(everyone.codes[order := rng.permutation(len(everyone.X))[:patients]]).min() < 2
    ):
        pass
    rows = np.concatenate(
        [order.repeat(samples_each), np.setdiff1d(np.arange(len(everyone.X)), order)]
    )
    X = everyone.X[rows] + rng.normal(0, 0.1, (len(rows), 200))
    n, y = patients * samples_each, everyone.y[rows]
    return gemsdx.Dataset(X[:n], y[:n], groups=rows[:n]), gemsdx.Dataset(X[n:], y[n:])


def truths(result, new):
    """Every metric of the final model on new patients."""
    rows = np.arange(len(new.X))
    scores = result.model.scores(new.X[:, result.model.inputs])[None]
    factors = np.full((1, len(rows)), result.final.head.inverse_temperature)
    predictions = gemsdx.Predictions(scores, new.codes, rows * 0, rows, factors)
    metrics = catalog().plugins["metrics"]
    return {name: metrics[name].function(predictions)[0] for name in result.metrics}


def intervals():
    names = ["accuracy", "balanced-accuracy", "auc", "mcc", "rci", "log-loss"]
    scenarios = {
        "60 patients, no signal": (60, 1, 1, {"classes": 2, "effect": 0}),
        "60 patients, weak signal": (60, 1, 1, {"classes": 2, "effect": 0.5}),
        "40 patients, nearly no errors": (40, 1, 1, {"classes": 2, "effect": 1.6}),
        "80 patients, 15% in one class": (
            80,
            1,
            1,
            {"classes": 2, "shares": [85, 15], "effect": 0.9},
        ),
        "75 patients, 5 classes": (75, 1, 1, {"classes": 5, "effect": 1.0}),
        "30 patients, 3 samples each, 3 repeats": (30, 3, 3, {"classes": 2, "effect": 0.9}),
    }
    rows = []
    for label, (patients, samples_each, repeats, traits) in scenarios.items():
        found = []
        for seed in range(1000, 1005 if QUICK else 1200):
            data, new = simulated(patients, samples_each, seed, **traits)
            study = gemsdx.Study(seed=seed, design={"repeats": repeats})
            result = gemsdx.search(data, study, threads=1)
            true, stated = truths(result, new), result.assessment.intervals
            covered = [stated[n].low <= true[n] <= stated[n].high for n in names]
            found.append(
                [true["accuracy"], stated["accuracy"].high - stated["accuracy"].low, *covered]
            )
        rows.append([label, *map(percent, np.mean(found, axis=0))])
    header = ["Cohort", "True accuracy", "Its interval's width", *(f"`{name}`" for name in names)]
    publish("trust-intervals", table(header, rows))


@cache
def metabric():
    return load("metabric", drop_classes=["NC"])


def calls():
    columns, classes = {}, []
    for name in [*SETS, "bhattacharjee", "metabric"]:
        data = metabric() if name == "metabric" else load(name)
        seeds = [0] if name == "metabric" else SEEDS
        found = [gemsdx.search(data, gemsdx.Study(seed=seed)).assessment for seed in seeds]
        figures = [
            [
                *(a.calling[key].value for key in ("coverage", "called", "unfamiliar")),
                1 - a.intervals["accuracy"].value,
                1 - a.calling["accuracy_called"].value,
                a.calibration["error"],
            ]
            for a in found
        ]
        columns[name] = np.mean(figures, axis=0)
        if name == SETS[-1]:
            columns["**Mean of the six**"] = np.mean(list(columns.values()), axis=0)
        coverage = {
            f"{c} ({own['patients']})": [a.by_class[c]["coverage"].value for a in found]
            for c, own in found[0].by_class.items()
            if own["own_cutoff"]
        }
        covered = [f"{label}: {percent(np.mean(each))}" for label, each in coverage.items()]
        classes += [[name, "; ".join(covered)]] if covered else []
    header = [
        "Set",
        "Coverage",
        "Called",
        "Unfamiliar",
        "Errors, all",
        "Errors, called",
        "Calibration error",
    ]
    publish("trust-calls", table(header, [[k, *map(percent, v)] for k, v in columns.items()]))
    publish("trust-classes", table(["Set", "Class (patients): coverage"], classes))


def foreign():
    rows, means = [], []
    for name in ("SRBCT", "bhattacharjee"):
        data, shares = load(name), []
        for left_out in data.classes:
            status, _ = built(data.take(data.y != left_out))(data.X[data.y == left_out])
            shares.append([np.mean(status != CALLED), np.mean(status == UNFAMILIAR)])
            rows.append([name, left_out, len(status), *map(percent, shares[-1])])
        means.append(np.mean(shares, axis=0))
        rows.append([name, "mean of its classes", "", *map(percent, means[-1])])
    rows.append(["**Mean of the two**", "", "", *map(percent, np.mean(means, axis=0))])
    header = ["Set", "Class left out", "Samples", "Not called", "Unfamiliar"]
    publish("trust-foreign", table(header, rows))

    khan = load("khan", folds="split")
    training, strangers = (
        khan.take(khan.folds == "train").replace(folds=None),
        khan.y == "non-SRBCT",
    )
    models, rng, rows = (
        [built(training, seed=seed) for seed in range(10)],
        np.random.default_rng(0),
        [],
    )
    for label, chosen in (("Foreign", strangers), ("Of a trained class", ~strangers)):
        tested = khan.take(chosen & (khan.folds == "test"))
        for share in (0, 0.1):
            answers = [
                call(np.where(rng.random(len(khan.genes)) < share, np.nan, tested.X))
                for call in models
            ]
            status, prediction = map(np.array, zip(*answers, strict=True))
            wrong = np.sum((status == CALLED) & (prediction != tested.y))
            rows.append([label, f"{share:.0%}", *np.bincount(status.ravel(), minlength=3), wrong])
    header = ["Khan's test samples", "Genes removed", *STATUSES, "wrongly called"]
    publish("trust-khan", table(header, rows))


def panels():
    """The samples that a panel calls, held out and with each one's values shuffled."""
    rows, rng = [], np.random.default_rng(0)
    for name in SETS:
        data, row = load(name), [name]
        for size in (10, 20):
            result = gemsdx.search(data, gemsdx.Study(panel=size))
            values = np.tile(data.X[:, result.model.inputs], (10, 1))
            shuffled = np.mean(result.caller(rng.permuted(values, axis=1)).status == CALLED)
            row += [percent(result.assessment.calling["called"].value), percent(shuffled)]
        rows.append(row)
    header = ["Called", "10 genes", "10, shuffled", "20 genes", "20, shuffled"]
    publish("trust-shuffled", table(header, rows))


def platforms():
    maps = DATA / "annotation"
    armstrong = load("armstrong", gene_map=maps / "hgu95av2.tsv", drop_classes=["MLL"])
    golub = load("golub", gene_map=maps / "hu6800.tsv")
    golub = golub.replace(y=[label[:3] for label in golub.y])
    _, first, second = np.intersect1d(armstrong.genes, golub.genes, return_indices=True)
    tables = {"Armstrong": armstrong.take(genes=first), "Golub": golub.take(genes=second)}
    tables |= {f"{k}, log2": v.replace(X=np.log2(np.maximum(v.X, 1))) for k, v in tables.items()}
    rows = []
    for trained, data in tables.items():
        call = built(data)
        for applied, new in tables.items():
            if applied != trained:
                status, prediction = call(new.X)
                wrong = prediction != new.y
                shares = wrong, status == UNFAMILIAR, wrong & (status == CALLED)
                rows.append([trained, applied, *(percent(each.mean()) for each in shares)])
    header = ["Trained on", "Applied to", "Wrong predictions", "Unfamiliar", "Wrongly called"]
    publish("trust-platforms", table(header, rows))

    sizes, rows = [10, 25, 50, 200], []
    for trained, applied in (("Armstrong", "Golub"), ("Golub", "Armstrong")):
        panels = [built(tables[trained], selectors={"name": "bw", "genes": n}) for n in sizes]
        answers = [call(tables[applied].X) for call in panels]
        wrong = [(status == CALLED) & (said != tables[applied].y) for status, said in answers]
        rows.append([f"{trained} to {applied}", *(percent(each.mean()) for each in wrong)])
    publish("trust-panels", table(["Wrongly called", *(f"{n} genes" for n in sizes)], rows))


def operating():
    data = metabric().replace(y=np.where(metabric().y == "Normal", "Normal", "other"))
    names, rows = ["sensitivity", "specificity", "ppv", "npv", "pr-auc"], []
    for target in (None, 0.9):
        found = gemsdx.search(data, gemsdx.Study(positive="Normal", sensitivity=target)).assessment
        values = [found.intervals["accuracy"], *(found.binary.metrics[name] for name in names)]
        values.append(found.by_class["Normal"]["coverage"])
        rows.append([target or "none", *(percent(each.value) for each in values)])
    header = ["Target", "Accuracy", "Sensitivity", "Specificity", "PPV", "NPV", "PR-AUC"]
    publish("trust-operating", table([*header, "Coverage of Normal"], rows))


def threshold():
    """The figures of a target sensitivity of 0.9, against the final model's on new patients."""
    rows, rng = [], np.random.default_rng(0)
    for cases in (12, 16, 20, 30, 60):
        found = []
        for seed in range(5 if QUICK else 100):
            everyone = simulate.cohort(2000, 100, 2, markers=8, effect=0.7, seed=seed)
            sick = everyone.codes == 1
            chosen = [
                rng.permutation(np.flatnonzero(m))[:n] for m, n in ((sick, cases), (~sick, 60))
            ]
            new = np.setdiff1d(np.arange(2000), np.concatenate(chosen))
            study = gemsdx.Study(positive=everyone.classes[1], sensitivity=0.9, seed=seed)
            result = gemsdx.search(everyone.take(np.concatenate(chosen)), study, threads=1)
            right = (
                result.model.predict(everyone.X[np.ix_(new, result.model.inputs)])
                == everyone.y[new]
            )
            found.append([])
            for name, among in (("sensitivity", sick[new]), ("specificity", ~sick[new])):
                (value, low, high), true = (
                    result.assessment.binary.metrics[name],
                    right[among].mean(),
                )
                found[-1] += [value, true, low <= true <= high]
        rows.append([cases, *map(percent, np.mean(found, axis=0))])
    parts = [
        f"{name}{part}"
        for name in ("Sensitivity", "Specificity")
        for part in (", stated", ", true", " covered")
    ]
    publish("trust-threshold", table(["Cases", *parts], rows))


if __name__ == "__main__":
    sections = [intervals, calls, foreign, panels, platforms, operating, threshold]
    for section in [s for s in sections if s.__name__ in sys.argv] or sections:
        section()
