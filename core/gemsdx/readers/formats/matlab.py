"""MATLAB files: a matrix and a vector of classes, or one matrix with the class in it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.frames import dense
from gemsdx.data.vocabulary import Role, role, spell, tidy
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.draft import numbered_ids
from gemsdx.readers.formats.hdf5 import refuse_links
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.layout.headless import looks_like_classes, numbered


def read(file: DataFile) -> RawTable:
    variables = _load(file)
    matrices = [name for name, value in variables.items() if value.dtype.kind == "f"]
    if not matrices:
        raise file.error("there is no numeric matrix. Save X (samples by genes) and Y.")
    largest = [n for n in matrices if n in ("X", "x")] or [
        max(matrices, key=lambda n: variables[n].size)
    ]
    name = file.choose(file.options.sheet, matrices, "matrix") if file.options.sheet else largest[0]
    X = variables.pop(name)
    unread = [other for other in matrices if other != name and min(variables[other].shape) > 1]
    vectors = {other: cells for other, value in variables.items() if (cells := _vector(value))}
    labels = next((n for n in vectors if role(n) is Role.DIAGNOSIS or n == "gnd"), None)
    if Clues(file).target in vectors:
        labels = Clues(file).target
    # The genes' names leave out the class, if the matrix holds it.
    sizes = [len(v) + more for k, v in vectors.items() for more in (0, role(k) is Role.GENE_ID)]
    if labels is None and set(sizes).isdisjoint(X.shape):
        table = _single(file, X)
    else:
        table = _with_vectors(file, X, vectors, labels)
    if unread := [other for other in unread if other not in vectors and not file.options.sheet]:
        table.notes.append(
            f"Read the matrix '{name}'; {setting('sheet')} picks from: {listed(unread)}."
        )
    return table


def _load(file: DataFile) -> dict[str, Any]:
    from scipy import io

    if io.matlab.matfile_version(file.path)[0] == 2:
        import h5py

        with h5py.File(file.path) as store:
            refuse_links(file, store)
            arrays = {k: v for k, v in store.items() if isinstance(v, h5py.Dataset) and v.ndim == 2}
            for array in arrays.values():
                limits.check_shape(file.path, *array.shape)
            return {name: _from_hdf5(store, array) for name, array in arrays.items()}
    for _, shape, _ in io.whosmat(file.path):
        limits.check_shape(file.path, shape[0], math.prod(shape[1:]))
    found = {
        k: v for k, v in io.loadmat(file.path, spmatrix=False).items() if not k.startswith("__")
    }
    for name, value in list(found.items()):
        if value.dtype.names and value.size == 1:
            found |= {field: value[field].item() for field in found.pop(name).dtype.names}
    return {
        name: dense(value) if value.dtype.kind in "fiub" else value
        for name, value in found.items()
        if value.ndim <= 2
    }


def _from_hdf5(file: Any, array: Any) -> Any:
    """Version 7.3 stores matrices transposed, text as code points and cells as references."""
    values = array[()].T
    if values.dtype.kind == "O":
        return np.array(
            [_from_hdf5(file, file[cell]).ravel()[0] for cell in values.ravel()], object
        )
    if array.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)) for row in values])
    return dense(values)


def _vector(value: Any) -> list[str]:
    """A vector's entries as text, one-hot rows as class numbers, and nothing for a matrix."""
    if value.ndim == 2 and min(value.shape) > 1:
        one_hot = value.dtype.kind == "f" and np.isin(value, (0, 1)).all()
        return (
            [str(c + 1) for c in value.argmax(1)] if one_hot and (value.sum(1) == 1).all() else []
        )
    cells = (np.ravel(cell) for cell in value.ravel())
    first = (cell[0] if cell.size else "" for cell in cells)
    return [tidy(c) if isinstance(c, str) else spell(c) if np.isreal(c) else "" for c in first]


def _with_vectors(
    file: DataFile, X: Any, vectors: dict[str, list[str]], labels: str | None
) -> RawTable:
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


def _single(file: DataFile, X: Any) -> RawTable:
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
