"""Whether a sample is like the training samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.trust.conformal import upper_bound

if TYPE_CHECKING:
    from gemsdx.engine.training import TrainingSet

CAUSES = ("distance", "scale")
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Reference:
    """What the training samples look like."""

    centres: Floats
    units: Floats
    weights: Floats

    @classmethod
    def of(cls, train: TrainingSet) -> Reference:
        between, within = train.sums_of_squares
        share = between / np.maximum(between + within, _TINY) + _TINY
        spread = np.sqrt(within / train.n)
        units = 1 / np.maximum(spread + np.median(spread), _TINY)
        return cls(train.moments.means * units, units, share / share.sum())

    def measure(self, values: Array, features: Array) -> Array:
        xp = values.__array_namespace__()
        z = features * xp.asarray(self.units)
        pull = xp.asarray((self.centres * self.weights).T)
        gaps = xp.asarray(self.centres**2 @ self.weights) - 2 * (z @ pull)
        distance = (z * z) @ xp.asarray(self.weights) + xp.min(gaps, axis=1)
        level = xp.mean(xp.abs(values), axis=1)
        return xp.log(xp.abs(xp.stack([distance, level], axis=1)) + _TINY)


@dataclass(frozen=True, eq=False)
class Limits:
    """The usual value of each measure, and how far from it a familiar sample may be."""

    usual: Floats
    reach: Floats

    @classmethod
    def of(cls, measures: Floats, patients: Ints) -> Limits:
        usual = np.median(measures, axis=0)
        far = upper_bound(measures[:, 0], patients, 0.96) - usual[0]
        return cls(usual, np.array([far, 4 * measures[:, 1].std()]) + 1e-6)

    def excess(self, measures: Array) -> Array:
        xp = measures.__array_namespace__()
        ratio = (measures - xp.asarray(self.usual)) / xp.asarray(self.reach)
        return xp.where(xp.asarray(np.array([False, True])), xp.abs(ratio), ratio)
