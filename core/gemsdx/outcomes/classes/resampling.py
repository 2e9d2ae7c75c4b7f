"""Intervals for classes: a metric of the confusion matrix is resampled with that matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.trust.intervals import Resampler, tails


class Tables(NamedTuple):
    """Resampled confusion matrices, standing in for the `Predictions` of as many configurations."""

    confusion: Floats


class ClassResampler(Resampler):
    """Resamples the patients of a diagnosis."""

    def ends(self, metric: Metric, value: Floats, repeats: Sequence[Predictions]) -> Floats:
        def function(tables: Floats) -> Floats:
            return metric.function(Tables(tables))  # type: ignore[arg-type]

        try:
            with np.errstate(all="ignore"):
                function(repeats[0].confusion.astype(float))
        except AttributeError:
            # It needs more than the confusion matrix.
            return super().ends(metric, value, repeats)
        low, high = self.table_ends(function, repeats, metric.by_class)
        return np.array([np.minimum(low, value), np.maximum(high, value)])

    def _tables(self, repeats: Sequence[Predictions]) -> Floats:
        """Draws x true class x predicted class, of the average repeat."""
        k = repeats[0].scores.shape[2]
        cells = np.concatenate([p.truth * k + p.predicted[0] for p in repeats])
        patients = self._patient[np.concatenate([p.rows for p in repeats])]
        used, places = np.unique(cells, return_inverse=True)
        counts = np.bincount(patients * len(used) + places, minlength=self.count * len(used))
        tables = np.zeros((len(self._weights), k * k))
        tables[:, used] = self._weights @ counts.reshape(self.count, -1).astype(np.float32)
        return tables.reshape(-1, k, k) / len(repeats)

    def table_ends(
        self, function: Callable[[Floats], Floats], repeats: Sequence[Predictions], by_class: bool
    ) -> Floats:
        """The low and the high end of a function of confusion matrices.

        The added patient is spread over the tested classes; a function `by_class` gets one in each.
        """
        tables = self._tables(repeats)
        k = tables.shape[1]
        tested = tables[0].sum(axis=1, keepdims=True) > 0
        extra = self._extra[:, None, None] * self._samples_each / (1 if by_class else tested.sum())
        added = tested * (1 - np.eye(k)) / (k - 1), tested * np.eye(k)
        with np.errstate(all="ignore"):
            ends = np.array([tails(function(tables + extra * each)) for each in added])
            # Noise alone raises a measure such as RCI: once in the estimate, and again in a draw.
            bias = function(tables).mean(axis=0) - function(tables.mean(axis=0)[None])[0]
        low = np.fmin(*ends[:, 0])
        low = np.maximum(low - 2 * np.fmax(bias, 0), np.minimum(low, 0))
        return np.array([low, np.fmax(*ends[:, 1])])

    def _strata(self, predictions: Predictions) -> Ints:
        classes = np.zeros(self.count, np.intp)
        classes[self._patient[predictions.rows]] = predictions.truth
        return classes

    def _smaller_side(self, predictions: Predictions) -> int:
        return max(self.count - int(np.bincount(self._strata(predictions)).max()), 1)

    def _is_share(self, metric: Metric) -> bool:
        return True

    def _unseen_loss(self, metric: Metric, predictions: Predictions) -> float:
        """Most of a loss comes from confident errors, so the high end allows for one more."""
        cost = metric.value(_with_an_error(predictions)) - metric.value(predictions)
        return float(np.fmax(cost, 0) * self._samples_each)


def _with_an_error(predictions: Predictions) -> Predictions:
    """With one more sample: a copy of the one of median confidence, whose runner-up is right."""
    count = len(predictions.truth)
    typical = predictions.probabilities[0].max(axis=1).argsort()[count // 2]
    more = predictions.take(np.append(np.arange(count), typical))
    more.truth[-1] = more.scores[0, -1].argsort()[-2]
    return more
