"""The operating point of a two-class study."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Floats, Labels
from gemsdx.scoring import Predictions
from gemsdx.study import Study


def offsets(study: Study, classes: Labels, held_out: Predictions) -> Floats:
    """What to add to each class's score before the highest is taken."""
    return np.zeros(len(classes))
