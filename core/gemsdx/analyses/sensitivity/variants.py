"""Ways to disturb a cohort or a study. Each keeps a patient's samples on one side of any split."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Ints
from gemsdx.contracts.splitting import stratified
from gemsdx.data.dataset import Dataset
from gemsdx.engine.study import Study

# The companion study's fold count.
FOLDS = 5
# One patient to learn from and one to test.
FEWEST = 2

Rng = np.random.Generator


class Inputs(NamedTuple):
    """The arguments of one search."""

    data: Dataset
    study: Study


def patients_of(data: Dataset, code: int) -> Ints:
    """The patients who have a sample of a class, or of another outcome's stratum."""
    return np.unique(data.patients[data.codes == code])


def stratum_sizes(data: Dataset) -> list[int]:
    """The number of patients of each code."""
    return [len(patients_of(data, code)) for code in range(data.codes.max() + 1)]


def unchanged(inputs: Inputs, level: None, rng: Rng) -> Inputs:
    """Only the folds are new."""
    return inputs


def random_values(inputs: Inputs, level: None, rng: Rng) -> Inputs:
    """Uniform values over each gene's range, and no clinical column that could still predict."""
    X = inputs.data.X
    low, high = (np.nan_to_num(end.reduce(X, axis=0)) for end in (np.fmin, np.fmax))
    return inputs._replace(data=inputs.data.replace(X=rng.uniform(low, high, X.shape), clinical=()))


def rarer(inputs: Inputs, level: tuple[int, int], rng: Rng) -> Inputs:
    """One class cut down to a number of patients."""
    return inputs._replace(data=inputs.data.take(_thinned(inputs.data, *level, rng)))


def _thinned(data: Dataset, code: int, count: int, rng: Rng) -> Bools:
    kept = rng.permutation(patients_of(data, code))[:count]
    return np.asarray((data.codes != code) | np.isin(data.patients, kept))


def fewer_patients(inputs: Inputs, share: float, rng: Rng) -> Inputs:
    """A share of the cohort."""
    return inputs._replace(data=inputs.data.take(_share_of(inputs.data, share, rng)))


def _share_of(data: Dataset, share: float, rng: Rng) -> Bools:
    """The samples of a share of each class's patients, and of enough to search on."""
    chosen = np.zeros(data.patients.max() + 1, bool)
    for members in sorted((patients_of(data, c) for c in range(data.codes.max() + 1)), key=len):
        # Rounding at random keeps the classes' expected shares.
        wanted = max(FEWEST, int(share * len(members) + rng.random())) - chosen[members].sum()
        chosen[rng.permutation(members[~chosen[members]])[: max(wanted, 0)]] = True
    return chosen[data.patients]


def fewer_genes(inputs: Inputs, count: int, rng: Rng) -> Inputs:
    """Genes drawn at random."""
    genes = np.sort(rng.choice(len(inputs.data.genes), count, replace=False))
    return inputs._replace(data=inputs.data.take(genes=genes))


def split(inputs: Inputs, share: float, rng: Rng) -> Inputs:
    """One split that trains on a share of the patients and tests on the rest."""
    folds = np.where(_share_of(inputs.data, share, rng), "train", "test")
    design = {"inner": inputs.study.design.inner}
    return Inputs(inputs.data.replace(folds=folds), inputs.study.replace(design=design))


STRATIFIED, EQUAL, UNSTRATIFIED = SCHEMES = ("stratified", "equal proportions", "unstratified")


def refolded(inputs: Inputs, scheme: str, rng: Rng) -> Inputs:
    """Other folds. Equal proportions leave out the patients that do not divide among the folds."""
    data = inputs.data
    if scheme == EQUAL:
        sizes = enumerate(stratum_sizes(data))
        kept = [_thinned(data, code, n - n % FOLDS or n, rng) for code, n in sizes]
        data = data.take(np.all(kept, axis=0))
    strata = np.zeros_like(data.codes) if scheme == UNSTRATIFIED else data.codes
    folds = stratified(strata, data.patients, FOLDS, rng)
    return Inputs(data.replace(folds=folds), inputs.study.replace(design={"outer": FOLDS}))


CLASSIFIER_TYPES = ("linear SVM", "polynomial SVM", "KNN")


def other_classifier(inputs: Inputs, kind: str, rng: Rng) -> Inputs:
    """One of the companion study's classifiers, after the study's normalizers and selectors."""
    entry = Study.load("sensitivity-study").classifiers[CLASSIFIER_TYPES.index(kind)]
    return inputs._replace(study=inputs.study.replace(classifiers=[entry]))


def shuffled(inputs: Inputs, level: None, rng: Rng) -> Inputs:
    """Outcomes dealt out again, patient by patient. A time keeps its event.

    Where a patient has several diagnoses, as a tumour and its normal tissue do, patients with as
    many samples exchange their sets, and each set is shuffled. Folds that the user fixed, and
    cohorts, keep their own outcomes, unless they are too small to shuffle within.
    """
    data = inputs.data
    assert data.y is not None
    rows = np.split(data.patients.argsort(), np.cumsum(np.bincount(data.patients))[:-1])
    mixed = any(len(set(data.y[own].tolist())) > 1 for own in rows)
    fixed = data.batches if inputs.study.design.outer == "batch" else data.folds
    if fixed is None:
        fixed = data.cohorts
    if fixed is None or len(rows) < 4 * len(np.unique(fixed)):
        fixed = np.zeros(len(data.y))
    peers = defaultdict(list)
    for own in rows:
        peers[fixed[own[0]], mixed and len(own)].append(own)
    donors = np.empty(len(data.y), np.intp)
    for alike in peers.values():
        for own, donor in zip(alike, rng.permutation(len(alike)), strict=True):
            donors[own] = np.resize(rng.permutation(alike[donor]), len(own))
    events = None if data.events is None else data.events[donors]
    return inputs._replace(data=data.replace(y=data.y[donors], events=events))
