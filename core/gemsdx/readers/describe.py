"""What was read and how, for people and for JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Labels
from gemsdx.data.dataset import Dataset
from gemsdx.data.vocabulary import spell
from gemsdx.errors import listed
from gemsdx.readers.table import count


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


def describe(data: Dataset) -> dict[str, Any]:
    """All that `gems inspect` shows, as JSON can hold it."""
    missing = np.isnan(data.X)
    source = data.source
    known = not missing.all()
    return {
        **{name: source.get(name) for name in ("path", "format", "orientation", "scale", "merge")},
        "samples": len(data.samples),
        "genes": len(data.genes),
        "first_samples": data.samples[:5],
        "first_genes": data.genes[:5],
        "target": source.get("target"),
        "classes": {} if data.y is None else _sizes(data.y),
        "unlabelled": 0 if data.y is None else _column(data.y)["missing"],
        "candidates": source.get("candidates", []),
        "columns": {name: _column(values) for name, values in data.columns.items()},
        "patients": int(data.patients.max()) + 1,
        "folds": None if data.folds is None else _sizes(data.folds),
        "batches": None if data.batches is None else _sizes(data.batches),
        "missing": int(np.count_nonzero(missing)),
        "range": [float(np.nanmin(data.X)), float(np.nanmax(data.X))] if known else None,
        "notes": data.notes,
        "blockers": source.get("blockers", []),
        "options": source.get("options", {}),
    }


def tally(sizes: Mapping[str, int], limit: int = 12) -> str:
    return listed((f"{name} ({n:,})" for name, n in sizes.items()), limit)


def summary(data: Dataset) -> list[str]:
    """The short form: a line on the table, its classes, its other columns, and the notes."""
    source = data.source
    line = f"{count(len(data.samples), 'sample')} by {count(len(data.genes), 'gene')}"
    if "format" in source:
        line += f" ({source['format']}, {source['orientation']}, {source['scale']} scale)"
    if data.groups is not None:
        line += f", from {count(int(data.patients.max()) + 1, 'patient')}"
    if missing := int(np.count_nonzero(np.isnan(data.X))):
        line += f"; {count(missing, 'missing value')}"
    lines = [line]
    if data.y is not None:
        where = f" in '{source['target']}'" if source.get("target") else ""
        lines.append(f"Classes{where}: {tally(_sizes(data.y))}")
    if data.columns:
        lines.append(f"Not read as genes: {listed(data.columns)}")
    return lines + data.notes


def flags(data: Dataset) -> list[str]:
    """The command-line arguments that read the file in the same way again."""
    options = dict(data.source.get("options", {}))
    if data.source.get("target") and "class_pattern" not in options:
        options["target"] = data.source["target"]
    arguments = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{new}={old}" for new, names in value.items() for old in names]
        for item in value if isinstance(value, list) else [value]:
            arguments += (
                [flag] if item is True else [flag, item if isinstance(item, str) else "FILE"]
            )
    return arguments
