"""The inverse-power learning curve of Cortes and others (1994) and Mukherjee and others (2003)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from gemsdx.arrays import Floats

_DECAYS = np.linspace(0.05, 2, 40)


class LearningCurve(NamedTuple):
    """error = floor + scale * patients ** -decay, with none of the three negative."""

    floor: float
    scale: float
    decay: float

    @classmethod
    def fit(cls, sizes: Floats, errors: Floats) -> LearningCurve:
        """Least squares, weighted by size: small cohorts give noisy errors, and lie far away."""
        weights = np.sqrt(sizes)
        fits = [
            (*nnls(np.column_stack([weights, weights * sizes**-decay]), weights * errors), decay)
            for decay in _DECAYS
        ]
        (floor, scale), _, decay = min(fits, key=lambda fit: fit[1])
        return cls(float(floor), float(scale), float(decay))

    def __call__(self, patients: Any) -> Any:
        """The error at some cohort sizes."""
        return self.floor + self.scale * np.power(patients, -self.decay)
