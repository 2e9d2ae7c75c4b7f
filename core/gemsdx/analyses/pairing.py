"""Sorting runs into a table of methods by datasets, and refusing those that cannot be paired."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.errors import GemsError, listed

if TYPE_CHECKING:
    import pandas as pd

    from gemsdx.data.dataset import Dataset
    from gemsdx.result import Result


def fingerprints(data: Dataset) -> dict[str, str]:
    """A checksum of each sample's values that ignores the order of the genes."""
    sums = data.X.view(np.uint64).sum(axis=1).tolist()
    return {sample: f"{total:x}" for sample, total in zip(data.samples, sums, strict=True)}


@dataclass(frozen=True, eq=False)
class Contestant:
    """One classifier of one run.

    `study` is the run's resolved study as a dictionary; `path` and `fingerprints` describe its
    data; `predictions` has the columns sample, truth, prediction and group.
    """

    run: str
    classifier: str
    study: dict[str, Any]
    path: str | None
    fingerprints: dict[str, str]
    predictions: pd.DataFrame

    @classmethod
    def of(cls, result: Result, name: str) -> list[Contestant]:
        """Each classifier of a search."""
        if not result.folds:
            raise GemsError(f"{name} only built a model. Compare searches whose task is 'both'.")
        data, own = result.data, result.by_classifier
        groups = dict(zip(data.samples, data.patients.tolist(), strict=True))
        about = result.study.model_dump(), data.source.get("path"), fingerprints(data)
        tables = {k: (e if len(own) > 1 else result).predictions for k, e in own.items()}
        return [
            cls(name, k, *about, t.assign(group=t["sample"].map(groups))) for k, t in tables.items()
        ]

    @cached_property
    def diagnoses(self) -> dict[str, str]:
        """The tested samples and their true classes."""
        table = self.predictions
        return dict(sorted(zip(table["sample"], map(str, table["truth"]), strict=True)))

    @cached_property
    def values(self) -> frozenset[tuple[str, str]]:
        """The tested samples with their fingerprints: ids alone recur in unrelated cohorts."""
        return frozenset((sample, self.fingerprints[sample]) for sample in self.diagnoses)

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of its normalizers, of its selectors and of itself."""
        names = (dict.fromkeys(e["name"] for e in self.study[k]) for k in _EARLY_STAGES)
        return (*map(", ".join, names), self.classifier)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Everything else that its study says."""
        own = [entry for entry in self.study["classifiers"] if entry["name"] == self.classifier]
        general = {k: v for k, v in self.study.items() if not isinstance(v, list | dict)}
        values: dict[str, list[Any]] = defaultdict(list)
        for entry in (*own, *(e for k in _EARLY_STAGES for e in self.study[k])):
            for key, value in entry.items():
                values[key] += value if isinstance(value, list) else [value]
        values.update({key: [value] for key, value in (general | self.study["design"]).items()})
        return {k: _brief(v) for k, v in values.items() if k not in ("name", "task")}


_EARLY_STAGES = ("normalizers", "selectors")


def _brief(values: list[Any]) -> str:
    words = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    return "/".join(words) if len(words) < 7 else f"{words[0]}..{words[-1]} in {len(words)} steps"


def arrange(
    contestants: Sequence[Contestant], same_samples: bool
) -> dict[str, dict[str, Contestant]]:
    """Datasets by methods, with no cell empty."""
    found: dict[Hashable, list[Contestant]] = defaultdict(list)
    for each in contestants:
        found[tuple(each.diagnoses.items()), same_samples or each.values].append(each)
    cohorts = list(found.values())
    table = {
        name: dict(zip(methods, cohort, strict=True))
        for name, methods, cohort in zip(
            _dataset_names(cohorts), _method_names(cohorts), cohorts, strict=True
        )
    }
    for (name, one), (other, two) in itertools.permutations(table.items(), 2):
        first, second = next(iter(one.values())), next(iter(two.values()))
        if _same_cohort(first, second) or len(one) == len(two) == 1:
            raise _unpaired(first, second)
        if lacking := [method for method in one if method not in two]:
            raise _unpaired(
                one[lacking[0]],
                second,
                f" To pool datasets, run every method on each: {other} lacks {listed(lacking)}, "
                f"which {name} has.",
            )
    if len(contestants) < 2:
        raise GemsError(
            "One method is no comparison. Give more runs, or one with more classifiers."
        )
    return table


def _same_cohort(one: Contestant, two: Contestant) -> bool:
    """Whether two different tasks share samples, which would count twice if they were pooled."""
    return bool(one.values & two.values) and one.diagnoses != two.diagnoses


def _unpaired(one: Contestant, two: Contestant, more: str = "") -> GemsError:
    first, second = one.diagnoses, two.diagnoses
    remedy = "Run the methods on the same samples."
    if alone := sorted(first.keys() ^ second.keys()):
        how = f"only one of them tested {listed(alone, 4)}"
    elif changed := [sample for sample in first if first[sample] != second[sample]]:
        how = f"they give other diagnoses to {listed(changed, 4)}"
    else:
        how = "the ids and diagnoses agree, but not the values"
        remedy = "If they are the same samples measured in another way, add --same-samples."
    return GemsError(
        f"The runs {one.run} and {two.run} cannot be paired, because their samples differ: {how}. "
        f"{remedy}{more}"
    )


def _dataset_names(cohorts: list[list[Contestant]]) -> list[str]:
    paths = (Path(cohort[0].path or "data").name.removesuffix(".gz") for cohort in cohorts)
    return _numbered([Path(path).stem for path in paths])


def _method_names(cohorts: list[list[Contestant]]) -> list[list[str]]:
    """The shortest names that tell a dataset's methods apart and match them across datasets.

    A grid is resolved for each dataset, so a setting counts only if it differs within one.
    """
    everyone = [each for cohort in cohorts for each in cohort]
    shown = [i for i in (0, 1) if len({each.stages[i] for each in everyone}) > 1] + [2]
    telling: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for cohort in cohorts:
        for one, two in itertools.combinations(cohort, 2):
            if one.stages == two.stages:
                differing = one.settings.items() ^ two.settings.items()
                telling[one.stages] |= {key for key, _ in differing}

    def name(each: Contestant) -> str:
        details = [f"{k}={v}" for k, v in each.settings.items() if k in telling[each.stages]]
        stages = " > ".join(each.stages[i] for i in shown)
        return f"{stages} ({', '.join(details)})" if details else stages

    names = []
    for cohort in cohorts:
        counts = Counter(map(name, cohort))
        # Across datasets, runs have different names: only their order can match them.
        by_run = len(cohorts) == 1
        own = [
            f"{name(c)} [{c.run}]" if by_run and counts[name(c)] > 1 else name(c) for c in cohort
        ]
        names.append(_numbered(own))
    return names


def _numbered(names: list[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} #{names[: place + 1].count(name)}"
        for place, name in enumerate(names)
    ]
