"""Methods by datasets, with the thesis's permutation test against the best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gemsdx.analyses.pairing import Contestant, arrange
from gemsdx.arrays import Floats, Ints
from gemsdx.errors import GemsError, suggestion

if TYPE_CHECKING:
    from gemsdx.result import Result

METRICS = ("accuracy", "balanced-accuracy")
MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """`table` is methods, best first, by datasets.

    `tests` has each method's `mean` over the datasets, its value `pooled` over their samples, the
    thesis's one-sided `p_value` against the best, and `p_adjusted`, which allows for the best
    having been picked after the fact.
    """

    metric: str
    table: pd.DataFrame
    tests: pd.DataFrame
    patients: int
    permutations: int

    @property
    def best(self) -> str:
        """The method with the highest mean."""
        return str(self.table.index[0])

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        worse = list(self.tests.index[self.tests["p_adjusted"] < 0.05])
        start = f"{self.best} has the highest mean {self.metric}"
        if not worse:
            return f"{start}, but with {self.patients:,} patients its lead could be chance."
        if len(worse) == len(self.tests) - 1:
            return f"{start}, and its lead is more than chance (adjusted p < 0.05)."
        return f"{start}; its lead is more than chance (adjusted p < 0.05) over {'; '.join(worse)}."

    def to_dict(self) -> dict[str, Any]:
        """As `gems compare --json` prints it."""
        tests = self.tests.astype(object).where(self.tests.notna(), None).to_dict("index")
        return {
            "metric": self.metric,
            "best": self.best,
            "sentence": self.sentence,
            "patients": self.patients,
            "permutations": self.permutations,
            "datasets": list(self.table.columns),
            "methods": [
                {"method": method, "scores": scores.to_dict(), **tests[method]}
                for method, scores in self.table.iterrows()
            ],
        }


def compare(
    results: Sequence[Result | Contestant],
    *,
    metric: str = "accuracy",
    permutations: int = 10_000,
    seed: int = 0,
    same_samples: bool = False,
) -> Comparison:
    """Compare searches on one dataset or many. One with several classifiers contributes each.

    `same_samples` pairs searches whose sample ids and diagnoses agree though their values differ.
    """
    metric = metric.strip().lower()
    if metric not in METRICS:
        raise GemsError(f"Methods cannot be compared by '{metric}'. {suggestion(metric, METRICS)}")
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise GemsError(f"Ask for between 1 and {MAX_PERMUTATIONS:,} permutations.")
    contestants: list[Contestant] = []
    for number, each in enumerate(results, 1):
        if isinstance(each, Contestant):
            contestants.append(each)
        else:
            contestants += Contestant.of(each, each.name or f"#{number}")
    cohorts = arrange(contestants, same_samples)
    methods = list(next(iter(cohorts.values())))
    credit = {
        name: np.column_stack([_credit(cohort[method], metric) for method in methods])
        for name, cohort in cohorts.items()
    }
    table = pd.DataFrame({name: each.mean(axis=0) for name, each in credit.items()}, methods)
    means = table.mean(axis=1).to_numpy()
    order = (-means.round(12)).argsort(kind="stable")

    pooled = np.concatenate(list(credit.values()))
    patients = _patients([list(cohort.values()) for cohort in cohorts.values()])
    leads = np.zeros((patients.max() + 1, len(methods)))
    np.add.at(leads, patients, pooled[:, [order[0]]] - pooled)
    p = permutation_test(leads, permutations, seed)
    p[order[0]] = np.nan
    # Any ordered pair of methods could have been the one that was tested (Bonferroni).
    adjusted = np.minimum(p * len(methods) * (len(methods) - 1), 1)
    columns = {"mean": means, "pooled": pooled.mean(axis=0), "p_value": p, "p_adjusted": adjusted}
    tests = pd.DataFrame(columns, methods)
    return Comparison(metric, table.iloc[order], tests.iloc[order], len(leads), permutations)


def permutation_test(leads: Floats, permutations: int = 10_000, seed: int = 0) -> Floats:
    """For each column of patients x methods, the chance of a total lead at least as large.

    Swapping two methods' outcomes for a patient flips the sign of that patient's lead, so the
    total is as large exactly when the swapped leads sum to no more than zero.
    """
    rng = np.random.default_rng(seed)
    reached = []
    step = max(1, 2**22 // len(leads))
    for start in range(0, permutations, step):
        swapped = rng.integers(2, size=(min(step, permutations - start), len(leads)), dtype=bool)
        reached.append((swapped @ leads <= 1e-9).sum(axis=0))
    return np.asarray((1 + np.sum(reached, axis=0)) / (1 + permutations), np.float64)


def _credit(contestant: Contestant, metric: str) -> Floats:
    """For each sample, the share of repeats that got it right, weighted as the metric would."""
    table, diagnoses = contestant.predictions, contestant.diagnoses
    hits = (table["truth"] == table["prediction"]).groupby(table["sample"].to_numpy()).mean()
    credit = np.asarray(hits.loc[list(diagnoses)], np.float64)
    if metric == "accuracy":
        return credit
    _, codes, sizes = np.unique(list(diagnoses.values()), return_inverse=True, return_counts=True)
    return credit * len(codes) / (len(sizes) * sizes[codes])


def _patients(cohorts: list[list[Contestant]]) -> Ints:
    """A number for each pooled sample. Samples that any run grouped are swapped together.

    So are the datasets that have the same ids and diagnoses, which may be the same patients.
    """
    nodes: dict[Any, int] = {}
    samples, links = [], []
    for cohort in cohorts:
        place = nodes.setdefault(tuple(cohort[0].diagnoses.items()), len(nodes))
        samples += [nodes.setdefault((place, s), len(nodes)) for s in cohort[0].diagnoses]
        for each in cohort:
            pairs = set(zip(each.predictions["sample"], each.predictions["group"], strict=True))
            links += [(nodes[place, s], nodes.setdefault((each, g), len(nodes))) for s, g in pairs]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(nodes),) * 2)
    components = connected_components(graph, directed=False)[1]
    return np.unique(components[samples], return_inverse=True)[1]
