"""Whether a sample is like the training samples.

Five measures say so. Two are biological: the distance to the nearest class, and how weak the best
score is. Three are technical, and read the values before any normalizer can disguise them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.trust.conformal import upper_bound

if TYPE_CHECKING:
    from gemsdx.contracts.training import TrainingSet

CAUSES = {
    "scale": "Its values are on another scale than those of the training samples.",
    "profile": "Its genes' levels do not follow those of the training samples.",
    "class": "It resembles none of the trained classes.",
}

# Of ordinary samples, the shares that are typical enough to call and that are familiar. The
# technical measures may turn away the last 1% that leaves 95%.
_TYPICAL, _FAMILIAR, _TECHNICAL_TAIL = 0.9, 0.96, 0.001
# Samples that were scaled alike hardly differ in level, shape and profile; a new sample that
# differs by less than this has not changed its scale or its platform.
_LEAST_REACH = np.array([0.1, 0.1, 0.5])
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Reference:
    """The training samples in brief: class `centres` in the classifier's features, a weight for
    each feature, and the classes' mean `profiles` of the input genes."""

    middle: Floats
    centres: Floats
    weights: Floats
    profiles: Floats

    @classmethod
    def of(cls, train: TrainingSet, profiles: Floats) -> Reference:
        """From a training set as its classifier sees it, and its classes' mean inputs.

        A feature counts by its between-class share of variance, in units of its deviation within
        the classes plus the median one, which keeps a nearly constant feature quiet.
        """
        between, within = train.sums_of_squares
        share = between / np.where(between > 0, between + within, 1)
        spread = np.sqrt(within / train.n)
        varying = spread[spread > 0]
        unit = spread + (np.median(varying) if len(varying) else 1)
        weights = share / (share.sum() or 1) / unit**2
        return cls(train.mean, train.moments.means - train.mean, weights, profiles)

    def measure(self, values: Array, features: Array) -> Array:
        """Samples x (level, shape, profile, distance), from input values with none missing."""
        xp = values.__array_namespace__()
        centred = features - xp.asarray(self.middle)
        towards = centred @ xp.asarray((self.centres * self.weights).T)
        gaps = xp.asarray(self.centres**2 @ self.weights) - 2 * towards
        distance = (centred * centred) @ xp.asarray(self.weights) + xp.min(gaps, axis=1) + 1e-6
        # Against the nearest class's own, since in a panel of markers the classes' levels differ.
        nearest = xp.argmin(gaps, axis=1)
        usual = xp.take(xp.asarray(_level_and_shape(self.profiles)), nearest, axis=0)
        scale = _level_and_shape(values) - usual
        correlations = _unit_roots(values) @ xp.asarray(_unit_roots(self.profiles).T)
        mismatch = 1.001 - xp.max(correlations, axis=1)
        return xp.concat([scale, xp.log(xp.stack([mismatch, distance], axis=1))], axis=1)


def _level_and_shape(values: Array) -> Array:
    """The log of the root mean square, and the mean as a share of it, which ignores the units:
    near 1 for log intensities, far less for linear ones, and near 0 for z-scores."""
    xp = values.__array_namespace__()
    size = xp.sqrt(xp.mean(values * values, axis=1)) + _TINY
    return xp.stack([xp.log(size), xp.mean(values, axis=1) / size], axis=1)


def _unit_roots(values: Array) -> Array:
    """Rows whose products are correlations. Roots keep a few bright genes from deciding them."""
    xp = values.__array_namespace__()
    roots = xp.sign(values) * xp.sqrt(xp.abs(values))
    roots = roots - xp.mean(roots, axis=1, keepdims=True)
    return roots / (xp.sqrt(xp.sum(roots * roots, axis=1, keepdims=True)) + 1e-6)


def with_weakness(measures: Array, scores: Array) -> Array:
    """The fifth measure: a sample of an unknown class is often one that no class claims."""
    xp = measures.__array_namespace__()
    return xp.concat([measures, -xp.max(scores, axis=1, keepdims=True)], axis=1)


@dataclass(frozen=True, eq=False)
class Limits:
    """Each measure's `usual` value and the `reach` from it at which a sample is unfamiliar.

    The two biological measures add up. A sum above `typical` needs a wider lead for a call.
    """

    usual: Floats
    reach: Floats
    typical: float

    @classmethod
    def of(cls, measures: Floats, patients: Ints, scale_free: bool) -> Limits:
        """From held-out samples. A `scale_free` model, as for counts, ignores a sample's level."""
        finite = np.isfinite(measures).all(axis=1)
        if finite.any():
            measures, patients = measures[finite], patients[finite]
        count, usual = len(np.unique(patients)), np.median(measures, axis=0)
        gaps = np.abs(measures - usual)

        # A normal prediction limit that outliers cannot widen, unless they are many, as a batch is.
        student = stdtrit(max(count - 1, 2), 1 - _TECHNICAL_TAIL) * np.sqrt(1 + 1 / count)
        normal = student * 1.4826 * np.median(gaps[:, :3], axis=0)
        seen = [1.5 * upper_bound(column, patients, _FAMILIAR) for column in gaps[:, :3].T]
        technical = np.maximum(np.maximum(normal, seen), _LEAST_REACH)
        if scale_free:
            technical[0] = np.inf

        units = np.maximum(measures[:, 3:].std(axis=0), 1e-6 * np.abs(usual[3:]) + _TINY)
        oddness = (np.maximum(measures - usual, 0)[:, 3:] / units).sum(axis=1)
        typical, familiar = (_limit(oddness, patients, share) for share in (_TYPICAL, _FAMILIAR))
        return cls(usual, np.concatenate([technical, units * familiar]), typical / familiar)

    def excess(self, measures: Array) -> Array:
        """Samples x `CAUSES`, each above 1 where it makes a sample unfamiliar."""
        xp = measures.__array_namespace__()
        ratios = (measures - xp.asarray(self.usual)) / xp.asarray(self.reach)
        # A value that a normalizer cannot take is as unfamiliar as can be.
        ratios = xp.where(xp.abs(ratios) < 1e12, ratios, 1e12)
        # Technical measures count both ways: squeezed values lie closer to a profile than any
        # real sample does.
        technical, biological = xp.abs(ratios[:, :3]), xp.where(ratios > 0, ratios, 0.0)[:, 3:]
        scale = xp.max(technical[:, :2], axis=1)
        return xp.stack([scale, technical[:, 2], xp.sum(biological, axis=1)], axis=1)


def _limit(oddness: Floats, patients: Ints, share: float) -> float:
    """The conformal quantile; with too few patients for one, an exponential tail's guess at it."""
    beyond = max(0, -np.log((1 - share) * (len(np.unique(patients)) + 1)))
    return float(upper_bound(oddness, patients, share) + 2 * beyond + 1e-6)
