"""Clinical columns: they pass by the normalizers and selectors, and join before the classifier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.contracts.training import TrainingSet
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import label_key
from gemsdx.errors import GemsError, listed, setting

# A text column with more values than this is an id or a comment, which a model must not carry.
MAX_LEVELS = 20


class Column(NamedTuple):
    """A clinical input. A model takes a text column's value as its place in `levels`."""

    name: str
    levels: list[str] | None


def encode(data: Dataset) -> tuple[list[Column], Floats]:
    """The dataset's clinical columns, and samples x columns with NaN where a value is missing."""
    found = [_encode(name, data.columns[name]) for name in data.clinical]
    values = np.array([each for _, each in found]).reshape(len(found), len(data.X)).T
    return [column for column, _ in found], values


def _encode(name: str, values: Labels) -> tuple[Column, Floats]:
    if values.dtype.kind in "fiu":
        numbers = values.astype(np.float64)
        return Column(name, None), np.where(np.isfinite(numbers), numbers, np.nan)
    spelled: dict[str, str] = {}
    keys = [
        "" if value is None or value != value else label_key(value) for value in values.tolist()
    ]
    for key, value in zip(keys, values.tolist(), strict=True):
        if key:
            spelled.setdefault(key, str(value).strip())
    if len(spelled) > MAX_LEVELS:
        raise GemsError(
            f"The clinical column '{name}' has {len(spelled):,} different texts, such as "
            f"{listed(spelled.values(), 3)}, and the limit is {MAX_LEVELS}. If it is a number, "
            f"correct the cells that are not; else group them, or take it out of "
            f"{setting('clinical')}."
        )
    places = {key: float(place) for place, key in enumerate(sorted(spelled))}
    codes = np.array([places.get(key, np.nan) for key in keys])
    return Column(name, [spelled[key] for key in places]), codes


class Terms(NamedTuple):
    """A term for each numeric column, and for each level of a text column but the first.

    Term i reads the column `sources[i]`, and tests it for `levels[i]` unless that is NaN. It is
    then (value - mean) * scale, which is 0 where the value is missing.
    """

    names: list[str]
    sources: Ints
    levels: Floats
    means: Floats
    scales: Floats

    def apply(self, clinical: Array) -> Array:
        """The terms of some samples' encoded clinical columns."""
        xp = clinical.__array_namespace__()
        given, levels = xp.take(clinical, xp.asarray(self.sources), axis=1), xp.asarray(self.levels)
        values = xp.where(xp.isnan(levels), given, xp.astype(given == levels, xp.float64))
        scaled = (values - xp.asarray(self.means)) * xp.asarray(self.scales)
        return xp.where(xp.isnan(given), 0.0, scaled)


def join(train: TrainingSet, columns: Sequence[Column]) -> tuple[TrainingSet, Terms | None]:
    """The training set with its clinical terms at the end, all learned from training samples.

    Together the terms vary as much as all the genes do. A classifier that cannot leave them
    unpenalized then still does not lose them among thousands of genes.
    """
    clinical, found = train.samples.clinical, []
    if clinical is None:
        return train, None
    for source, (name, levels) in enumerate(columns):
        seen = clinical[: train.n, source]
        seen = seen[~np.isnan(seen)]
        if levels is None and len(seen) and np.ptp(seen) > 0:
            found.append((name, source, np.nan, seen.mean(), seen.std()))
        elif levels is not None:
            for level in np.unique(seen)[1:]:
                marks = seen == level
                title = f"{name}={levels[int(level)]}"
                found.append((title, source, level, marks.mean(), marks.std()))
    if not found:
        return train, None
    names, sources, tested, means, deviations = map(np.array, zip(*found, strict=True))
    size = np.sqrt(np.sum(train.deviation**2) / len(found)) or 1.0
    terms = Terms(names.tolist(), sources, tested, means, size / deviations)
    return train.with_clinical(terms.apply(clinical), terms.names), terms
