"""From a Draft to a Dataset: each column gets its job."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Labels
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import split_lists
from gemsdx.data.provenance import Provenance, ReadOptions
from gemsdx.data.vocabulary import count, find_all, is_mostly_numbers
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers import classes, cohorts, outcome, samples
from gemsdx.readers.draft import Draft, numbered_ids


def assemble(draft: Draft, provenance: Provenance, drop_unlabelled: bool, strict: bool) -> Dataset:
    """`strict` is for training. In predicting, a class that an option names may be absent."""
    options = provenance.options
    ids = draft.samples or numbered_ids("sample", len(draft.X))
    excluded = find_all(options.exclude, draft.columns)
    jobs = _named_columns(draft, ids, options)
    times, covariates, clinical = (
        [
            samples.column_name(draft, name, job, strict)
            for name in split_lists(names, draft.columns)
        ]
        for job, names in (
            ("time", [options.time] if options.time else []),
            ("covariates", options.covariates),
            ("clinical", options.clinical),
        )
    )
    target, event = jobs.pop("target", None), jobs.pop("event", None)
    others = [*jobs.values(), *covariates, *clinical]
    outcomes = [name for name in (target, event, *times) if name]
    if both := [name for name in outcomes if name in others or outcomes.count(name) > 1]:
        raise GemsError(f"'{both[0]}' is the outcome, so it can have no other job. Name another.")
    choices = classes.candidates(draft, [*others, *excluded, *times, event])
    if not (target or event or options.outcome == "survival"):
        target = classes.evident_target(draft, choices)
        if (
            target
            and options.outcome == "continuous"
            and not is_mostly_numbers(draft.columns[target])
        ):
            target = None
    _settle_disputes(draft, target, [*others, *times, event])

    y, stays = _diagnoses(draft, target, choices, options, strict)
    events = None
    if event:
        y, events = outcome.follow_up(draft, ids, times, event, options.event_value)
    if drop_unlabelled:
        if y is not None:
            why = "with no time or no event" if event else f"with no label in '{target}'"
            _leave_out(draft, ids, stays, np.isnan(y) if event else y == "", why)
        empty = np.isnan(draft.X[:, 0])
        empty[empty] = np.isnan(draft.X[empty]).all(axis=1)
        _leave_out(draft, ids, stays, empty, "with no values")
    if not stays.any():
        remedy = setting("time" if event else "target")
        raise GemsError(f"No sample is left. {' '.join(draft.notes[-2:])} Check {remedy}.")
    if not stays.all():
        ids = _keep(draft, ids, stays, target or event)
        y, events = (None if each is None else each[stays] for each in (y, events))

    design = _design(draft, ids, jobs)
    excused = excluded | {target or ""}
    blockers = draft.blockers + samples.undeclared_patients(
        draft, ids, design.get("groups"), excused
    )
    used = {*jobs.values(), target, event, *times} - {*covariates, *clinical}
    for name in clinical:
        if is_mostly_numbers(draft.columns[name]) and len(set(draft.columns[name])) > 10:
            outcome.measurements(name, draft.columns[name], ids)
    data = Dataset(
        draft.X,
        y,
        events=events,
        outcome="survival" if event else "classes",
        genes=draft.genes,
        samples=ids,
        groups=design.get("groups"),
        folds=design.get("folds"),
        batches=design.get("batch"),
        cohorts=draft.cohorts,
        columns={k: samples.typed(k, v) for k, v in draft.columns.items() if k not in used},
        covariates=list(dict.fromkeys(covariates)),
        clinical=list(dict.fromkeys(clinical)),
        notes=draft.notes,
        blockers=blockers,
        provenance=replace(
            provenance,
            target=",".join(times) or target,
            event=event,
            candidates=tuple(name for name in choices if name in draft.columns),
        ),
    )
    if target:
        data = outcome.settle_target(data, target, options.outcome)
    return samples.join_patients(data) if strict else data


def _named_columns(draft: Draft, ids: list[str], options: ReadOptions) -> dict[str, str]:
    """The column for each job that the caller filled, made from the ids if need be."""
    jobs = {
        job: samples.column_name(draft, name, job)
        for job in ("target", "event", "groups", "folds", "batch")
        if (name := getattr(options, job))
    }
    for job, noun in (("target", "class"), ("groups", "group")):
        if pattern := getattr(options, f"{noun}_pattern"):
            jobs[job] = f"{noun} from id"
            draft.columns[jobs[job]] = samples.from_ids(
                draft.file_ids or ids, pattern, f"{noun}_pattern"
            )
    if options.pool and draft.file_ids and "groups" not in jobs:
        # In one lab's files, an id that comes again is taken for the same patient.
        jobs["groups"] = "id in its file"
        draft.columns[jobs["groups"]] = draft.file_ids
    return jobs


def _settle_disputes(draft: Draft, target: str | None, used: list[str | None]) -> None:
    """Refuse a column in use on which a sample's rows in a sheet disagree, and drop the others."""
    if target in draft.no_diagnosis:
        raise GemsError(draft.no_diagnosis[target])
    for name, problem in draft.disputed.items():
        if name == target or name in used:
            raise GemsError(problem)
        draft.columns.pop(name, None)
    if draft.disputed:
        names = listed(draft.disputed, 4)
        draft.notes.append(f"Left out columns that differ between one sample's rows: {names}.")


def _diagnoses(
    draft: Draft, target: str | None, choices: list[str], options: ReadOptions, strict: bool
) -> tuple[Labels | None, Bools]:
    """The labels, and the samples whose class is wanted."""
    if target is None:
        if options.merge_classes or options.keep_classes or options.drop_classes:
            raise GemsError(
                f"To choose classes, name their column with {setting('target')}: {listed(choices)}."
            )
        return None, np.ones(len(draft.X), bool)
    # NA is a class only where the file declares it to be one, or the caller keeps it.
    real = split_lists(options.keep_classes, draft.columns[target])
    real += draft.declared_classes if target == draft.diagnosis else []
    labels, stays = classes.edit(draft, classes.labels_of(draft, target, real), options, strict)
    return np.array(labels), np.array(stays)


def _leave_out(draft: Draft, ids: list[str], stays: Bools, leaves: Bools, why: str) -> None:
    if gone := [ids[i] for i in np.flatnonzero(stays & leaves)]:
        draft.notes.append(f"Left out {count(len(gone), 'sample')} {why}: {listed(gone, 4)}.")
        stays &= ~leaves


def _keep(draft: Draft, ids: list[str], stays: Bools, target: str | None) -> list[str]:
    """Cut the draft to the samples that stay, and give their ids."""

    def cut(cells: list[str]) -> list[str]:
        return [cell for cell, stay in zip(cells, stays.tolist(), strict=True) if stay]

    if draft.cohorts and (lost := sorted(set(draft.cohorts) - set(cut(draft.cohorts)))):
        raise GemsError(
            f"No sample of {listed(lost)} is left with an outcome in '{target}'. Give that column "
            f"one name in every table, add the table's {setting('labels')}, or leave the table out."
        )
    draft.X, draft.cohorts = draft.X[stays], draft.cohorts and cut(draft.cohorts)
    draft.columns = {name: cut(cells) for name, cells in draft.columns.items()}
    return cut(ids)


def _design(draft: Draft, ids: list[str], jobs: dict[str, str]) -> dict[str, Any]:
    """Each sample's patient, fold and batch, for those jobs that have a column."""
    design: dict[str, Any] = {j: samples.complete(draft, ids, j, name) for j, name in jobs.items()}
    if all(fold.removeprefix("-").isdecimal() for fold in design.get("folds", [""])):
        design["folds"] = [int(fold) for fold in design["folds"]]
    if draft.cohorts and "groups" in design:
        design["groups"], notes = cohorts.own_patients(design["groups"], draft.cohorts)
        draft.notes += notes
    return design
