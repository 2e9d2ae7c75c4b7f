"""Metrics of a predicted number, for every configuration at once."""

from __future__ import annotations

import numpy as np

from gemsdx import Floats, Predictions


def _errors(predictions: Predictions) -> Floats:
    return np.asarray(predictions.scores[:, :, 0] - predictions.truth)


def rmse(predictions: Predictions) -> Floats:
    """The root of the mean squared error."""
    return np.asarray(np.sqrt(np.mean(_errors(predictions) ** 2, axis=1)))


def mae(predictions: Predictions) -> Floats:
    """The mean absolute error."""
    return np.asarray(np.mean(np.abs(_errors(predictions)), axis=1))


def r2(predictions: Predictions) -> Floats:
    """The share of the variance that is explained; below 0 where the mean would do better."""
    variance = predictions.truth.var() if np.ptp(predictions.truth) else np.nan
    return np.asarray(1 - np.mean(_errors(predictions) ** 2, axis=1) / variance)


def correlation(predictions: Predictions) -> Floats:
    """Pearson's, between the predicted and the true values; 0 if all predictions are the same."""
    scores, truth = predictions.scores[:, :, 0], predictions.truth
    product = (scores - scores.mean(axis=1, keepdims=True)) @ (truth - truth.mean()) / len(truth)
    spread = np.where(np.ptp(scores, axis=1) == 0, np.inf, scores.std(axis=1))
    return np.asarray(product / spread / (truth.std() if np.ptp(truth) else np.nan))
