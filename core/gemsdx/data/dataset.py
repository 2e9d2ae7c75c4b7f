"""The one data object: samples by genes, with what is known about each sample."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.data.copies import find_copies
from gemsdx.data.frames import take_apart
from gemsdx.data.names import barcode
from gemsdx.data.provenance import OutcomeName, Provenance
from gemsdx.data.vocabulary import is_batch
from gemsdx.errors import GemsError, listed, setting, suggestion

_DESIGN = ("groups", "folds", "batches", "cohorts")
_PER_SAMPLE = ("y", "events", *_DESIGN)
_ABOUT = ("outcome", "columns", "covariates", "clinical", "notes", "blockers", "provenance")
_PARTS = ("X", "genes", "samples", *_PER_SAMPLE, *_ABOUT)
# A continuous outcome is stratified by up to this many quantiles, of at least as many samples.
_QUANTILES = 10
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
    """An expression table, with what is known about each sample.

    Parameters
    ----------
    X : array, sparse matrix, pandas or polars DataFrame, or AnnData
        Samples by genes, with NaN where a value is missing. It is kept as float64.
    y : values or str, optional
        Each sample's diagnosis, measured value or follow-up time. With a DataFrame or AnnData,
        this and the other per-sample arguments may name a column, and a pandas Series is aligned
        by its index.
    events : values or str, optional
        For survival: true where the time ends in the event, and false where it is censored.
    outcome : {'classes', 'continuous', 'survival'}, optional
        What `y` is. By default it is survival if there are `events`, continuous if it has
        fractions and is not a few repeated values, and otherwise classes.
    genes, samples : sequence of str, optional
        The names of the columns and rows of `X`.
    groups : values or str, optional
        Each sample's patient. A patient's samples stay in one fold.
    folds : values or str, optional
        Your own fold ids, or 'train' and 'test'.
    batches : values or str, optional
        Each sample's batch.
    cohorts : values or str, optional
        Each sample's cohort. Several cohorts are left out in turn.
    columns : mapping, optional
        Any other per-sample values, by name.
    covariates : sequence of str, optional
        The `columns` that the genes are compared with.
    clinical : sequence of str, optional
        The `columns` that the model uses beside the genes.
    notes : sequence of str, optional
        What reading dropped, merged or assumed.
    blockers : sequence of str, optional
        Questions that stop training, but not inspecting or predicting.
    provenance : Provenance, optional
        The file, and how it was read.

    See Also
    --------
    read : Make a Dataset from a file.

    Examples
    --------
    >>> import gemsdx
    >>> X = [[5.1, 0.2], [4.8, 0.4], [1.0, 3.3]]
    >>> gemsdx.Dataset(X, ["ALL", "ALL", "AML"], genes=["CD19", "MPO"])
    <Dataset: 3 samples x 2 genes; ALL (2), AML (1)>
    >>> gemsdx.Dataset(X, [410, 95, 730], events=[1, 1, 0])
    <Dataset: 3 samples x 2 genes; survival, 2 events>
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        events: Any = None,
        outcome: OutcomeName | None = None,
        genes: Sequence[Any] | None = None,
        samples: Sequence[Any] | None = None,
        groups: Any = None,
        folds: Any = None,
        batches: Any = None,
        cohorts: Any = None,
        columns: Mapping[str, Any] | None = None,
        covariates: Sequence[str] = (),
        clinical: Sequence[str] = (),
        notes: Sequence[str] = (),
        blockers: Sequence[str] = (),
        provenance: Provenance | None = None,
    ) -> None:
        given = dict(zip(_PER_SAMPLE, (y, events, groups, folds, batches, cohorts), strict=True))
        others = dict(columns or {})
        self.covariates = [covariates] if isinstance(covariates, str) else list(covariates)
        self.clinical = [clinical] if isinstance(clinical, str) else list(clinical)
        self.notes, self.blockers = list(notes), list(blockers)
        self.provenance = provenance or Provenance()
        if hasattr(type(X), "columns") or hasattr(X, "obs_names"):
            frame = take_apart(X, [*given.values(), *self.covariates, *self.clinical])
            given = {what: frame.per_sample(what, values) for what, values in given.items()}
            others = frame.columns | {k: frame.per_sample(k, v) for k, v in others.items()}
            if groups is None:
                self.blockers += frame.undeclared_patients()
            if genes is None:
                self.blockers += frame.clinical_fields()
            self.notes += frame.notes
            X = frame.X
            genes = frame.genes if genes is None else genes
            samples = frame.samples if samples is None else samples
        self.X: Floats = _matrix(X)
        n, p = self.X.shape
        self.genes = _names("gene", genes, p)
        self.samples = _names("sample", samples, n)
        self.outcome: OutcomeName = outcome or _evident_outcome(given["y"], given["events"])
        self.y: Labels | None = given["y"]
        self.events: Bools | None = given["events"]
        self.groups: Labels | None = self._labels("groups", given["groups"])
        self.folds: Labels | None = self._labels("folds", given["folds"])
        self.batches: Labels | None = self._labels("batches", given["batches"])
        self.cohorts: Labels | None = self._labels("cohorts", given["cohorts"])
        self.columns: dict[str, Labels] = {k: _vector(k, v, n) for k, v in others.items()}
        self._settle_outcome()
        self._check_columns()
        self._refuse_infinity()

    def _settle_outcome(self) -> None:
        """Check `y` and `events`, and give them the types of the outcome."""
        if self.outcome not in get_args(OutcomeName):
            hint = suggestion(str(self.outcome), get_args(OutcomeName))
            raise GemsError(f"There is no outcome '{self.outcome}'. {hint}")
        if (self.events is not None) != (self.outcome == "survival" and self.y is not None):
            raise GemsError(
                "Survival takes the times as y and events=; no other outcome has events."
            )
        if self.outcome == "classes" or self.y is None:
            self.y = self._labels("y", self.y)
            return
        try:
            values = np.asarray(self.y, np.float64)
        except (TypeError, ValueError) as error:
            raise GemsError(f"For a {self.outcome} outcome, y must be numbers ({error}).") from None
        self.y = values = _vector("y", values, len(self.X))
        wrong = np.isinf(values) | ((values < 0) & (self.outcome == "survival"))
        if wrong.any():
            i = int(np.argmax(wrong))
            noun = "time" if self.outcome == "survival" else "value"
            raise GemsError(f"'{self.samples[i]}' has the {noun} {values[i]:g}. Correct it.")
        if self.events is not None:
            events = _vector("events", self.events, len(self.X))
            if not set(events.tolist()) <= {0, 1}:
                raise GemsError(
                    f"events holds {listed(dict.fromkeys(events.tolist()), 4)}. Give True or 1 "
                    "for the event, and False or 0 for a censored time."
                )
            self.events = events.astype(bool)

    def _check_columns(self) -> None:
        for job, names in (("covariates", self.covariates), ("clinical", self.clinical)):
            if absent := [name for name in names if name not in self.columns]:
                hint = suggestion(absent[0], self.columns)
                raise GemsError(f"There is no column '{absent[0]}' for {setting(job)}. {hint}")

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

    def _known(self) -> Labels:
        """`y`, if every sample has one."""
        if self.y is None:
            choices = listed(f"'{name}'" for name in self.provenance.candidates)
            target = setting("target")
            raise GemsError(
                f"It is unclear which column is the diagnosis. Name it with {target}: {choices}."
                if choices
                else f"The data has no diagnoses. Name their column with {target}, or their file "
                f"with {setting('labels')}."
            )
        unknown = np.isnan(self.y) if self.y.dtype.kind == "f" else self.y.astype(str) == ""
        if unknown.any():
            absent = listed((self.samples[i] for i in np.flatnonzero(unknown)), 4)
            raise GemsError(
                f"There is no {'diagnosis' if self.outcome == 'classes' else 'outcome'} for "
                f"{absent}. Read the file with its target named, which leaves such samples out."
            )
        return self.y

    @cached_property
    def classes(self) -> Labels:
        """The distinct diagnoses, sorted."""
        if self.outcome != "classes":
            raise GemsError(f"This needs diagnoses, and the outcome here is {self.outcome}.")
        return np.unique(self._known())

    @cached_property
    def codes(self) -> Ints:
        """Each sample's stratum for folds: its place in `classes`, its event or its quantile."""
        strata = self._known()
        if self.events is not None:
            strata = self.events
        elif self.outcome == "continuous":
            bins = int(np.clip(len(strata) // _QUANTILES, 1, _QUANTILES))
            strata = np.searchsorted(np.quantile(strata, np.arange(1, bins) / bins), strata)
        return np.unique(strata, return_inverse=True)[1]

    @property
    def batch_columns(self) -> list[str]:
        """The `columns` that are named like a batch, such as plate or site, and group samples."""
        return [
            name
            for name, values in self.columns.items()
            if is_batch(name) and 1 < len(set(map(str, values.tolist()))) <= len(values) / 2
        ]

    @cached_property
    def copies(self) -> list[list[int]]:
        """The sets of samples whose values are identical, or nearly so."""
        diagnoses = self.y if self.outcome == "classes" else None
        return find_copies(self.X, [diagnoses, self.batches], self.cohorts)

    @cached_property
    def patients(self) -> Ints:
        """Each sample's unit of validation, numbered from 0: its group, or else itself.

        The copies of a sample share a unit whatever their groups, as do a TCGA patient's barcodes.
        """
        units = np.arange(len(self.X))
        if self.groups is not None:
            units = np.unique(self.groups, return_inverse=True)[1]
        for same in (*self.barcoded, *self.copies):
            units[np.isin(units, units[same])] = units[same].min()
        return np.unique(units, return_inverse=True)[1]

    @property
    def barcoded(self) -> list[list[int]]:
        """The sets of samples whose TCGA barcodes name one patient."""
        by_patient: dict[str, list[int]] = {}
        for i, parts in enumerate(map(barcode, self.samples)):
            if parts:
                by_patient.setdefault(parts[0], []).append(i)
        return [same for same in by_patient.values() if len(same) > 1]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that a search depends on."""
        digest = hashlib.sha256(self.X.data)
        parts: list[Any] = [self.genes, self.samples, self.y, self.groups, self.folds, self.batches]
        for name, values in sorted(self.columns.items()):
            parts += [[name, name in self.covariates, name in self.clinical], values]
        if self.outcome != "classes" or self.cohorts is not None:
            parts += [[self.outcome], self.events, self.cohorts]
        for part in parts:
            digest.update(repr(None if part is None else [str(v) for v in part]).encode())
        return digest.hexdigest()

    def replace(self, **changes: Any) -> Dataset:
        """A copy with some of the constructor's arguments changed."""
        if not changes.keys() <= {*_PER_SAMPLE, *_ABOUT} - {"columns"}:
            return Dataset(**{name: getattr(self, name) for name in _PARTS} | changes)
        copy = self._with(
            changes | {k: self._labels(k, changes[k]) for k in _DESIGN if k in changes}
        )
        copy._settle_outcome()
        copy._check_columns()
        if "copies" in vars(self) and changes.keys().isdisjoint(("y", "batches", "cohorts")):
            copy.copies = self.copies
        return copy

    def take(self, samples: Any = None, genes: Any = None) -> Dataset:
        """The given samples and genes, each named by indices or a mask."""
        changes: dict[str, Any] = {}
        X, copies = self.X, self.copies
        if samples is not None:
            rows = np.arange(len(X))[samples]
            copies = [np.flatnonzero(np.isin(rows, same)).tolist() for same in copies]
            X = X[rows]
            changes = {k: v[rows] for k in _PER_SAMPLE if (v := getattr(self, k)) is not None}
            changes["samples"] = [self.samples[i] for i in rows.tolist()]
            changes["columns"] = {name: values[rows] for name, values in self.columns.items()}
        if genes is not None:
            kept = np.arange(X.shape[1])[genes]
            X = X.take(kept, axis=1)
            changes["genes"] = [self.genes[j] for j in kept.tolist()]
        # The whole table shows copies better than any part of it does.
        return self._with(changes | {"X": X, "copies": [same for same in copies if len(same) > 1]})

    def _with(self, changes: dict[str, Any]) -> Dataset:
        """A copy with parts that need no checking."""
        copy = object.__new__(Dataset)
        vars(copy).update({name: getattr(self, name) for name in _PARTS} | changes)
        for name in ("covariates", "clinical", "notes", "blockers"):
            setattr(copy, name, list(getattr(copy, name)))
        copy.columns = dict(copy.columns)
        return copy

    def __repr__(self) -> str:
        parts = [f"{len(self.samples):,} samples x {len(self.genes):,} genes"]
        if self.events is not None:
            parts.append(f"survival, {self.events.sum():,} events")
        elif self.outcome != "classes":
            parts.append(self.outcome)
        elif self.y is not None:
            sizes = sorted(Counter(self.y.tolist()).items())
            parts.append(listed(f"{'no label' if name == '' else name} ({n})" for name, n in sizes))
        parts += [what for what in _DESIGN if getattr(self, what) is not None]
        return f"<Dataset: {'; '.join(parts)}>"


def _evident_outcome(y: Any, events: Any) -> OutcomeName:
    if events is not None:
        return "survival"
    values = np.asarray(y)
    if values.dtype.kind != "f" or not (values % 1 > 0).any():
        return "classes"
    # Doses or grades with fractions can be classes, but only if each value recurs.
    return "classes" if np.unique(values, return_counts=True)[1].min() > 1 else "continuous"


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
