"""The one data object: samples by genes, with what is known about each sample."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.errors import GemsError


class Dataset:
    """An expression table: `X` is samples by genes, float64, with NaN where a value is missing.

    `y` holds the diagnoses, `groups` the patients, `folds` the user's own folds or train-test
    split and `batches` the declared batches: each has one value a sample, or is None. `columns`
    keeps every other per-sample column, `notes` says what reading dropped or merged, and `source`
    describes where the table came from.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        genes: Sequence[Any] | None = None,
        samples: Sequence[Any] | None = None,
        groups: Any = None,
        folds: Any = None,
        batches: Any = None,
        columns: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
        source: Mapping[str, Any] | None = None,
    ) -> None:
        self.X: Floats = np.ascontiguousarray(X, dtype=np.float64)
        n, p = self.X.shape
        self.genes = [f"gene{j + 1}" for j in range(p)] if genes is None else list(map(str, genes))
        self.samples = (
            [f"sample{i + 1}" for i in range(n)] if samples is None else list(map(str, samples))
        )
        self.y: Labels | None = None if y is None else np.asarray(y)
        self.groups: Labels | None = None if groups is None else np.asarray(groups)
        self.folds: Labels | None = None if folds is None else np.asarray(folds)
        self.batches: Labels | None = None if batches is None else np.asarray(batches)
        self.columns: dict[str, Labels] = {k: np.asarray(v) for k, v in (columns or {}).items()}
        self.notes = list(notes)
        self.source = dict(source or {})

    @cached_property
    def _coded(self) -> tuple[Labels, Ints]:
        if self.y is None:
            raise GemsError("The data has no diagnoses. Name their column with --target.")
        classes, codes = np.unique(self.y, return_inverse=True)
        return classes, codes

    @property
    def classes(self) -> Labels:
        """The distinct diagnoses, sorted."""
        return self._coded[0]

    @property
    def codes(self) -> Ints:
        """Each sample's diagnosis as an index into `classes`."""
        return self._coded[1]

    @cached_property
    def patients(self) -> Ints:
        """Each sample's unit of validation, numbered from 0: its group, or else itself."""
        if self.groups is None:
            return np.arange(len(self.X))
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that a search depends on."""
        digest = hashlib.sha256(self.X.data)
        for part in (self.genes, self.samples, self.y, self.groups, self.folds, self.batches):
            digest.update(repr(None if part is None else [str(v) for v in part]).encode())
        return digest.hexdigest()

    def replace(self, **changes: Any) -> Dataset:
        """A copy with some of the constructor's arguments changed."""
        names = "X y genes samples groups folds batches columns notes source"
        return Dataset(**{name: getattr(self, name) for name in names.split()} | changes)

    def take(self, samples: Any = None, genes: Any = None) -> Dataset:
        """The given samples and genes, each named by indices or a mask."""
        changes: dict[str, Any] = {"X": self.X}
        if samples is not None:
            changes = {
                name: np.asarray(getattr(self, name))[samples]
                for name in ("X", "y", "samples", "groups", "folds", "batches")
                if getattr(self, name) is not None
            }
            changes["columns"] = {name: values[samples] for name, values in self.columns.items()}
        if genes is not None:
            changes |= {"X": changes["X"][:, genes], "genes": np.asarray(self.genes)[genes]}
        return self.replace(**changes)
