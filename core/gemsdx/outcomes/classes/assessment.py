"""How far held-out diagnoses can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import SMALLEST_PROBABILITY, Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.search import Search
from gemsdx.errors import listed
from gemsdx.outcomes.classes import checks, curves, operating, sentences
from gemsdx.outcomes.classes.binary import Binary, figures
from gemsdx.outcomes.classes.calling import Calls, ClassRule
from gemsdx.outcomes.classes.plausible import class_sizes, large_enough
from gemsdx.outcomes.classes.regression import LOGISTIC
from gemsdx.outcomes.classes.resampling import ClassResampler
from gemsdx.trust.assessment import Assessment, one_fold
from gemsdx.trust.calling import CALLED
from gemsdx.trust.checks import Check, Confounder
from gemsdx.trust.intervals import Interval, mean_value


def _right(predictions: Predictions) -> Floats:
    counts = predictions.confusion
    return np.asarray(counts.trace(0, 1, 2) / counts.sum(axis=(1, 2)))


def _found(predictions: Predictions) -> Floats:
    counts = predictions.confusion
    return np.asarray(counts.diagonal(0, 1, 2) / counts.sum(axis=2))


def _found_on_average(predictions: Predictions) -> Floats:
    return np.asarray(np.nanmean(_found(predictions), axis=1))


class ClassAssessment(Assessment):
    """`truth` and the predictions are places in `classes`."""

    rule, answers, regression, resampling = ClassRule, Calls, LOGISTIC, ClassResampler
    summaries = "by_class", "missed", "calibration", "binary"

    @classmethod
    def _predictions(
        cls, description: Mapping[str, Any], answers: Any, data: Dataset, rows: Ints, truth: Labels
    ) -> tuple[Predictions, Predictions]:
        # Both reproduce the model's own prediction, whatever its operating point.
        predicted = answers.prediction[:, None] == np.arange(answers.scores.shape[1])
        head = {
            "inverse_temperature": np.ones((1, len(rows))),
            "offsets": np.where(predicted, 0, -np.inf),
        }
        logits = np.log(np.maximum(answers.probabilities, SMALLEST_PROBABILITY))
        return one_fold(logits, truth, rows, **head), one_fold(answers.scores, truth, rows, **head)

    @once
    def classes(self) -> list[str]:
        """The diagnoses that could be predicted."""
        return list(map(str, self.held_out.description.get("classes") or self.data.classes))

    @once
    def confusion(self) -> Floats:
        """True class x predicted class: the samples of the average repeat."""
        nothing = [np.zeros((len(self.classes),) * 2)]
        return np.asarray(np.mean([p.confusion[0] for p in self.repeats] or nothing, axis=0))

    @once
    def accuracy(self) -> Interval:
        """The share of predictions that are right, whatever metrics are installed."""
        interval: Interval = self.resampler.interval(Metric("right", _right), self.repeats)
        return interval

    @property
    def _shares(self) -> Floats:
        return np.asarray(self.confusion.sum(axis=1) / self.confusion.sum())

    def _guess(self) -> tuple[str, Predictions]:
        first = self.repeats[0]
        with np.errstate(all="ignore"):
            scores = np.tile(np.log(self._shares), (len(first.rows), 1))
        plain = np.ones((1, len(scores)))
        guess = one_fold(scores, first.truth, first.rows, inverse_temperature=plain)
        return f"Always answering {self.classes[self._shares.argmax()]}", guess

    @once
    def baseline(self) -> dict[str, Any]:
        """With the `class` that is always answered: that of most tested samples."""
        found: dict[str, Any] = super().baseline
        return found and {"class": self.classes[self._shares.argmax()], **found}

    @once
    def better_than_chance(self) -> bool:
        """Whether it clearly beats one answer for all, in accuracy or in mean sensitivity."""
        if not self.repeats:
            return False
        tested = np.count_nonzero(self._shares)
        balanced = self.resampler.interval(Metric("found", _found_on_average), self.repeats)
        chance = 1 / (tested if tested > 1 else len(self.classes))
        return bool(self.accuracy.low > self._shares.max() or balanced.low > chance)

    @once
    def by_class(self) -> dict[str, dict[str, Any]]:
        """For each tested class: its `patients`, whether it has its `own_cutoff`, and intervals
        for each metric by class, its `ppv`, its `coverage` and the share of it that is `called`."""
        if not self.repeats:
            return {}
        k, patients, outer, share = len(self.classes), self.data.patients, self.outer, self._share
        sizes = trained = class_sizes(self.truth, patients[self.rows], k)
        if self.search is not None:
            final = self.search.final.held_out
            trained = class_sizes(final.truth, patients[final.rows], k)
        metrics = {}
        for name, metric in self.metrics.items():
            repeats = self._judged_on(metric)
            if metric.by_class and np.ndim(values := mean_value(metric, repeats)):
                metrics[name] = np.vstack([values, self.resampler.ends(metric, values, repeats)]).T
        return {
            self.classes[c]: {
                "patients": int(sizes[c]),
                "own_cutoff": bool(trained[c] >= large_enough(self.study.coverage)),
                **{name: Interval(*rows[c].tolist()) for name, rows in metrics.items()},
                "ppv": share(self.truth == c, outer.prediction == c),
                "coverage": share(outer.plausible[:, c], self.truth == c),
                "called": share(outer.status == CALLED, self.truth == c),
            }
            for c in np.flatnonzero(sizes).tolist()
        }

    def _share(self, hits: Labels, among: Any = slice(None)) -> Interval:
        interval: Interval = self.resampler.share(self.rows[among], hits[among])
        return interval

    @once
    def missed(self) -> dict[str, float]:
        """The classes of which most samples get another diagnosis, with their sensitivities."""
        counts = self.confusion
        rows = zip(self.classes, counts.diagonal(), counts.sum(axis=1), strict=True)
        return {name: float(right / total) for name, right, total in rows if right < total / 2}

    def _columns(self, outer: Calls) -> dict[str, Any]:
        names = np.array(self.classes)
        chances = {f"p_{name}": outer.probabilities[:, c] for c, name in enumerate(self.classes)}
        return {"plausible": [names[marks].tolist() for marks in outer.plausible], **chances}

    def _calling(self) -> dict[str, Interval]:
        outer = self.outer
        called, right = outer.status == CALLED, outer.prediction == self.truth
        return {
            "coverage": self._share(outer.plausible[np.arange(len(self.rows)), self.truth]),
            "accuracy_called": self._share(right, called),
            "wrong_calls": self._share(called & ~right),
            "set_size": self.resampler.mean(self.rows, outer.plausible.sum(axis=1)),
        }

    @property
    def _positive(self) -> int:
        """Of two classes, the study's positive one, or else the rarer."""
        if self.study.positive is None:
            return int(self._shares[1] <= self._shares[0])
        return operating.positive_class(self.study, np.array(self.classes))

    @property
    def _weights(self) -> Floats:
        """What makes the tested samples a population with the study's prevalence."""
        if (prevalence := self.study.prevalence) is None:
            return np.ones(len(self.rows))
        wanted = np.where(self.truth == self._positive, prevalence, 1 - prevalence)
        return np.asarray(wanted / np.bincount(self.truth)[self.truth])

    @once
    def calibration(self) -> dict[str, Any]:
        """The calibration `curve` and its mean `error`, at the study's prevalence."""
        if not self.repeats:
            return {}
        chances = self.outer.probabilities
        return curves.calibration(chances, self.truth, self._weights, len(self.repeats))

    @once
    def roc(self) -> dict[str, dict[str, Floats]]:
        """Each class's ROC curve against the rest."""
        return curves.roc(self.held_out.ranked, self.classes) if self.repeats else {}

    @once
    def decision_curve(self) -> dict[str, Any]:
        """For two classes, the net benefit of acting on the probability of one `class`."""
        if len(self.classes) != 2 or not self.repeats:
            return {}
        c = self._positive
        curve = curves.net_benefit(self.outer.probabilities[:, c], self.truth == c, self._weights)
        return {"class": self.classes[c], **curve}

    @once
    def binary(self) -> Binary | None:
        """The figures of a study that names a positive class."""
        study, search, final = self.study, self.search, None
        if study.positive is None or not self.repeats:
            return None
        if study.sensitivity is not None and search is not None and len(search.folds) > 1:
            held_out, head = search.final.held_out, search.final.head
            final = search.plan.predictions([held_out.scores], [held_out.rows], [head])
        c = self._positive
        metrics = figures(self.repeats, self.resampler, c, study.prevalence, final)
        prevalence = study.prevalence or float(self._shares[c])
        return Binary(self.classes[c], prevalence, study.sensitivity, metrics)

    def _checks(self, search: Search) -> Iterator[Check]:
        yield from checks.small_classes(self.data, self.study.coverage)
        yield from checks.misclassified(search)

    def _lead(self) -> str:
        right = self.accuracy.percent()
        found = f"Expect {right} of new patients like these to be diagnosed correctly."
        if self.search is None:
            found = f"On these {len(self.rows):,} samples, the prediction is right for {right}."
        return f"{found} {self.baseline['label']} gets {self._shares.max():.1%}."

    def _confounded(self, found: Confounder) -> str:
        return (
            f"But {found.label} alone gets {found.right:.1%}, so this estimate may reflect the "
            "batch and not the disease."
        )

    def _findings(self) -> Iterator[str]:
        if self.accuracy.low <= self._shares.max():
            yield "This accuracy is not clearly better than always giving that answer."
        if self.search is None:
            rankings = [name for name in self.intervals if self.metrics[name].within_fold]
            yield from (f"The {name} is {self.intervals[name].fixed()}." for name in rankings[:1])
        elif (name := self.search.plan.metric.name) != self.headline and name in self.intervals:
            yield f"The study's metric, {name}, is {self.intervals[name].fixed()}."
        if self.missed:
            shares = (f"{name} ({share:.0%} found)" for name, share in self.missed.items())
            yield f"Mostly missed: {listed(shares, len(self.missed))}."
        if self.binary is not None:
            yield from sentences.of_positive(self.binary, self.by_class)
        yield from sentences.of_calls(self.calling, self.by_class, self.study.coverage)

    def _methods(self) -> Iterator[str]:
        return sentences.of_methods(self.study)
