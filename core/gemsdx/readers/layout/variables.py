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
        if names:
            distinct = [cells for cells in self.columns.values() if len(set(cells)) == len(cells)]
            for ids in [self.ids] if self.ids else distinct:
                if 2 * len(found := match_samples(names, ids)) > min(len(names), len(ids)):
                    by_id = {
                        k: dict(zip(ids, v, strict=True))
                        for k, v in self.columns.items()
                        if v is not ids
                    }
                    return {
                        k: [v.get(found.get(name, ""), "") for name in names]
                        for k, v in by_id.items()
                    }
            if self.ids or {Role.SAMPLE_ID, Role.GENE_ID} & set(map(role, self.columns)):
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
    height, width = cells.values.shape
    first = cells.column(0) if len(cells.words) and not rows else []
    # A data frame may have its ids in its first column.
    skipped = [0] if np.isnan(cells.values[:, 0]).all() and 2 * len(set(first)) > height else []
    names, sizes = (
        {"rows": first if skipped else rows, "columns": columns},
        {"rows": height, "columns": width},
    )
    known = {
        side: {k: v for each in facts for k, v in each.aligned(names[side], n).items()}
        for side, n in sizes.items()
    }

    def evidence(side: str) -> int:
        found = {k: v for k, v in known[side].items() if role(k) not in _ABOUT_GENES}
        if any(role(name) is Role.DIAGNOSIS or Clues(file).is_named(name) for name in found):
            return 2
        groups = any(1 < len(set(v)) <= len(v) / 2 + 1 for v in found.values())
        return groups and sizes[side] == min(height, width)

    notes: list[str] = []
    side: str | None = file.options.samples_in
    if not side and evidence("rows") != evidence("columns"):
        side = max(known, key=evidence)
    if columns and (rows or first) and not (side and known[side]):
        return (
            HeadedTable(["", *columns], cells.after(rows)) if rows else HeadedTable(columns, cells)
        )
    side = side or by_shape(file, height, width, notes)
    other = "columns" if side == "rows" else "rows"
    gene_ids = {k: v for k, v in known[other].items() if role(k) is Role.GENE_ID}
    genes = names[other] or next(iter(gene_ids.values()), numbered_ids("gene", sizes[other]))
    ids = (v for k, v in known[side].items() if role(k) is Role.SAMPLE_ID)
    samples = names[side] or next(ids, None)
    about = {k: v for k, v in known[side].items() if v is not samples}
    table = RawTable(cells, genes, samples, about, gene_ids, not_genes=skipped, notes=notes)
    if side == "columns":
        table.X, table.not_samples, table.not_genes = cells.T, skipped, ()
    if len(about) == 1 and role(name := next(iter(about))) in (None, Role.GROUPING):
        table.diagnosis = name
    return replace(table, samples_in=side)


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
    unlabelled = replace(file, options=replace(file.options, target=None))
    return replace(numbered(unlabelled, Cells.of(values)), samples_in=sides[0])
