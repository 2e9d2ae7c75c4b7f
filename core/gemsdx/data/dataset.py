"""The one data object: samples by genes, with what is known about each sample."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.errors import GemsError, listed

_PER_SAMPLE = ("y", "groups", "folds", "batches")
_PARTS = ("X", "genes", "samples", *_PER_SAMPLE, "columns", "notes", "source")
# Samples with fewer distinct values than this can be identical by chance.
_TELLING_VALUES = 5
_SPLIT = re.compile(
    r"(?P<train>train|discovery|learning|derivation|development)"
    r"|(?P<test>test|h[oe]ld.?out|eval|external|replication)|(?P<validation>val(id|$|[\W_]))",
    re.IGNORECASE,
)


def part_of_split(fold: object) -> str | None:
    """'train', 'test' or 'validation', if a fold's name begins with a word for one of them."""
    found = _SPLIT.match(str(fold).strip())
    return found and found.lastgroup


class Dataset:
    """An expression table: `X` is samples by genes, float64, with NaN where a value is missing.

    `y` holds the diagnoses, `groups` the patients, `folds` the user's own folds or train-test
    split and `batches` the declared batches: each has one value a sample, or is None. `columns`
    keeps every other per-sample column, `notes` says what reading dropped or merged, and `source`
    describes where the table came from.

    `X` may be an array, a sparse matrix, a pandas or polars DataFrame, or AnnData. With the last
    three, `y`, `groups`, `folds` and `batches` may name a column, and a pandas Series is aligned
    by its index.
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
        given = dict(zip(_PER_SAMPLE, (y, groups, folds, batches), strict=True))
        others = dict(columns or {})
        if hasattr(type(X), "columns") or hasattr(X, "obs_names"):
            from gemsdx.readers.frames import take_apart

            frame = take_apart(X, list(given.values()))
            given = {what: frame.per_sample(what, values) for what, values in given.items()}
            others = frame.columns | {k: frame.per_sample(k, v) for k, v in others.items()}
            blockers = frame.undeclared_patients() if groups is None else []
            if blockers := blockers + (frame.clinical_fields() if genes is None else []):
                source = {"blockers": blockers, **(source or {})}
            X, notes = frame.X, [*notes, *frame.notes]
            genes = frame.genes if genes is None else genes
            samples = frame.samples if samples is None else samples
        self.X: Floats = _matrix(X)
        n, p = self.X.shape
        self.genes = _names("gene", genes, p)
        self.samples = _names("sample", samples, n)
        self.y: Labels | None = self._labels("y", given["y"])
        self.groups: Labels | None = self._labels("groups", given["groups"])
        self.folds: Labels | None = self._labels("folds", given["folds"])
        self.batches: Labels | None = self._labels("batches", given["batches"])
        self.columns: dict[str, Labels] = {k: _vector(k, v, n) for k, v in others.items()}
        self.notes = list(notes)
        self.source = dict(source or {})
        self._refuse_infinity()

    def _labels(self, what: str, values: Any) -> Labels | None:
        if values is None:
            return None
        # NumPy would turn a NaN in a list of words into the word "nan".
        labels = _vector(
            what, np.array(values, object) if type(values) is list else values, len(self.X)
        )
        if labels.dtype.kind in "Of":
            if absent := [s for s, v in zip(self.samples, labels, strict=True) if _is_missing(v)]:
                raise GemsError(
                    f"{what} is missing for {listed(absent, 4)}. Fill it in, or drop those samples."
                )
            labels = np.array(labels.tolist())
        return labels

    def _refuse_infinity(self) -> None:
        step = max(1, (1 << 20) // self.X.shape[1])
        for start in range(0, len(self.X), step):
            if (infinite := np.isinf(self.X[start : start + step])).any():
                i, j = np.argwhere(infinite)[0]
                raise GemsError(
                    f"The value of '{self.genes[j]}' for sample '{self.samples[start + i]}' is "
                    "infinite, as the log of 0 is. Use log(x + 1), or mark the value as missing."
                )

    @cached_property
    def _coded(self) -> tuple[Labels, Ints]:
        if self.y is None:
            choices = listed(f"'{name}'" for name in self.source.get("candidates", ()))
            raise GemsError(
                f"It is unclear which column is the diagnosis. Name it with --target: {choices}."
                if choices
                else "The data has no diagnoses. Name their column with --target, or their file "
                "with --labels."
            )
        classes, codes = np.unique(self.y, return_inverse=True)
        if classes.dtype.kind == "U" and classes[0] == "":
            absent = listed((self.samples[i] for i in np.flatnonzero(codes == 0)), 4)
            raise GemsError(
                f"There is no diagnosis for {absent}. Read the file with its target named, which "
                "leaves such samples out."
            )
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
    def copies(self) -> list[list[int]]:
        """The sets of samples whose values are identical."""
        sets = [list(range(len(self.X)))]
        # A few genes tell nearly all samples apart; only the rest are compared in full.
        for step in (max(1, self.X.shape[1] // 32), 1):
            alike: dict[bytes, list[int]] = {}
            for i in (i for found in sets for i in found):
                values = (
                    np.nan_to_num(self.X[i, ::step], nan=np.inf) if step == 1 else self.X[i, ::step]
                )
                alike.setdefault(hashlib.sha1((values + 0.0).data).digest(), []).append(i)
            sets = [found for found in alike.values() if len(found) > 1]
        return [found for found in sets if len(np.unique(self.X[found[0]])) >= _TELLING_VALUES]

    @cached_property
    def patients(self) -> Ints:
        """Each sample's unit of validation, numbered from 0: its group, or else itself.

        The copies of a sample share a unit, whatever their names and groups.
        """
        units = np.arange(len(self.X))
        if self.groups is not None:
            units = np.unique(self.groups, return_inverse=True)[1]
        for copies in self.copies:
            units[np.isin(units, units[copies])] = units[copies].min()
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that a search depends on."""
        digest = hashlib.sha256(self.X.data)
        for part in (self.genes, self.samples, self.y, self.groups, self.folds, self.batches):
            digest.update(repr(None if part is None else [str(v) for v in part]).encode())
        return digest.hexdigest()

    def replace(self, **changes: Any) -> Dataset:
        """A copy with some of the constructor's arguments changed."""
        if changes.keys() <= {*_PER_SAMPLE, "notes", "source"}:
            parts = {k: self._labels(k, v) for k, v in changes.items() if k in _PER_SAMPLE}
            return self._with(changes | parts)
        return Dataset(**{name: getattr(self, name) for name in _PARTS} | changes)

    def take(self, samples: Any = None, genes: Any = None) -> Dataset:
        """The given samples and genes, each named by indices or a mask."""
        changes: dict[str, Any] = {}
        X = self.X
        if samples is not None:
            rows = np.arange(len(X))[samples]
            X = X[rows]
            changes = {k: v[rows] for k in _PER_SAMPLE if (v := getattr(self, k)) is not None}
            changes["samples"] = [self.samples[i] for i in rows.tolist()]
            changes["columns"] = {name: values[rows] for name, values in self.columns.items()}
        if genes is not None:
            kept = np.arange(X.shape[1])[genes]
            X = X.take(kept, axis=1)
            changes["genes"] = [self.genes[j] for j in kept.tolist()]
        return self._with(changes | {"X": X})

    def _with(self, changes: dict[str, Any]) -> Dataset:
        """A copy with parts that need no checking."""
        copy = object.__new__(Dataset)
        vars(copy).update({name: getattr(self, name) for name in _PARTS} | changes)
        copy.notes, copy.source, copy.columns = [*copy.notes], {**copy.source}, {**copy.columns}
        if copy.X is self.X and "copies" in vars(self):
            copy.copies = self.copies
        return copy

    def __repr__(self) -> str:
        parts = [f"{len(self.samples):,} samples x {len(self.genes):,} genes"]
        if self.y is not None:
            sizes = sorted(Counter(self.y.tolist()).items())
            parts.append(listed(f"{'no label' if name == '' else name} ({n})" for name, n in sizes))
        parts += [what for what in _PER_SAMPLE[1:] if getattr(self, what) is not None]
        return f"<Dataset: {'; '.join(parts)}>"


def _matrix(X: Any) -> Floats:
    try:
        values = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        if values.dtype.kind == "c":
            raise TypeError("they are complex")
        matrix = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise GemsError(
            f"X must be a table of numbers, with NaN where one is missing ({error}). "
            "To read a file, use gemsdx.read."
        ) from None
    if matrix.ndim != 2 or not matrix.size:
        raise GemsError(
            f"X must have samples in rows and genes in columns, but its shape is {matrix.shape}."
        )
    return matrix


def _names(noun: str, given: Sequence[Any] | None, n: int) -> list[str]:
    if given is None:
        return [f"{noun}{i + 1}" for i in range(n)]
    names = list(map(str, given))
    if len(names) != n:
        raise GemsError(f"X has {n:,} {noun}s but {len(names):,} {noun} names. Give one for each.")
    if len(set(names)) < n:
        repeated = listed((name for name, times in Counter(names).items() if times > 1), 4)
        remedy = "Merge them, as gemsdx.read does" if noun == "gene" else "Give each its own id"
        raise GemsError(f"Some {noun} ids repeat: {repeated}. {remedy}.")
    return names


def _vector(what: str, values: Any, n: int) -> Labels:
    vector: Labels = np.asarray(values)
    if vector.shape not in ((n,), (n, 1)):
        raise GemsError(
            f"X has {n:,} samples (rows), but {what} has the shape {vector.shape}. Give one value "
            "for each sample; if the samples are in columns, transpose X."
        )
    return vector.reshape(n)


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True
