"""A self-contained page for each patient: the call, and the genes that drove it."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError
from gemsdx.report.page import fill
from gemsdx_registry.runtime import output
from gemsdx_registry.runtime.explain import Explainer, Explanation
from gemsdx_registry.runtime.graph import Row
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.rows import figure


def render(model: LoadedModel, data: Dataset, rows: list[Row]) -> str:
    """One document that prints a patient to a page."""
    return _document(model, data, _explained(model, data, rows))


def write(model: LoadedModel, data: Dataset, rows: list[Row], place: Path) -> Path:
    """Write a file for each patient into a folder or, if `place` ends in .html, all into that."""
    together = place.suffix.lower() in (".html", ".htm")
    try:
        (place.parent if together else place).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GemsError(f"Cannot write {place}: {error.strerror}. Choose another place.") from None
    if together:
        output.replace(place, render(model, data, rows).encode())
        return place
    for name, each in zip(_file_names(data.samples), _explained(model, data, rows), strict=True):
        output.replace(place / name, _document(model, data, [each]).encode())
    return place


def _explained(model: LoadedModel, data: Dataset, rows: list[Row]) -> list[tuple[Row, Explanation]]:
    explainer, classes = Explainer(model), model.classes
    with np.errstate(all="ignore"):
        return [
            (row, explainer.explain(sample, classes.index(row["prediction"]) if classes else None))
            for row, sample in zip(rows, model.values_of(data), strict=True)
        ]


def _document(model: LoadedModel, data: Dataset, patients: list[tuple[Row, Explanation]]) -> str:
    source = Path(data.provenance.path or "").name
    values = {"patients": patients, "model": model, "source": source, "figure": figure}
    return fill("gemsdx_registry.runtime", "patient.html.jinja", **values)


def _file_names(samples: list[str]) -> list[str]:
    """Names that stay inside the folder, and differ even where letter case is ignored."""
    stems = [re.sub(r"[^\w-]+", "_", sample)[:60].strip("_") or "sample" for sample in samples]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        f"{stem}.html" if uses[stem.casefold()] == 1 else f"{stem}.{number}.html"
        for number, stem in enumerate(stems, 1)
    ]
