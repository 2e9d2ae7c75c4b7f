"""External validation: a model's answers against the known outcomes of patients it never saw."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gemsdx import outcomes
from gemsdx.arrays import Bools, Floats, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_labels
from gemsdx.errors import GemsError, listed, setting
from gemsdx.plain import plain
from gemsdx.trust.intervals import Interval
from gemsdx_registry.runtime import output
from gemsdx_registry.runtime.graph import Outputs, Row
from gemsdx_registry.runtime.prediction import NAMING, LoadedModel

_UNKNOWN, _FOREIGN = -1, -2


@dataclass(frozen=True)
class Validation:
    """`rows` are the predictions with their `truth`, and whether the model was `trained_on` them.

    The `evaluation` covers the `judged` samples: those that are new, and whose outcome is known
    and is one that the model could give. It is None if there are none. `cautions` name the others.
    """

    model: LoadedModel
    data: Dataset
    rows: list[Row]
    judged: Bools
    evaluation: Any
    cautions: list[str]
    overlap_checked: bool
    means: Floats

    @property
    def samples(self) -> int:
        """How many samples were judged."""
        return int(self.judged.sum())

    @property
    def metrics(self) -> dict[str, Interval]:
        """Every metric that is defined here, and the call rates."""
        found = self.evaluation.intervals | self.evaluation.calling if self.samples else {}
        return {name: each for name, each in found.items() if np.isfinite(each.value)}

    @property
    def better_than_chance(self) -> bool:
        """Whether the model clearly beats giving every sample the same answer."""
        return bool(self.samples and self.evaluation.better_than_chance)

    @property
    def sentences(self) -> list[str]:
        """The verdict in words, and then the cautions."""
        return [*self._verdict(), *self.cautions]

    def _verdict(self) -> list[str]:
        if not self.samples:
            return ["No sample is both new to the model and fit to judge it: nothing is validated."]
        first, *others = self.evaluation.sentences
        return [f"External validation of {self.model}. {first}", *others, *self._by_class()]

    def _by_class(self) -> Iterator[str]:
        """With two classes, these are the sensitivity and PPV, and the specificity and NPV."""
        for name, own in self.evaluation.by_class.items() if len(self.model.classes) == 2 else ():
            sentence = f"Of the {name} samples, {own['sensitivity'].percent()} were found"
            if np.isfinite(own["ppv"].value):
                sentence += f"; a prediction of {name} was right for {own['ppv'].percent()}"
            yield f"{sentence}."

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""
        assessment = self.evaluation.to_dict() if self.samples else {}
        by_class = assessment.get("by_class", {})
        found = {
            "model": str(self.model),
            "samples": self.samples,
            "metrics": self.metrics,
            "sensitivity": {k: v["sensitivity"] for k, v in by_class.items() if "sensitivity" in v},
            "better_than_chance": self.better_than_chance,
            "overlap_checked": self.overlap_checked,
            "trained_on": [row["sample"] for row in self.rows if row["trained_on"]],
            "sentences": self.sentences,
            "assessment": assessment,
        }
        return dict(plain(found))

    def files(self, training: Mapping[str, Any] | None = None) -> dict[str, str | bytes]:
        """Its figures, rows and report. `training` is the summary of the model's own run."""
        from gemsdx.report import validation as report

        pages = report.files(
            self.evaluation,
            model=str(self.model),
            cohort=", ".join(Path(path).name for path in self.data.provenance.paths) or "in memory",
            sentences=self._verdict(),
            cautions=self.cautions,
            rows=self.rows,
            training=training or {},
            means=(self.model.runtime.centre[: len(self.means)], self.means),
        )
        return {
            "validation.json": json.dumps(self.to_dict(), indent=1),
            "predictions.csv": output.encode(self.rows, "csv"),
            **pages,
        }


def validate(model: LoadedModel, data: Dataset, among: Bools | None = None) -> Validation:
    """Judge a model on a cohort, or on those `among` it, leaving out any that it was trained on."""
    truth = _truth(model, data)
    assert data.y is not None
    values = model.values_of(data)
    rows, outputs = model.apply(values, data.samples)
    trained, checked = model.overlap(data)
    for i, (row, known) in enumerate(zip(rows, data.y.tolist(), strict=True)):
        if model.classes:
            row["truth"] = model.classes[truth[i]] if truth[i] >= 0 else known
        else:
            row["truth"] = known if truth[i] >= 0 else None
        if data.events is not None:
            row["event"] = bool(data.events[i]) if truth[i] >= 0 else None
        row["trained_on"] = bool(trained[i])
    judged = (truth >= 0) & ~trained & (True if among is None else among)
    with warnings.catch_warnings(action="ignore"):
        means = np.nanmean(values[:, : len(model.genes)], axis=0)
    evaluation = _evaluate(model, data, outputs, np.flatnonzero(judged), truth)
    cautions = list(_cautions(data, rows, truth, trained, checked))
    return Validation(model, data, rows, judged, evaluation, cautions, bool(checked.all()), means)


def _truth(model: LoadedModel, data: Dataset) -> Ints:
    """Each sample's place among the classes; for another outcome, 0 where that is known."""
    if data.y is None or data.outcome != model.outcome:
        raise GemsError(f"The data has no outcomes to judge {model} by. {NAMING[model.outcome]}")
    if not model.classes:
        return np.where(np.isnan(data.y), _UNKNOWN, 0)
    places = match_labels(set(data.y.tolist()), model.classes) | {"": _UNKNOWN}
    truth = np.array([places.get(str(label), _FOREIGN) for label in data.y.tolist()])
    if not (truth >= 0).any():
        raise GemsError(
            f"None of the diagnoses ({listed(sorted(set(map(str, data.y))))}) is one of the "
            f"model's ({listed(model.classes)}). Check {setting('target')}, or rename them with "
            f"{setting('merge_classes', 'MODEL_CLASS=YOURS')}."
        )
    return truth


def _evaluate(model: LoadedModel, data: Dataset, outputs: Outputs, rows: Ints, truth: Ints) -> Any:
    if not len(rows):
        return None
    own = {name: each[rows] for name, each in outputs.items()}
    known = truth[rows] if model.classes else None
    return outcomes.evaluate(model.runtime.description, own, data, rows, known)


def _cautions(
    data: Dataset, rows: list[Row], truth: Ints, trained: Bools, checked: Bools
) -> Iterator[str]:
    names = np.array(data.samples)
    if trained.any():
        yield f"Left out, because the model was trained on them: {listed(names[trained], 50)}."
    if not checked.all():
        why = "this version has no sketch of them that fits this table"
        if checked.any():
            why = f"{listed(names[~checked])} lack too many values"
        yield (
            f"Overlap with the training samples was not checked: {why}. Make sure that no patient "
            "is in both cohorts."
        )
    if foreign := [row for row, code in zip(rows, truth, strict=True) if code == _FOREIGN]:
        yield (
            "Left out, because the model does not know their diagnoses "
            f"({listed(sorted({str(row['truth']) for row in foreign}))}): {len(foreign)} of the "
            f"samples, of which {sum(row['status'] == 'called' for row in foreign)} wrongly got a "
            "call."
        )
    if (unknown := truth == _UNKNOWN).any():
        yield f"Left out, because their outcome is not known: {listed(names[unknown])}."
