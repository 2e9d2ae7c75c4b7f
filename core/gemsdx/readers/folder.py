"""A folder with a file for each sample, as HTSeq and featureCounts leave."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gemsdx.readers import limits
from gemsdx.readers.table import Request, Table

_TABLES = (".txt", ".tsv", ".csv", ".tab", ".count", ".counts", ".htseq")


def read(request: Request, read_file: Callable[[Request], Table]) -> Table:
    paths = [
        path
        for path in sorted(request.path.iterdir())
        if path.name.lower().removesuffix(".gz").endswith(_TABLES) and path.name[0] != "."
    ]
    if not paths:
        raise request.error("this is a folder with no count files. Give the path of a table.")
    tables: list[Table] = []
    for path in paths:
        table = read_file(replace(request, path=path))
        if table.samples is None or table.samples_in != "columns":
            raise request.error(f"{path.name} is not a sample's counts. Move it, or give one file.")
        if tables and table.genes != tables[0].genes:
            raise request.error(
                f"{path.name} and {paths[0].name} list different genes. "
                "Count every sample against the same annotation."
            )
        limits.check_shape(request.path, len(paths) * len(table.X), len(table.genes))
        tables.append(table)
    samples = [sample for table in tables for sample in table.samples or ()]
    X = np.concatenate([table.X for table in tables])
    return replace(tables[0], format=f"{tables[0].format} folder", X=X, samples=samples, columns={})
