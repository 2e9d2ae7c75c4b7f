"""Ways to disturb a cohort or a study. Each keeps a patient's samples on one side of any split."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.engine.folds import stratified
from gemsdx.engine.study import Study

# The companion study's fold count.
FOLDS = 5
# One patient to learn from and one to test.
FEWEST = 2

Rng = np.random.Generator


class Case(NamedTuple):
    """The arguments of one search."""

    data: Dataset
    study: Study


def holders(data: Dataset, code: int) -> Ints:
    """The patients who have a sample of a class."""
    return np.unique(data.patients[data.codes == code])


def unchanged(case: Case, level: None, rng: Rng) -> Case:
    """Only the folds are new."""
    return case


def random_values(case: Case, level: None, rng: Rng) -> Case:
    """Uniform values over each gene's range."""
    X = case.data.X
    low, high = (np.nan_to_num(end.reduce(X, axis=0)) for end in (np.fmin, np.fmax))
    return case._replace(data=case.data.replace(X=rng.uniform(low, high, X.shape)))


def rarer(case: Case, level: tuple[int, int], rng: Rng) -> Case:
    """One class cut down to a number of patients."""
    return case._replace(data=case.data.take(_thinned(case.data, *level, rng)))


def _thinned(data: Dataset, code: int, count: int, rng: Rng) -> Bools:
    kept = rng.permutation(holders(data, code))[:count]
    return np.asarray((data.codes != code) | np.isin(data.patients, kept))


def fewer_patients(case: Case, share: float, rng: Rng) -> Case:
    """A share of the cohort."""
    return case._replace(data=case.data.take(_share_of(case.data, share, rng)))


def _share_of(data: Dataset, share: float, rng: Rng) -> Bools:
    """The samples of a share of each class's patients, and of enough to search on."""
    chosen = np.zeros(data.patients.max() + 1, bool)
    for members in sorted((holders(data, c) for c in range(len(data.classes))), key=len):
        # Rounding at random keeps the classes' expected shares.
        wanted = max(FEWEST, int(share * len(members) + rng.random())) - chosen[members].sum()
        chosen[rng.permutation(members[~chosen[members]])[: max(wanted, 0)]] = True
    return chosen[data.patients]


def fewer_genes(case: Case, count: int, rng: Rng) -> Case:
    """Genes drawn at random."""
    genes = np.sort(rng.choice(len(case.data.genes), count, replace=False))
    return case._replace(data=case.data.take(genes=genes))


def split(case: Case, share: float, rng: Rng) -> Case:
    """One split that trains on a share of the patients and tests on the rest."""
    folds = np.where(_share_of(case.data, share, rng), "train", "test")
    design = {"inner": case.study.design.inner}
    return Case(case.data.replace(folds=folds), case.study.replace(design=design))


STRATIFIED, EQUAL, UNSTRATIFIED = SCHEMES = ("stratified", "equal proportions", "unstratified")


def refolded(case: Case, scheme: str, rng: Rng) -> Case:
    """Other folds. Equal proportions leave out the patients that do not divide among the folds."""
    data = case.data
    if scheme == EQUAL:
        sizes = [len(holders(data, code)) for code in range(len(data.classes))]
        kept = [_thinned(data, c, n - n % FOLDS or n, rng) for c, n in enumerate(sizes)]
        data = data.take(np.all(kept, axis=0))
    folds = stratified(data.codes * (scheme != UNSTRATIFIED), data.patients, FOLDS, rng)
    return Case(data.replace(folds=folds), case.study.replace(design={"outer": FOLDS}))


CLASSIFIER_TYPES = ("linear SVM", "polynomial SVM", "KNN")


def other_classifier(case: Case, kind: str, rng: Rng) -> Case:
    """One of the companion study's classifiers, after the study's normalizers and selectors."""
    entry = Study.load("sensitivity-study").classifiers[CLASSIFIER_TYPES.index(kind)]
    return case._replace(study=case.study.replace(classifiers=[entry]))


def shuffled(case: Case, level: None, rng: Rng) -> Case:
    """Diagnoses dealt out again, patient by patient.

    Where a patient has several diagnoses, as a tumour and its normal tissue do, patients with as
    many samples exchange their sets, and each set is shuffled. Folds that the user fixed keep
    their mix of classes, unless they are too small to shuffle within.
    """
    data = case.data
    rows = np.split(data.patients.argsort(), np.cumsum(np.bincount(data.patients))[:-1])
    mixed = any(len(set(data.codes[own].tolist())) > 1 for own in rows)
    fixed = data.batches if case.study.design.outer == "batch" else data.folds
    if fixed is None or len(rows) < 4 * len(np.unique(fixed)):
        fixed = np.zeros(len(data.codes))
    peers = defaultdict(list)
    for own in rows:
        peers[fixed[own[0]], mixed and len(own)].append(own)
    codes = np.empty_like(data.codes)
    for alike in peers.values():
        for own, donor in zip(alike, rng.permutation(len(alike)), strict=True):
            codes[own] = np.resize(rng.permutation(data.codes[alike[donor]]), len(own))
    return case._replace(data=data.replace(y=data.classes[codes]))
