"""The seven analyses of the companion study, and the permutation test.

Each is a generator: it yields the trials that it needs, level by level, is sent their outcomes,
and yields its finding. So the trials of all of them run as one batch, and shared ones run once.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import wilcoxon

from gemsdx.analyses import variants
from gemsdx.analyses.curve import Curve
from gemsdx.analyses.trials import Outcome, Trial, Variant
from gemsdx.engine.plan import Plan

# A difference in a metric that is too small to act on.
SLIGHT = 0.02
GENE_COUNTS = (10, 50, 100, 500, 1000, 5000)
COHORT_SHARES = (0.25, 0.4, 0.55, 0.7, 0.85)
TRAINING_SHARES = (0.4, 0.6, 0.8)
OWN, FIT = "this study", "inverse-power fit"

Series = dict[Any, list[float]]
Outcomes = dict[Any, list[Outcome]]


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
class Bench:
    """The user's plan with its `observed` outcome, and how many searches to spend."""

    plan: Plan
    observed: Outcome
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
    def has_signal(self) -> bool:
        """Whether the AUC is two standard errors above guessing, without which trends are luck."""
        patients, classes = self.plan.data.patients.max() + 1, len(self.plan.data.classes)
        error = np.sqrt(classes / (6 * patients * (classes - 1)))
        return bool(self.observed.metrics.get("auc", 1) > 0.5 + 2 * error)

    def trials(self, variant: Variant = variants.unchanged, level: Any = None) -> list[Trial]:
        """A variant's draws at one level."""
        return [Trial(variant, level, draw) for draw in range(self.draws)]

    def series(self, outcomes: Outcomes, metric: str | None = None) -> Series:
        """A metric's values at the levels where it is defined."""
        name = metric or self.metric
        found = {k: [o.metrics[name] for o in v if name in o.metrics] for k, v in outcomes.items()}
        return {level: values for level, values in found.items() if values}


Analysis = Generator[dict[Any, list[Trial]] | Finding, Outcomes, None]
TOO_SMALL = Finding("This cohort is too small for this analysis.")


def means(series: Series) -> dict[Any, float]:
    """The mean at each level."""
    return {level: float(np.mean(values)) for level, values in series.items()}


def _permutation(bench: Bench) -> Analysis:
    trials = [Trial(variants.shuffled, number=n) for n in range(bench.permutations)]
    null = bench.series((yield {"shuffled": trials})).get("shuffled")
    if not null:
        yield TOO_SMALL
        return
    observed = bench.observed.metrics[bench.metric]
    reached = sum(bench.sign * (value - observed) >= -1e-12 for value in null)
    p, chance = (reached + 1) / (len(null) + 1), float(np.mean(null))
    verdict = "is unlikely to be chance" if p <= 0.05 else "could be chance"
    if not reached and p > 0.05:
        verdict = "needs more permutations to be judged"
    yield Finding(
        f"The {bench.metric} of {observed:.3f} {verdict}: {reached} of {len(null)} searches with "
        f"shuffled diagnoses did as well, and they averaged {chance:.3f} (p = {p:.2g}).",
        "diagnoses",
        {bench.metric: {"shuffled": null, "real": [observed]}},
        {"p_value": p, "chance": chance},
    )


def _random_values(bench: Bench) -> Analysis:
    outcomes = yield {"random": bench.trials(variants.random_values), "real": bench.trials()}
    series, aucs = bench.series(outcomes), bench.series(outcomes, "auc").get("random")
    if len(mean := means(series)) < 2 or not aucs:
        yield TOO_SMALL
        return
    # Chance is 0.5 for AUC whatever the classes' sizes, which holds for no other metric.
    auc, rarest = float(np.mean(aucs)), np.bincount(bench.plan.data.codes).min()
    inflated = auc > 0.5 + max(0.05, 1.5 / np.sqrt(rarest * len(aucs)))
    verdict = (
        "well above the 0.5 of guessing, so a step of the study may be seeing the test samples"
        if inflated
        else "as guessing would give, so the procedure does not invent performance"
    )
    other = f"{bench.metric} goes from {mean['real']:.3f} to {mean['random']:.3f} and "
    yield Finding(
        f"With random values in place of the genes, {other * (bench.metric != 'auc')}"
        f"AUC is {auc:.3f}, {verdict}.",
        "values",
        {bench.metric: series},
        {"auc": auc, "inflated": float(inflated), **mean},
    )


def _rarity(bench: Bench) -> Analysis:
    data, positive = bench.plan.data, bench.plan.study.positive
    sizes = [len(variants.holders(data, code)) for code in range(len(data.classes))]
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
    wanted = {n: bench.trials(variants.rarer, (code, n)) for n in sorted(counts)}
    outcomes = yield wanted | {sizes[code]: bench.trials()}
    found = {n: [float(o.sensitivities[code]) for o in v] for n, v in outcomes.items()}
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
        {"its sensitivity": found, "auc": bench.series(outcomes, "auc")},
        {"sensitivity_rare": mean[few], "sensitivity_all": mean[many]},
    )


def _sample_size(bench: Bench) -> Analysis:
    wanted = {share: bench.trials(variants.fewer_patients, share) for share in COHORT_SHARES}
    outcomes = yield wanted | {1.0: bench.trials()}
    by_size: Outcomes = {}
    for level in filter(None, outcomes.values()):
        by_size.setdefault(round(np.mean([len(o.hits) for o in level])), []).extend(level)
    series = dict(sorted(bench.series(by_size).items()))
    if len(series) < 4:
        yield TOO_SMALL
        return
    # Errors are distances from the metric's ideal: 1 for a share, 0 for a loss.
    ideal = max(1.0, *map(max, series.values())) if bench.sign > 0 else 0.0
    errors = bench.sign * (ideal - np.array(list(means(series).values())))
    curve, now = Curve.fit(np.array(list(series), float), errors), max(series)
    fitted = {n: float(ideal - bench.sign * curve(n)) for n in (*series, 3 * now // 2, 2 * now)}
    buys = bench.sign * (fitted[2 * now] - fitted[now]) > SLIGHT
    verdict = f"More patients would {'probably help' if buys else 'add little'}"
    if not bench.has_signal:
        verdict = "With no clear signal, what more patients would buy is a guess"
    yield Finding(
        f"{verdict}: the learning curve is "
        f"at {bench.metric} {fitted[now]:.3f} with these {now:,}, and points to "
        f"roughly {fitted[2 * now]:.2f} with {2 * now:,}.",
        "patients",
        {bench.metric: series, FIT: {n: [value] for n, value in fitted.items()}},
        {"now": fitted[now], "doubled": fitted[2 * now]} | curve._asdict(),
    )


def _gene_subsets(bench: Bench) -> Analysis:
    genes = len(bench.plan.data.genes)
    counts = [n for n in GENE_COUNTS if 2 * n <= genes] or range(1, genes // 2 + 1)
    wanted = {n: bench.trials(variants.fewer_genes, n) for n in counts}
    series = bench.series((yield wanted | {genes: bench.trials()}))
    if len(mean := means(series)) < 2 or genes not in mean:
        yield TOO_SMALL
        return
    falling = sorted(mean, reverse=True)
    enough = min(
        itertools.takewhile(lambda n: bench.sign * (mean[genes] - mean[n]) <= SLIGHT, falling)
    )
    shown = falling[1] if enough == genes else enough
    verdict = "so the choice of genes matters" if enough == genes else "so the rest add little"
    if not bench.has_signal:
        verdict = "but with no clear signal that says little"
    yield Finding(
        f"Random sets of {shown:,} genes reach {bench.metric} {mean[shown]:.3f} against "
        f"{mean[genes]:.3f} with all {genes:,}, {verdict}.",
        "genes",
        {bench.metric: series},
        {"enough": enough},
    )


def _spread(bench: Bench, series: Series, what: str, axis: str) -> Finding:
    if len(mean := means(series)) < 2:
        return TOO_SMALL
    low, high = sorted(mean, key=mean.__getitem__)[:: len(mean) - 1]
    gap = mean[high] - mean[low]
    noise = np.sqrt(sum(np.var(series[k]) / max(len(series[k]) - 1, 1) for k in (low, high)))
    verdict = "matters" if gap > 2 * noise else "matters no more than the luck of the draw"
    return Finding(
        f"{what} {'matters little' if gap <= SLIGHT else verdict}: {bench.metric} ranges from "
        f"{mean[low]:.3f} ({low}) to {mean[high]:.3f} ({high}).",
        axis,
        {bench.metric: series},
        {"range": gap},
    )


def _split_ratio(bench: Bench) -> Analysis:
    # One split tests few patients and costs little, so it gets more draws.
    outcomes = yield {
        f"{100 * share:.0f}/{100 - 100 * share:.0f}": [
            Trial(variants.split, share, draw) for draw in range(3 * bench.draws)
        ]
        for share in TRAINING_SHARES
    }
    yield _spread(bench, bench.series(outcomes), "The train-test ratio", "train/test")


def _folds(bench: Bench) -> Analysis:
    outcomes = yield {name: bench.trials(variants.refolded, name) for name in variants.SCHEMES}
    what = "The way that folds are made"
    yield _spread(bench, bench.series(outcomes), what, f"{variants.FOLDS} folds")


def _classifier_type(bench: Bench) -> Analysis:
    wanted = {k: bench.trials(variants.other_classifier, k) for k in variants.CLASSIFIER_TYPES}
    outcomes = yield {OWN: bench.trials()} | wanted
    if len(mean := means(series := bench.series(outcomes))) < 2:
        yield TOO_SMALL
        return
    hits = {kind: np.mean([o.hits for o in outcomes[kind]], axis=0) for kind in mean}
    ranked = sorted(mean, key=lambda kind: -bench.sign * mean[kind])
    p = {(a, b): paired_wilcoxon(hits[a] - hits[b]) for a, b in itertools.combinations(ranked, 2)}
    best = ranked[0]
    # Bonferroni's correction, since every pair was tested.
    adjusted = {kind: min(p[best, kind] * len(p), 1.0) for kind in ranked[1:]}
    others = ", ".join(f"{k} {mean[k]:.3f} (adjusted p = {v:.2g})" for k, v in adjusted.items())
    verdict = "matters" if min(adjusted.values()) < 0.05 else "makes no clear difference"
    yield Finding(
        f"The type of classifier {verdict} by the paired Wilcoxon test: {bench.metric} is "
        f"{mean[best]:.3f} for {best}, against {others}.",
        "classifier",
        {bench.metric: series},
        {f"p {a} against {b}": value for (a, b), value in p.items()},
    )


def paired_wilcoxon(differences: Any) -> float:
    """The two-sided signed-rank test. Its pairs are patients, since folds are not independent."""
    # Rounding lets equal shares tie; NaN is a patient who was never tested.
    moved = differences[np.abs(differences) > 1e-9].round(9)
    return float(wilcoxon(moved).pvalue) if len(moved) > 1 else 1.0


ANALYSES: dict[str, tuple[str, Callable[[Bench], Analysis]]] = {
    "permutation": ("Shuffled diagnoses", _permutation),
    "random-values": ("Random values in place of the genes", _random_values),
    "class-rarity": ("Class rarity", _rarity),
    "sample-size": ("Sample size", _sample_size),
    "gene-subsets": ("Random gene subsets", _gene_subsets),
    "split-ratio": ("Train-test ratio", _split_ratio),
    "fold-construction": ("Fold construction", _folds),
    "classifier-type": ("Classifier type", _classifier_type),
}
