"""A model for another lab, from a training cohort and a few of that lab's diagnosed samples.

It runs the correction of `adaptation` the other way, moving the cohort onto the site's scale. The
correction is thereby frozen in whatever is fitted, and a new patient needs no other.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gemsdx.analyses.adaptation.correction import (
    Correction,
    Logarithm,
    Signature,
    backward,
    filled,
    refuse_cycles,
    shares,
)
from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.contracts.splitting import divide, stratified
from gemsdx.contracts.training import Matrix, TrainingSet
from gemsdx.data.copies import find_copies
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_labels, match_samples
from gemsdx.data.provenance import Site
from gemsdx.engine.folds import Fold, Layout, seed_for
from gemsdx.engine.panel import candidates
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Design, Study
from gemsdx.errors import GemsError, listed, setting

# One patient to test, one to choose by, and one to learn the site from.
FEWEST_PATIENTS = 3


class SitePlan(Plan):
    """A plan whose outer loop tests only reference samples, each unseen by the correction.

    The two `tables` must have the same genes in the same order. `data` holds the cohort, as the
    final model sees it, and then the reference samples, whose places are `reference`; `measured`
    holds the same samples uncorrected.
    """

    def __init__(self, cohort: Dataset, site: Dataset, study: Study | None = None) -> None:
        self.tables = cohort, site
        pooled = candidates(_pooled(cohort, site), study or Study())
        self.measured = pooled.replace(cohorts=_labs(cohort, site))
        self._first = len(cohort.X)
        self.reference = np.arange(self._first, len(pooled.X))
        self._cohorts = np.zeros(self._first, np.intp)
        if cohort.cohorts is not None:
            self._cohorts = np.unique(cohort.cohorts, return_inverse=True)[1]
        self._logs = np.empty((self._first, len(pooled.genes)))
        for number in range(self._cohorts.max() + 1):
            own = pooled.X[: self._first][self._cohorts == number]
            self._logs[self._cohorts == number] = Logarithm.of(own, False).apply(own)
        everyone = np.arange(len(pooled.X))
        moved, turned = self._moved(everyone, everyone, check=True)
        notes = pooled.notes
        if turned:
            notes = [*notes, f"These genes run backwards in the reference: {listed(turned, 20)}."]
        super().__init__(pooled.replace(X=moved, notes=notes), study)

    def __reduce__(self) -> tuple[Any, ...]:
        return SitePlan, (*self.tables, self._given)

    def _lay_out(self, study: Study) -> Layout:
        design, codes, patients = study.design, self.data.codes, self.data.patients
        if design.outer == "batch" or any(table.folds is not None for table in self.tables):
            raise GemsError(
                f"{setting('site')} validates on the reference samples, in folds of its own. Leave "
                f"out {setting('folds')} and {setting('outer', 'batch')}."
            )
        available = len(set(patients[self.reference].tolist()))
        if available < FEWEST_PATIENTS:
            raise GemsError(
                f"{setting('site')} needs at least {FEWEST_PATIENTS} diagnosed patients of the "
                f"other lab, and the reference has {available}. About 16 work well."
            )
        self.outcome.check(study, self.data, np.arange(len(codes)))
        wanted = available if isinstance(design.outer, str) else design.outer
        count = max(FEWEST_PATIENTS, min(wanted, available))
        home = np.flatnonzero(~np.isin(patients, patients[self.reference]))

        def dealt(rows: Ints, folds: int, seed: int) -> Ints:
            return stratified(codes[rows], patients[rows], folds, np.random.default_rng(seed))

        def choosing(known: Ints, folds: int) -> list[tuple[Ints, Ints]]:
            """A few reference samples cannot calibrate calls, so the cohort is tested with them."""
            seed, train = seed_for(study.seed, known), self._with_cohort(known)
            splits = divide(known, dealt(known, folds, seed))
            parts = (
                dealt(home, len(splits), seed) if len(home) > 2 * folds else np.full(len(home), -1)
            )
            tests = [np.union1d(home[parts == i], test) for i, (_, test) in enumerate(splits)]
            return [(train[~np.isin(patients[train], patients[test])], test) for test in tests]

        folds: list[Fold] = []
        repeats, inner = (
            1 if count == available else design.repeats,
            min(design.inner, count - 1, 5),
        )
        for repeat in range(repeats):
            outer = dealt(self.reference, count, seed_for(study.seed, np.array([repeat])))
            for number, (known, test) in enumerate(divide(self.reference, outer)):
                splits = choosing(known, inner)
                folds.append(Fold(repeat, number, self._with_cohort(known), test, splits))
        resolved = Design(outer=count, inner=inner, repeats=repeats)
        final = self._with_cohort(self.reference)
        return Layout(
            resolved, folds, [], final, [choosing(self.reference, count)], np.arange(count)
        )

    def _with_cohort(self, known: Ints) -> Ints:
        """Some reference samples, and the cohort but for patients whom the site holds out."""
        patients = self.data.patients
        held_out = patients[np.setdiff1d(self.reference, known)]
        return np.concatenate([np.flatnonzero(~np.isin(patients[: self._first], held_out)), known])

    def training_set(self, train: Ints, held_out: Ints | None = None) -> TrainingSet:
        rows = train if held_out is None else np.concatenate([train, held_out])
        values = self._moved(train, rows)[0]
        matrix = Matrix(values if self.own_scale is None else self.own_scale.apply(values))
        samples = self.samples(train, held_out)
        return TrainingSet(matrix, np.arange(len(rows)), samples, self.features)

    def _moved(self, train: Ints, rows: Ints, check: bool = False) -> tuple[Floats, list[str]]:
        """Some `rows` corrected by what the `train` rows say of the site, and backward genes."""
        data, at_site = self.measured, train >= self._first
        values, site = data.X[rows], data.X[train[at_site]]
        if np.isnan(site).all():
            return values, []
        scale, members = Logarithm.of(site, False), shares(data.take(train, [0]))
        complete, turned = filled(site)[0], np.zeros(site.shape[1], bool)
        theirs, known = scale.apply(complete), members[at_site]
        # Times are no guide to the case mix, since labs follow their patients for different spans.
        mix = known if data.events is None else np.full_like(known, 0.5)
        for number in np.unique(self._cohorts[train[~at_site]]):
            own = np.flatnonzero(self._cohorts == number)
            learned, movable = np.isin(train, own), np.isin(rows, own)
            logs = filled(self._logs[train[learned]])[0]
            ours = Signature.of(logs, members[learned])
            if check:
                refuse_cycles(complete, theirs, known, ours, data.genes)
            against = backward(theirs, known, ours)
            correction = Correction.of(theirs, mix, ours, np.where(against, -1.0, 1.0))
            # A sample's overall level keeps its place among the others, at the site's spread.
            moving, weights = self._logs[rows[movable]], correction.level
            level = np.nan_to_num(moving - ours.middle) @ weights
            usual, wanted = (logs - ours.middle) @ weights, theirs @ weights
            anew = wanted.mean() + (level - usual.mean()) * wanted.std() / (usual.std() or 1.0)
            moved = correction.undo(moving - level[:, None]) + anew[:, None]
            values[movable] = _like(scale.undo(moved), site)
            turned |= against
        return values, [data.genes[j] for j in np.flatnonzero(turned)]


def _like(values: Floats, site: Floats) -> Floats:
    """Positive if the site's values are, and whole if they are counts, as normalizers expect."""
    if np.nanmin(site) < 0:
        return values
    counts = np.array_equal(site, site.round(), equal_nan=True)
    return np.maximum(values.round() if counts else values, 0)


def _pooled(cohort: Dataset, site: Dataset) -> Dataset:
    if cohort.genes != site.genes:
        raise GemsError("The cohort and the site's reference samples must have the same genes.")
    if site.y is None or site.outcome != cohort.outcome:
        raise GemsError(
            "The reference samples have no outcome like the training table's. Give them the same "
            f"column, or a sample sheet with {setting('site_labels')}."
        )
    note = f"The model is for the lab of the {len(site.X)} reference samples, and only those were "
    note, outcomes = f"{note}tested.", site.y
    if cohort.outcome == "classes":
        outcomes = _diagnoses(site.y, cohort.classes)
        if absent := [name for name in cohort.classes if name not in outcomes]:
            note += f" They include no {listed(absent)}, so the estimate does not cover that."
    columns = [*cohort.covariates, *cohort.clinical]
    if lacking := [name for name in columns if name not in site.columns]:
        raise GemsError(f"The reference lacks the columns {listed(lacking)}. Add them.")
    taken, batches = set(site.samples), None
    if cohort.batches is not None or site.batches is not None:
        batches = [*_named(cohort.batches, cohort, "cohort"), *_named(site.batches, site, "site")]
    origin = site.provenance
    return Dataset(
        np.concatenate([cohort.X, site.X]),
        np.concatenate([cohort.y, outcomes]),
        events=None if cohort.events is None else np.append(cohort.events, site.events),  # type: ignore[arg-type]
        outcome=cohort.outcome,
        genes=cohort.genes,
        samples=[f"training:{s}" if s in taken else s for s in cohort.samples] + site.samples,
        groups=_patients(cohort, site),
        batches=batches,
        columns={k: np.concatenate([cohort.columns[k], site.columns[k]]) for k in columns},
        covariates=cohort.covariates,
        clinical=cohort.clinical,
        notes=[*cohort.notes, *(f"Reference: {each}" for each in site.notes), note],
        blockers=[*cohort.blockers, *site.blockers],
        provenance=replace(
            cohort.provenance,
            site=Site(origin.path, len(site.X)),
            scale=origin.scale,
            merge=origin.merge,
            strand=origin.strand,
        ),
    )


def _diagnoses(given: Labels, classes: Labels) -> Labels:
    """The reference's diagnoses, as the cohort spells them."""
    places = match_labels(given.tolist(), classes.tolist())
    if unknown := sorted({str(name) for name in given} - places.keys()):
        raise GemsError(
            f"The reference has diagnoses that the training data lacks: {listed(unknown)}. "
            f"Training has {listed(classes)}. Rename them with {setting('site_merge_classes')}, "
            f"or leave them out with {setting('keep_classes')}."
        )
    return classes[[places[str(name)] for name in given]]


def _named(names: Labels | None, table: Dataset, default: str) -> list[str]:
    return [default] * len(table.X) if names is None else [str(name) for name in names]


def _labs(cohort: Dataset, site: Dataset) -> list[str]:
    return [*_named(cohort.cohorts, cohort, "cohort"), *["the site"] * len(site.X)]


def _patients(cohort: Dataset, site: Dataset) -> list[str] | None:
    """A name for each sample's patient, or None if all differ.

    A patient who was measured in both labs is known by a group, a sample id or the values.
    """
    first = len(cohort.X)
    names = [str(n) for t in (cohort, site) for n in (t.samples if t.groups is None else t.groups)]
    sets = find_copies(np.vstack([cohort.X, site.X]), cohorts=_labs(cohort, site))
    ours, theirs = ({name: i for i, name in enumerate(t.samples)} for t in (cohort, site))
    sets += [[ours[a], first + theirs[b]] for a, b in match_samples(ours, theirs).items()]
    units = np.array(names, dtype=object)
    for same in sets:
        units[np.isin(units, units[same])] = units[same[0]]
    return None if len(set(units.tolist())) == len(units) else units.tolist()
