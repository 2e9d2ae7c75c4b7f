"""Each classifier's held-out predictions, in the form that a run stores for comparing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.search import Search
from gemsdx.errors import GemsError, setting

_EARLY_STAGES = ("normalizers", "selectors")


def held_out(search: Search) -> dict[str, Any]:
    """What `TestedMethod.each_of` reads. It names every sample, so it stays out of exports."""
    if not search.folds:
        return {}
    data, own = search.data, search.by_classifier
    # A lone classifier's predictions are the search's own, which include its operating point.
    estimates: Mapping[str, Estimate] = own if len(own) > 1 else dict.fromkeys(own, search)
    return {
        "outcome": data.outcome,
        "classes": list(map(str, data.classes)) if data.outcome == "classes" else [],
        "samples": data.samples,
        "truth": data.codes if data.outcome == "classes" else data.y,
        "events": data.events,
        "horizons": search.outer[0].horizons,
        "patients": data.patients,
        # A checksum of each sample's values that ignores the order of the genes.
        "fingerprints": [f"{total:x}" for total in data.X.view(np.uint64).sum(axis=1).tolist()],
        "classifiers": {name: _stored(estimate) for name, estimate in estimates.items()},
    }


def _stored(estimate: Estimate) -> dict[str, Any]:
    def repeat(found: Predictions) -> dict[str, Any]:
        kept = {"rows": found.rows, "fold": found.fold, "scores": found.scores[0]}
        if estimate.data.outcome == "continuous":
            return kept
        if estimate.data.outcome == "survival":
            return kept | {"scores": np.hstack([found.scores[0], found.probabilities[0]])}
        # Calibrated scores are logits, which give the probabilities again.
        logits = found.scores[0] * np.nan_to_num(found.inverse_temperature[0, :, None], nan=1)
        return kept | {"scores": logits, "predicted": found.predicted[0]}

    paired = [metric for metric in estimate.plan.metrics if metric.within_fold and estimate.pairs]
    return {
        "metrics": estimate.metrics,
        "repeats": [repeat(each) for each in estimate.outer],
        "pairs": [repeat(each) for each in estimate.judged_on(paired[0])] if paired else [],
    }


class Repeat(NamedTuple):
    """One repeat's predictions, sorted by `rows`, which are places among the sorted sample ids.

    Only classes have a `predicted` one. For survival, the `scores` are the risk and then the chance
    of being event-free at each horizon. Runs of gemsdx 0.1.0 kept no scores.
    """

    rows: Ints
    fold: Ints
    scores: Floats | None
    predicted: Ints | None


@dataclass(frozen=True, eq=False)
class TestedMethod:
    """One classifier of one run. `study` is the run's resolved study, and `path` its data's."""

    __test__ = False

    run: str
    classifier: str
    study: dict[str, Any]
    path: str | None
    stored: dict[str, Any]

    @classmethod
    def each_of(
        cls, run: str, study: dict[str, Any], path: str | None, stored: dict[str, Any]
    ) -> list[TestedMethod]:
        """Every classifier in what `held_out` gave."""
        if not stored:
            raise GemsError(
                f"{run} only built a model, and has no estimate to compare. Run it again with "
                f"{setting('task', 'both')}."
            )
        return [cls(run, name, study, path, stored) for name in stored["classifiers"]]

    @property
    def metrics(self) -> dict[str, float]:
        """Its nested estimates."""
        return dict(self.stored["classifiers"][self.classifier]["metrics"])

    @cached_property
    def _tested(self) -> list[int]:
        rows = self.stored["classifiers"][self.classifier]["repeats"][0]["rows"]
        return sorted(map(int, rows), key=self.stored["samples"].__getitem__)

    def column(self, name: str) -> Any:
        """The `samples`, `truth`, `events`, `patients` or `fingerprints` of the tested samples."""
        values = self.stored[name]
        return None if values is None else np.asarray(values)[self._tested]

    def repeats(self, within_fold: bool = False) -> list[Repeat]:
        """With leave-pair-out folds, if it has them, for a metric that is `within_fold`."""
        own = self.stored["classifiers"][self.classifier]
        places = np.zeros(len(self.stored["samples"]), np.intp)
        places[self._tested] = np.arange(len(self._tested))
        found = []
        for each in own["pairs"] if within_fold and own["pairs"] else own["repeats"]:
            rows, scores, predicted = places[each["rows"]], None, None
            order = np.lexsort((each["fold"], rows))
            if "scores" in each:
                # JSON has null for the score of a class that a model never saw.
                scores = np.array(each["scores"], float)[order]
                scores[np.isnan(scores)] = -np.inf
            if "predicted" in each:
                predicted = np.asarray(each["predicted"])[order]
            found.append(Repeat(rows[order], np.asarray(each["fold"])[order], scores, predicted))
        return found

    @cached_property
    def outcomes(self) -> dict[str, Any]:
        """Each tested sample's true class, value, or time with its event."""
        truth, events = self.column("truth").tolist(), self.column("events")
        if classes := self.stored["classes"]:
            truth = [classes[code] for code in truth]
        elif events is not None:
            truth = list(zip(truth, events.tolist(), strict=True))
        return dict(zip(self.column("samples").tolist(), truth, strict=True))

    @cached_property
    def values(self) -> frozenset[tuple[str, str]]:
        """The tested samples with their fingerprints: ids alone recur in unrelated cohorts."""
        return frozenset(zip(self.outcomes, self.column("fingerprints").tolist(), strict=True))

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of its normalizers, of its selectors and of itself."""
        names = (dict.fromkeys(e["name"] for e in self.study[k]) for k in _EARLY_STAGES)
        return (*map(", ".join, names), self.classifier)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Everything else that its study says."""
        own = [entry for entry in self.study["classifiers"] if entry["name"] == self.classifier]
        general = {k: v for k, v in self.study.items() if not isinstance(v, list | dict | None)}
        values: dict[str, list[Any]] = defaultdict(list)
        for entry in (*own, *(e for k in _EARLY_STAGES for e in self.study[k])):
            for key, value in entry.items():
                values[key] += value if isinstance(value, list) else [value]
        values.update({key: [value] for key, value in (general | self.study["design"]).items()})
        return {k: _brief(v) for k, v in values.items() if k not in ("name", "task", "preset")}


def _brief(values: list[Any]) -> str:
    words = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    return "/".join(words) if len(words) < 7 else f"{words[0]}..{words[-1]} in {len(words)} steps"
