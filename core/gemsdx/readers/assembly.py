"""From a table of genes and columns to a Dataset: each column gets its job."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemsdx.arrays import Bools, Labels
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError, listed
from gemsdx.readers import classes, samples
from gemsdx.readers.fields import ids_of
from gemsdx.readers.table import Table, count


def assemble(
    table: Table,
    source: dict[str, Any],
    from_sheet: list[str],
    excluded: set[str],
    drop_unlabelled: bool,
    predicting: bool,
) -> Dataset:
    options = source["options"]
    ids = table.samples or ids_of("sample", len(table.X))
    jobs = _named_columns(table, ids, options)
    covariates = [
        samples.column_name(table, c, "--covariates") for c in options.get("covariates", ())
    ]
    target = jobs.pop("target", None)
    if target in [*jobs.values(), *covariates]:
        raise GemsError(f"'{target}' is the diagnosis, so it can have no other job. Name another.")
    choices = classes.candidates(table, [*jobs.values(), *covariates, *excluded])
    target = target or classes.evident_target(table, choices, from_sheet)

    y, stays = _diagnoses(table, target, choices, options, predicting)
    if drop_unlabelled:
        if y is not None:
            _leave_out(table, ids, stays, y == "", f"with no label in '{target}'")
        empty = np.isnan(table.X[:, 0])
        empty[empty] = np.isnan(table.X[empty]).all(axis=1)
        _leave_out(table, ids, stays, empty, "with no values")
    if not stays.any():
        raise GemsError(f"No sample is left. {' '.join(table.notes[-2:])} Check --target.")
    if not stays.all():
        table.X, y = table.X[stays], None if y is None else y[stays]
        ids = np.array(ids)[stays].tolist()
        table.columns = {k: np.array(v)[stays].tolist() for k, v in table.columns.items()}

    values: dict[str, Any] = {j: samples.complete(table, ids, j, name) for j, name in jobs.items()}
    if all(fold.removeprefix("-").isdecimal() for fold in values.get("folds", [""])):
        values["folds"] = [int(fold) for fold in values["folds"]]
    excused = excluded | {target or ""}
    blockers = table.blockers + samples.undeclared_patients(table, values.get("groups"), excused)
    found = {"target": target, "candidates": choices, "covariates": covariates}
    used = {*jobs.values(), target} - set(covariates)
    data = Dataset(
        table.X,
        y,
        genes=table.genes,
        samples=ids,
        groups=values.get("groups"),
        folds=values.get("folds"),
        batches=values.get("batch"),
        columns={k: samples.typed(k, v) for k, v in table.columns.items() if k not in used},
        notes=table.notes,
        source=source | found | {"blockers": blockers},
    )
    return samples.join_copies(data)


def _named_columns(table: Table, ids: list[str], options: dict[str, Any]) -> dict[str, str]:
    """The column for each job that the caller filled, made from the ids if need be."""
    jobs: dict[str, str] = {
        job: samples.column_name(table, options[job], f"--{job}")
        for job in ("target", "groups", "folds", "batch")
        if job in options
    }
    for job, noun in (("target", "class"), ("groups", "group")):
        if pattern := options.get(f"{noun}_pattern"):
            jobs[job] = f"{noun} from id"
            table.columns[jobs[job]] = samples.from_ids(ids, pattern, f"--{noun}-pattern")
    return jobs


def _diagnoses(
    table: Table, target: str | None, choices: list[str], options: dict[str, Any], predicting: bool
) -> tuple[Labels | None, Bools]:
    """The labels, and the samples whose class is wanted."""
    merges, keep, drop = (options.get(f"{edit}_classes", ()) for edit in ("merge", "keep", "drop"))
    if target is None:
        if merges or keep or drop:
            raise GemsError(
                f"To choose classes, name their column with --target: {listed(choices)}."
            )
        return None, np.ones(len(table.X), bool)
    # NA is a class only where the file declares it to be one, or the caller keeps it.
    real = [*keep, *(table.declared_classes if target == table.diagnosis else ())]
    labels = classes.labels_of(table, target, real)
    labels, stays = classes.edit_classes(
        table, labels, classes.parse_merges(merges), keep, drop, strict=not predicting
    )
    return np.array(labels), np.array(stays)


def _leave_out(table: Table, ids: list[str], stays: Bools, leaves: Bools, why: str) -> None:
    if gone := [ids[i] for i in np.flatnonzero(stays & leaves)]:
        table.notes.append(f"Left out {count(len(gone), 'sample')} {why}: {listed(gone, 4)}.")
        stays &= ~leaves
