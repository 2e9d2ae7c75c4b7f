"""DataFrames, Series, AnnData and sparse matrices, as the parts of a Dataset."""

from __future__ import annotations

import numbers
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Labels
from gemsdx.data.vocabulary import (
    COUNTER,
    NEVER_GENES,
    Role,
    holds_patients,
    is_code,
    number,
    role,
    spell,
    tidy,
    where,
)
from gemsdx.errors import GemsError, listed, suggestion

_DOUBTFUL = (Role.CLINICAL, Role.GROUPING, Role.TOTAL)
# Row numbers and serial numbers are looked for among this many columns.
_LEADING = 50


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float64)


def texts(values: Any) -> list[str]:
    """A pandas Series or Index as text, with '' where a value is missing."""
    return [
        "" if missing else spell(value) if isinstance(value, float) else tidy(str(value))
        for value, missing in zip(values.tolist(), values.isna(), strict=True)
    ]


@dataclass
class Frame:
    """A labelled table, taken apart."""

    X: Any
    genes: list[str] | None
    samples: list[str] | None
    index: Any
    columns: dict[str, Labels]
    notes: list[str] = field(default_factory=list)

    def undeclared_patients(self) -> list[str]:
        """A stop for training if a column of patients has repeats."""
        return [
            f"'{name}' repeats, and a patient who is in both training and test makes the estimate "
            f"too good. Pass groups='{name}' to Dataset, or drop the column."
            for name, values in self.columns.items()
            if holds_patients(name, known := values[values != ""].tolist())
            and len(set(known)) < len(known)
        ]

    def clinical_fields(self) -> list[str]:
        """A stop for training if a column that would be a gene is named like something else."""
        names = self.genes or []
        doubtful = [names[j] for j in where(role, names) if role(names[j]) in _DOUBTFUL]
        stop = (
            f"These columns hold numbers but are not named like genes: {listed(doubtful)}. Drop "
            "them or, to let the model use them, pass the names of all its columns as genes=."
        )
        return [stop] if doubtful else []

    def per_sample(self, what: str, values: Any) -> Any:
        """A column named by a string, a Series in the table's order, or the values as given."""
        if isinstance(values, str):
            if values not in self.columns:
                hint = suggestion(values, self.columns)
                raise GemsError(f"The table has no column '{values}' for {what}. {hint}")
            return self.columns.pop(values)
        if not hasattr(values, "reindex"):
            return values
        index = self.index
        unlabelled = index is None or index.dtype.kind in "iu"
        if self.samples and unlabelled and values.index.dtype.kind not in "iu":
            import pandas as pd

            index = pd.Index(self.samples)
        if index is None or values.index.equals(index):
            return values
        if not values.index.is_unique or not index.isin(values.index).all():
            absent = listed(index.difference(values.index), 4)
            problem = f"lacks the samples {absent}" if absent else "repeats a sample"
            raise GemsError(
                f"The index of {what} {problem}. Give it the table's index, or pass "
                f"{what}.to_numpy() to match by position."
            )
        return values.loc[index]


def take_apart(table: Any, per_sample: list[Any]) -> Frame:
    """Split AnnData or a DataFrame; a column that `per_sample` names or holds is not a gene."""
    if hasattr(table, "obs_names"):
        columns = {str(name): _plain(table.obs[name]) for name in table.obs}
        return Frame(
            table.X, texts(table.var_names), texts(table.obs_names), table.obs_names, columns
        )
    table = table.collect() if hasattr(type(table), "collect") else table  # a polars LazyFrame
    indexed = hasattr(table, "index")
    frame = table if indexed else table.to_pandas()
    names = [str(name) for name in frame.columns]
    given = {v if isinstance(v, str) else getattr(v, "name", None) for v in per_sample}
    given |= {str(v.columns[0]) for v in per_sample if hasattr(v, "columns")}
    is_gene = np.array([kind.kind in "fiu" for kind in frame.dtypes], bool)
    for j in np.flatnonzero([kind.kind == "O" and kind != "category" for kind in frame.dtypes]):
        is_gene[j] = _holds_numbers(names[j], frame.iloc[:, j], names[j] in given)
    is_gene &= np.array([n not in given and role(n) not in NEVER_GENES for n in names], bool)
    for j in np.flatnonzero([kind.kind in "iu" for kind in frame.dtypes[:_LEADING]]):
        counter = COUNTER.fullmatch(names[j]) and "V2" not in names and frame.iloc[:, j].is_unique
        is_gene[j] &= not (counter or is_code(names[j], _plain(frame.iloc[:, j])))
    columns = {names[j]: _plain(frame.iloc[:, j]) for j in np.flatnonzero(~is_gene)}
    notes = (
        [f"Not read as genes: {listed(aside)}."]
        if (aside := [c for c in columns if c not in given])
        else []
    )
    values = frame if is_gene.all() else frame.iloc[:, is_gene]
    samples: list[str] | None = None
    ids = [name for name in columns if role(name) in (Role.SAMPLE_ID, Role.ID)]
    ids += [n for n in columns if role(n) is Role.PATIENT and len(set(columns[n])) == len(frame)]
    if ids and frame.index.dtype.kind in "iu":
        samples = [str(value) for value in columns[ids[0]]]
    elif indexed:
        samples = [str(value) for value in frame.index]
    X = values.to_numpy(np.float64, na_value=np.nan)
    genes = [name for name, gene in zip(names, is_gene, strict=True) if gene]
    return Frame(X, genes, samples, frame.index if indexed else None, columns, notes)


def _holds_numbers(name: str, column: Any, is_given: bool) -> bool:
    """Whether a column of objects is a gene, as after a transpose; text within one is refused."""
    known = column.dropna().tolist()
    real = [isinstance(v, numbers.Real | Decimal) and not isinstance(v, bool) for v in known]
    words = [v for v in known if isinstance(v, str) and number(v) is None]
    if words and 2 * len(words) <= len(known) and not is_given and role(name) is None:
        raise GemsError(
            f"The gene '{name}' has the text '{words[0]}' among its values. Correct it, use NaN "
            "if the value is missing, or drop the column."
        )
    spelled = (v for v in known if isinstance(v, str) and (number(v) or 0) % 1 > 0)
    if not words and not is_given and role(name) is None and any(spelled):
        raise GemsError(
            f"The gene '{name}' holds its numbers as text, as happens when one is written NA. "
            "Convert the column, or read the file with gemsdx.read."
        )
    return bool(known) and all(real)


def _plain(column: Any) -> Labels:
    if column.dtype.kind in "fiub" and not column.hasnans:
        return np.asarray(column.tolist())
    if column.dtype.kind in "fiu":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    values = column.tolist()
    numeric = not column.hasnans and all(isinstance(value, numbers.Real) for value in values)
    return np.array(values if numeric else texts(column))
