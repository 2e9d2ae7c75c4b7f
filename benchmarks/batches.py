"""What the batch correction does for new patients, by simulation (docs/preprocessing.md)."""

import numpy as np

import gemsdx
from common import QUICK, publish, table
from gemsdx.simulate import cohort

TRAINING, NEW, GENES, SEEDS = 90, 300, 1000, 2 if QUICK else 20

# The size of a batch's offsets in deviations, the share of training samples whose batch is set by
# their diagnosis, and whether the new patients come from batches that training never saw.
SCENARIOS = {
    "No batch effect": (0, 0, False),
    "Batches unrelated to the diagnosis": (1, 0, False),
    "Training batches follow the diagnosis": (1, 0.8, False),
    "The same, and new patients in new batches": (1, 0.8, True),
}
RECIPES = {
    "Default": ("auto-log+{}damped-zscore", {}),
    "SVM": ("{}minmax", {"selectors": "none", "classifiers": "svm-ovr"}),
    "KNN": ("{}zscore", {"selectors": "bw", "classifiers": "knn"}),
}


def simulate(seed, size, following, unseen):
    data = cohort(TRAINING + NEW, GENES, 3, seed=seed)
    rng, new = np.random.default_rng([seed, 1]), np.arange(TRAINING + NEW) >= TRAINING
    follows = ~new & (rng.random(len(new)) < following)
    batches = np.where(follows, data.codes, rng.integers(0, 3, len(new))) + 3 * (new & unseen)
    offsets = rng.normal(0, size, (6, GENES)) * data.X.std(axis=0)
    data = data.replace(X=data.X + offsets[batches], batches=batches)
    return data.take(~new), data.take(new)


def accuracy(train, new, chain, sections):
    model = gemsdx.search(train, gemsdx.Study(task="build", normalizers=chain, **sections)).model
    return np.mean(model.predict(new.X[:, model.inputs]) == new.y)


def cell(cohorts, chain, sections):
    before, after = (
        100 * np.mean([accuracy(*each, chain.format(link), sections) for each in cohorts])
        for link in ("", "batch+")
    )
    return f"{before:.1f} to {after:.1f}"


if __name__ == "__main__":
    rows = []
    for name, scenario in SCENARIOS.items():
        cohorts = [simulate(seed, *scenario) for seed in range(SEEDS)]
        rows.append([name, *(cell(cohorts, *recipe) for recipe in RECIPES.values())])
    publish("batch-correction", table(["Cohort", *RECIPES], rows))
