"""Each tested sample's result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx.outcomes.classes.calling import STATUSES
from gemsdx.result import Result


class Sample(NamedTuple):
    """Its call in the first repeat, and in how many repeats its prediction was `right`."""

    name: str
    patient: str
    truth: str
    prediction: str
    probability: float
    status: str
    plausible: list[str]
    right: int


def samples(result: Result) -> list[Sample]:
    """In the order of the data file."""
    assessment, data = result.assessment, result.data
    calls, rows, names = assessment.outer, assessment.rows, assessment.classes
    right = np.bincount(rows[calls.prediction == assessment.truth], minlength=len(data.X))
    first = np.unique(rows, return_index=True)[1]
    return [
        Sample(
            data.samples[row],
            "" if data.groups is None else str(data.groups[row]),
            names[data.codes[row]],
            names[calls.prediction[place]],
            float(calls.probabilities[place, calls.prediction[place]]),
            STATUSES[calls.status[place]],
            [names[c] for c in np.flatnonzero(calls.plausible[place])],
            int(right[row]),
        )
        for place, row in zip(first.tolist(), rows[first].tolist(), strict=True)
    ]
