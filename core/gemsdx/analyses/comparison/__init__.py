"""Methods by datasets, with the thesis's permutation test against the best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gemsdx.analyses.comparison import swaps
from gemsdx.analyses.comparison.pairing import arrange
from gemsdx.analyses.comparison.tested import TestedMethod, held_out
from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.discovery import catalog
from gemsdx.contracts.hooks import Metric
from gemsdx.engine.search import Search
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed, setting, suggestion

MAX_PERMUTATIONS = 1_000_000
# Swaps are tried this many samples at a time, which bounds the memory that their scores take.
_BATCH = 2**18


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    table : pandas.DataFrame
        The `metric` of each method, best first, on each dataset.
    tests : pandas.DataFrame
        Each method's `mean` over the datasets, that mean `pooled` with weights by their samples,
        the one-sided `p_value` against the best, and `p_adjusted`, which allows for the best having
        been picked after the fact.
    """

    metric: str
    table: pd.DataFrame
    tests: pd.DataFrame
    patients: int
    permutations: int

    @property
    def best(self) -> str:
        """The method with the best mean."""
        return str(self.table.index[0])

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        worse = list(self.tests.index[self.tests["p_adjusted"] < 0.05])
        start = f"{self.best} has the best mean {self.metric}"
        if not worse:
            return f"{start}, but with {self.patients:,} patients its lead could be chance."
        if len(worse) == len(self.tests) - 1:
            return f"{start}, and its lead is more than chance (adjusted p < 0.05)."
        return f"{start}; its lead is more than chance (adjusted p < 0.05) over {'; '.join(worse)}."

    def to_dict(self) -> dict[str, Any]:
        """All of it, as JSON holds it."""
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
    results: Sequence[Search | TestedMethod] | Search,
    *,
    metric: str | None = None,
    permutations: int = 10_000,
    seed: int = 0,
    same_samples: bool = False,
) -> Comparison:
    """Compare searches on one dataset or many, with a permutation test against the best.

    Parameters
    ----------
    results : Result or list of Result
        One with several classifiers contributes each. Every dataset needs every method.
    metric : str, optional
        Any installed metric with one value. By default, the default study's for the outcome.
    permutations : int
        How many times two methods' predictions are exchanged at random, patient by patient.
    seed : int
        Seeds those exchanges.
    same_samples : bool
        Pair searches whose sample ids and outcomes agree, though their values differ.

    Returns
    -------
    Comparison
        Its `table` of methods by datasets, its `tests`, the `best` method and a `sentence`.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> study = gemsdx.Study(classifiers=["ridge", "knn"], design={"outer": 3})
    >>> comparison = gemsdx.compare([gemsdx.search(cohort(40, 50), study)], metric="auc")
    >>> sorted(comparison.table.index)
    ['knn', 'ridge']
    """
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise GemsError(f"Ask for 1 to {MAX_PERMUTATIONS:,} with {setting('permutations')}.")
    runs = [results] if isinstance(results, Search) else results
    tested = [each for number, run in enumerate(runs, 1) for each in _methods_of(run, number)]
    datasets = arrange(tested, same_samples)
    judge = _metric(metric, tested)
    sign, methods = 1 if judge.greater_is_better else -1, list(next(iter(datasets.values())))
    rows = [[own[method] for method in methods] for own in datasets.values()]
    values = np.array([[each.metrics[judge.name] for each in row] for row in rows])
    order = (-sign * values.mean(axis=0).round(12)).argsort(kind="stable")

    patients, p = _patients(rows), np.full(len(methods), np.nan)
    for other in order[1:]:
        leads = [swaps.lead(judge, row[order[0]], row[other]) for row in rows]
        p[other] = _permutation_test(leads, patients, sign, permutations, seed)
    columns = {
        "mean": values.mean(axis=0),
        "pooled": np.average(values, axis=0, weights=[len(own) for own in patients]),
        "p_value": p,
        # Any ordered pair of methods could have been the one that was tested (Bonferroni).
        "p_adjusted": np.minimum(p * len(methods) * (len(methods) - 1), 1),
    }
    table, tests = pd.DataFrame(values.T, methods, list(datasets)), pd.DataFrame(columns, methods)
    count = int(max(map(np.max, patients))) + 1
    return Comparison(judge.name, table.iloc[order], tests.iloc[order], count, permutations)


def _methods_of(run: Search | TestedMethod, number: int) -> list[TestedMethod]:
    if isinstance(run, TestedMethod):
        return [run]
    if not isinstance(run, Search):
        raise GemsError("Give the results of gemsdx.search or gemsdx.run, in a list.")
    name = getattr(run, "name", None) or f"#{number}"
    about = run.study.model_dump(), run.data.provenance.path
    return TestedMethod.each_of(name, *about, held_out(run))


def _metric(name: str | None, tested: list[TestedMethod]) -> Metric:
    outcome, *others = sorted({each.stored["outcome"] for each in tested})
    if others:
        raise GemsError(f"Runs of different outcomes ({outcome}, {others[0]}) cannot be compared.")
    name = (name or Study(preset="default").suited(outcome).metric).strip().lower()
    installed = catalog().plugins["metrics"]
    offered = [k for k, v in installed.items() if outcome in v.outcomes and not v.by_class]
    if name not in offered:
        raise GemsError(f"These runs cannot be compared by '{name}'. {suggestion(name, offered)}")
    metric: Metric = installed[name]
    for each in tested:
        if metric.name not in each.metrics:
            alone = ""
            if len(each.stored["classifiers"]) > 1:
                alone = " A metric of probabilities needs a run for each classifier."
            raise GemsError(
                f"The run {each.run} has no {name} for {each.classifier}.{alone} Choose the "
                f"{setting('metric')} from: {listed(each.metrics, 30)}."
            )
    return metric


def _permutation_test(
    leads: list[swaps.Lead], patients: list[Ints], sign: int, permutations: int, seed: int
) -> float:
    """The chance of a lead at least as large. A dataset's weight is its number of samples."""
    rng, count = np.random.default_rng(seed), max(map(np.max, patients)) + 1

    def total(swapped: Any) -> Floats:
        each = zip(leads, patients, strict=True)
        return np.asarray(sign * sum(len(own) * lead(swapped[:, own]) for lead, own in each))

    observed, reached = total(np.zeros((1, count), bool))[0], 0
    step = max(1, _BATCH // max(map(len, patients)))
    for start in range(0, permutations, step):
        swapped = rng.integers(2, size=(min(step, permutations - start), count), dtype=bool)
        # Where the metric is undefined, the doubt counts against the lead.
        reached += int(np.sum(~(total(swapped) < observed - 1e-9 * max(1, abs(observed)))))
    return (1 + reached) / (1 + permutations)


def _patients(datasets: list[list[TestedMethod]]) -> list[Ints]:
    """For each dataset, its samples' patients. Samples that any run grouped are swapped together.

    So are the datasets that have the same ids and outcomes, which may be the same patients.
    """
    nodes: dict[Any, int] = {}
    samples: list[list[int]] = []
    links: list[tuple[int, int]] = []
    for methods in datasets:
        place = nodes.setdefault(tuple(methods[0].outcomes.items()), len(nodes))
        samples.append([nodes.setdefault((place, s), len(nodes)) for s in methods[0].outcomes])
        for each in methods:
            groups = [nodes.setdefault((each, g), len(nodes)) for g in each.column("patients")]
            links += zip(samples[-1], groups, strict=True)
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(nodes),) * 2)
    components = connected_components(graph, directed=False)[1]
    numbers = np.unique(components[np.concatenate(samples)], return_inverse=True)[1]
    return np.split(numbers, np.cumsum([len(own) for own in samples])[:-1])
