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

    def fixed(self, decimals: int = 3) -> str:
        """For a sentence, as a plain number."""
        value, low, high = (digits(each, decimals) for each in self)
        return f"{value} (95% interval {low} to {high})"


def digits(value: float, decimals: int = 3) -> str:
    """A number of any size. A large one has fewer `decimals`."""
    if 1e-12 < abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:z,.{decimals if abs(value) < 10 else 1}f}"


class Resampler:
    """Rubin's Bayesian bootstrap of patients, each of whom brings all samples and all repeats.

    A plain bootstrap of a cohort with no errors claims certainty. So the lower end is drawn with
    one more patient who is wrong, and the upper end with one who is right. For a plain test
    set, that is exactly the interval of Clopper and Pearson.
    """

    # Patients who train each other's models err together, which adds to the variance. Without this
    # factor, simulated 95% intervals cover only 90%.
    crossed_inflation = 1.5

    def __init__(self, patients: Ints, rows: Ints, seed: int, crossed: bool = True) -> None:
        """`patients` numbers the dataset's samples, and `rows` are those that were tested.

        They are `crossed` if they also trained each other's models, as in cross-validation.
        """
        names, places = np.unique(patients[rows], return_inverse=True)
        self.count, self._patient = min(len(names), _UNITS), np.zeros(len(patients), np.intp)
        self._patient[rows] = places % _UNITS
        rng = np.random.default_rng(seed)
        self._inflation = self.crossed_inflation if crossed else 1.0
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
        low, high = (tails((total + extra * end) / (size + extra)) for end in bounds or (0, 0))
        value = float(np.mean(values))
        return Interval(value, min(float(low[0]), value), max(float(high[1]), value))

    def interval(self, metric: Metric, repeats: Sequence[Predictions]) -> Interval:
        """A metric's mean over the repeats, with its interval."""
        value = mean_value(metric, repeats)
        return Interval(float(value), *self.ends(metric, value, repeats).tolist())

    def ends(self, metric: Metric, value: Floats, repeats: Sequence[Predictions]) -> Floats:
        """The low and the high end of a metric whose estimate is `value`, by the jackknife.

        A ranking gets Korn and Graubard's interval. A loss gets one on the log scale, as does the
        distance from 1 of a metric that ends there.
        """
        values, error, quantile = self._jackknife(lambda kept: mean_value(metric, kept), repeats)
        reach = quantile * error
        with np.errstate(all="ignore"):
            if not metric.greater_is_better and np.all(values > 0):
                high = value * np.exp(reach / value) + self._unseen_loss(metric, repeats[0])
                ends = value * np.exp(-reach / value), high
            elif np.all((values >= 0) & (values <= 1)) and self._is_share(metric):
                # A ranking is known no better than its smaller side, however large the other.
                most = min(self.count, 2 * self._smaller_side(repeats[0]))
                size = np.where(error > 1e-12, np.fmin(value * (1 - value) / error**2, most), most)
                hits, misses = value * size, (1 - value) * size
                low = np.where(hits > 0, betaincinv(hits, misses + 1, TAIL), 0)
                ends = low, np.where(misses > 0, betaincinv(hits + 1, misses, 1 - TAIL), 1)
            elif np.all(values < 1):
                factor = np.exp(reach / (1 - value))
                ends = 1 - (1 - value) * factor, 1 - (1 - value) / factor
            else:
                ends = value - reach, value + reach
        return np.array([np.minimum(ends[0], value), np.maximum(ends[1], value)])

    def gain(
        self, metric: Metric, before: Sequence[Predictions], after: Sequence[Predictions]
    ) -> Interval:
        """How much better `after` is on the same patients. Above zero is better."""

        def difference(*both: Sequence[Predictions]) -> Floats:
            change = mean_value(metric, both[1]) - mean_value(metric, both[0])
            return change if metric.greater_is_better else -change

        _, error, quantile = self._jackknife(difference, before, after)
        # Two models that agree on every patient here may differ on the next.
        reach = float(quantile * np.hypot(error, 1 / self.count if metric.share else 0))
        value = float(difference(before, after))
        return Interval(value, value - reach, value + reach)

    def _jackknife(
        self, statistic: Callable[..., Floats], *models: Sequence[Predictions]
    ) -> tuple[Floats, Floats, float]:
        """The statistic without each group of patients, its standard error, and Student's t."""
        groups = min(self.count, _JACKKNIFE_GROUPS)
        order = self._order[self._strata(models[0][0])[self._order].argsort(kind="stable")]
        group = np.empty(self.count, np.intp)
        group[order] = np.arange(self.count) % groups

        def without(left_out: int, repeats: Sequence[Predictions]) -> list[Predictions]:
            return [p.take(group[self._patient[p.rows]] != left_out) for p in repeats[:_REPEATS]]

        values = np.array([statistic(*(without(g, m) for m in models)) for g in range(groups)])
        if not np.isfinite(values).all():
            values = np.where(np.isfinite(values), values, statistic(*models))
        error = np.sqrt(self._inflation * (groups - 1) * values.var(axis=0))
        return values, error if groups > 1 else error * np.nan, stdtrit(groups - 1, 1 - TAIL)

    def _strata(self, predictions: Predictions) -> Ints:
        """For each patient, what the jackknife's groups must be alike in."""
        strata = np.zeros(self.count, np.intp)
        strata[self._patient[predictions.rows]] = predictions.events
        return strata

    def _smaller_side(self, predictions: Predictions) -> int:
        return max(int(self._strata(predictions).sum()), 1)

    def _is_share(self, metric: Metric) -> bool:
        return metric.share or metric.within_fold

    def _unseen_loss(self, metric: Metric, predictions: Predictions) -> float:
        """What an error of a kind that a small cohort may lack would add to a loss."""
        return 0.0


def mean_value(metric: Metric, repeats: Sequence[Predictions]) -> Floats:
    """A metric of one configuration, averaged over the repeats. NaN where it is undefined."""
    with np.errstate(all="ignore"):
        return np.asarray(np.mean([metric.value(each) for each in repeats], axis=0))


def tails(draws: Floats) -> Floats:
    """The two ends of the middle 95% of some draws."""
    return np.quantile(draws, [TAIL, 1 - TAIL], axis=0)
