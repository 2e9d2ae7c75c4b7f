"""Logistic regression on a few terms, which the genes are compared with."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.predictions import calibrated
from gemsdx.engine.plan import Plan
from gemsdx.outcomes.classes.operating import Head
from gemsdx.trust.covariates import Regression

# The gene model's probabilities are cut here, so that one sure mistake cannot set their weight.
_LEAST = 1e-6


def _fit(plan: Plan, rows: Ints, terms: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    codes, scores = plan.data.codes[rows], np.full((len(terms), plan.target.width), -np.inf)
    known = np.unique(codes)
    if len(known) == 1:
        scores[:, known] = 0
    else:
        fitted = LogisticRegression(solver="newton-cg").fit(terms[: len(rows)], codes)
        scores[:, known] = fitted.predict_log_proba(terms)
    return scores


def _evidence(scores: Floats, head: Head, n: int) -> Floats:
    logs = np.log(np.maximum(calibrated(scores, head.inverse_temperature), _LEAST))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _uncalibrated(head: Head) -> Head:
    return head._replace(inverse_temperature=1.0)


LOGISTIC = Regression("logistic regression", _fit, _evidence, _uncalibrated)
