"""How unlike the training samples a sample is, from summaries that hold none of them.

The technical measures read the values before any normalizer can disguise them. The biological
ones read the classifier's features.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.contracts.training import TrainingSet

# The columns of `Reference.examine`'s measures.
LEVEL, SHAPE, PROFILE, CLINICAL, DISTANCE, PATTERN, MISSING = range(7)

_TINY = 1e-12
# The patterns come from at most this many features and patients, evenly spaced, or are not made.
_PATTERN_FEATURES, _PATTERN_PATIENTS, _FEWEST_PATIENTS = 2048, 300, 60
# A model keeps few patterns, and none of which one patient makes up this share: with more, or
# with such a one, its file would begin to describe single patients.
_PATTERNS, _PATIENTS_A_PATTERN, _ONE_PATIENT = 32, 6, 0.3
_SMALLEST_CLASS = 5
# A weaker direction than this many times the median one mostly fits the training samples' noise.
_TIMES_THE_BULK = 4.0
# The `PATTERN` measure of a model that has no patterns, far below any real one.
NO_PATTERN = -100.0


class Examined(NamedTuple):
    """Some samples' `measures`, and the `features` and `values` of them and of their copies.

    `own` are the samples' places among those, and `copies` the places of each sample with its
    missing values filled from each class's profile. A complete sample is its own copies.
    """

    measures: Array
    features: Array
    values: Array
    own: Array
    copies: Array


class Patterns(NamedTuple):
    """The main ways in which patients of one class differ, as directions in some `features`.

    A sample's departure from its class, times `directions`, has the class's mean square `sizes`.
    """

    features: Ints
    directions: Floats
    sizes: Floats


@dataclass(frozen=True, eq=False)
class Reference:
    """The training samples in brief. An outcome without classes has one.

    `centres` are the classes' means of the classifier's features, about their `middle`, with a
    weight for each feature. `profiles` are the classes' means of the input genes, each of which
    carries a `signal` share of the evidence; `scatter` is the genes' mean variance about them.
    `clinical` are their usual clinical values, and
    `clinical_weights` the reciprocals of the numeric ones' deviations.
    """

    middle: Floats
    centres: Floats
    weights: Floats
    profiles: Floats
    signal: Floats
    scatter: float = 0.0
    patterns: Patterns | None = None
    clinical: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    clinical_weights: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def from_moments(
        cls, centres: Floats, spread: Floats, profiles: Floats, sizes: Ints | None = None
    ) -> Reference:
        """From the features' class means and their deviations within the classes.

        A feature counts by its between-class share of variance, in units of its deviation plus
        the median one, which keeps a nearly constant feature quiet.
        """
        middle = np.average(centres, axis=0, weights=sizes)
        between = np.average((centres - middle) ** 2, axis=0, weights=sizes)
        share = between / np.where(between > 0, between + spread**2, 1)
        if len(centres) == 1:
            share = np.sign(spread)
        weights = share / (share.sum() or 1) / (spread + _typical(spread)) ** 2
        even = np.full(profiles.shape[1], 1 / profiles.shape[1])
        return cls(middle, centres - middle, weights, profiles, even)

    @classmethod
    def of(cls, train: TrainingSet, profiles: Floats, inputs: Ints) -> Reference:
        """From a training set as its classifier sees it. `inputs` are the profiles' genes."""
        counts, means, _ = train.moments
        between, within = train.sums_of_squares
        spread = np.sqrt(within / train.n)
        found = cls.from_moments(means, spread, profiles, counts)
        evidence = between if train.n_classes > 1 else within
        if train.genes is not None and evidence.any():
            signal = np.bincount(train.genes, evidence, inputs.max() + 1)[inputs]
            found = replace(found, signal=signal / signal.sum())
        return replace(found, patterns=_patterns(train, spread))

    def examine(self, X: Array, fill: Floats, features_of: Callable[[Array], Array]) -> Examined:
        """Measure samples of genes, then clinical values, with NaN where one is missing.

        The copies of incomplete samples join the same pass through the normalizers, so complete
        samples pay nothing. A sample is measured as its nearest copy, since gaps filled with the
        overall mean would make it look unlike every class.
        """
        xp = X.__array_namespace__()
        classes, genes = self.profiles.shape
        profiles = np.hstack([self.profiles, self.clinical.reshape(classes, -1)])
        gaps = xp.isnan(X)
        incomplete = xp.any(gaps, axis=1)
        gapped = X[incomplete][:, None, :]
        filled = xp.where(xp.isnan(gapped), xp.asarray(profiles), gapped)
        usual = np.pad(fill, (0, profiles.shape[1] - genes), constant_values=np.nan)
        stacked = [xp.where(gaps, xp.asarray(usual), X), xp.reshape(filled, (-1, len(usual)))]
        values = xp.concat(stacked, axis=0)
        features = features_of(values)

        # The number of samples is unknown while tracing, so rows are found by counting.
        flags = xp.astype(incomplete, xp.int64)
        ones = xp.ones_like(flags)
        own = xp.cumulative_sum(ones) - 1
        first = xp.sum(ones) + (xp.cumulative_sum(flags) - 1) * classes
        copies = xp.where(
            incomplete[:, None], first[:, None] + xp.asarray(np.arange(classes)), own[:, None]
        )
        measures = self._measure(values, features)
        distances = xp.take(measures[:, DISTANCE], xp.reshape(copies, (-1,)), axis=0)
        nearest = xp.argmin(xp.reshape(distances, (-1, classes)), axis=1)
        measures = xp.take(measures, xp.where(incomplete, first + nearest, own), axis=0)

        absent = xp.astype(gaps[:, :genes], xp.float64)
        shares = xp.stack([xp.mean(absent, axis=1), absent @ xp.asarray(self.signal)], axis=1)
        # A filled gene lies on its class's mean, so only the others can show a difference. Genes
        # that vary together add up before they are squared, so a pattern shrinks twice.
        powers = np.zeros((2, MISSING))
        powers[0, PROFILE], powers[0, PATTERN], powers[1, DISTANCE] = 1, 2, 1
        measures = measures - xp.log(1 - xp.clip(shares, 0.0, 0.5)) @ xp.asarray(powers)
        missing = xp.max(shares, axis=1, keepdims=True)
        return Examined(xp.concat([measures, missing], axis=1), features, values, own, copies)

    def _measure(self, values: Array, features: Array) -> Array:
        xp = values.__array_namespace__()
        genes = values[:, : self.profiles.shape[1]] if self.clinical.size else values
        centred = features - xp.asarray(self.middle)
        towards = centred @ xp.asarray((self.centres * self.weights).T)
        gaps = xp.asarray(self.centres**2 @ self.weights) - 2 * towards
        distance = (centred * centred) @ xp.asarray(self.weights) + xp.min(gaps, axis=1) + 1e-6
        nearest = xp.argmin(gaps, axis=1)

        clinical = xp.zeros_like(distance)
        pattern = clinical + NO_PATTERN
        if self.patterns is not None:
            chosen, directions, sizes = self.patterns
            along = xp.take(centred, xp.asarray(chosen), axis=1) @ xp.asarray(directions)
            along -= xp.take(xp.asarray(self.centres[:, chosen] @ directions), nearest, axis=0)
            pattern = xp.log(
                xp.mean(along * along, axis=1) / xp.take(xp.asarray(sizes), nearest, axis=0) + 1e-6
            )
        if self.clinical.size:
            given = values[:, self.profiles.shape[1] :] - xp.asarray(self.clinical.mean(axis=0))
            clinical = xp.max(xp.abs(given) * xp.asarray(self.clinical_weights), axis=1)

        # Against the nearest class's own, since in a panel of markers the classes' levels differ.
        usual = xp.take(xp.asarray(_level_and_shape(self.profiles, self.scatter)), nearest, axis=0)
        correlations = _unit_roots(genes) @ xp.asarray(_unit_roots(self.profiles).T)
        others = [mismatch(xp.max(correlations, axis=1)), clinical, xp.log(distance), pattern]
        return xp.concat([_level_and_shape(genes) - usual, xp.stack(others, axis=1)], axis=1)


def mismatch(correlation: Array) -> Array:
    """The `PROFILE` measure of a sample with this correlation with the likeliest class's means."""
    return correlation.__array_namespace__().log(1.001 - correlation)


def _typical(spread: Floats) -> float:
    return float(np.median(spread[spread > 0])) if spread.any() else 1.0


def _patterns(train: TrainingSet, spread: Floats) -> Patterns | None:
    """Principal components of the patients' departures from their classes.

    Each feature is standardized, whatever a selector made of it, since an unknown class may differ
    in genes that the known ones agree on. Each patient counts the same, however extreme.
    """
    rows = np.unique(train.samples.patients, return_index=True)[1]
    # The departures of two or three patients from their own mean are those patients.
    rows = rows[np.bincount(train.y[rows])[train.y[rows]] >= _SMALLEST_CLASS]
    count = min(_PATTERNS, (len(rows) - 1) // _PATIENTS_A_PATTERN)
    chosen = np.flatnonzero(spread > 0)
    if len(rows) < _FEWEST_PATIENTS or not len(chosen):
        return None
    rows = rows[:: -(-len(rows) // _PATTERN_PATIENTS)]
    chosen = chosen[:: -(-len(chosen) // _PATTERN_FEATURES)]
    units = spread[chosen] + _typical(spread[chosen]) / 10
    departures = train.take(chosen).X[rows] - train.moments.means[:, chosen][train.y[rows]]
    departures = np.clip(departures / units, -4, 4)
    even = departures / np.maximum(np.linalg.norm(departures, axis=1, keepdims=True), _TINY)
    # An extreme patient pulls the class's mean, and so shows in every other's departure from it.
    classes = train.y[rows]
    for c in np.unique(classes):
        even[classes == c] -= even[classes == c].mean(axis=0)
    variances, loadings = np.linalg.eigh(even @ even.T)
    least = _TIMES_THE_BULK * np.median(variances) + 1e-6
    variances, loadings = variances[-count:], loadings[:, -count:]
    shared = (variances > least) & (np.max(loadings**2, axis=0) < _ONE_PATIENT)
    if not shared.any():
        return None
    directions = even.T @ loadings[:, shared]
    directions /= np.sqrt(np.mean((departures @ directions) ** 2, axis=0))
    # The stronger a pattern, the better it is known.
    directions *= np.sqrt(np.sqrt(variances[shared]) / np.sqrt(variances[shared]).mean())
    # A class with few patients is taken to vary much as the others do.
    squares = np.mean((departures @ directions) ** 2, axis=1)
    total, size = (np.bincount(classes, each, train.n_classes) for each in (squares, None))
    return Patterns(chosen, directions / units[:, None], (total + 10) / (size + 9))


def _level_and_shape(values: Array, scatter: float = 0.0) -> Array:
    """The log of the root mean square, and the mean as a share of it, which ignores the units:
    near 1 for log intensities, far less for linear ones, and near 0 for z-scores.

    Means lack the `scatter` of single samples, which in centred genes is nearly all of the size.
    """
    xp = values.__array_namespace__()
    size = xp.sqrt(xp.mean(values * values, axis=1) + scatter) + _TINY
    return xp.stack([xp.log(size), xp.mean(values, axis=1) / size], axis=1)


def _unit_roots(values: Array) -> Array:
    """Rows whose products are correlations. Roots keep a few bright genes from deciding them."""
    xp = values.__array_namespace__()
    roots = xp.sign(values) * xp.sqrt(xp.abs(values))
    roots = roots - xp.mean(roots, axis=1, keepdims=True)
    return roots / (xp.sqrt(xp.sum(roots * roots, axis=1, keepdims=True)) + 1e-6)
