"""The seven analyses of the companion study, and the permutation test.

Each is a generator: it yields the reruns that it needs, level by level, is sent their results,
and yields its finding. So the reruns of all of them run as one batch, and shared ones run once.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gemsdx.analyses.sensitivity import variants
from gemsdx.analyses.sensitivity.learning_curve import LearningCurve
from gemsdx.analyses.sensitivity.reruns import Performance, Rerun, Variant
from gemsdx.analyses.sensitivity.wilcoxon import signed_rank_test
from gemsdx.catalog.discovery import catalog
from gemsdx.contracts.hooks import Metric
from gemsdx.engine.plan import Plan

# A difference in a share that is too small to act on.
SLIGHT = 0.02
GENE_COUNTS = (10, 50, 100, 500, 1000, 5000)
COHORT_SHARES = (0.25, 0.4, 0.55, 0.7, 0.85)
TRAINING_SHARES = (0.4, 0.6, 0.8)
OWN, FIT = "this study", "inverse-power fit"

Series = dict[Any, list[float]]
ByLevel = dict[Any, list[Performance]]


@dataclass(frozen=True)
class Finding:
    """One plain sentence, and for the plot each series' values at each level of `axis`.

    `figures` are the numbers behind the sentence.
    """

    sentence: str
    axis: str = ""
    series: dict[str, Series] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Reference:
    """The undisturbed study, and how many searches to spend on each question.

    `baseline` has the metrics of a model that ignores the genes. Without `has_signal`, a trend is
    luck.
    """

    plan: Plan
    observed: Performance
    baseline: dict[str, float]
    has_signal: bool
    draws: int
    permutations: int

    @property
    def metric(self) -> str:
        """The study's metric, by which most analyses are judged."""
        return self.plan.metric.name

    @property
    def sign(self) -> int:
        """Turns a difference in the metric into a gain."""
        return 1 if self.plan.metric.greater_is_better else -1

    @property
    def slight(self) -> float:
        """A difference too small to act on. For a loss, it is a share of the baseline's."""
        return SLIGHT if self.sign > 0 else SLIGHT * self.baseline.get(self.metric, 1)

    @property
    def ranking(self) -> Metric:
        """A metric of pairs, such as AUC, whose chance level the classes' sizes do not move."""
        known = (catalog().find("metrics", name) for name in self.baseline)
        return next((metric for metric in known if metric.within_fold), self.plan.metric)

    def reruns(self, variant: Variant = variants.unchanged, level: Any = None) -> list[Rerun]:
        """A variant's draws at one level."""
        return [Rerun(variant, level, draw) for draw in range(self.draws)]

    def series(self, results: ByLevel, metric: str | None = None) -> Series:
        """A metric's values at the levels where it is defined."""
        name = metric or self.metric
        found = {k: [o.metrics[name] for o in v if name in o.metrics] for k, v in results.items()}
        return {level: values for level, values in found.items() if values}


Analysis = Generator[dict[Any, list[Rerun]] | Finding, ByLevel, None]
TOO_SMALL = Finding("This cohort is too small for this analysis.")


def means(series: Series) -> dict[Any, float]:
    """The mean at each level."""
    return {level: float(np.mean(values)) for level, values in series.items()}


def _permutation(reference: Reference) -> Analysis:
    reruns = [Rerun(variants.shuffled, number=n) for n in range(reference.permutations)]
    null = reference.series((yield {"shuffled": reruns})).get("shuffled")
    if not null:
        yield TOO_SMALL
        return
    observed = reference.observed.metrics[reference.metric]
    reached = sum(reference.sign * (value - observed) >= -1e-12 for value in null)
    p, chance = (reached + 1) / (len(null) + 1), float(np.mean(null))
    verdict = "is unlikely to be chance" if p <= 0.05 else "could be chance"
    if not reached and p > 0.05:
        verdict = "needs more permutations to be judged"
    yield Finding(
        f"The {reference.metric} of {observed:.3f} {verdict}: {reached} of {len(null)} searches "
        f"with shuffled outcomes did as well, and they averaged {chance:.3f} (p = {p:.2g}).",
        "outcomes",
        {reference.metric: {"shuffled": null, "real": [observed]}},
        {"p_value": p, "chance": chance},
    )


def _random_values(reference: Reference) -> Analysis:
    random = reference.reruns(variants.random_values)
    results = yield {"random": random, "real": reference.reruns()}
    judge, data = reference.ranking, reference.plan.data
    series, judged = reference.series(results), reference.series(results, judge.name).get("random")
    if len(mean := means(series)) < 2 or not judged or judge.name not in reference.baseline:
        yield TOO_SMALL
        return
    value, chance = float(np.mean(judged)), reference.baseline[judge.name]
    fewest = len(data.X) if data.outcome == "continuous" else np.bincount(data.codes).min()
    margin = max(0.05, 1.5 / np.sqrt(fewest * len(judged)))
    inflated = value > chance + margin if judge.greater_is_better else value < chance * (1 - margin)
    verdict = "no better than guessing, so the procedure does not invent performance"
    if inflated:
        verdict = (
            f"well beyond the {chance:.2g} of guessing, so a step of the study may be seeing the "
            "test samples"
        )
    change = f"{reference.metric} goes from {mean['real']:.3f} to {mean['random']:.3f}"
    if judge.name != reference.metric:
        change += f" and {judge.name} is {value:.3f}"
    yield Finding(
        f"With random values in place of the genes, {change}: {verdict}.",
        "values",
        {reference.metric: series},
        {judge.name: value, "inflated": float(inflated), **mean},
    )


def _rarity(reference: Reference) -> Analysis:
    data, positive = reference.plan.data, reference.plan.study.positive
    sizes, ranking = variants.stratum_sizes(data), reference.ranking.name
    # The class to detect, or else the smallest one that can lose three quarters of its patients.
    code = min(
        range(len(sizes)),
        key=lambda c: (
            str(data.classes[c]).casefold() != str(positive).casefold(),
            -min(sizes[c], 4 * variants.FEWEST),
            sizes[c],
        ),
    )
    counts = {max(variants.FEWEST, round(sizes[code] * share)) for share in (0.25, 0.5, 0.75)}
    wanted = {n: reference.reruns(variants.rarer, (code, n)) for n in sorted(counts)}
    results = yield wanted | {sizes[code]: reference.reruns()}
    found = {n: [float(o.by_class[code]) for o in v] for n, v in results.items()}
    found = {n: kept for n, v in found.items() if (kept := [s for s in v if s == s])}
    if len(mean := means(found)) < 2:
        yield TOO_SMALL
        return
    few, many = min(mean), max(mean)
    matters = mean[many] - mean[few] > 5 * SLIGHT
    yield Finding(
        f"Cutting the class '{data.classes[code]}' from {many} patients to {few} takes its "
        f"sensitivity from {mean[many]:.3f} to {mean[few]:.3f}, so "
        f"{'a rare class would often be missed' if matters else 'its rarity changes little'}.",
        f"patients of '{data.classes[code]}'",
        {"its sensitivity": found, ranking: reference.series(results, ranking)},
        {"sensitivity_rare": mean[few], "sensitivity_all": mean[many]},
    )


def _sample_size(reference: Reference) -> Analysis:
    wanted = {share: reference.reruns(variants.fewer_patients, share) for share in COHORT_SHARES}
    results = yield wanted | {1.0: reference.reruns()}
    by_size: ByLevel = {}
    for level in filter(None, results.values()):
        by_size.setdefault(round(np.mean([o.patients for o in level])), []).extend(level)
    series = dict(sorted(reference.series(by_size).items()))
    if len(series) < 4:
        yield TOO_SMALL
        return
    # Errors are distances from the metric's ideal: 1 for a share, 0 for a loss.
    ideal = max(1.0, *map(max, series.values())) if reference.sign > 0 else 0.0
    errors = reference.sign * (ideal - np.array(list(means(series).values())))
    curve, now = LearningCurve.fit(np.array(list(series), float), errors), max(series)
    fitted = {n: float(ideal - reference.sign * curve(n)) for n in (*series, 3 * now // 2, 2 * now)}
    buys = reference.sign * (fitted[2 * now] - fitted[now]) > reference.slight
    verdict = f"More patients would {'probably help' if buys else 'add little'}"
    if not reference.has_signal:
        verdict = "With no clear signal, what more patients would buy is a guess"
    yield Finding(
        f"{verdict}: the learning curve is "
        f"at {reference.metric} {fitted[now]:.3f} with these {now:,}, and points to "
        f"roughly {fitted[2 * now]:.2f} with {2 * now:,}.",
        "patients",
        {reference.metric: series, FIT: {n: [value] for n, value in fitted.items()}},
        {"now": fitted[now], "doubled": fitted[2 * now]} | curve._asdict(),
    )


def _gene_subsets(reference: Reference) -> Analysis:
    genes = len(reference.plan.data.genes)
    counts = [n for n in GENE_COUNTS if 2 * n <= genes] or range(1, genes // 2 + 1)
    wanted = {n: reference.reruns(variants.fewer_genes, n) for n in counts}
    series = reference.series((yield wanted | {genes: reference.reruns()}))
    if len(mean := means(series)) < 2 or genes not in mean:
        yield TOO_SMALL
        return
    falling = sorted(mean, reverse=True)
    enough = min(
        itertools.takewhile(
            lambda n: reference.sign * (mean[genes] - mean[n]) <= reference.slight, falling
        )
    )
    shown = falling[1] if enough == genes else enough
    verdict = "so the choice of genes matters" if enough == genes else "so the rest add little"
    if not reference.has_signal:
        verdict = "but with no clear signal that says little"
    yield Finding(
        f"Random sets of {shown:,} genes reach {reference.metric} {mean[shown]:.3f} against "
        f"{mean[genes]:.3f} with all {genes:,}, {verdict}.",
        "genes",
        {reference.metric: series},
        {"enough": enough},
    )


def _spread(reference: Reference, series: Series, what: str, axis: str) -> Finding:
    if len(mean := means(series)) < 2:
        return TOO_SMALL
    low, high = sorted(mean, key=mean.__getitem__)[:: len(mean) - 1]
    gap = mean[high] - mean[low]
    noise = np.sqrt(sum(np.var(series[k]) / max(len(series[k]) - 1, 1) for k in (low, high)))
    verdict = "matters" if gap > 2 * noise else "matters no more than the luck of the draw"
    return Finding(
        f"{what} {'matters little' if gap <= reference.slight else verdict}: {reference.metric} "
        f"ranges from {mean[low]:.3f} ({low}) to {mean[high]:.3f} ({high}).",
        axis,
        {reference.metric: series},
        {"range": gap},
    )


def _split_ratio(reference: Reference) -> Analysis:
    # One split tests few patients and costs little, so it gets more draws.
    results = yield {
        f"{100 * share:.0f}/{100 - 100 * share:.0f}": [
            Rerun(variants.split, share, draw) for draw in range(3 * reference.draws)
        ]
        for share in TRAINING_SHARES
    }
    yield _spread(reference, reference.series(results), "The train-test ratio", "train/test")


def _folds(reference: Reference) -> Analysis:
    results = yield {name: reference.reruns(variants.refolded, name) for name in variants.SCHEMES}
    what = "The way that folds are made"
    yield _spread(reference, reference.series(results), what, f"{variants.FOLDS} folds")


def _classifier_type(reference: Reference) -> Analysis:
    wanted = {k: reference.reruns(variants.other_classifier, k) for k in variants.CLASSIFIER_TYPES}
    results = yield {OWN: reference.reruns()} | wanted
    if len(mean := means(series := reference.series(results))) < 2:
        yield TOO_SMALL
        return
    hits = {kind: np.mean([o.by_patient for o in results[kind]], axis=0) for kind in mean}
    # The pairs are patients, since folds are not independent.
    ranked = sorted(mean, key=lambda kind: -reference.sign * mean[kind])
    p = {(a, b): signed_rank_test(hits[a] - hits[b]) for a, b in itertools.combinations(ranked, 2)}
    best = ranked[0]
    # Bonferroni's correction, since every pair was tested.
    adjusted = {kind: min(p[best, kind] * len(p), 1.0) for kind in ranked[1:]}
    others = ", ".join(f"{k} {mean[k]:.3f} (adjusted p = {v:.2g})" for k, v in adjusted.items())
    verdict = "matters" if min(adjusted.values()) < 0.05 else "makes no clear difference"
    yield Finding(
        f"The type of classifier {verdict} by the exact paired Wilcoxon test: {reference.metric} "
        f"is {mean[best]:.3f} for {best}, against {others}.",
        "classifier",
        {reference.metric: series},
        {f"p {a} against {b}": value for (a, b), value in p.items()},
    )


class Factor(NamedTuple):
    """An analysis with its title. Some ask a question that only classes have."""

    title: str
    analysis: Callable[[Reference], Analysis]
    needs_classes: bool = False


ANALYSES = {
    "permutation": Factor("Shuffled outcomes", _permutation),
    "random-values": Factor("Random values in place of the genes", _random_values),
    "class-rarity": Factor("Class rarity", _rarity, needs_classes=True),
    "sample-size": Factor("Sample size", _sample_size),
    "gene-subsets": Factor("Random gene subsets", _gene_subsets),
    "split-ratio": Factor("Train-test ratio", _split_ratio),
    "fold-construction": Factor("Fold construction", _folds),
    "classifier-type": Factor("Classifier type", _classifier_type, needs_classes=True),
}
