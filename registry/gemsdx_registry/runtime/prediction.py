"""A registered model, applied to files, Datasets and DataFrames."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError
from gemsdx_registry import versions
from gemsdx_registry.runtime import Refusal, Row, Runtime

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def refusing() -> Iterator[None]:
    """The runtime cannot import gemsdx, so its refusals become `GemsError`s here."""
    try:
        yield
    except Refusal as refusal:
        raise GemsError(str(refusal)) from None


class LoadedModel:
    """A model's `name`, `version`, input `genes` and `classes`, and its diagnoses."""

    def __init__(self, onnx: bytes, name: str | None = None, version: int | None = None) -> None:
        with refusing():
            self.runtime = Runtime(onnx, name, version)
        self.onnx, self.name, self.version = onnx, self.runtime.name, version
        self.genes, self.classes = self.runtime.genes, self.runtime.classes

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"

    def __repr__(self) -> str:
        return f"<LoadedModel {self}: {len(self.genes):,} genes, {len(self.classes)} classes>"

    def read(self, path: str | os.PathLike[str], **options: Any) -> Dataset:
        """Read new patients, dropping none and merging repeated genes as in training."""
        from gemsdx.readers import read

        fixed = {"expected_genes": self.genes, "merge": self.runtime.training["merge"]}
        return read(os.fspath(path), **fixed | options)

    def notes(self, genes: Sequence[str]) -> list[str]:
        """What was matched under another spelling, merged or filled in a table of these genes."""
        with refusing():
            return self.runtime.match(genes).notes

    def rows(self, genes: Sequence[str], X: Any, samples: Sequence[Any] | None = None) -> list[Row]:
        """A JSON-able row for each sample of `X`, which is samples by `genes`."""
        with refusing():
            return self.runtime.rows(self.runtime.align(genes, X), samples)

    def rows_of(self, data: Dataset) -> list[Row]:
        """A JSON-able row for each sample of a Dataset."""
        X, merge = data.X, self.runtime.training["merge"]
        # A table that was read without the model may have had its repeats merged the other way.
        if data.source.get("merge", merge) != merge and (parts := data.source.get("parts")):
            sizes = np.array([parts.get(gene, 1) for gene in data.genes])
            X = X * sizes if merge == "sum" else X / sizes
        return self.rows(data.genes, X, data.samples)

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """A row for each sample of a Dataset, DataFrame, AnnData or file (read with `options`).

        The `notes` are logged as warnings, and kept in the result's `attrs`.
        """
        if isinstance(data, str | os.PathLike):
            data = self.read(data, **options)
        elif options:
            raise GemsError(f"{', '.join(options)} can only be given with a file's path.")
        elif hasattr(data, "obs_names") or hasattr(data, "get_column"):  # AnnData, polars
            data = Dataset(data)
        with refusing():
            frame: pd.DataFrame = (
                self.runtime.as_frame(self.rows_of(data), data.genes)
                if isinstance(data, Dataset)
                else self.runtime.predict_frame(data)
            )
        return frame


def load_model(reference: str) -> LoadedModel:
    """The registered model `NAME/3`, `NAME@alias` or `NAME`."""
    return load_version(versions.resolve(reference))


def load_version(version: versions.Version) -> LoadedModel:
    """One version, from its checksummed ONNX file."""
    return LoadedModel(versions.fetch(version), version.name, version.version)
