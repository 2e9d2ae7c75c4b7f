"""The limits of the familiar, from the novelty measures of held-out samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gemsdx.arrays import Array, Bools, Floats, Ints
from gemsdx.trust.conformal import upper_bound
from gemsdx.trust.novelty import (
    CLINICAL,
    DISTANCE,
    LEVEL,
    MISSING,
    NO_PATTERN,
    PATTERN,
    PROFILE,
    SHAPE,
    mismatch,
)

CAUSES = {
    "scale": "Its values are on another scale than those of the training samples.",
    "profile": "Its genes' levels do not follow those of the training samples.",
    "class": "It resembles none of the kinds of patient that the model was trained on.",
    "clinical": "A clinical value is far outside those of the training patients. Check its unit.",
    "missing": "Too many of the genes that matter are missing.",
}

# The last measure: a sample of an unknown class is often one that no class claims.
WEAKNESS = MISSING + 1
_TECHNICAL, _ODD = slice(CLINICAL), [DISTANCE, WEAKNESS]

# The shares of ordinary samples that are typical and that are familiar. Where patterns count too,
# they and the oddness each turn away fewer.
_SHARES, _SHARES_WITH_PATTERNS = (0.91, 0.98), (0.955, 0.985)
_IN_PROFILE, _TECHNICAL_TAIL = 0.975, 0.001
_PANEL_GENES, _TYPICAL_IN_PANEL = 30, 0.9
# Samples that were scaled alike hardly differ in level, shape and profile; a new sample that
# differs by less than this has not changed its scale or its platform.
_LEAST_REACH, _LEAST_MISMATCH = np.array([0.1, 0.1, 0.5]), 0.2
# The patterns of fewer patients than this turn away as many known samples as foreign ones.
_PATTERN_PATIENTS = 80
# Training samples lie further along their own patterns than new ones do, at a mean square of 1.
# They must not be unfamiliar.
_LEAST_PATTERN = np.log([1.1, 2.5])
_CLINICAL_DEVIATIONS, _MOST_MISSING = 10.0, 0.5
# With this, leaving out a tenth of the genes turned almost no real sample into a call.
_MARGIN = 0.4
# The ranks of intensities or counts follow another platform's at 0.5 to 0.8, and those of ratios
# to a reference pool at 0 to 0.3.
_COMPARABLE = 0.35
_NO_LIMIT = 1e30


class Novelty(NamedTuple):
    """Samples x `CAUSES`, each above 1 where it makes a sample unfamiliar.

    `oddness` is the part that adds noise to the scores, and `veto` is above 1 where it forbids a
    call. The `margin` is what a sample's missing genes could add to any of them.
    """

    causes: Array
    oddness: Array
    veto: Array
    margin: Array


@dataclass(frozen=True, eq=False)
class Limits:
    """Each measure's `usual` value, and how far `above` and `below` it a sample is unfamiliar.

    Distance and weakness add up to an oddness, which above `typical` needs a wider lead for a call.
    No lead is enough where the measures' excess, weighted by `veto`, is above 1.
    """

    usual: Floats
    above: Floats
    below: Floats
    typical: float
    veto: Floats

    @classmethod
    def of(
        cls,
        measures: Floats,
        patients: Ints,
        scale_free: bool = False,
        portable: bool = False,
        genes: int | None = None,
    ) -> Limits:
        """From held-out samples. A `scale_free` model, as for counts, ignores a sample's level.

        For a `portable` one they are other labs' samples, and any comparable profile will do. A
        model of few `genes` doubts more.
        """
        kept = np.isfinite(measures).all(axis=1)
        if kept.any():
            measures, patients = measures[kept], patients[kept]
        count, usual = len(np.unique(patients)), np.median(measures, axis=0)
        above, below = np.full((2, len(usual)), _NO_LIMIT)
        # These count both ways: squeezed values lie closer to a profile than any real sample does.
        above[_TECHNICAL] = below[_TECHNICAL] = _far_outside(
            (measures - usual)[:, _TECHNICAL], patients
        )
        if scale_free:
            above[LEVEL] = below[LEVEL] = _NO_LIMIT

        excess = _excess(measures - usual)
        if portable:
            limit = mismatch(np.float64(_COMPARABLE))
            usual[PROFILE] = min(usual[PROFILE], limit - _LEAST_REACH[PROFILE])
            above[PROFILE], below[PROFILE] = limit - usual[PROFILE], _NO_LIMIT
        else:
            # An unknown class is seldom far outside.
            limit = _limit(excess[:, PROFILE], patients, _IN_PROFILE, measures[:, PROFILE].std())
            above[PROFILE] = min(max(limit, _LEAST_MISMATCH), above[PROFILE])
        shares, veto = _SHARES, np.zeros(len(usual))
        if count >= _PATTERN_PATIENTS and measures[:, PATTERN].min() > NO_PATTERN / 2:
            shares = _SHARES_WITH_PATTERNS
            typical, above[PATTERN] = (
                max(_limit(excess[:, PATTERN], patients, share), least - usual[PATTERN])
                for share, least in zip(shares, _LEAST_PATTERN, strict=True)
            )
            veto[PATTERN] = 1 / typical
        if genes is not None and genes <= _PANEL_GENES:
            # Among so few genes, only a sum of measures tells shuffled ones or another platform.
            veto[:] = 0
            veto[[LEVEL, SHAPE, PROFILE, DISTANCE]] = 0.0 if scale_free else 0.5, 0.5, 1, 1
            veto /= np.maximum(measures.std(axis=0), 0.01)
            veto /= _limit(excess @ veto, patients, _TYPICAL_IN_PANEL)
        usual[CLINICAL], above[CLINICAL] = 0, _CLINICAL_DEVIATIONS

        units = np.maximum(measures[:, _ODD].std(axis=0), 1e-6 * np.abs(usual[_ODD]) + 1e-12)
        oddness = excess[:, _ODD] @ (1 / units)
        typical, familiar = (_limit(oddness, patients, each) for each in shares)
        above[_ODD] = units * familiar
        return cls(usual, above, below, typical / familiar, veto)

    def novelty(self, measures: Array) -> Novelty:
        """How far some samples are past each limit."""
        xp = measures.__array_namespace__()
        gaps = measures - xp.asarray(self.usual)
        ratios = xp.maximum(gaps / xp.asarray(self.above), -gaps / xp.asarray(self.below))
        # A value that a normalizer cannot take is as unfamiliar as can be.
        ratios = xp.where(xp.abs(gaps) < _NO_LIMIT, xp.where(ratios < 1e12, ratios, 1e12), 1e12)
        oddness = ratios[:, DISTANCE] + ratios[:, WEAKNESS]
        missing = xp.clip(measures[:, MISSING], 0.0, 1.0)
        causes = [
            xp.max(ratios[:, :PROFILE], axis=1),
            ratios[:, PROFILE],
            xp.clip(xp.maximum(oddness, ratios[:, PATTERN]), 0.0, 1e12),
            ratios[:, CLINICAL],
            missing / _MOST_MISSING,
        ]
        # The error of a sum that lacks a share of its terms grows as the root of that share.
        unknown = xp.sqrt(missing) - float(np.sqrt(self.usual[MISSING]))
        veto = _excess(xp.where(xp.abs(gaps) < _NO_LIMIT, gaps, 0.0)) @ xp.asarray(self.veto)
        return Novelty(
            xp.stack(causes, axis=1), oddness, veto, _MARGIN * xp.clip(unknown, 0.0, 1.0)
        )


def comparable(measures: Floats, cohorts: Ints) -> Bools:
    """The samples of those cohorts whose profiles follow the training samples', or all if none."""
    limit = mismatch(np.float64(_COMPARABLE))
    kept = [c for c in np.unique(cohorts) if np.median(measures[cohorts == c, PROFILE]) < limit]
    return np.isin(cohorts, kept or cohorts)


def _far_outside(gaps: Floats, patients: Ints) -> Floats:
    """A normal prediction limit that outliers cannot widen, unless they are many, as a batch is."""
    count, sizes = len(np.unique(patients)), np.abs(gaps)
    student = stdtrit(max(count - 1, 2), 1 - _TECHNICAL_TAIL) * np.sqrt(1 + 1 / count)
    normal = student * 1.4826 * np.median(sizes, axis=0)
    seen = [1.5 * upper_bound(column, patients, 0.96) for column in sizes.T]
    return np.asarray(np.maximum(np.maximum(normal, seen), _LEAST_REACH))


def _excess(gaps: Array) -> Array:
    """How far each measure lies on its unfamiliar side. Level and shape have two."""
    xp = gaps.__array_namespace__()
    return xp.maximum(
        gaps, gaps * xp.asarray(np.isin(np.arange(WEAKNESS + 1), [LEVEL, SHAPE]) * -1.0)
    )


def _limit(excess: Floats, patients: Ints, share: float, unit: float = 1.0) -> float:
    """The conformal quantile; with too few patients for one, an exponential tail's guess at it."""
    beyond = max(0, -np.log((1 - share) * (len(np.unique(patients)) + 1)))
    return float(upper_bound(excess, patients, share) + 2 * unit * beyond + 1e-6)
