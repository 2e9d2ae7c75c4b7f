"""Sorting runs into a table of methods by datasets, and refusing those that cannot be paired."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from gemsdx.analyses.comparison.tested import TestedMethod
from gemsdx.errors import GemsError, listed, setting


def arrange(
    tested: Sequence[TestedMethod], same_samples: bool
) -> dict[str, dict[str, TestedMethod]]:
    """Datasets by methods, with no cell empty."""
    found: dict[Hashable, list[TestedMethod]] = defaultdict(list)
    for each in tested:
        found[tuple(each.outcomes.items()), same_samples or each.values].append(each)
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
    if len(tested) < 2:
        raise GemsError(
            "One method is no comparison. Give more runs, or one with more classifiers."
        )
    return table


def _same_cohort(one: TestedMethod, two: TestedMethod) -> bool:
    """Whether two different tasks share samples, which would count twice if they were pooled."""
    return bool(one.values & two.values) and one.outcomes != two.outcomes


def _unpaired(one: TestedMethod, two: TestedMethod, more: str = "") -> GemsError:
    first, second = one.outcomes, two.outcomes
    remedy = "Run the methods on the same samples."
    if alone := sorted(first.keys() ^ second.keys()):
        how = f"only one of them tested {listed(alone, 4)}"
    elif changed := [sample for sample in first if first[sample] != second[sample]]:
        how = f"they give other outcomes to {listed(changed, 4)}"
    else:
        how = "the ids and outcomes agree, but not the values"
        remedy = (
            "If they are the same samples measured in another way, say so with "
            f"{setting('same_samples', True)}."
        )
    return GemsError(
        f"The runs {one.run} and {two.run} cannot be paired, because their samples differ: {how}. "
        f"{remedy}{more}"
    )


def _dataset_names(cohorts: list[list[TestedMethod]]) -> list[str]:
    paths = (Path(cohort[0].path or "data").name.removesuffix(".gz") for cohort in cohorts)
    return _numbered([Path(path).stem for path in paths])


def _method_names(cohorts: list[list[TestedMethod]]) -> list[list[str]]:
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

    def name(each: TestedMethod) -> str:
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
