"""The built-in formats, registered as any other package's are."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from gemsdx.contracts.hooks import hookimpl
from gemsdx.contracts.reading import DataFile, Reader
from gemsdx.readers.formats import foreign, quantifiers, signatures


def _lazily(module: str, function: str = "read") -> Callable[[DataFile], Any]:
    return lambda file: getattr(importlib.import_module(f"{__name__}.{module}"), function)(file)


@hookimpl
def register_readers() -> list[Reader]:
    """The first that recognises a file reads it."""
    turned = ["samples_in"]
    layered = ["sheet", *turned]
    return [
        Reader("spreadsheet", signatures.is_workbook, _lazily("excel"), "xlsx, xls, ods", layered),
        Reader("Parquet", signatures.is_parquet, _lazily("parquet"), "Apache Parquet", turned),
        Reader("h5ad", signatures.is_hdf5, _lazily("h5ad"), "AnnData", ["sheet"]),
        Reader("MATLAB", signatures.is_matlab, _lazily("matlab"), "mat files, 7.3 too", layered),
        Reader("R", signatures.is_r, _lazily("r"), "rds and RData files", layered),
        Reader("GCT", signatures.is_gct, _lazily("gct"), "GenePattern's and CMap's GCT"),
        Reader("RES", signatures.is_res, _lazily("res"), "GenePattern's RES", ["drop_absent"]),
        Reader("GEO series matrix", signatures.is_series_matrix, _lazily("geo"), "From GEO"),
        Reader(
            "GEO SOFT", signatures.is_soft, _lazily("soft"), "GEO's GDS and family files", ["sheet"]
        ),
        Reader(
            "ARFF",
            signatures.is_arff,
            _lazily("arff"),
            "Weka's ARFF, dense or sparse",
            ["id_column"],
        ),
        Reader("MaxQuant", signatures.is_maxquant, _lazily("maxquant"), "proteinGroups", ["sheet"]),
        *quantifiers.READERS,
        Reader("RCC", signatures.is_rcc, _lazily("rcc"), "NanoString nCounter", per_sample=True),
        Reader("other files", foreign.recognises, foreign.refuse, "Says what to give instead"),
        Reader("delimited text", lambda _: True, _lazily("delimited"), "CSV, TSV, HTSeq", turned),
    ]
