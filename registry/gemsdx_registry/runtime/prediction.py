"""A model, applied to files, Datasets and DataFrames."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError, action, setting
from gemsdx_registry.runtime import format1, recognition, tally
from gemsdx_registry.runtime.graph import Outputs, Row
from gemsdx_registry.runtime.rows import Runtime, as_frame

if TYPE_CHECKING:
    import pandas as pd

ONNX, SUMMARY = "model.onnx", "result.json"
NAMING = {
    "classes": f"Name the column of known diagnoses with {setting('target')}.",
    "continuous": f"Name the column of known values with {setting('target')}.",
    "survival": f"Name the known survival with {setting('time')} and {setting('event')}.",
}


class LoadedModel:
    """A model that is ready to predict, as `gemsdx.load_model` gives it.

    Parameters
    ----------
    onnx : bytes
        The model's file.
    name : str, optional
        What its rows call it; by default the name in the file.
    version : int, optional
        Its number in the registry.
    sketch : callable, optional
        Gives the sketch by which its training samples are recognised, or None.
    count : callable, optional
        Is given the counts of each table that the model answers.

    Attributes
    ----------
    genes : list of str
        The genes that it needs.
    clinical : list of str
        The clinical columns that it needs.
    outcome : {"classes", "continuous", "survival"}
        What it predicts.
    classes : list
        The diagnoses that it knows; empty for another outcome.
    columns : list of dict
        The name, title and kind of each column that it adds to a row.
    holds_samples : bool
        Whether the values of training samples could be read from its file.

    Examples
    --------
    >>> import gemsdx, gemsdx.simulate
    >>> cohort = gemsdx.simulate.cohort(50, 200)
    >>> result = gemsdx.run(cohort.take(range(45)), name="example")
    >>> model = gemsdx.load_model("example")
    >>> rows = model.predict(cohort.take(range(45, 50)))
    >>> list(rows.columns[:4]), len(rows)
    (['sample', 'result', 'prediction', 'status'], 5)
    """

    def __init__(
        self,
        onnx: bytes,
        name: str | None = None,
        version: int | str | None = None,
        sketch: Callable[[], bytes | None] | None = None,
        count: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self.runtime = runtime = Runtime(onnx, name, version)
        self.onnx, self.name, self.version = onnx, runtime.name, version
        self.genes, self.classes = runtime.genes, runtime.classes
        self.clinical: list[str] = runtime.inputs[len(self.genes) :]
        self.outcome: str = runtime.description["outcome"]
        self.columns: list[dict[str, Any]] = runtime.description["columns"]
        self._sketch, self._count = sketch, count

    def __str__(self) -> str:
        return f"{self.name}/{self.version}" if self.version else str(self.name or "the model")

    def __repr__(self) -> str:
        predicts = f"{len(self.classes)} classes" if self.classes else self.outcome
        return f"<LoadedModel {self}: {len(self.genes):,} genes, {predicts}>"

    @cached_property
    def holds_samples(self) -> bool:
        """Whether the values of training samples could be read from the file, hashes aside."""
        stated = self.runtime.metadata.get("holds_samples")
        return format1.holds_samples(self.onnx) if stated is None else bool(stated)

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """Predict for new patients. Each gets the same row alone as among others.

        Parameters
        ----------
        data : path, Dataset, DataFrame or AnnData
            Genes and clinical columns are found by name, and other columns are ignored.
        **options
            Keywords of `gemsdx.read`, if `data` is a path.

        Returns
        -------
        pandas.DataFrame
            A row for each sample. Notes on genes that were respelled, merged or filled are logged
            as warnings, and kept in ``attrs["notes"]``.
        """
        if isinstance(data, str | os.PathLike):
            data = self.read(data, **options)
        elif options:
            raise GemsError(f"{', '.join(options)} can only be given with a file's path.")
        elif hasattr(data, "obs_names") or hasattr(data, "get_column"):  # AnnData, polars
            data = Dataset(data)
        if isinstance(data, Dataset):
            names, rows = data.genes, self.rows_of(data)
        else:
            names, samples = self.runtime.names_of(data)
            rows = self.rows(names, data, samples)
        frame: pd.DataFrame = as_frame(rows, self.notes(names))
        return frame

    def read(self, path: str | os.PathLike[str], **options: Any) -> Dataset:
        """Read new patients as the training table was read, dropping none."""
        from gemsdx.readers import read

        survival = self.outcome == "survival"
        for name in ("target", "class_pattern") if survival else ("time", "event"):
            if options.get(name):
                raise GemsError(f"{setting(name)} does not suit {self}. {NAMING[self.outcome]}")
        fixed = {"expected_genes": self.genes, "clinical": self.clinical, "outcome": self.outcome}
        return read(os.fspath(path), **fixed | self.runtime.training["reading"] | options)

    def notes(self, genes: Sequence[str]) -> list[str]:
        """What was matched under another spelling, merged or filled in a table of these genes."""
        return self.runtime.match(genes).notes

    def rows(self, names: Sequence[str], X: Any, samples: Sequence[Any] | None = None) -> list[Row]:
        """A JSON-able row for each sample of `X`, which is samples by the columns `names`."""
        return self.apply(self.runtime.align(names, X), samples)[0]

    def rows_of(self, data: Dataset) -> list[Row]:
        """A JSON-able row for each sample of a Dataset."""
        return self.apply(self.values_of(data), data.samples)[0]

    def values_of(self, data: Dataset) -> Floats:
        """A Dataset's samples by the model's inputs."""
        X, origin, reading = data.X, data.provenance, self.runtime.training["reading"]
        # A table that was read without the model may have had its repeats merged the other way.
        if origin.parts and origin.merge != reading["merge"]:
            sizes = np.array([origin.parts.get(gene, 1) for gene in data.genes])
            X = X * sizes if reading["merge"] == "sum" else X / sizes
        return self.runtime.align(data.genes, X, data.columns, converted=origin.options.ct)

    def apply(self, values: Floats, samples: Sequence[Any] | None) -> tuple[list[Row], Outputs]:
        """The rows and the graph's outputs for aligned values, which count as answered."""
        outputs = self.runtime.run(values)
        rows = self.runtime.tabulate(values, outputs, samples)
        if self._count is not None:
            self._count(tally.counts(self.runtime.description, outputs))
        return rows, outputs

    def overlap(self, data: Dataset) -> recognition.Overlap:
        """Which samples of a table the model was trained on, as far as that can be checked."""
        if hashes := self.runtime.training.get("fingerprints"):
            found = format1.recognise(hashes, self.values_of(data))
            return recognition.Overlap(found, np.ones_like(found))
        if self._sketch is not None and (sketch := self._sketch()):
            return recognition.recognise(sketch, data.genes, data.X)
        return recognition.Overlap(*np.zeros((2, len(data.samples)), bool))


def open_folder(folder: str | os.PathLike[str]) -> LoadedModel:
    """The model of an exported folder, if its checksum is right. No code in the folder runs."""
    folder = Path(folder)
    if not ((folder / ONNX).is_file() and (folder / SUMMARY).is_file()):
        raise GemsError(
            f"{folder} does not hold {ONNX} and {SUMMARY}. Give a model's name, or a folder that "
            f"{action('export')} wrote."
        )
    content = (folder / ONNX).read_bytes()
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        checksum, origin = summary["checksum"], summary.get("origin") or {}
        name, _, number = origin.get("model", "").partition("/")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise GemsError(f"The {SUMMARY} of {folder} is damaged. Restore it from a copy.") from None
    verify(content, checksum, folder)
    return LoadedModel(content, name, int(number) if number.isdecimal() else None)


def verify(content: bytes, checksum: str, where: object) -> None:
    """Refuse an ONNX file that has changed."""
    if hashlib.sha256(content).hexdigest() != checksum:
        raise GemsError(
            f"The model file of {where} is damaged: its checksum is not the one recorded when it "
            "was built. Restore it from a copy, or use another version."
        )
