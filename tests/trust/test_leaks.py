"""Nothing said of a tested sample may depend on its diagnosis, or on the others in its fold."""

import numpy as np
import pytest

import gemsdx
from gemsdx.trust import covariates
from support import cohort

FOLDS = np.arange(60) % 5
GRID = {
    "normalizers": ["minmax", "quantile"],
    "selectors": {"name": "bw", "genes": [5, 20]},
    "classifiers": {"name": "svm-ovr", "kernel": "linear", "C": [0.1, 10]},
}


def said(data, study, monkeypatch):
    """For each fold: the calls, the selected genes and the covariate models' probabilities."""
    regress, regressed = covariates.regress, {}

    def recorded(plan, task):
        return regressed.setdefault((FOLDS[task[2].fold.test[0]], task[3]), regress(plan, task))

    with monkeypatch.context() as patch:
        patch.setattr(covariates, "regress", recorded)
        found = gemsdx.search(data, study).assessment
        assert found.covariates
    return [
        [
            *(part[FOLDS[found.rows] == fold][:3] * 1.0 for part in found.outer),
            found.fold_genes[fold].columns,
            *(regressed[fold, both].scores[:, :3] for both in (False, True)),
        ]
        for fold in range(5)
    ]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("fold", [0, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        GRID | {"positive": "type1", "sensitivity": 0.9},
        {"positive": "type0", "prevalence": 0.05, "design": {"outer": 5, "inner": 3}},
    ],
)
def test_a_fold_learns_nothing_from_its_test_samples(settings, fold, gaps, monkeypatch):
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 60)
    clinical = {"columns": {"age": age}, "covariates": ["age"]}
    data = cohort(60, 40, classes=2, effect=0.9, folds=FOLDS, **clinical)
    if gaps:
        data.X[::4, :3] = np.nan
    study = gemsdx.Study(**{"design": {"outer": 5}} | settings)
    before = said(data, study, monkeypatch)

    X, y, others = data.X.copy(), data.y.copy(), np.flatnonzero(fold == FOLDS)[3:]
    X[others] = rng.normal(30, 10, (len(others), 40))
    y[fold == FOLDS] = np.where(y[fold == FOLDS] == "type0", "type1", "type0")
    ages = np.where(np.isin(np.arange(60), others), 500, age)
    after = said(data.replace(X=X, y=y, columns={"age": ages}), study, monkeypatch)

    for old, new in zip(before[fold], after[fold], strict=True):
        np.testing.assert_allclose(new, old, rtol=1e-6, atol=1e-8)
    assert not np.allclose(before[1][1], after[1][1], atol=1e-3)
