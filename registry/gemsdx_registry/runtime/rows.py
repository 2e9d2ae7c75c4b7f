"""A row for each sample, with the columns that the model's file describes."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.errors import GemsError
from gemsdx_registry.runtime.graph import Graph, Outputs, Row
from gemsdx_registry.runtime.inputs import Inputs
from gemsdx_registry.runtime.reasons import reasons

_SAMPLE_COLUMN = re.compile(r"(sample[ _.]?(id|name)?|id|unnamed: 0)", re.IGNORECASE)
_PATIENT_COLUMN = re.compile(r"patient[ _.]?(id|name)?|mrn", re.IGNORECASE)


class Runtime(Graph):
    """A model from the bytes of its ONNX file: `rows(align(names, X))`, or `predict_frame`."""

    def __init__(
        self, model: bytes, name: str | None = None, version: int | str | None = None
    ) -> None:
        super().__init__(model)
        self.name, self.version = name or self.metadata["name"], version
        inputs = Inputs(self)
        self.match, self.align = inputs.match, inputs.align

    def rows(self, values: Floats, samples: Sequence[Any] | None = None) -> list[Row]:
        """A row for each sample of aligned values."""
        return self.tabulate(values, self.run(values), samples)

    def tabulate(
        self, values: Floats, outputs: Outputs, samples: Sequence[Any] | None = None
    ) -> list[Row]:
        """The rows, from the graph's `outputs` for these values."""
        if samples is None:
            samples = [f"sample{i + 1}" for i in range(len(values))]
        if len(samples) != len(values):
            raise GemsError(f"There are {len(samples)} sample ids for {len(values)} samples.")
        described = {each["name"]: _column(each, outputs) for each in self.description["columns"]}
        columns = {
            "sample": map(str, samples),
            "result": self._results(described),
            **described,
            "filled": np.isnan(values).sum(axis=1).tolist(),
            "message": reasons(self, values, outputs),
        }
        return [
            dict(zip(columns, cells, strict=True), model=self.name, version=self.version)
            for cells in zip(*columns.values(), strict=True)
        ]

    def _results(self, columns: dict[str, list[Any]]) -> list[str]:
        """What to tell a reader who looks at one column only."""
        name = self.description["answer"]
        answer = next(each for each in self.description["columns"] if each["name"] == name)
        results = []
        for i, (status, value) in enumerate(zip(columns["status"], columns[name], strict=True)):
            if status != "called":
                results.append(f"Not called: {status}")
            elif answer["kind"] == "number":
                results.append(
                    f"{figure(value)} ({figure(columns['low'][i])} to {figure(columns['high'][i])})"
                )
            else:
                results.append(str(value) if self.classes else f"{answer['title']}: {value}")
        return results

    def predict_frame(self, frame: Any) -> Any:
        """The rows, as a pandas DataFrame, for one with a column for each input."""
        names, samples = self.names_of(frame)
        return as_frame(self.rows(self.align(names, frame), samples), self.match(names).notes)

    def names_of(self, frame: Any) -> tuple[list[str], list[Any]]:
        """A pandas DataFrame's column names and sample ids."""
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise GemsError("Genes are matched by name: give a DataFrame with a column a gene.")
        names = [str(name) for name in frame.columns]
        spare = sorted(set(range(len(names))).difference(self.match(names).columns.tolist()))
        named = [j for j in spare if _SAMPLE_COLUMN.fullmatch(names[j])]
        named.sort(key=lambda j: not names[j].casefold().startswith("sample"))
        if frame.index.dtype.kind in "iu":
            patients = [j for j in spare if _PATIENT_COLUMN.fullmatch(names[j])]
            named += [j for j in patients if frame.iloc[:, j].is_unique]
        return names, list(frame.iloc[:, named[0]] if named else frame.index)


def _column(column: dict[str, Any], outputs: Outputs) -> list[Any]:
    output = outputs[column["output"]]
    cells = (output[:, column["index"]] if "index" in column else output).tolist()
    if column["kind"] == "label":
        return [column["labels"][place] for place in cells]
    if column["kind"] == "set":
        labels = np.array([str(label) for label in column["labels"]])
        return [" | ".join(labels[marks]) for marks in output]
    # A value that a normalizer cannot take leaves an unfamiliar sample without a figure.
    return [cell if math.isfinite(cell) else None for cell in cells]


def figure(value: float) -> str:
    """A number for reading: three digits, or all before the point."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def as_frame(rows: list[Row], notes: list[str]) -> Any:
    """Rows as a pandas DataFrame. The notes on the table are logged and attached."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    frame.attrs["notes"] = list(notes)
    for note in notes:
        logging.getLogger("gemsdx").warning("%s", note)
    return frame
