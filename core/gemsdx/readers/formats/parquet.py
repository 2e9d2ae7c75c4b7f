"""Parquet, in either orientation."""

from __future__ import annotations

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile, HeadedTable
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import tidy
from gemsdx.readers import limits
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.text import open_bytes


def read(file: DataFile) -> HeadedTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_bytes(file.path) as content, pq.ParquetFile(content) as store:
        limits.check_shape(file.path, store.metadata.num_rows, store.metadata.num_columns)
        frame = store.read()
    clues = Clues(file)
    names = frame.column_names
    # pandas stores its index last, and that is where the ids are.
    index = (frame.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(names)), key=lambda j: names[j] not in index)
    header = ["" if names[j].startswith("__index_level_") else tidy(names[j]) for j in order]
    columns: list[Floats | list[str]] = []
    for name, j in zip(header, order, strict=True):
        column = frame.column(j)
        kind = column.type
        exact = pa.types.is_integer(kind) and clues.is_spelled(name)
        numeric = pa.types.is_floating(kind) or pa.types.is_integer(kind)
        if (numeric or pa.types.is_decimal(kind)) and not exact:
            columns.append(column.cast(pa.float64(), safe=False).to_numpy())
        else:
            columns.append(["" if v is None else tidy(str(v)) for v in column.to_pylist()])
    # An index of consecutive numbers is stored as its ends alone.
    for span in (each for each in index if isinstance(each, dict)):
        ids = range(span["start"], span["stop"], span["step"])
        if (span["name"] or ids.start) and len(ids) == frame.num_rows:
            header.insert(0, tidy(str(span["name"] or "")))
            columns.insert(0, [*map(str, ids)])
    return HeadedTable(header, Cells.of_columns(columns, frame.num_rows))
