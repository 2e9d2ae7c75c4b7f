"""A model for another lab, from a training cohort and a few of that lab's diagnosed samples.

The cohort is moved onto the site's scale, not the site's samples onto the cohort's. The correction
is thereby frozen in whatever is fitted, and a new patient needs no other to be diagnosed.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.training import Table, TrainingSet
from gemsdx.data.dataset import Dataset
from gemsdx.engine.folds import Fold, Layout, divide, seed_for, stratified
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Design, Study
from gemsdx.errors import GemsError, listed

# One patient to test, one to choose by, and one to learn the site from.
FEWEST_PATIENTS = 3

# A gene's variance at the site is its cohort variance until the reference samples outweigh this.
_PRIOR_SAMPLES = 2

# A copy differs from its original by less than this share of the usual gap between samples.
_ROUNDING = 0.05

# Closer together in the tails, where the few highly expressed genes are.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 65))) / 2


class SitePlan(Plan):
    """A plan whose two loops test only reference samples, each unseen by the correction.

    The two tables must have the same genes in the same order. `data` holds the cohort, as the final
    model sees it, and then the reference samples, whose places are `reference`; `measured`
    holds the same samples uncorrected.
    """

    def __init__(self, cohort: Dataset, site: Dataset, study: Study | None = None) -> None:
        self._tables = cohort, site
        pooled = _pooled(cohort, site)
        self.measured, self._first = pooled.X, len(cohort.X)
        self.reference = np.arange(self._first, len(pooled.X))
        with warnings.catch_warnings(action="ignore"):
            self._profiles = np.nanquantile(pooled.X, _LEVELS, axis=1).T
        everyone = np.arange(len(pooled.X))
        super().__init__(pooled.replace(X=self._moved(pooled.codes, everyone, everyone)), study)

    def __reduce__(self) -> tuple[Any, ...]:
        return SitePlan, (*self._tables, self._given)

    def _lay_out(self, study: Study) -> Layout:
        design, codes, patients = study.design, self.data.codes, self.data.patients
        if design.outer == "batch" or any(table.folds is not None for table in self._tables):
            raise GemsError(
                "--site validates on the reference samples, in folds of its own. Leave out --folds "
                'and outer = "batch".'
            )
        available = len(set(patients[self.reference].tolist()))
        if available < FEWEST_PATIENTS:
            raise GemsError(
                f"--site needs at least {FEWEST_PATIENTS} diagnosed patients of the other lab, and "
                f"the reference has {available}. About 16, from every class, work well."
            )
        wanted = available if isinstance(design.outer, str) else design.outer
        count = max(FEWEST_PATIENTS, min(wanted, available))
        nest = design.inner >= count - 1

        def dealt(rows: Ints, folds: int, seed: int) -> Ints:
            return stratified(codes[rows], patients[rows], folds, np.random.default_rng(seed))

        folds: list[Fold] = []
        choosing: list[list[tuple[Ints, Ints]]] = []
        repeats = 1 if count == available else design.repeats
        for repeat in range(repeats):
            outer = dealt(self.reference, count, seed_for(study.seed, np.array([repeat])))
            choosing.append([])
            for number, (known, test) in enumerate(divide(self.reference, outer)):
                seed = seed_for(study.seed, known)
                inner = outer[outer != number] if nest else dealt(known, design.inner, seed)
                splits = [(self._with_cohort(a), b) for a, b in divide(known, inner)]
                folds.append(Fold(repeat, number, self._with_cohort(known), test, splits))
                choosing[-1].append((folds[-1].train, test))
        resolved = Design(outer=count, inner=min(design.inner, count - 1), repeats=repeats)
        final = self._with_cohort(self.reference)
        return Layout(resolved, folds, [], final, choosing, np.arange(count))

    def _with_cohort(self, known: Ints) -> Ints:
        """Some reference samples, and the cohort but for patients whom the site holds out."""
        patients = self.data.patients
        held_out = patients[np.setdiff1d(self.reference, known)]
        return np.concatenate([np.flatnonzero(~np.isin(patients[: self._first], held_out)), known])

    def training_set(self, train: Ints, held_out: Ints | None = None) -> TrainingSet:
        rows = train if held_out is None else np.concatenate([train, held_out])
        table = Table(self._moved(self.data.codes, train, rows))
        samples = super().training_set(train).samples
        return TrainingSet(table, np.arange(len(rows)), samples, table.columns)

    def _moved(self, codes: Ints, train: Ints, rows: Ints) -> Floats:
        """The values of some `rows`, corrected by what the `train` rows say of the site."""
        cohort, site = train[train < self._first], train[train >= self._first]
        values, movable = self.measured[rows], rows < self._first
        if not len(site) or not len(cohort):
            return values
        with warnings.catch_warnings(action="ignore"):
            # The cohort's samples stand in for the reference samples of their own class, so that
            # the site's class mix does not matter.
            ours = np.nanmean(_class_means(self._profiles[cohort], codes[cohort], codes[site]), 0)
            theirs = np.nanmean(self._profiles[site], axis=0)
            knee = _knee(theirs)
            moved = np.arcsinh(_along(values[movable], ours, theirs) / knee)
            known = moved[np.isin(rows[movable], cohort)]
            reference = np.arcsinh(self.measured[site] / knee)
            gain, offset = _gains_and_offsets(known, codes[cohort], reference, codes[site])
            values[movable] = _like(np.sinh(moved * gain + offset) * knee, self.measured[site])
        return values


def _class_means(values: Floats, codes: Ints, wanted: Ints) -> Floats:
    """The mean of the known values of each `wanted` class, a row for each."""
    classes, places = np.unique(wanted, return_inverse=True)
    members, known = (classes[:, None] == codes).astype(np.float64), ~np.isnan(values)
    means: Floats = (members @ np.where(known, values, 0)) / (members @ known)
    return means[places]


def _like(values: Floats, site: Floats) -> Floats:
    """Positive if the site's values are, and whole if they are counts, as normalizers expect."""
    if np.nanmin(site) < 0:
        return values
    counts = np.array_equal(site, site.round(), equal_nan=True)
    return np.maximum(values.round() if counts else values, 0)


def _knee(profile: Floats) -> float:
    """Where arcsinh bends: a platform adds noise below the typical value, and scales above it."""
    sizes = np.abs(profile[profile != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def _along(values: Floats, ours: Floats, theirs: Floats) -> Floats:
    """The rising curve that takes our quantiles to theirs, as from linear values to logarithms."""
    knots, places = np.unique(ours, return_inverse=True)
    if len(knots) < 2:
        return values
    heights = np.bincount(places, theirs) / np.bincount(places)
    slope = (heights[-1] - heights[0]) / (knots[-1] - knots[0])
    beyond = values - np.clip(values, knots[0], knots[-1])
    curved: Floats = np.interp(values, knots, heights) + slope * beyond
    return curved


def _gains_and_offsets(
    cohort: Floats, codes: Ints, site: Floats, site_codes: Ints
) -> tuple[Floats, Floats]:
    """What gives each gene the site's spread within classes, and the site's mean in each class."""

    def within(values: Floats, classes: Ints) -> tuple[Floats, Floats]:
        squares = np.nansum((values - _class_means(values, classes, classes)) ** 2, axis=0)
        return squares, np.maximum((~np.isnan(values)).sum(axis=0) - len(set(classes.tolist())), 0)

    (ours, our_freedom), (theirs, freedom) = within(cohort, codes), within(site, site_codes)
    variance = ours / np.maximum(our_freedom, 1)
    # A gene that hardly varies in the cohort must not have its few stray values blown up.
    slack = 0.05 * np.median(variance) + np.finfo(float).tiny
    blend = (theirs + _PRIOR_SAMPLES * variance) / (freedom + _PRIOR_SAMPLES)
    gain = np.sqrt((blend + slack) / (variance + slack))
    offset = np.nanmean(site - gain * _class_means(cohort, codes, site_codes), axis=0)
    unknown = np.isnan(offset)
    return np.where(unknown, 1.0, gain), np.where(unknown, 0.0, offset)


def _copies(cohort: Dataset, site: Dataset) -> list[str]:
    """The reference samples that are in the cohort too, though perhaps with fewer decimals."""
    genes = slice(None, None, max(1, len(cohort.genes) // 500))
    # On a few genes, two patients can be that close by chance.
    share = _ROUNDING if len(cohort.genes) >= 10 else 0
    with warnings.catch_warnings(action="ignore"):
        spread = np.nanstd(cohort.X[:, genes], axis=0)
        ours, theirs = (t.X[:, genes] / np.where(spread > 0, spread, 1) for t in (cohort, site))
        gaps = np.array([np.nanmean(np.abs(ours - row), axis=1) for row in theirs])
        same = np.nanmin(gaps, axis=1) <= share * np.nanmedian(gaps, axis=1)
    return [sample for sample, is_copy in zip(site.samples, same, strict=True) if is_copy]


def _pooled(cohort: Dataset, site: Dataset) -> Dataset:
    if cohort.genes != site.genes:
        raise GemsError("The cohort and the site's reference samples must have the same genes.")
    if site.y is None:
        raise GemsError(
            "The reference samples have no diagnoses. Give them the training table's diagnosis "
            "column, or a sample sheet with --site-labels."
        )
    spelled = {str(name).strip().casefold(): name for name in cohort.classes}
    given = [str(name).strip().casefold() for name in site.y]
    if unknown := {str(a) for a, b in zip(site.y, given, strict=True) if b not in spelled}:
        raise GemsError(
            f"The reference has diagnoses that the training data lacks: {listed(sorted(unknown))}. "
            f"Training has {listed(cohort.classes)}. Rename them with "
            "--site-merge-classes TRAINING_CLASS=A,B, or leave them out with --keep-classes."
        )
    if len(spelled) < 2:
        raise GemsError("The training data has one class, and at least two are needed.")
    if copies := _copies(cohort, site):
        raise GemsError(
            f"These reference samples are also in the training data: {listed(copies)}. Remove them "
            "from one table, or the estimate would test what was learned."
        )
    covariates = cohort.source.get("covariates") or []
    if lacking := [name for name in covariates if name not in site.columns]:
        raise GemsError(f"The reference lacks the covariates {listed(lacking)}. Add the columns.")
    taken = set(site.samples)
    samples = [f"training:{s}" if s in taken else s for s in cohort.samples] + site.samples
    note = (
        f"The model is for the lab of the {len(site.X)} reference samples, and only those were "
        "tested."
    )
    if absent := [str(c) for key, c in spelled.items() if key not in given]:
        note += f" They include no {listed(absent)}, so the estimate does not cover that."
    return Dataset(
        np.concatenate([cohort.X, site.X]),
        np.concatenate([cohort.classes[cohort.codes], [spelled[name] for name in given]]),
        genes=cohort.genes,
        samples=samples,
        groups=_joined(cohort.groups, site.groups, samples[: len(cohort.X)], site.samples),
        batches=_joined(
            cohort.batches, site.batches, ["cohort"] * len(cohort.X), ["site"] * len(given)
        ),
        columns={k: np.concatenate([cohort.columns[k], site.columns[k]]) for k in covariates},
        notes=[*cohort.notes, *(f"Reference: {each}" for each in site.notes), note],
        source=cohort.source
        | {
            "site": {"path": site.source.get("path"), "samples": len(site.X)},
            "scale": site.source.get("scale"),
            "merge": site.source.get("merge", "mean"),
            "blockers": [*cohort.source.get("blockers", ()), *site.source.get("blockers", ())],
        },
    )


def _joined(
    ours: Labels | None, theirs: Labels | None, our_default: list[str], their_default: list[str]
) -> list[str] | None:
    if ours is None and theirs is None:
        return None
    first = our_default if ours is None else ours.tolist()
    return [str(each) for each in first + (their_default if theirs is None else theirs.tolist())]
