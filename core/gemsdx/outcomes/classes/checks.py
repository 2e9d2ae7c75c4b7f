"""The checks that only diagnoses have."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.engine.search import Search
from gemsdx.errors import listed
from gemsdx.outcomes.classes.plausible import class_sizes
from gemsdx.trust.checks import Check, check
from gemsdx.trust.conformal import fewest_patients

_FEW_PATIENTS = 10


def small_classes(data: Dataset, coverage: float) -> Iterator[Check]:
    """Classes with too few patients for their sensitivity or their coverage to mean much."""
    sizes = class_sizes(data.codes, data.patients, len(data.classes))
    small = np.flatnonzero(sizes < _FEW_PATIENTS)
    if len(small):
        promise = f" Their plausible sets cannot promise {coverage:.0%} class by class."
        yield check(
            "small-classes",
            f"Classes with fewer than {_FEW_PATIENTS} patients are too small to judge: "
            f"{listed(f'{data.classes[c]} ({sizes[c]})' for c in small)}."
            f"{promise if sizes.min() < fewest_patients(coverage) else ''} "
            "Add patients, or merge classes.",
            [str(name) for name in data.classes[small]],
        )


def misclassified(search: Search) -> Iterator[Check]:
    """Samples that nearly every model gets wrong.

    One or two repeats say little, so there the inner loops' models count too, and the recorded
    diagnosis must also have been improbable. The errors that a threshold makes on purpose do not
    count.
    """
    repeated = len(search.outer) >= 3
    judged = search.outer + ([] if repeated else [each.choice.held_out for each in search.folds])
    tests, errors, belief = np.zeros((3, len(search.data.X)))
    for each in judged:
        np.add.at(tests, each.rows, 1)
        np.add.at(errors, each.rows, each.scores[0].argmax(axis=1) != each.truth)
        np.add.at(belief, each.rows, each.probabilities[0, np.arange(len(each.rows)), each.truth])
    wrong = (tests >= 3) & (errors >= 0.8 * tests)
    if not repeated:
        wrong &= belief < 0.1 * tests / len(search.data.classes)
    rows = np.flatnonzero(wrong)
    if len(rows):
        names = [search.data.samples[i] for i in rows[np.argsort(belief[rows] / tests[rows])]]
        how = (
            "in nearly every repeat"
            if repeated
            else "firmly, by nearly every model that tested them"
        )
        advice = (
            "Check their labels and quality, but do not drop a sample only for this: that "
            "inflates the estimate."
        )
        yield Check(
            "misclassified",
            f"These samples were misclassified {how}: {listed(names)}. {advice}",
            names,
            f"{len(names):,} of the samples were misclassified {how}. {advice}",
        )
