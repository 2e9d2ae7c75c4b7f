"""Every built-in algorithm on the smallest and flattest cohorts.

Compiled loops check no bounds. After changing one, run this file with NUMBA_BOUNDSCHECK=1 and an
empty NUMBA_CACHE_DIR.
"""

import numpy as np
import pytest

import gemsdx
from gemsdx.catalog.discovery import catalog
from gemsdx_plugins.selectors.independence import FisherZ, make_slots

# These refuse, with a remedy, cohorts that lack reads, batches or a list of genes.
PARTICULAR = {"size-factors", "low-counts", "batch", "panel", "pathways", "housekeeping"}
STEPS = [
    (kind, {"name": name, "trees": 3} if name == "random-forest" else name, outcome)
    for kind in ("normalizers", "selectors", "classifiers")
    for name, plugin in catalog().plugins[kind].items()
    if name not in PARTICULAR
    for outcome in (plugin.outcomes or ["classes"])
]


def cohorts():
    rng = np.random.default_rng(0)
    for sizes, genes in (([2, 2], 3), ([5, 4, 2], 1), ([2] * 7, 17)):
        y = np.repeat(np.arange(len(sizes)), sizes)
        yield gemsdx.Dataset(rng.gamma(5, size=(len(y), genes)), y)
    gapped = rng.gamma(5, size=(10, 4))
    gapped[:, 0], gapped[1:, 1] = np.nan, np.nan
    for X in (gapped, np.zeros((10, 4))):
        yield gemsdx.Dataset(X, np.arange(10) % 2)


def prognoses(outcome):
    rng, events = np.random.default_rng(0), np.arange(24) % 4 > 0
    for X in (rng.gamma(5, size=(24, 1)), rng.gamma(5, size=(24, 40)), np.zeros((24, 4))):
        y = np.arange(24) // 3 / 2
        yield gemsdx.Dataset(
            X, y, outcome=outcome, events=events if outcome == "survival" else None
        )


@pytest.mark.parametrize(("kind", "entry", "outcome"), STEPS, ids=str)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_configuration_fails(kind, entry, outcome):
    plain = {"normalizers": "none", "selectors": "none", "classifiers": "knn"}
    if outcome != "classes":
        del plain["classifiers"]
    study = gemsdx.Study(design={"outer": 3}, **plain | {kind: entry})
    for data in cohorts() if outcome == "classes" else prognoses(outcome):
        result = gemsdx.search(data, study, threads=1)
        assert not result.failures
        assert np.isfinite(
            result.metrics["log-loss" if outcome == "classes" else result.study.metric]
        )


def test_hiton_has_room_for_a_test_on_two_samples():
    train = gemsdx.Plan(next(cohorts())).training_set(np.array([0, 2]))
    assert make_slots(FisherZ(train, 0.05, 3).against(None), 2).matrix.shape == (1, 1)
