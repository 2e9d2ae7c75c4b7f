"""External validation: a model's diagnoses against the known ones of patients it never saw."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.catalog.discovery import catalog
from gemsdx.contracts.predictions import SMALLEST_PROBABILITY, Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError, listed
from gemsdx.plain import plain
from gemsdx.trust.intervals import Interval, Resampler
from gemsdx_registry.runtime import output
from gemsdx_registry.runtime.graph import Row
from gemsdx_registry.runtime.prediction import LoadedModel

_UNLABELLED, _FOREIGN = -1, -2


@dataclass(frozen=True)
class Validation:
    """`rows` are the predictions with their `truth` and whether the model was `trained_on` them.

    `metrics` cover the `samples` that are new and of a trained class.
    """

    rows: list[Row]
    samples: int
    metrics: dict[str, Interval]
    sensitivity: dict[str, Interval]
    sentences: list[str]
    overlap_checked: bool

    @property
    def better_than_chance(self) -> bool:
        return self.metrics["auc"].low > 0.5 if "auc" in self.metrics else False

    def to_dict(self) -> dict[str, Any]:
        names = "samples metrics sensitivity sentences overlap_checked better_than_chance"
        trained = [row["sample"] for row in self.rows if row["trained_on"]]
        return dict(plain({k: getattr(self, k) for k in names.split()}), trained_on=trained)

    def files(self) -> dict[str, str | bytes]:
        return {
            "validation.json": json.dumps(self.to_dict(), indent=1),
            "predictions.csv": output.encode(self.rows, "csv"),
        }


def validate(model: LoadedModel, data: Dataset) -> Validation:
    """Judge a model on diagnosed samples, leaving out any that it was trained on."""
    if data.y is None:
        raise GemsError("The data has no diagnoses. Name their column with --target.")
    values = model.values_of(data)
    rows, _ = model.apply(values, data.samples)
    trained, checked = model.overlap(data)
    truth = _coded(data.y.tolist(), model.classes)
    for row, code, label, seen in zip(rows, truth, data.y.tolist(), trained.tolist(), strict=True):
        row |= {"truth": label if code < 0 else model.classes[code], "trained_on": seen}
    if not (truth >= 0).any():
        raise GemsError(
            f"None of the diagnoses ({listed(sorted(set(map(str, data.y))))}) is one of the "
            f"model's ({listed(model.classes)}). Check --target, or rename them with "
            "--merge-classes MODEL_CLASS=YOURS."
        )
    judged = np.flatnonzero((truth >= 0) & ~trained)
    names = np.array(data.samples)
    called = np.array([row["status"] == "called" for row in rows])
    metrics: dict[str, Interval] = {}
    sensitivity: dict[str, Interval] = {}
    sentences = ["No sample is both new to the model and of a trained class: nothing is validated."]
    if len(judged):
        resampler = Resampler(data.patients, judged, seed=0, crossed=False)
        metrics, sensitivity = _figures(model, values[judged], truth[judged], judged, resampler)
        sentences = _verdict(model, len(judged), metrics, sensitivity)
        if len(model.classes) == 2:
            sentences += _by_class([rows[i] for i in judged], judged, sensitivity, resampler)
    if trained.any():
        sentences.append(
            f"Left out, because the model was trained on them: {listed(names[trained], 50)}."
        )
    if (foreign := truth == _FOREIGN).any():
        sentences.append(
            f"Left out, because the model does not know their diagnoses "
            f"({listed(np.unique(data.y[foreign]))}): {foreign.sum()} of the samples, of which "
            f"{called[foreign].sum()} wrongly got a call."
        )
    if (unlabelled := truth == _UNLABELLED).any():
        sentences.append(f"Left out, because they have no diagnosis: {listed(names[unlabelled])}.")
    if not checked.all():
        sentences.append("Overlap with the training samples was not checked.")
    return Validation(rows, len(judged), metrics, sensitivity, sentences, bool(checked.all()))


def _coded(labels: list[Any], classes: list[Any]) -> Ints:
    """Each label's place among the classes, in any letter case and spacing."""

    def folded(label: Any) -> str:
        return "".join(str(label).casefold().split()).removesuffix(".0")

    places = {folded(name): place for place, name in enumerate(classes)} | {"": _UNLABELLED}
    exact = {name: place for place, name in enumerate(classes)}
    return np.array([exact.get(label, places.get(folded(label), _FOREIGN)) for label in labels])


def _figures(
    model: LoadedModel, values: Floats, truth: Ints, rows: Ints, resampler: Resampler
) -> tuple[dict[str, Interval], dict[str, Interval]]:
    wanted = ["scores", "probabilities", "prediction", "plausible", "status"]
    scores, probabilities, prediction, plausible, status = map(
        model.runtime.run(values).get, wanted
    )
    right, called = (
        prediction == truth,
        status == model.runtime.description["statuses"].index("called"),
    )
    # Each metric is given scores that reproduce the model's own answers: a ranking metric its
    # scores, the others its probabilities, and both its prediction, whatever the operating point.
    lead = np.where(prediction[:, None] == np.arange(scores.shape[1]), 0, -np.inf)
    fold, sharpness = np.zeros_like(truth), np.ones((1, len(truth)))
    logits = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
    ranking, stated = (
        Predictions(each[None], truth, fold, rows, sharpness, lead) for each in (scores, logits)
    )
    tables, metrics = resampler.tables([stated]), {}
    with np.errstate(all="ignore"):
        for name, metric in catalog().plugins["metrics"].items():
            judged = ranking if metric.within_fold else stated
            if not metric.by_class and np.isfinite(value := metric.value(judged)):
                ends = resampler.metric(metric, value, [judged], tables)
                metrics[name] = Interval(float(value), *ends.tolist())
    metrics |= {
        "called": resampler.share(rows, called),
        "unfamiliar": resampler.share(
            rows, status == model.runtime.description["statuses"].index("unfamiliar")
        ),
        "wrong_calls": resampler.share(rows, called & ~right),
        "coverage": resampler.share(rows, plausible[np.arange(len(rows)), truth]),
    }
    if called.any():
        metrics["accuracy_called"] = resampler.share(rows[called], right[called])
    sensitivity = {
        str(model.classes[c]): resampler.share(rows[truth == c], right[truth == c])
        for c in np.unique(truth)
    }
    return metrics, sensitivity


def _verdict(
    model: LoadedModel, count: int, metrics: dict[str, Interval], sensitivity: dict[str, Interval]
) -> list[str]:
    auc = f", and the AUC is {metrics['auc'].value:.3f}" if "auc" in metrics else ""
    among = metrics.get("accuracy_called")
    sentences = [
        f"External validation of {model} on {count:,} samples: the prediction is "
        f"right for {metrics['accuracy'].percent()}{auc}.",
        f"{metrics['called'].value:.1%} were called, and of those {among.percent()} were right."
        if among
        else "No sample was called.",
    ]
    if missed := [f"{c} ({s.value:.0%} found)" for c, s in sensitivity.items() if s.value < 0.5]:
        sentences.append(f"Mostly missed: {listed(missed)}.")
    return sentences


def _by_class(
    rows: list[Row], places: Ints, sensitivity: dict[str, Interval], resampler: Resampler
) -> Iterator[str]:
    """With two classes, these are the sensitivity and PPV, and the specificity and NPV."""
    predicted, truth = (np.array([str(row[k]) for row in rows]) for k in ("prediction", "truth"))
    for name, found in sensitivity.items():
        sentence = f"Of the {name} samples, {found.percent()} were found"
        if (said := predicted == name).any():
            value = resampler.share(places[said], truth[said] == name)
            sentence += f"; a prediction of {name} was right for {value.percent()}"
        yield f"{sentence}."


def log(validation: Validation, version: Any, data: Dataset) -> str:
    """Log a validation against the model version. Gives the id of its run."""
    from gemsdx_registry import versions

    return versions.log_validation(
        version,
        params={"data": Path(data.provenance.path or "").name, "samples": validation.samples},
        metrics={name: each.value for name, each in validation.metrics.items()},
        files=validation.files(),
    )
