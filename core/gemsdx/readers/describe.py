"""What was read and how, for people and for JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Labels
from gemsdx.data.dataset import Dataset
from gemsdx.data.vocabulary import count, spell
from gemsdx.errors import listed

# A column of the user's own stands among this many genes at either end.
_EDGE = 5


def _sizes(values: Labels) -> dict[str, int]:
    """How often each value occurs, leaving out the missing."""
    cells = (spell(v) if isinstance(v, float) else str(v) for v in values.tolist())
    return dict(sorted(Counter(filter(None, cells)).items()))


def _column(values: Labels) -> dict[str, Any]:
    sizes = _sizes(values)
    examples = [value for value, _ in Counter(sizes).most_common(5)]
    return {
        "distinct": len(sizes),
        "missing": len(values) - sum(sizes.values()),
        "examples": examples,
    }


def _maybe_no_genes(data: Dataset) -> dict[str, dict[str, Any]]:
    """The first and last genes whose values are few whole numbers, as a 0/1 diagnosis is."""
    places = range(len(data.genes)) if data.provenance.samples_in == "rows" else range(0)
    found = {}
    for j in sorted({*places[:_EDGE], *places[-_EDGE:]}):
        known = data.X[~np.isnan(data.X[:, j]), j]
        if not (known % 1).any() and 1 < len(set(known)) <= len(known) / 2 + 1:
            found[data.genes[j]] = _column(data.X[:, j])
    return found


def _extent(values: Floats) -> list[float] | None:
    known = not np.isnan(values).all()
    return [float(np.nanmin(values)), float(np.nanmax(values))] if known else None


def describe(data: Dataset) -> dict[str, Any]:
    """All that `gems inspect` shows, as JSON can hold it."""
    found, y = data.provenance, data.y
    classes = data.outcome == "classes"
    return {
        "path": found.path,
        "paths": found.paths,
        "format": found.format,
        "orientation": found.samples_in and f"samples in {found.samples_in}",
        "scale": found.scale,
        "merge": found.merge,
        "strand": found.strand,
        "samples": len(data.samples),
        "genes": len(data.genes),
        "first_samples": data.samples[:5],
        "first_genes": data.genes[:5],
        "outcome": data.outcome,
        "target": found.target,
        "event": found.event,
        "classes": _sizes(y) if classes and y is not None else {},
        "events": None if data.events is None else int(data.events.sum()),
        "target_range": None if classes or y is None else _extent(y),
        "unlabelled": 0 if y is None else _column(y)["missing"],
        "candidates": list(found.candidates),
        "columns": {name: _column(values) for name, values in data.columns.items()},
        "gene_columns": _maybe_no_genes(data),
        "covariates": data.covariates,
        "clinical": data.clinical,
        "patients": int(data.patients.max()) + 1,
        "copies": [[data.samples[i] for i in same] for same in data.copies],
        "folds": None if data.folds is None else _sizes(data.folds),
        "batches": None if data.batches is None else _sizes(data.batches),
        "cohorts": None if data.cohorts is None else dict(Counter(map(str, data.cohorts))),
        "missing": int(np.count_nonzero(np.isnan(data.X))),
        "range": _extent(data.X),
        "notes": data.notes,
        "blockers": data.blockers,
        "options": found.options.given(),
    }


def tally(sizes: Mapping[str, int], limit: int = 12) -> str:
    return listed((f"{name} ({n:,})" for name, n in sizes.items()), limit)


def outcome_line(data: Dataset) -> str | None:
    """What is to be predicted, in a line."""
    if data.y is None:
        return None
    where = f" in '{data.provenance.target}'" if data.provenance.target else ""
    if data.outcome == "classes":
        return f"Classes{where}: {tally(_sizes(data.y))}"
    span = "from {:,.4g} to {:,.4g}".format(*_extent(data.y) or (np.nan, np.nan))
    if data.events is None:
        return f"Values{where}: {span}"
    return f"Times{where}: {span}, with {count(int(data.events.sum()), 'event')}"


def summary(data: Dataset) -> list[str]:
    """The short form: a line on the table, its outcome, its other columns, and the notes."""
    found = data.provenance
    line = f"{count(len(data.samples), 'sample')} by {count(len(data.genes), 'gene')}"
    if found.tables:
        line += f" ({len(found.tables)} tables, {found.scale} scale)"
    elif found.format:
        line += f" ({found.format}, samples in {found.samples_in}, {found.scale} scale)"
    if data.groups is not None:
        line += f", from {count(int(data.patients.max()) + 1, 'patient')}"
    if missing := int(np.count_nonzero(np.isnan(data.X))):
        line += f"; {count(missing, 'missing value')}"
    lines = [line, *filter(None, [outcome_line(data)])]
    if data.cohorts is not None:
        lines.append(f"Cohorts: {tally(Counter(map(str, data.cohorts)))}")
    if data.clinical:
        lines.append(f"Clinical inputs: {listed(data.clinical)}")
    if others := [name for name in data.columns if name not in data.clinical]:
        lines.append(f"Not read as genes: {listed(others)}")
    return lines + data.notes
