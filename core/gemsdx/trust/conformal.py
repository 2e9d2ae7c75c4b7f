"""Cutoffs that a stated share of new patients will pass, from held-out samples."""

from __future__ import annotations

import math

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints

# A probability that equals a cutoff must pass it in ONNX too, whose sums round differently.
_SLACK = 1e-9


def fewest_patients(share: float) -> int:
    """With fewer held-out patients than this, not even their extreme promises `share`."""
    return math.ceil(share / (1 - share) - 1e-9)


def upper_bound(values: Floats, patients: Ints, share: float) -> float:
    """The conformal quantile, or the highest value where patients are too few to have one."""
    count = len(np.unique(patients))
    level = min(math.ceil((count + 1) * share - 1e-9) / count, 1)
    return float(np.sort(values)[math.ceil(level * len(values) - 1e-9) - 1])


def large_enough(coverage: float) -> int:
    """The patients that a class needs for its own cutoff not to hang on its one worst sample."""
    return 2 * fewest_patients(coverage) + 1


def class_sizes(truth: Ints, patients: Ints, classes: int) -> Ints:
    """The patients in each class."""
    return np.bincount(np.unique(patients * classes + truth) % classes, minlength=classes)


def cutoffs(probabilities: Floats, truth: Ints, patients: Ints, coverage: float) -> Floats:
    """For each class, the least probability at which it is a plausible diagnosis.

    A large class has its own. The small ones share one, so that they are covered as a group and
    do not hide behind the large; if even together they are too few, it comes from all samples.
    """
    own = probabilities[np.arange(len(truth)), truth]

    def cutoff(among: Bools) -> float:
        return -upper_bound(-own[among], patients[among], coverage)

    large = class_sizes(truth, patients, probabilities.shape[1]) >= large_enough(coverage)
    rest = ~large[truth]
    if len(np.unique(patients[rest])) < fewest_patients(coverage):
        rest[:] = True
    shared = cutoff(rest)
    found = [cutoff(truth == c) if alone else shared for c, alone in enumerate(large)]
    return np.array(found) * (1 - _SLACK)
