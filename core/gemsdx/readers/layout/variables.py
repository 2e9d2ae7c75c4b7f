"""A matrix among other variables, as MATLAB and R save them: which side is the samples?"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.names import match_samples
from gemsdx.data.vocabulary import Role, role
from gemsdx.readers.draft import numbered_ids
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.headless import looks_like_classes, numbered
from gemsdx.readers.layout.orientation import by_shape

_ABOUT_GENES = (Role.GENE_ID, Role.ANNOTATION)


class Facts(NamedTuple):
    """A data frame or a vector, with the names of its rows if it has any."""

    ids: list[str]
    columns: dict[str, list[str]]

    def aligned(self, names: list[str] | None, n: int) -> dict[str, list[str]]:
        """Its columns for one side of a matrix: by id or, if either has no ids, by position."""
        choices = (
            [self.ids] if self.ids else [c for c in self.columns.values() if len(set(c)) == len(c)]
        )
        for ids in choices if names else ():
            if names and 2 * len(found := match_samples(names, ids)) > min(len(names), len(ids)):
                places = {name: i for i, name in enumerate(ids)}
                rows = [places[found[name]] if name in found else None for name in names]
                kept = {k: cells for k, cells in self.columns.items() if cells is not ids}
                return {k: ["" if i is None else c[i] for i in rows] for k, c in kept.items()}
        has_ids = self.ids or any(
            role(name) in (Role.SAMPLE_ID, Role.GENE_ID) for name in self.columns
        )
        if names and has_ids:
            return {}
        return {name: cells for name, cells in self.columns.items() if len(cells) == n}


def with_facts(
    file: DataFile,
    cells: Cells,
    rows: list[str] | None,
    columns: list[str] | None,
    facts: list[Facts],
) -> RawTable | HeadedTable:
    """The samples are the side that a diagnosis, or anything else that groups them, belongs to."""
    header, body, skipped = columns, cells, []
    if rows:
        header, body = ["", *(columns or ())], cells.after(rows)
    elif (
        columns
        and np.isnan(cells.values[:, 0]).all()
        and len(set(cells.column(0))) > len(cells.values) / 2
    ):
        rows, skipped = cells.column(0), [0]
    height, width = cells.values.shape
    names = {"rows": rows, "columns": columns}
    known = {
        side: {k: v for each in facts for k, v in each.aligned(ids, n).items()}
        for side, ids, n in (("rows", rows, height), ("columns", columns, width))
    }

    def evidence(side: str) -> int:
        found = {k: v for k, v in known[side].items() if role(k) not in _ABOUT_GENES}
        if any(role(name) is Role.DIAGNOSIS or Clues(file).is_named(name) for name in found):
            return 2
        shorter = (height <= width) == (side == "rows") or height == width
        return shorter and any(1 < len(set(v)) <= len(v) / 2 + 1 for v in found.values())

    notes: list[str] = []
    weights = {side: evidence(side) for side in known}
    side = file.options.samples_in or max(weights, key=weights.__getitem__)
    if (weights["rows"] == weights["columns"] and not file.options.samples_in) or not known[side]:
        if header and columns and (rows or skipped or len(cells.words)):
            return HeadedTable(header, body)
        if not file.options.samples_in:
            side = by_shape(file, height, width, notes)
    other = "columns" if side == "rows" else "rows"
    about = known[side]
    gene_ids = {k: v for k, v in known[other].items() if role(k) is Role.GENE_ID}
    unnamed = numbered_ids("gene", width if side == "rows" else height)
    table = RawTable(
        cells if side == "rows" else cells.T, names[other] or next(iter(gene_ids.values()), unnamed)
    )
    table.samples = names[side] or next(
        (v for k, v in about.items() if role(k) is Role.SAMPLE_ID), None
    )
    table.columns = {k: v for k, v in about.items() if v is not table.samples}
    table.other_ids, table.samples_in, table.notes = gene_ids, side, notes
    table.not_genes, table.not_samples = (skipped, []) if side == "rows" else ([], skipped)
    if len(table.columns) == 1:
        table.diagnosis = next(iter(table.columns))
    return table


def with_vectors(file: DataFile, X: Floats, vectors: dict[str, list[str]]) -> RawTable:
    """A matrix with no names of its own, which may hold the class too."""
    labels = next((n for n in vectors if role(n) is Role.DIAGNOSIS or n == "gnd"), None)
    if (target := Clues(file).target) in vectors:
        labels = target
    # The genes' names leave out the class, if the matrix holds it.
    sizes = [len(v) + more for k, v in vectors.items() for more in (0, role(k) is Role.GENE_ID)]
    if labels is None and set(sizes).isdisjoint(X.shape):
        return _single(file, X)
    lengths = {role(name): len(cells) for name, cells in vectors.items()}
    n = len(vectors[labels]) if labels else lengths.get(Role.SAMPLE_ID, file.sample_count)
    if labels and n not in X.shape:
        raise file.error(
            f"'{labels}' has {n} entries, but the matrix is {X.shape[0]} by {X.shape[1]}. "
            "Save one label for each sample."
        )
    spare = [side - lengths.get(Role.GENE_ID, -2) for side in X.shape]
    turned = n != len(X) if n in X.shape else spare[0] in (0, 1) and spare[1] not in (0, spare[0])
    samples_in = file.options.samples_in or ("columns" if turned else "rows")
    X = X.T if samples_in == "columns" else X

    def named(wanted: Role, length: int) -> list[str] | None:
        return next((v for k, v in vectors.items() if role(k) is wanted and len(v) == length), None)

    width, samples = X.shape[1], named(Role.SAMPLE_ID, len(X))
    genes = named(Role.GENE_ID, width)
    inside = [j for j in (0, width - 1) if not labels and not genes and looks_like_classes(X[:, j])]
    if inside and f"gene{width}" not in file.expected_genes:
        genes = named(Role.GENE_ID, width - 1) or numbered_ids("gene", width - 1)
        genes.insert(inside[0], labels := "class")
    genes = genes or numbered_ids("gene", width)
    ids = (Role.SAMPLE_ID, Role.GENE_ID)
    columns = {k: v for k, v in vectors.items() if len(v) == len(X) and role(k) not in ids}
    return RawTable(X, genes, samples, columns, diagnosis=labels, samples_in=samples_in)


def _single(file: DataFile, X: Floats) -> RawTable:
    """The class is the first column, as GEMS has it, or else the last, or the first or last row."""
    sides = [file.options.samples_in] if file.options.samples_in else ["rows", "columns"]
    for samples_in in sides:
        values = X.T if samples_in == "columns" else X
        for j in (0, values.shape[1] - 1):
            if looks_like_classes(values[:, j]):
                return replace(numbered(file, Cells.of(values), j), samples_in=samples_in)
    values = X.T if file.options.samples_in == "columns" else X
    return replace(
        numbered(replace(file, options=replace(file.options, target=None)), Cells.of(values)),
        samples_in=sides[0],
    )
