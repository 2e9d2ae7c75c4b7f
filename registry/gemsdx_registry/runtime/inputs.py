"""From a table's named columns to the values that a model takes, in its order."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gemsdx.arrays import Floats, Ints
from gemsdx.data.cycles import LAST_CYCLE, as_expression, is_undetected
from gemsdx.data.names import label_key, match_genes, match_labels
from gemsdx.errors import GemsError, action, listed, setting
from gemsdx_registry.runtime.graph import Graph

# A table that lacks more than this share of the model's genes is refused.
MOST_ABSENT = 0.2

_NUMBERED_REPEAT = re.compile(r"(.+)\.\d+")
_NO_VALUE = ("", "none", "nan", "na", "<na>")


class Match(NamedTuple):
    """Where a table holds the model's genes: `columns[i]` gives the model's gene `places[i]`.

    They are in the model's order.
    """

    columns: Ints
    places: Ints
    repeats: bool
    notes: list[str]


class Inputs:
    """Finds one model's genes and clinical columns in tables."""

    def __init__(self, graph: Graph) -> None:
        self._genes, self._clinical, self._training = graph.genes, graph.clinical, graph.training
        self._reading = graph.training["reading"]
        self._matched = lru_cache(maxsize=8)(self._match)

    def match(self, names: Sequence[str]) -> Match:
        """Find the model's genes among a table's columns, or refuse the table."""
        return self._matched(tuple(names))

    def align(
        self,
        names: Sequence[str],
        X: Any,
        columns: Mapping[str, Any] | None = None,
        *,
        converted: bool = False,
    ) -> Floats:
        """Samples by the model's inputs, with NaN for what the table lacks.

        `X` is an array or a pandas DataFrame of samples by `names`. Clinical values are among
        those, or in `columns`. A model of qPCR takes cycles, unless a reader has `converted` them.
        """
        table = X if hasattr(X, "iloc") else np.asarray(X)
        if table.ndim != 2 or table.shape[1] != len(names):
            raise GemsError(f"Give each sample {len(names):,} values, one for each gene name.")
        match, cycles = self.match(names), bool(self._reading.get("ct")) and not converted
        given = _numbers(_cells(table, match.columns), names, match.columns, cycles)
        values = self._placed(match, as_expression(given) if cycles else given)
        if not self._clinical:
            return values
        return np.column_stack([values, *self._clinical_values(names, table, columns or {})])

    def _match(self, given: tuple[str, ...]) -> Match:
        genes, names = self._genes, [str(name) for name in given]
        matches = match_genes([*genes, *self._training["lookalikes"]], names)
        names = self._unnumbered(names, matches)
        homes = {matches[gene]: j for j, gene in enumerate(genes) if gene in matches}
        absent = [gene for gene in genes if gene not in matches]
        lack = f"{len(absent):,} of the model's {len(genes):,} genes"
        if len(absent) > MOST_ABSENT * len(genes):
            raise GemsError(
                f"The table lacks {lack}: {listed(absent)}. Its own are named like "
                f"{listed(names[:3]) or 'nothing'}. If these are another platform's ids, map them "
                f"with {setting('gene_map')}. If it did not measure those genes, make a version "
                f"for it with {action('adapt')}, or train again with {setting('genes_of')}."
            )
        columns = [column for column, name in enumerate(names) if name in homes]
        columns.sort(key=lambda column: homes[names[column]])
        places = [homes[names[column]] for column in columns]
        notes = []
        if loose := [f"{matches[g]} as {g}" for g in genes if matches.get(g, g) != g]:
            notes.append(f"Genes matched under another spelling ({len(loose):,}): {listed(loose)}.")
        if absent:
            notes.append(f"The table lacks {lack}, filled from training: {listed(absent)}.")
        if repeats := len(columns) > len(homes):
            notes.append(f"Repeated genes were merged by their {self._reading['merge']}.")
        return Match(np.array(columns, np.intp), np.array(places, np.intp), repeats, notes)

    def _unnumbered(self, names: list[str], matches: dict[str, str]) -> list[str]:
        """pandas and R tell repeats apart as G, G.1: undo that where training merged repeats."""
        repeated = {matches[gene] for gene in self._training["repeated"] if gene in matches}
        if not repeated:
            return names
        taken = set(matches.values())
        found = (_NUMBERED_REPEAT.fullmatch(name) for name in names)
        return [
            each[1] if each and each[1] in repeated and name not in taken else name
            for name, each in zip(names, found, strict=True)
        ]

    def _placed(self, match: Match, given: Floats) -> Floats:
        if not match.repeats and len(match.places) == len(self._genes):
            return given
        values = np.full((len(given), len(self._genes)), np.nan)
        if not match.repeats:
            values[:, match.places] = given
            return values
        total, count = np.zeros_like(values), np.zeros_like(values)
        # A sum that lacks a part is missing, while a mean is that of the parts that are there.
        by_mean = self._reading["merge"] == "mean"
        with np.errstate(over="ignore"):
            np.add.at(total.T, match.places, (np.nan_to_num(given) if by_mean else given).T)
        np.add.at(count.T, match.places, ~np.isnan(given).T)
        np.divide(total, count if by_mean else 1.0, out=values, where=count > 0)
        return values

    def _clinical_values(
        self, names: Sequence[str], table: Any, columns: Mapping[str, Any]
    ) -> list[Floats]:
        wanted = [column["name"] for column in self._clinical]
        places = match_labels(wanted, [*names, *columns])
        if absent := [name for name in wanted if name not in places]:
            raise GemsError(
                f"The model needs the clinical columns {listed(wanted)}, and the table lacks "
                f"{listed(absent)}. Add them to it, or give a sample sheet with "
                f"{setting('labels')}. Leave a cell empty where the value is unknown."
            )
        found = []
        for column in self._clinical:
            place = places[column["name"]]
            if place < len(names):
                cells = _cells(table, np.array([place]))[:, 0]
            else:
                cells = list(columns.values())[place - len(names)]
            found.append(_clinical_column(column["name"], column["levels"], list(cells)))
        return found


def _cells(table: Any, columns: Ints) -> NDArray[Any]:
    if isinstance(table, np.ndarray):
        return table.take(columns, axis=1)
    part = table.iloc[:, columns]
    cells: NDArray[Any] = part.to_numpy()
    return np.where(part.isna(), np.nan, cells) if cells.dtype == object else cells


def _numbers(cells: NDArray[Any], names: Sequence[str], columns: Ints, cycles: bool) -> Floats:
    """The cells as floats, or a refusal that names the first that holds anything else."""
    if cycles and cells.dtype.kind in "OU":
        undetected = np.vectorize(lambda cell: is_undetected(str(cell)), otypes=[bool])(cells)
        cells = np.where(undetected, LAST_CYCLE, cells.astype(object))
    try:
        values = cells.astype(np.float64, copy=False)
        if not np.isinf(values).any():
            return values
    except (TypeError, ValueError, OverflowError):
        pass
    (row, column), cell = next(each for each in np.ndenumerate(cells) if not _is_value(each[1]))
    raise GemsError(
        f"Sample {row + 1} has '{str(cell)[:40]}' for the gene {names[int(columns[column])]}. "
        "Give a finite number, or leave the value missing."
    )


def _is_value(cell: Any) -> bool:
    try:
        return cell is None or not np.isinf(float(cell))
    except (TypeError, ValueError, OverflowError):
        return False


def _clinical_column(name: str, levels: list[str] | None, cells: list[Any]) -> Floats:
    """Numbers as they are, and text as its place among the `levels` of training."""
    places = match_labels(cells, levels or [])
    values = np.full(len(cells), np.nan)
    for i, cell in enumerate(cells):
        if str(cell) in places:
            values[i] = places[str(cell)]
        elif label_key(cell) in _NO_VALUE:
            continue
        elif levels is None and _is_value(cell):
            values[i] = float(cell)
        else:
            known = "a number" if levels is None else f"one of {listed(levels, 20)}"
            raise GemsError(
                f"Sample {i + 1} has '{str(cell)[:40]}' for {name}. Give {known}, or leave it "
                "empty."
            )
    return values
