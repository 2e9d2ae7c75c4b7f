"""The genes that drove a call, found from the ONNX model alone by occlusion."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import onnx
from onnx.utils import Extractor

from gemsdx.arrays import Floats, Ints
from gemsdx_registry.runtime import INPUT, open_session
from gemsdx_registry.runtime.prediction import LoadedModel

# Occluding each of 20,000 genes in turn takes seconds a patient. So the likeliest drivers are tried
# one by one, the others in groups, and the groups that matter most are opened in turn.
_SINGLY, _PARTS, _OPENED = 200, 16, 3
_SLAB = 2**18


class Driver(NamedTuple):
    """A gene's value, its training mean, its distance from that in deviations, and its effect."""

    gene: str
    value: float
    usual: float
    deviations: float
    effect: float


class Explanation(NamedTuple):
    """Why the prediction leads its nearest `rival` by `lead`, in the model's scores.

    A gene's effect is how much of the lead is lost when it is set to its training mean.
    """

    rival: str
    lead: float
    drivers: list[Driver]


class Explainer:
    """Explains one model's calls."""

    def __init__(self, model: LoadedModel) -> None:
        self._model, self._runtime = model, model.runtime
        scoring = Extractor(onnx.load_from_string(model.onnx)).extract_model([INPUT], ["scores"])
        self._session = open_session(scoring.SerializeToString())

    def explain(self, sample: Floats, predicted: int, count: int = 15) -> Explanation:
        """The `count` genes of largest effect, for a sample's aligned values and its class."""
        centre, spread = self._runtime.centre, self._runtime.spread
        sample = np.where(np.isnan(sample), centre, sample)
        deviations = (sample - centre) / np.where(spread > 0, spread, np.inf)
        scores = self._scores(sample[None])[0]
        rival = int(np.where(np.arange(len(scores)) == predicted, -np.inf, scores).argmax())
        lead = scores[predicted] - scores[rival]

        def effects(groups: list[Ints]) -> Floats:
            step, found = max(1, _SLAB // len(sample)), [np.zeros(0)]
            for start in range(0, len(groups), step):
                part = groups[start : start + step]
                copies = np.tile(sample, (len(part), 1))
                for copy, genes in zip(copies, part, strict=True):
                    copy[genes] = centre[genes]
                occluded = self._scores(copies)
                found.append(lead - (occluded[:, predicted] - occluded[:, rival]))
            return np.concatenate(found)

        order = np.argsort(-np.abs(deviations) * self._runtime.signal**2, kind="stable")
        genes, rest = order[:_SINGLY], order[_SINGLY:]
        sizes = effects(list(genes[:, None]))
        least, opened = np.sort(np.abs(sizes))[-count:][0], [rest] * bool(len(rest))
        while opened:
            groups = [g for each in opened for g in np.array_split(each, min(_PARTS, len(each)))]
            joint, single = effects(groups), [i for i, g in enumerate(groups) if len(g) == 1]
            genes = np.concatenate([genes, *(groups[i] for i in single)])
            sizes = np.concatenate([sizes, joint[single]])
            heavy = [i for i in np.argsort(-np.abs(joint)) if abs(joint[i]) > least]
            opened = [groups[i] for i in heavy if len(groups[i]) > 1][:_OPENED]
        best = np.argsort(-np.abs(sizes), kind="stable")[:count]
        drivers = [
            Driver(self._model.genes[j], sample[j], centre[j], deviations[j], size)
            for j, size in zip(genes[best], sizes[best], strict=True)
            if abs(size) > 1e-9 * np.ptp(scores)
        ]
        return Explanation(str(self._model.classes[rival]), float(lead), drivers)

    def _scores(self, values: Floats) -> Floats:
        scores: Floats = self._session.run(None, {INPUT: values})[0]
        return scores
