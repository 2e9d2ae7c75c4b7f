"""What weighed most in a prediction, found from the ONNX file alone by occlusion."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx_registry.runtime import graph
from gemsdx_registry.runtime.parts import Part
from gemsdx_registry.runtime.prediction import LoadedModel

# Occluding each of 20,000 genes in turn takes seconds a patient. So the likeliest are tried one by
# one, the others in groups, and the groups that matter most are opened in turn.
_SINGLY, _PARTS, _OPENED = 200, 16, 3
_SLAB = 2**18


class Contribution(NamedTuple):
    """A gene, a feature derived from genes, or a clinical column, as its `role` says.

    `value` is the sample's, as it was given where there is such a thing. `deviations` is how far
    the classifier sees it from the training mean; NaN for text.
    """

    name: str
    role: str
    value: float | str
    deviations: float
    effect: float


class Explanation(NamedTuple):
    """An effect is what the score loses when one feature is set to its training mean.

    For classes, that score is the `lead` of the prediction over its nearest `rival`.
    """

    rival: str | None
    lead: float
    contributions: list[Contribution]


class Explainer:
    """Explains one model's predictions, by the features that its classifier receives."""

    def __init__(self, model: LoadedModel) -> None:
        self._runtime = runtime = model.runtime
        genes = len(model.genes)
        if stored := runtime.training.get("features"):
            self._features: Part | None = Part(model.onnx, [graph.INPUT], graph.FEATURES)
            self._scorer = Part(model.onnx, [graph.FEATURES, graph.CLINICAL], graph.RAW_SCORES)
        else:  # Format 1 names nothing inside its graph.
            self._features, stored = None, runtime.training
            self._scorer = Part(model.onnx, [graph.INPUT], "scores")
        centre, spread, signal = graph.summaries(stored)
        self._width, self._names = (
            len(centre),
            (stored.get("names") or model.genes) + model.clinical,
        )
        self._places = {name: place for place, name in enumerate(runtime.inputs)}
        self._centre = np.concatenate([centre, runtime.centre[genes:]])
        self._spread = np.concatenate([spread, runtime.spread[genes:]])
        self._signal = signal

    def explain(self, sample: Floats, predicted: int | None, count: int = 15) -> Explanation:
        """The `count` largest effects, for a sample's aligned values and any predicted class."""
        centre, genes = self._centre, len(self._runtime.genes)
        values = sample.clip(-graph.LARGEST, graph.LARGEST)
        if self._features is not None:
            values = np.concatenate([self._features(values[None])[0], values[genes:]])
        values = np.where(np.isnan(values), centre, values)
        deviations = (values - centre) / np.where(self._spread > 0, self._spread, np.inf)
        scores, rival = self._scores(values[None])[0], None
        if predicted is None:
            contrast = np.array([self._runtime.metadata["linear"]["slope"]])
        else:
            rival = int(np.where(np.arange(len(scores)) == predicted, -np.inf, scores).argmax())
            contrast = np.eye(len(scores))[predicted] - np.eye(len(scores))[rival]
        lead = scores @ contrast

        def effects(groups: list[Ints]) -> Floats:
            step, found = max(1, _SLAB // len(values)), [np.zeros(0)]
            for start in range(0, len(groups), step):
                part = groups[start : start + step]
                copies = np.tile(values, (len(part), 1))
                for copy, members in zip(copies, part, strict=True):
                    copy[members] = centre[members]
                found.append(lead - self._scores(copies) @ contrast)
            return np.concatenate(found)

        likely = np.argsort(-np.abs(deviations[: self._width]) * self._signal**2, kind="stable")
        order = np.concatenate([np.arange(self._width, len(values)), likely])
        tried, rest = order[:_SINGLY], order[_SINGLY:]
        sizes = effects(list(tried[:, None]))
        least, opened = np.sort(np.abs(sizes))[-count:][0], [rest] if len(rest) else []
        while opened:
            groups = [g for each in opened for g in np.array_split(each, min(_PARTS, len(each)))]
            joint, single = effects(groups), [i for i, g in enumerate(groups) if len(g) == 1]
            tried = np.concatenate([tried, *(groups[i] for i in single)])
            sizes = np.concatenate([sizes, joint[single]])
            heavy = [i for i in np.argsort(-np.abs(joint)) if abs(joint[i]) > least]
            opened = [groups[i] for i in heavy if len(groups[i]) > 1][:_OPENED]
        best = np.argsort(-np.abs(sizes), kind="stable")[:count]
        contributions = [
            Contribution(*self._described(j, sample, values), deviations[j], size)
            for j, size in zip(tried[best], sizes[best], strict=True)
            if abs(size) > 1e-9 * np.abs(scores).max()
        ]
        name = None if rival is None else str(self._runtime.classes[rival])
        return Explanation(name, float(lead), contributions)

    def _described(
        self, place: int, sample: Floats, values: Floats
    ) -> tuple[str, str, float | str]:
        name, genes = self._names[place], len(self._runtime.genes)
        if place >= self._width:
            levels = self._runtime.clinical[place - self._width]["levels"]
            value = sample[genes + place - self._width]
            return name, "clinical", levels[int(value)] if levels and value == value else value
        if self._places.get(name, genes) < genes:
            return name, "gene", sample[self._places[name]]
        return name, "derived", values[place]

    def _scores(self, values: Floats) -> Floats:
        return self._scorer(values[:, : self._width], values[:, self._width :])
