"""What an outcome gives to the report, the card and the paper's files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gemsdx.catalog.discovery import catalog
from gemsdx.data.dataset import Dataset
from gemsdx.report.plotting.plot import Plot
from gemsdx.trust.intervals import Interval

Table = list[list[Any]]
# Each outcome's own kind of `gemsdx.outcomes.Evaluation`.
Evaluation = Any
UNDEFINED = Interval(nan, nan, nan)


class Tile(NamedTuple):
    """A figure at the top of a page."""

    title: str
    interval: Interval
    percent: bool


class View:
    """`kind` names its models, `main` its foremost plots, and `answer` what a patient gets."""

    kind: str
    main: tuple[str, ...]
    answer: str

    def described(self, data: Dataset) -> str:
        """The outcome of a cohort in a few words, with nothing about a single sample."""
        raise NotImplementedError

    def purpose(self, data: Dataset) -> str:
        """What a model of this cohort does, to follow 'It'."""
        raise NotImplementedError

    def details(self, evaluation: Evaluation) -> Iterator[str]:
        """What the model card says of performance beyond the evaluation's own sentences."""
        return iter(())

    def tiles(self, evaluation: Evaluation) -> Iterator[Tile]:
        """The few figures that a reader looks for first."""
        raise NotImplementedError

    def plots(self, evaluation: Evaluation) -> Iterator[tuple[str, Plot]]:
        """The plots of performance, by name."""
        raise NotImplementedError

    def samples(self, assessment: Evaluation, data: Dataset) -> Iterator[tuple[str, Table]]:
        """The report's lists of samples, by title."""
        yield "Every sample", from_frame(first_repeat(assessment, data))

    def tables(self, evaluation: Evaluation) -> Iterator[tuple[str, Table]]:
        """The workbook's sheets on performance, by name."""
        baseline = evaluation.baseline["metrics"]
        rows = [[name, *own, baseline.get(name)] for name, own in evaluation.intervals.items()]
        rows += [[name, *own, None] for name, own in evaluation.calling.items()]
        yield "Performance", [["metric", *with_ends("estimate"), "baseline"], *rows]


def first_repeat(assessment: Evaluation, data: Dataset) -> pd.DataFrame:
    """Each tested sample's call, beside its patient."""
    calls = assessment.calls
    first: pd.DataFrame = calls[calls["repeat"] == 0].drop(columns=["repeat", "fold", "novelty"])
    if data.groups is not None:
        patients = dict(zip(data.samples, map(str, data.groups), strict=True))
        first.insert(1, "patient", first["sample"].map(patients))
    return first


def from_frame(frame: pd.DataFrame) -> Table:
    """With null for what is missing, and a list in a cell as text."""
    columns = []
    for _, column in frame.items():
        values = np.where(column.isna(), np.array(None), column.astype(object)).tolist()
        columns.append([", ".join(map(str, v)) if isinstance(v, list) else v for v in values])
    return [list(map(str, frame.columns)), *map(list, zip(*columns, strict=True))]


def with_ends(name: str) -> list[str]:
    """The headings of an interval's three columns."""
    return [name, f"{name}, 95% low", f"{name}, 95% high"]


def is_share(metric: str) -> bool:
    """Whether a metric reads best as a percentage."""
    known = catalog().plugins["metrics"].get(metric)
    return known is not None and known.share


def meaning(metric: str) -> str:
    """A metric's own description, if it is a plugin."""
    known = catalog().plugins["metrics"].get(metric)
    return "" if known is None else known.description


def tiles_of(intervals: Mapping[str, Interval], **titles: str) -> Iterator[Tile]:
    """Those of some metrics that are installed and defined."""
    for key, title in titles.items():
        if (name := key.replace("_", "-")) in intervals:
            yield Tile(title, intervals[name], is_share(name))
