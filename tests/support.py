"""Helpers that several test files share."""

import os
import types
from pathlib import Path

import numpy as np
import pytest

import gemsdx

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("GEMS_TEST_DATA", ROOT.parent / "shared" / "data"))


def shared(name):
    """The path of a public data file; where it is absent, the test skips or, in CI, fails."""
    path = SHARED / name
    if not path.exists():
        unavailable(f"needs the public data file {name}, which is not shipped (set GEMS_TEST_DATA)")
    return path


def unavailable(reason):
    """Skip for a missing browser, server or dataset on a user's machine, and fail in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def offered(kind, subject, **grid):
    """Offer an estimator, or a metric's function, as the plugin named `it`."""
    made = gemsdx.Metric("it", subject) if kind == "metrics" else gemsdx.Plugin("it", subject, grid)
    module = types.ModuleType("trial")
    setattr(module, f"register_{kind}", gemsdx.hookimpl(lambda: [made]))
    return gemsdx.registered(module)


def cohort(n=45, genes=80, classes=3, effect=1.5, seed=0, **extra):
    """Gaussian genes on unequal scales; five genes mark each class."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(n) % classes)
    X = rng.normal(size=(n, genes))
    for c in range(classes):
        X[codes == c, 5 * c : 5 * c + 5] += effect
    X = X * rng.uniform(0.5, 2, genes) + rng.uniform(6, 10, genes)
    return gemsdx.Dataset(X, np.array([f"type{c}" for c in codes]), **extra)
