"""The conformal cutoffs that make a diagnosis plausible."""

from __future__ import annotations

import math

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.trust.conformal import fewest_patients, upper_bound

# A probability that equals a cutoff must pass it in ONNX too, whose sums round differently.
_SLACK = 1e-9


def large_enough(coverage: float) -> int:
    """The patients that a class needs for `cutoffs` to promise it the whole `coverage`."""
    return math.ceil((1 + coverage) / (1 - coverage) - 1e-9)


def class_sizes(truth: Ints, patients: Ints, classes: int) -> Ints:
    """The patients in each class."""
    return np.bincount(np.unique(patients * classes + truth) % classes, minlength=classes)


def cutoffs(probabilities: Floats, truth: Ints, patients: Ints, coverage: float) -> Floats:
    """For each class, the least probability at which it is a plausible diagnosis.

    The cutoff of all samples covers the cohort. A class with enough patients gets a lower one if it
    needs it, so that it cannot hide behind the others; but never one that hangs on its single worst
    sample, which may be mislabelled and would make the class plausible for everyone.
    A probability as high as `coverage` itself always suffices.
    """
    own = probabilities[np.arange(len(truth)), truth]
    found = np.full(probabilities.shape[1], -upper_bound(-own, patients, coverage))
    sizes = class_sizes(truth, patients, len(found))
    for c in np.flatnonzero(sizes >= max(fewest_patients(coverage), 2)):
        share = min(coverage, (sizes[c] - 1) / (sizes[c] + 1))
        found[c] = min(found[c], -upper_bound(-own[truth == c], patients[truth == c], share))
    return np.asarray(np.minimum(found, coverage) * (1 - _SLACK))
