"""Checks that every run makes: reasons to doubt a result that no metric shows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, gammaln, ndtr

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.data.dataset import Dataset
from gemsdx.errors import listed, setting

# A check fires on an effect that is both large and, after all the comparisons made, this unlikely.
_CHANCE = 0.01
_TECHNICAL_AUC = 0.9
_BATCH_ASSOCIATION = 0.3
# The share of its variance that the diagnosis explains, in any column and in one of small codes.
_GIVEAWAY_SHARE, _CODE_SHARE = 0.98, 0.7
# Real markers come in families: a column stands out if it has 4 times the F of the fifth best.
_RIVALS = 5


class Check(NamedTuple):
    """A check that fired, and the quantities, columns, classes or samples that it is about.

    `anonymous` is the message without the ids of samples.
    """

    name: str
    message: str
    subjects: list[str]
    anonymous: str


def check(name: str, message: str, subjects: list[str]) -> Check:
    """A check whose message names no sample."""
    return Check(name, message, subjects, message)


class Division(NamedTuple):
    """The outcome as groups: their `names`, and the `codes` of one sample for each patient and
    group, since a test must not count a patient twice. Those samples are the `rows`."""

    names: Labels
    rows: Ints
    codes: Ints


def _divisions(data: Dataset) -> Iterator[Division]:
    """The classes; or else the upper and lower half of the numbers, and who had the event."""
    found = []
    if data.outcome == "classes":
        found.append((data.classes, data.codes))
    elif data.y is not None:
        words = ["low values", "high values"]
        if data.events is not None:
            words = ["short times", "long times"]
            found.append((np.array(["censored patients", "those with the event"]), data.events * 1))
        found.append((np.array(words), (data.y > np.median(data.y)) * 1))
    for names, codes in found:
        rows = np.unique(data.patients * len(names) + codes, return_index=True)[1]
        if np.ptp(codes):
            yield Division(names, rows, codes[rows])


def _noun(data: Dataset) -> str:
    return "diagnosis" if data.outcome == "classes" else "outcome"


def copies(data: Dataset) -> Iterator[Check]:
    """Samples whose values show them to be one patient, though no group says so."""
    groups = np.arange(len(data.X)) if data.groups is None else data.groups
    found = [each for each in data.copies if len(set(groups[each].tolist())) > 1]
    if found:
        names = [[data.samples[i] for i in each] for each in found]
        finding = (
            f"{sum(map(len, found)):,} samples are copies or near-copies of each other, as when a "
            "patient is measured again. Each set was counted as one patient: none was tested by a "
            "model that was trained on its copy"
        )
        sets = listed((" = ".join(each) for each in names), 4)
        subjects = [name for each in names for name in each]
        yield Check("copies", f"{finding}: {sets}.", subjects, f"{finding}.")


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
    found = []
    quantities = _quantities(data.X)
    for (groups, rows, codes), (name, values) in product(_divisions(data), quantities.items()):
        k, sizes = len(groups), np.bincount(codes)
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
            low, high = (groups[np.sort(side)] for side in np.split(order, [cut + 1]))
            found.append((auc[cut], name, low, high))
    if found:
        best, name, low, high = found[0]
        others = "".join(f" Its {other} does so too." for _, other, _, _ in found[1:])
        yield check(
            "technical",
            f"A sample's {name} alone separates {listed(low)} from "
            f"{listed(high)} (AUC {best:.3f}).{others} If they were processed "
            "apart, the model may have learned the processing and not the disease. Normalize "
            "each sample, and validate on samples that were processed together.",
            [each[1] for each in found],
        )


class Confounder(NamedTuple):
    """A batch `column` that is associated with the outcome (Cramér's V, corrected for bias).

    Each batch's commonest group is `right` for that share of patients, and the commonest of all
    for the `usual` share. The declared batches have the column None.
    """

    column: str | None
    batches: list[str]
    association: float
    right: float
    usual: float

    @property
    def label(self) -> str:
        """For a sentence."""
        return "the batch" if self.column is None else f"the column '{self.column}'"


def confounders(data: Dataset) -> list[Confounder]:
    """Among the declared batches and the columns that are named like batches, strongest first."""
    columns: dict[str | None, Labels] = {} if data.batches is None else {None: data.batches}
    for name in data.batch_columns:
        values = data.columns[name].astype(str)
        if data.batches is None or not np.array_equal(values, data.batches.astype(str)):
            columns[name] = values
    found: dict[str | None, Confounder] = {}
    for (groups, rows, codes), column in product(_divisions(data), columns):
        names, batches = np.unique(columns[column][rows], return_inverse=True)
        counts = np.zeros((len(names), len(groups)))
        np.add.at(counts, (batches, codes), 1 / len(rows))
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))
        chi2 = len(rows) * ((counts - expected) ** 2 / expected).sum()
        freedom = (len(names) - 1) * (len(groups) - 1)
        if freedom and chdtrc(freedom, chi2) < _CHANCE:
            association = np.sqrt((chi2 - freedom) / len(rows) / (min(counts.shape) - 1))
            if association >= _BATCH_ASSOCIATION:
                shares = counts.max(axis=1).sum(), counts.sum(axis=0).max()
                each = Confounder(column, list(map(str, names)), association, *shares)
                found.setdefault(column, each)
    return sorted(found.values(), key=lambda each: -each.association)


def batch(data: Dataset) -> Iterator[Check]:
    """A batch predicts the outcome."""
    for found in confounders(data):
        remedy = setting("outer", "batch")
        if found.column is not None:
            remedy = f"{setting('batch', found.column)} and {remedy}"
        shares = (
            f": each batch's commonest class is right for {found.right:.0%} of patients, against "
            f"{found.usual:.0%} for the commonest overall"
        )
        yield check(
            "batch",
            f"T{found.label[1:]} predicts the {_noun(data)} (Cramér's V {found.association:.2f})"
            f"{shares if data.outcome == 'classes' else ''}. The model may have learned the batch. "
            f"Validate with {remedy}.",
            found.batches,
        )


def giveaways(data: Dataset) -> Iterator[Check]:
    """A gene or a numeric clinical column is the outcome in another form."""
    clinical = dict.fromkeys([*data.covariates, *data.clinical])
    numeric = [name for name in clinical if data.columns[name].dtype.kind in "fiu"]
    tables = [(data.genes, data.X)]
    if numeric:
        tables.append((numeric, np.column_stack([data.columns[c] for c in numeric]).astype(float)))
    found = {
        names[j]: None
        for (_, rows, codes), (names, values) in product(_divisions(data), tables)
        for j in _telling(values, rows, codes)
    }
    if found:
        yield check(
            "giveaway",
            f"The {_noun(data)} can be read from a single column: {listed(found)}. Unless that is "
            f"a real marker, measured without knowing the {_noun(data)}, the estimate means "
            f"nothing. Leave it out with {setting('exclude')}.",
            list(found),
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
