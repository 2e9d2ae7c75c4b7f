"""The limits of the familiar, from the novelty measures of held-out samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gemsdx.arrays import Array, Bools, Floats, Ints
from gemsdx.trust.conformal import upper_bound
from gemsdx.trust.novelty import CLINICAL, DISTANCE, LEVEL, MISSING, PATTERN, PROFILE, mismatch

CAUSES = {
    "scale": "Its values are on another scale than those of the training samples.",
    "profile": "Its genes' levels do not follow those of the training samples.",
    "class": "It resembles none of the kinds of patient that the model was trained on.",
    "clinical": "A clinical value is far outside those of the training patients. Check its unit.",
    "missing": "Too many of the genes that matter are missing.",
}

# The last measure: a sample of an unknown class is often one that no class claims.
WEAKNESS = MISSING + 1
_TECHNICAL, _BIOLOGICAL = slice(CLINICAL), [DISTANCE, PATTERN, WEAKNESS]

# Of ordinary samples, the shares that are typical enough to call and that are familiar. The
# technical measures may turn away the last 1% that leaves 95%.
_TYPICAL, _FAMILIAR, _TECHNICAL_TAIL = 0.9, 0.96, 0.001
# Samples that were scaled alike hardly differ in level, shape and profile; a new sample that
# differs by less than this has not changed its scale or its platform.
_LEAST_REACH = np.array([0.1, 0.1, 0.5])
_CLINICAL_DEVIATIONS, _MOST_MISSING = 10.0, 0.5
# The ranks of intensities or counts follow another platform's at 0.5 to 0.8, and those of ratios
# to a reference pool at 0 to 0.3.
_COMPARABLE = 0.35
_NO_LIMIT = 1e30


class Novelty(NamedTuple):
    """Samples x `CAUSES`, each above 1 where it makes a sample unfamiliar; and how high the
    biological one could be if the sample's missing genes were known."""

    causes: Array
    at_worst: Array


@dataclass(frozen=True, eq=False)
class Limits:
    """Each measure's `usual` value, and how far `above` and `below` it a sample is unfamiliar.

    The biological measures count together. Above `typical`, they ask for a wider lead for a call.
    """

    usual: Floats
    above: Floats
    below: Floats
    typical: float

    @classmethod
    def of(
        cls, measures: Floats, patients: Ints, scale_free: bool = False, portable: bool = False
    ) -> Limits:
        """From held-out samples. A `scale_free` model, as for counts, ignores a sample's level.

        For a `portable` one they are other labs' samples, and any comparable profile will do.
        """
        kept = np.isfinite(measures).all(axis=1)
        if kept.any():
            measures, patients = measures[kept], patients[kept]
        count, usual = len(np.unique(patients)), np.median(measures, axis=0)
        gaps = np.abs(measures - usual)[:, _TECHNICAL]

        # A normal prediction limit that outliers cannot widen, unless they are many, as a batch is.
        student = stdtrit(max(count - 1, 2), 1 - _TECHNICAL_TAIL) * np.sqrt(1 + 1 / count)
        normal = student * 1.4826 * np.median(gaps, axis=0)
        seen = [1.5 * upper_bound(column, patients, _FAMILIAR) for column in gaps.T]
        above, below = np.full((2, len(usual)), _NO_LIMIT)
        # These count both ways: squeezed values lie closer to a profile than any real sample does.
        above[_TECHNICAL] = below[_TECHNICAL] = np.maximum(np.maximum(normal, seen), _LEAST_REACH)
        if scale_free:
            above[LEVEL] = below[LEVEL] = _NO_LIMIT
        if portable:
            limit = mismatch(np.float64(_COMPARABLE))
            usual[PROFILE] = min(usual[PROFILE], limit - _LEAST_REACH[PROFILE])
            above[PROFILE], below[PROFILE] = limit - usual[PROFILE], _NO_LIMIT
        usual[CLINICAL], above[CLINICAL] = 0, _CLINICAL_DEVIATIONS

        least = 1e-6 * np.abs(usual[_BIOLOGICAL]) + 1e-12
        above[_BIOLOGICAL] = np.maximum(measures[:, _BIOLOGICAL].std(axis=0), least)
        oddness = _oddness(np.maximum(measures - usual, 0) / above)
        typical, familiar = (_limit(oddness, patients, share) for share in (_TYPICAL, _FAMILIAR))
        above[_BIOLOGICAL] *= familiar
        return cls(usual, above, below, typical / familiar)

    def novelty(self, measures: Array) -> Novelty:
        """How far some samples are past each limit."""
        xp = measures.__array_namespace__()
        gaps = measures - xp.asarray(self.usual)
        ratios = xp.maximum(gaps / xp.asarray(self.above), -gaps / xp.asarray(self.below))
        # A value that a normalizer cannot take is as unfamiliar as can be.
        ratios = xp.where(xp.abs(gaps) < _NO_LIMIT, xp.where(ratios < 1e12, ratios, 1e12), 1e12)
        oddness, missing = _oddness(ratios), xp.minimum(measures[:, MISSING], xp.asarray(1.0))
        causes = [
            xp.max(ratios[:, :PROFILE], axis=1),
            ratios[:, PROFILE],
            xp.where(oddness < 1e12, oddness, 1e12),
            ratios[:, CLINICAL],
            missing / _MOST_MISSING,
        ]
        # The error of a sum that lacks a share of its terms grows as the root of that share.
        unknown = xp.sqrt(missing) - float(np.sqrt(self.usual[MISSING]))
        return Novelty(
            xp.stack(causes, axis=1), oddness + _MARGIN * xp.where(unknown > 0, unknown, 0.0)
        )


_MARGIN = 1.0


def comparable(measures: Floats, cohorts: Ints) -> Bools:
    """The samples of those cohorts whose profiles follow the training samples', or all if none."""
    limit = mismatch(np.float64(_COMPARABLE))
    kept = [c for c in np.unique(cohorts) if np.median(measures[cohorts == c, PROFILE]) < limit]
    return np.isin(cohorts, kept or cohorts)


def _oddness(ratios: Array) -> Array:
    xp = ratios.__array_namespace__()
    return xp.maximum(ratios[:, DISTANCE] + ratios[:, WEAKNESS], 0.0 * ratios[:, PATTERN])


def _limit(oddness: Floats, patients: Ints, share: float) -> float:
    """The conformal quantile; with too few patients for one, an exponential tail's guess at it."""
    beyond = max(0, -np.log((1 - share) * (len(np.unique(patients)) + 1)))
    return float(upper_bound(oddness, patients, share) + 2 * beyond + 1e-6)
