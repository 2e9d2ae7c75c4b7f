"""MATLAB files: a matrix and a vector of classes, one matrix with the class in it, or a table."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd

from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.frames import dense, texts
from gemsdx.data.vocabulary import role, spell, tidy
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.formats.hdf5 import refuse_links
from gemsdx.readers.layout.variables import with_vectors

# Importing it turns this option on for the user's whole session.
with pd.option_context("future.infer_string", True):
    import matio


def read(file: DataFile) -> RawTable | HeadedTable:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about variables that are not read
        variables = {k: v for name, value in _load(file) for k, v in _opened(name, value)}
    sizes = {name: size for name, value in variables.items() if (size := _numbers_in(value))}
    if not sizes:
        raise file.error("there is no numeric matrix. Save X (samples by genes) and Y.")
    largest = max(sizes, key=lambda name: (name in ("X", "x"), sizes[name]))
    name = file.choose(file.options.sheet or largest, list(sizes), "matrix")
    chosen = variables.pop(name)
    vectors = {}
    for other, value in variables.items():
        if not hasattr(value, "columns"):
            vectors[other] = _vector(value)
        elif len(value) in chosen.shape:
            vectors = {str(column): texts(value[column]) for column in value} | vectors
    vectors = {other: cells for other, cells in vectors.items() if cells}
    table = _table(chosen) if hasattr(chosen, "columns") else with_vectors(file, chosen, vectors)
    unread = [k for k in sizes if k != name and k not in vectors and min(variables[k].shape) > 1]
    if unread and not file.options.sheet:
        table.notes.append(
            f"Read the matrix '{name}'; {setting('sheet')} picks from: {listed(unread)}."
        )
    return table


def _load(file: DataFile) -> Iterator[tuple[str, Any]]:
    """Each variable by itself, so that one of an unknown class does not spoil the others."""
    if h5py.is_hdf5(file.path):
        with h5py.File(file.path) as store:
            refuse_links(file, store)
            store.visititems(lambda _, node: _check_size(file, getattr(node, "shape", None) or ()))
            names = [
                name for name in store if name[0] != "#" and "MATLAB_class" in store[name].attrs
            ]
            # Other programs leave out MATLAB's attributes.
            for name, node in store.items():
                if name not in names and getattr(node, "ndim", 0) == 2 and node.dtype.kind in "fiu":
                    yield name, node[()].T
    else:
        listing = matio.whosmat(file.path)
        names = list(listing)
        for shape, _ in listing.values():
            _check_size(file, shape)
    for name in names:
        try:
            value = matio.load_from_mat(file.path, variable_names=[name])[name]
        except Exception:  # The library raises whatever an unknown class leads to.
            if role(name) or name in ("X", "x", file.options.sheet) or len(names) == 1:
                raise file.error(
                    f"the variable '{name}' cannot be read. Save it as numbers, or with cellstr."
                ) from None
            continue
        _check_size(file, getattr(value, "shape", ()))
        yield name, value


def _check_size(file: DataFile, shape: tuple[int, ...]) -> None:
    if len(shape) > 1 and min(shape) > 1:
        limits.check_shape(file.path, shape[0], math.prod(shape[1:]))


def _opened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A variable as an array or a table or, if it is a struct, each of its fields."""
    if hasattr(value, "categories"):
        labels = np.array([*map(str, value.categories), ""], object)
        yield name, labels[np.asarray(value.codes).ravel()]
    elif hasattr(value, "columns"):
        yield name, value
    elif not hasattr(value, "dtype") or value.ndim > 2:
        return
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _opened(field, value[field].item())
    elif value.dtype.kind in "fiubOUT":
        yield name, dense(value) if value.dtype.kind in "fiub" else value


def _numbers_in(value: Any) -> int:
    if hasattr(value, "columns"):
        return len(value) * sum(kind.kind in "fiu" for kind in value.dtypes)
    return value.size if value.dtype.kind == "f" else 0


def _table(frame: Any) -> HeadedTable:
    columns = [
        dense(column) if column.dtype.kind in "fiu" else texts(column.map(_first))
        for _, column in frame.items()
    ]
    header, cells = [str(name) for name in frame.columns], Cells.of_columns(columns, len(frame))
    if frame.index.dtype.kind in "iu":
        return HeadedTable(header, cells)
    return HeadedTable(["", *header], cells.after(texts(frame.index)))


def _first(cell: Any) -> str:
    """What a cell of a cell array holds, as text."""
    first = next(iter(np.ravel(cell).tolist()), "")
    return (
        tidy(first)
        if isinstance(first, str)
        else spell(first)
        if isinstance(first, int | float)
        else ""
    )


def _vector(value: Any) -> list[str]:
    """A vector's entries as text, one-hot rows as class numbers, and nothing for a matrix."""
    if value.ndim < 2 or min(value.shape) == 1:
        return [_first(cell) for cell in value.ravel()]
    one_hot = value.dtype.kind == "f" and np.isin(value, (0, 1)).all() and (value.sum(1) == 1).all()
    return [str(place + 1) for place in value.argmax(1)] if one_hot else []
