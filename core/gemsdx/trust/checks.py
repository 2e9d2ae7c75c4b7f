"""Checks that every run makes: reasons to doubt a result that no metric shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, gammaln, ndtr

from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.errors import listed
from gemsdx.trust.conformal import class_sizes, fewest_patients

if TYPE_CHECKING:
    from gemsdx.result import Result

# A check fires on an effect that is both large and, after all the comparisons made, this unlikely.
_CHANCE = 0.01
_TECHNICAL_AUC = 0.9
_BATCH_ASSOCIATION = 0.3
# The share of its variance that the diagnosis explains, in any column and in one of small codes.
_GIVEAWAY_SHARE, _CODE_SHARE = 0.98, 0.7
# Real markers come in families: a column stands out if it has 4 times the F of the fifth best.
_RIVALS = 5
_FEW_PATIENTS = 10


class Check(NamedTuple):
    """A check that fired, and the quantities, columns, classes or samples that it is about."""

    name: str
    message: str
    subjects: list[str]


def run_checks(result: Result) -> list[Check]:
    """The checks that fire, gravest first."""
    data = result.data
    return [
        *giveaways(data),
        *batch(data),
        *technical(data),
        *small_classes(data, result.study.coverage),
        *misclassified(result),
    ]


def _independent(data: Dataset) -> Ints:
    """One sample for each patient and diagnosis, since a test must not count a patient twice."""
    return np.unique(data.patients * len(data.classes) + data.codes, return_index=True)[1]


def _quantities(X: Floats) -> dict[str, Floats]:
    found = np.empty((len(X), 4))
    for row, sample in zip(found, X, strict=True):
        seen = sample[~np.isnan(sample)]
        usual = (seen.mean(), seen.std(), np.mean(seen == 0)) if len(seen) else (0, 0, 0)
        row[:] = *usual, 1 - len(seen) / len(sample)
    # Samples that were scaled alike still differ by rounding, which is no signal.
    steps = 1e-6 * np.array([found[:, 1].max() or 1] * 2 + [1, 1])
    names = "mean intensity", "spread of intensities", "share of zeros", "share of missing values"
    return dict(zip(names, np.round(found / steps).T, strict=True))


def technical(data: Dataset) -> Iterator[Check]:
    """A quantity that reflects how a sample was processed separates some classes from the rest."""
    rows, k = _independent(data), len(data.classes)
    codes, sizes = data.codes[rows], np.bincount(data.codes[rows])
    found = []
    quantities = _quantities(data.X)
    for name, values in quantities.items():
        ordered = np.sort(values[rows])
        ranks = (
            ordered.searchsorted(values[rows]) + ordered.searchsorted(values[rows], "right") + 1
        ) / 2
        sums = np.bincount(codes, ranks)
        order = np.argsort(sums / sizes)
        below = np.cumsum(sizes[order])[:-1]
        pairs = below * (len(rows) - below)
        auc = 1 - (np.cumsum(sums[order])[:-1] - below * (below + 1) / 2) / pairs
        z = (auc - 0.5) * np.sqrt(12 * pairs / (len(rows) + 1))
        # As many divisions of the classes as there are of each size could have come first.
        cuts = np.arange(1, k)
        tried = np.exp(gammaln(k + 1) - gammaln(cuts + 1) - gammaln(k - cuts + 1)) * (k - 1)
        fired = (auc >= _TECHNICAL_AUC) & (ndtr(-z) * tried * len(quantities) < _CHANCE)
        if fired.any():
            cut = int(np.where(fired, z, 0).argmax())
            found.append((auc[cut], name, np.sort(order[: cut + 1]), np.sort(order[cut + 1 :])))
    if found:
        best, name, low, high = found[0]
        others = "".join(f" Its {other} separates classes too." for _, other, _, _ in found[1:])
        yield Check(
            "technical",
            f"A sample's {name} alone separates {listed(data.classes[low])} from "
            f"{listed(data.classes[high])} (AUC {best:.3f}).{others} If they were processed "
            "apart, the model may have learned the processing and not the disease. Normalize "
            "each sample, and validate on samples that were processed together.",
            [each[1] for each in found],
        )


def batch(data: Dataset) -> Iterator[Check]:
    """The declared batches are associated with the diagnosis (Cramér's V, corrected for bias)."""
    if data.batches is None:
        return
    rows = _independent(data)
    names, batches = np.unique(data.batches[rows], return_inverse=True)
    counts = np.zeros((len(names), len(data.classes)))
    np.add.at(counts, (batches, data.codes[rows]), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(rows)
    chi2, freedom = ((counts - expected) ** 2 / expected).sum(), np.prod(np.array(counts.shape) - 1)
    if not freedom or chdtrc(freedom, chi2) >= _CHANCE:
        return
    association = np.sqrt((chi2 - freedom) / len(rows) / (min(counts.shape) - 1))
    if association >= _BATCH_ASSOCIATION:
        yield Check(
            "batch",
            f"The batch predicts the diagnosis (Cramér's V {association:.2f}): each batch's "
            f"commonest class is right for {counts.max(axis=1).sum() / len(rows):.0%} of patients, "
            f"against {counts.sum(axis=0).max() / len(rows):.0%} for the commonest overall. The "
            'model may have learned the batch. Validate with outer = "batch".',
            [str(name) for name in names],
        )


def giveaways(data: Dataset) -> Iterator[Check]:
    """A gene or a numeric covariate is the diagnosis in another form."""
    covariates = [
        c for c in data.source.get("covariates") or [] if data.columns[c].dtype.kind in "fiu"
    ]
    rows = _independent(data)
    found = [data.genes[j] for j in _telling(data.X, rows, data.codes[rows])]
    if covariates:
        values = np.column_stack([data.columns[name] for name in covariates]).astype(float)
        found += [covariates[j] for j in _telling(values, rows, data.codes[rows])]
    if found:
        yield Check(
            "giveaway",
            f"The diagnosis can be read from a single column: {listed(found)}. Unless that is a "
            "real marker, measured without knowing the diagnosis, the estimate means nothing. "
            "Leave it out with --exclude.",
            found,
        )


def _telling(X: Floats, rows: Ints, codes: Ints) -> list[int]:
    """Columns that hardly vary within the classes, or that stand out by having no two overlap."""
    k, width = codes.max() + 1, X.shape[1]
    members = [rows[codes == c] for c in range(k)]
    blocks = (_separation([X[m, j : j + 4096] for m in members]) for j in range(0, width, 4096))
    share, n, coded, apart = map(np.concatenate, zip(*blocks, strict=True))
    odds = share / np.maximum(1 - share, 1e-12)
    rival = np.sort(odds)[-_RIVALS] if width >= 2 * _RIVALS else 0
    high = share >= np.where(coded, _CODE_SHARE, _GIVEAWAY_SHARE)
    suspects = np.flatnonzero(high | (apart & (odds >= 4 * rival)))
    chance = betainc((n[suspects] - k) / 2, (k - 1) / 2, 1 - share[suspects]) * width
    return list(suspects[chance < _CHANCE])


def _separation(parts: list[Floats]) -> tuple[Floats, Ints, Bools, Bools]:
    """From each class's values, for each column: the between-class share of variance, the number
    of values, whether they are small codes, and whether the classes' ranges are all apart."""
    counts = np.array([np.count_nonzero(~np.isnan(part), axis=0) for part in parts])
    low = np.sort([np.fmin.reduce(part) for part in parts], axis=0)
    high = np.sort([np.fmax.reduce(part) for part in parts], axis=0)
    n, span = counts.sum(axis=0), np.fmax.reduce(high) - low[0]
    with np.errstate(all="ignore"):
        means = np.array([np.nansum(part, axis=0) for part in parts]) / counts
        within = sum(np.nansum((p - m) ** 2, axis=0) for p, m in zip(parts, means, strict=True))
        between = np.nansum(counts * (means - np.nansum(counts * means, axis=0) / n) ** 2, axis=0)
        share = np.where(span > 0, between / (between + within), 0)
    coded = (span <= len(parts)) & ~(np.vstack([low, high]) % 1 > 0).any(axis=0)
    coded[coded] = ~np.any([(part[:, coded] % 1 > 0).any(axis=0) for part in parts], axis=0)
    return share, n, coded, np.asarray((low[1:] > high[:-1]).all(axis=0))


def small_classes(data: Dataset, coverage: float) -> Iterator[Check]:
    """Classes with too few patients for their sensitivity or their coverage to mean much."""
    sizes = class_sizes(data.codes, data.patients, len(data.classes))
    small = np.flatnonzero(sizes < _FEW_PATIENTS)
    if len(small):
        promise = f" Their plausible sets cannot promise {coverage:.0%} class by class."
        yield Check(
            "small-classes",
            f"Classes with fewer than {_FEW_PATIENTS} patients are too small to judge: "
            f"{listed(f'{data.classes[c]} ({sizes[c]})' for c in small)}."
            f"{promise if sizes.min() < fewest_patients(coverage) else ''} "
            "Add patients, or merge classes.",
            [str(name) for name in data.classes[small]],
        )


def misclassified(result: Result) -> Iterator[Check]:
    """Samples that nearly every model gets wrong.

    One or two repeats say little, so there the inner loops' models count too, and the recorded
    diagnosis must also have been improbable. The errors that a threshold makes on purpose do not
    count.
    """
    repeated = len(result.outer) >= 3
    judged = result.outer + ([] if repeated else [each.choice.held_out for each in result.folds])
    tests, errors, belief = np.zeros((3, len(result.data.X)))
    for each in judged:
        np.add.at(tests, each.rows, 1)
        np.add.at(errors, each.rows, each.scores[0].argmax(axis=1) != each.truth)
        np.add.at(belief, each.rows, each.probabilities[0, np.arange(len(each.rows)), each.truth])
    wrong = (tests >= 3) & (errors >= 0.8 * tests)
    if not repeated:
        wrong &= belief < 0.1 * tests / len(result.data.classes)
    rows = np.flatnonzero(wrong)
    if len(rows):
        names = [result.data.samples[i] for i in rows[np.argsort(belief[rows] / tests[rows])]]
        how = (
            "in nearly every repeat"
            if repeated
            else "firmly, by nearly every model that tested them"
        )
        yield Check(
            "misclassified",
            f"These samples were misclassified {how}: {listed(names)}. Check their labels and "
            "quality, but do not drop a sample only for this: that inflates the estimate.",
            names,
        )
