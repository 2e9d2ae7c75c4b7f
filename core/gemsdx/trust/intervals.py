"""95% intervals that resample patients. Folds and repeats never count as independent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions

TAIL = 0.025
_DRAWS = 2000
# Patients who train each other's models err together, which adds to the variance. Without this
# factor, simulated 95% intervals cover only 90%.
_CROSSED = 1.5
# More patients than this are resampled in bundles, which bounds the memory that the draws take.
_UNITS = 5000
_JACKKNIFE_GROUPS = 30
# Further repeats move an estimate a little, and the width of its interval hardly at all.
_REPEATS = 10


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    def percent(self) -> str:
        """For a sentence."""
        return f"{self.value:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


class Tables(NamedTuple):
    """Resampled confusion matrices, standing in for the `Predictions` of as many configurations."""

    confusion: Floats


class Resampler:
    """Rubin's Bayesian bootstrap of patients, each of whom brings all samples and all repeats.

    A plain bootstrap of a cohort with no errors claims certainty. So the lower end is drawn with
    one more patient who is wrong, and the upper end with one who is right. For a plain test
    set, that is exactly the interval of Clopper and Pearson.
    """

    def __init__(self, patients: Ints, rows: Ints, seed: int, crossed: bool = True) -> None:
        """`patients` numbers the dataset's samples, and `rows` are those that were tested.

        They are `crossed` if they also trained each other's models, as in cross-validation.
        """
        names, places = np.unique(patients[rows], return_inverse=True)
        self.count, self._patient = min(len(names), _UNITS), np.zeros(len(patients), np.intp)
        self._patient[rows] = places % _UNITS
        rng = np.random.default_rng(seed)
        self._inflation = _CROSSED if crossed else 1.0
        self._weights = rng.standard_gamma(1 / self._inflation, (_DRAWS, self.count), np.float32)
        self._weights *= self._inflation
        self._extra = rng.standard_exponential(_DRAWS)
        self._order = rng.permutation(self.count)
        self._samples_each = len(rows) / self.count

    def share(self, rows: Ints, hits: Labels) -> Interval:
        """The share of `rows` that are hits. A sample has a row for each repeat."""
        return self.mean(rows, hits, (0, 1))

    def mean(
        self, rows: Ints, values: Labels, bounds: tuple[float, float] | None = None
    ) -> Interval:
        """The mean of `values`, such as paired differences.

        Where they have `bounds`, each end is drawn with one more patient at its bound.
        """
        if not len(rows):
            return Interval(np.nan, np.nan, np.nan)
        patients = self._patient[rows]
        sums = [np.bincount(patients, each, self.count) for each in (values, None)]
        total, size = (self._weights @ np.column_stack(sums).astype(np.float32)).T
        extra = self._extra * len(rows) / np.count_nonzero(sums[1]) * (bounds is not None)
        low, high = (_tails((total + extra * end) / (size + extra)) for end in bounds or (0, 0))
        value = float(np.mean(values))
        return Interval(value, min(float(low[0]), value), max(float(high[1]), value))

    def tables(self, repeats: Sequence[Predictions]) -> Floats:
        """Draws x true class x predicted class, of the average repeat."""
        k = repeats[0].scores.shape[2]
        cells = np.concatenate([p.truth * k + p.predicted[0] for p in repeats])
        patients = self._patient[np.concatenate([p.rows for p in repeats])]
        used, places = np.unique(cells, return_inverse=True)
        counts = np.bincount(patients * len(used) + places, minlength=self.count * len(used))
        tables = np.zeros((_DRAWS, k * k))
        tables[:, used] = self._weights @ counts.reshape(self.count, -1).astype(np.float32)
        return tables.reshape(-1, k, k) / len(repeats)

    def ends(self, function: Callable[[Floats], Floats], tables: Floats, by_class: bool) -> Floats:
        """The low and the high end of a function of confusion matrices.

        The added patient is spread over the tested classes; a function `by_class` gets one in each.
        """
        k = tables.shape[1]
        tested = tables[0].sum(axis=1, keepdims=True) > 0
        extra = self._extra[:, None, None] * self._samples_each / (1 if by_class else tested.sum())
        added = tested * (1 - np.eye(k)) / (k - 1), tested * np.eye(k)
        with np.errstate(all="ignore"):
            ends = np.array([_tails(function(tables + extra * each)) for each in added])
            # Noise alone raises a measure such as RCI: once in the estimate, and again in a draw.
            bias = function(tables).mean(axis=0) - function(tables.mean(axis=0)[None])[0]
        low = np.fmin(*ends[:, 0])
        low = np.maximum(low - 2 * np.fmax(bias, 0), np.minimum(low, 0))
        return np.array([low, np.fmax(*ends[:, 1])])

    def metric(
        self, metric: Metric, value: Floats, repeats: Sequence[Predictions], tables: Floats
    ) -> Floats:
        """The low and the high end of a metric whose estimate is `value`."""
        try:
            ends = self.ends(lambda t: metric.function(Tables(t)), tables, metric.by_class)  # type: ignore[arg-type]
        except AttributeError:
            # It needs more than the confusion matrix.
            ends = self.jackknife(metric, value, repeats)
        return np.array([np.minimum(ends[0], value), np.maximum(ends[1], value)])

    def jackknife(self, metric: Metric, value: Floats, repeats: Sequence[Predictions]) -> Floats:
        """Ends from the standard error that leaving out groups of patients gives.

        A share gets Korn and Graubard's interval, a loss one on the log scale. Most of a loss
        comes from confident errors, which a small cohort may lack, so its high end allows for one.
        """
        first = repeats[0]
        classes = np.zeros(self.count, np.intp)
        classes[self._patient[first.rows]] = first.truth
        groups = min(self.count, _JACKKNIFE_GROUPS)
        group = np.empty(self.count, np.intp)
        group[self._order[classes[self._order].argsort(kind="stable")]] = (
            np.arange(self.count) % groups
        )

        def without(left_out: int) -> Floats:
            kept = (p.take(group[self._patient[p.rows]] != left_out) for p in repeats[:_REPEATS])
            return np.asarray(np.mean([metric.value(p) for p in kept], axis=0))

        if groups < 2:
            return np.array([value, value]) * np.nan
        with np.errstate(all="ignore"):
            values = np.array([without(each) for each in range(groups)])
            values = np.where(np.isfinite(values), values, value)
            error = np.sqrt(self._inflation * (groups - 1) * values.var(axis=0))
            reach = stdtrit(groups - 1, 1 - TAIL) * error
            if not metric.greater_is_better and np.all(values > 0):
                error_cost = metric.value(_with_an_error(first)) - metric.value(first)
                high = value * np.exp(reach / value) + np.fmax(error_cost, 0) * self._samples_each
                return np.array([value * np.exp(-reach / value), high])
            if np.any(values < 0) or np.any(values > 1):
                return np.array([value - reach, value + reach])
            # A ranking is known no better than its smaller side, however many stand on the other.
            most = min(self.count, 2 * max(self.count - np.bincount(classes).max(), 1))
            size = np.where(error > 1e-12, np.fmin(value * (1 - value) / error**2, most), most)
        hits, misses = value * size, (1 - value) * size
        low = np.where(hits > 0, betaincinv(hits, misses + 1, TAIL), 0)
        return np.array([low, np.where(misses > 0, betaincinv(hits + 1, misses, 1 - TAIL), 1)])


def _with_an_error(predictions: Predictions) -> Predictions:
    """With one more sample: a copy of the one of median confidence, whose runner-up is right."""
    count = len(predictions.truth)
    typical = predictions.probabilities[0].max(axis=1).argsort()[count // 2]
    more = predictions.take(np.append(np.arange(count), typical))
    more.truth[-1] = more.scores[0, -1].argsort()[-2]
    return more


def _tails(draws: Floats) -> Floats:
    return np.quantile(draws, [TAIL, 1 - TAIL], axis=0)
