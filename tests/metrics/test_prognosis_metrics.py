"""The metrics of survival against scikit-survival, and those of a number against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn
from sksurv import metrics as sksurv
from sksurv.util import Surv

from gemsdx import Predictions
from gemsdx.outcomes.survival.head import Prognoses
from gemsdx_plugins.metrics import register_metrics

METRICS = {metric.name: metric.function for metric in register_metrics()}
HORIZONS = np.array([3.0, 6.5])


def prognoses(seed, folds=1, n=60):
    """With tied times, times of 0 and tied risks."""
    rng = np.random.default_rng(seed)
    risks, times = rng.normal(size=(2, n, 1)).round(1), rng.integers(0, 12, n) * 1.0
    events = rng.random(n) < 0.6
    events[times == times.max()] = True
    made = Prognoses(
        risks, times, np.arange(n) % folds, np.arange(n), events=events, horizons=HORIZONS
    )
    return made.stating(rng.random((2, n, 2)))


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_survival_metrics_equal_scikit_survival(seed):
    p = prognoses(seed)
    y, risk = Surv.from_arrays(p.events, p.truth), p.scores[1, :, 0]
    expected = {
        "c-index": sksurv.concordance_index_censored(p.events, p.truth, risk)[0],
        "uno-c-index": sksurv.concordance_index_ipcw(y, y, risk, tau=HORIZONS[-1])[0],
        "time-auc": sksurv.cumulative_dynamic_auc(y, y, risk, HORIZONS)[0].mean(),
        "brier": sksurv.brier_score(y, y, p.probabilities[1], HORIZONS)[1].mean(),
    }
    assert {name: METRICS[name](p)[1] for name in expected} == pytest.approx(expected)


def test_concordance_counts_pairs_within_a_fold():
    p = prognoses(0, folds=3)
    counts = np.sum(
        [
            sksurv.concordance_index_censored(p.events[own], p.truth[own], p.scores[0, own, 0])[1:4]
            for own in (p.fold == fold for fold in range(3))
        ],
        axis=0,
    )
    p.scores[:] += 10 * p.fold[:, None]
    assert METRICS["c-index"](p)[0] == pytest.approx((counts[0] + counts[2] / 2) / counts.sum())


def test_survival_metrics_are_undefined_without_events_or_with_failed_scores():
    p = prognoses(0)
    p.scores[1, 0] = np.nan
    assert np.isnan(METRICS["c-index"](p)).tolist() == [False, True]
    for name in ("c-index", "uno-c-index", "time-auc", "brier"):
        assert np.isnan(METRICS[name](p.take(~p.events))).all()


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_errors_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, rows = rng.normal(50, 9, 30), np.arange(30)
    scores = truth + rng.normal(0, 9, (2, 30))
    p = Predictions(scores[:, :, None], truth, rows % 3, rows)
    expected = {
        "r2": sklearn.r2_score(truth, scores[1]),
        "rmse": sklearn.root_mean_squared_error(truth, scores[1]),
        "mae": sklearn.mean_absolute_error(truth, scores[1]),
        "correlation": np.corrcoef(truth, scores[1])[0, 1],
    }
    assert {name: METRICS[name](p)[1] for name in expected} == pytest.approx(expected)
