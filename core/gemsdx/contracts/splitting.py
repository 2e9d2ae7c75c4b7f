"""Dealing patients into stratified folds."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Ints


def stratified(codes: Ints, patients: Ints, count: int, rng: np.random.Generator) -> Ints:
    """A fold number for each sample, with each class spread as evenly as the patients allow."""
    names, patient = np.unique(patients, return_inverse=True)
    count = min(count, len(names))
    if len(names) == len(codes):
        shuffled = rng.permutation(len(codes))
        folds = np.empty(len(codes), np.intp)
        folds[shuffled[codes[shuffled].argsort(kind="stable")]] = np.arange(len(codes)) % count
        return folds
    holds = np.zeros((len(names), codes.max() + 1))
    np.add.at(holds, (patient, codes), 1)
    shares = holds / np.maximum(holds.sum(axis=0), 1)
    shuffled = rng.permutation(len(names))
    filled, sizes = np.zeros((count, holds.shape[1])), np.zeros(count)
    home = np.empty(len(names), np.intp)
    for who in shuffled[(-shares.max(axis=1)[shuffled]).argsort(kind="stable")]:
        home[who] = fold = np.lexsort((sizes, (filled @ shares[who]).round(12)))[0]
        filled[fold] += shares[who]
        sizes[fold] += holds[who].sum()
    return home[patient]


def divide(rows: Ints, folds: Ints) -> list[tuple[Ints, Ints]]:
    """The training and test rows of each fold."""
    return [(rows[folds != fold], rows[folds == fold]) for fold in sorted(set(folds.tolist()))]
