"""Survival and continuous outcomes: real cohorts, permuted outcomes, and coverage in simulation.

Name sections to run only those: real permuted coverage.
"""

import sys

import numpy as np

import gemsdx
from common import DATA, QUICK, publish, table
from gemsdx import outcomes, simulate

SURVIVAL, CONTINUOUS = {"time": "time", "event": "event"}, {"target": "value"}
# With the nested figure of R's cv.glmnet (ridge), on repeated draws of five folds.
SETS = {
    "vandevijver": (SURVIVAL, 0.747),
    "rosenwald_dlbcl": (SURVIVAL, 0.631),
    "rosenwald_mcl": (SURVIVAL, 0.716),
    "bullinger": (SURVIVAL, 0.571),
    "riboflavin": (CONTINUOUS, 0.686),
    "liver": (CONTINUOUS, 0.874),
}


def load(name):
    return gemsdx.read(DATA / "outcomes" / f"{name}.tsv.gz", **SETS[name][0])


def real():
    rows = []
    for name, (_, glmnet) in SETS.items():
        study = gemsdx.Study(design={"outer": 5, "repeats": 1 if QUICK else 5})
        found = gemsdx.search(load(name), study).assessment
        if found.outcome == "survival":
            brier = found.intervals["brier"].value, found.baseline["metrics"]["brier"]
            more = "Brier {:.3f} against {:.3f}".format(*brier)
        else:
            more = f"Coverage {found.calling['coverage'].value:.1%}"
        rows.append([name, found.headline, found.intervals[found.headline].fixed(), glmnet, more])
    publish("prognosis-real", table(["Set", "Metric", "gemsdx", "glmnet's ridge", "Also"], rows))


def permuted():
    rows, rng = [], np.random.default_rng(0)
    for name, selector in (("rosenwald_mcl", "cox-score"), ("liver", "correlation")):
        data = load(name)
        for label, settings in (
            ("Default", {}),
            ("10 or 50 genes", {"selectors": {"name": selector, "genes": [10, 50]}}),
        ):
            found = []
            for seed in range(5 if QUICK else 100):
                order = rng.permutation(len(data.X))
                events = None if data.events is None else data.events[order]
                study = gemsdx.Study(seed=seed, design={"outer": 5}, **settings)
                each = gemsdx.search(data.replace(y=data.y[order], events=events), study).assessment
                p = np.nan if events is None else each.hazard_ratio["p"] < 0.05
                found.append([each.intervals[each.headline].value, each.better_than_chance, p])
            value, better, small = np.mean(found, axis=0)
            small = "" if np.isnan(small) else f"{small:.0%}"
            rows.append([name, label, f"{each.headline} {value:.3f}", f"{better:.0%}", small])
    header = ["Set", "Study", "Mean", "Called better than chance", "Hazard ratio's p < 0.05"]
    publish("prognosis-permuted", table(header, rows))


def coverage():
    """How often an interval holds the final model's figure on 1,500 new patients."""
    for outcome in ("survival", "continuous"):
        rows = []
        for patients, effect in ((60, 0), (60, 0.4), (60, 1.2), (150, 0.4)):
            found = []
            for seed in range(5 if QUICK else 100):
                everyone = simulate.cohort(
                    patients + 1500, 100, outcome=outcome, markers=10, effect=effect, seed=seed
                )
                result = gemsdx.search(everyone.take(np.arange(patients)), threads=1)
                caller, new = result.caller, np.arange(patients, len(everyone.X))
                answers = caller(everyone.X[np.ix_(new, caller.model.inputs)])
                true = outcomes.evaluate(caller.description, answers._asdict(), everyone, new)
                stated = result.assessment.intervals
                values = {name: true.metrics[name].value(true.repeats[0]) for name in stated}
                covered = {k: low <= values[k] <= high for k, (_, low, high) in stated.items()}
                if outcome == "continuous":
                    inside = (answers.low <= true.truth) & (true.truth <= answers.high)
                    covered["A patient's 90% interval"] = inside.mean()
                found.append([values[result.study.metric], *covered.values()])
            value, *shares = np.mean(found, axis=0)
            rows.append([patients, f"{value:.2f}", *(f"{100 * each:.0f}" for each in shares)])
        header = ["Patients", f"True {result.study.metric}", *covered]
        publish(f"prognosis-{outcome}-coverage", table(header, rows))


if __name__ == "__main__":
    sections = [real, permuted, coverage]
    for section in [s for s in sections if s.__name__ in sys.argv] or sections:
        section()
