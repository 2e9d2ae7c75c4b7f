"""Everything that says how far a result can be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.caching import once
from gemsdx.catalog.discovery import catalog
from gemsdx.outcomes.classes import operating
from gemsdx.outcomes.classes.binary import Binary, figures
from gemsdx.outcomes.classes.calling import CALLED, STATUSES, Calls
from gemsdx.outcomes.classes.covariates import Added, added_value
from gemsdx.outcomes.classes.fitting import Genes, outer_calls
from gemsdx.outcomes.classes.sentences import sentences
from gemsdx.trust.checks import Check, run_checks
from gemsdx.trust.conformal import class_sizes, large_enough
from gemsdx.trust.intervals import Interval, Resampler

if TYPE_CHECKING:
    import pandas as pd

    from gemsdx.result import Result

_BINS = 10


class Assessment:
    """Each part is computed when first read. Task I has no outer loop, and so only `checks`."""

    def __init__(self, result: Result) -> None:
        self.result, self.data = result, result.data
        self.classes = [str(name) for name in result.data.classes]
        tests = [each.fold.test for each in result.folds]
        self.rows: Ints = np.concatenate([np.zeros(0, np.intp), *tests])
        self.truth: Ints = self.data.codes[self.rows]

    @once
    def resampler(self) -> Resampler:
        """The resamples of patients behind every interval."""
        result, crossed = self.result, len(self.result.folds) > 1
        return Resampler(self.data.patients, result.outer[0].rows, result.study.seed, crossed)

    @once
    def _tables(self) -> Floats:
        return self.resampler.tables(self.result.outer)

    def _ends(self, name: str, value: Any) -> Floats:
        metric = catalog().find("metrics", name)
        return self.resampler.metric(metric, value, self.result.judged_on(metric), self._tables)

    @once
    def intervals(self) -> dict[str, Interval]:
        """Each of `result.metrics`, with its interval."""
        return {
            name: Interval(value, *self._ends(name, np.float64(value)).tolist())
            for name, value in self.result.metrics.items()
        }

    @once
    def baseline(self) -> dict[str, Any]:
        """The `class` that most tested samples have, and the `metrics` of always answering it."""
        if not self.result.folds:
            return {}
        first = self.result.outer[0]
        shares = np.bincount(first.truth, minlength=len(self.classes)) / len(first.truth)
        with np.errstate(all="ignore"):
            scores = np.tile(np.log(shares), (1, len(first.truth), 1))
            one_fold, plain = np.zeros_like(first.fold), np.ones(scores.shape[:2])
            guess = type(first)(scores, first.truth, one_fold, first.rows, plain)
            values = {
                name: float(catalog().find("metrics", name).value(guess))
                for name in self.result.metrics
            }
        metrics = {name: value for name, value in values.items() if np.isfinite(value)}
        return {"class": self.classes[shares.argmax()], "metrics": metrics}

    @once
    def by_class(self) -> dict[str, dict[str, Any]]:
        """For each tested class: its `patients`, whether it has its `own_cutoff`,
        and intervals for `coverage`, the share `called` and each of `result.by_class`'s metrics."""
        if not self.result.folds:
            return {}
        k, patients, final = len(self.classes), self.data.patients, self.result.final.held_out
        sizes = class_sizes(self.truth, patients[self.rows], k)
        large = class_sizes(final.truth, patients[final.rows], k) >= large_enough(
            self.result.study.coverage
        )
        metrics = {
            str(name): np.vstack([values, self._ends(str(name), values.to_numpy())]).T.tolist()
            for name, values in self.result.by_class.drop(columns="samples").items()
        }
        found = {}
        for c in np.flatnonzero(sizes).tolist():
            own = self.truth == c
            found[self.classes[c]] = {
                "patients": int(sizes[c]),
                "own_cutoff": bool(large[c]),
                **{name: Interval(*rows[c]) for name, rows in metrics.items()},
                "coverage": self.resampler.share(self.rows[own], self.outer.plausible[own, c]),
                "called": self.resampler.share(self.rows[own], self.outer.status[own] == CALLED),
            }
        return found

    @once
    def missed(self) -> dict[str, float]:
        """The classes of which most samples get another diagnosis, with their sensitivities."""
        if not self.result.folds:
            return {}
        counts = np.sum([each.confusion[0] for each in self.result.outer], axis=0)
        rows = zip(
            self.classes, counts.diagonal().tolist(), counts.sum(axis=1).tolist(), strict=True
        )
        return {name: right / total for name, right, total in rows if right < total / 2}

    @once
    def _folds(self) -> tuple[list[Calls], list[Genes]]:
        return outer_calls(self.result)

    @property
    def fold_genes(self) -> list[Genes]:
        """The genes that each of `result.folds` selected."""
        return self._folds[1]

    @once
    def outer(self) -> Calls:
        """The outer loop's calls as arrays, with a line for each of `rows` and `truth`."""
        none, grid = np.zeros(0, np.intp), np.zeros((0, len(self.classes)))
        empty = Calls(grid, grid, none, grid > 0, none, none * 1.0, none, none > 0)
        return Calls(*map(np.concatenate, zip(empty, *self._folds[0], strict=True)))

    @once
    def calls(self) -> pd.DataFrame:
        """`result.predictions`, with `status`, `plausible`, `novelty` and `p_<class>` columns."""
        repeats = [np.full(len(t.fold.test), t.fold.repeat) for t in self.result.folds]
        order = np.lexsort((self.rows, np.concatenate([self.rows[:0], *repeats])))
        outer, names = Calls(*(part[order] for part in self.outer)), np.array(self.classes)
        return self.result.predictions.assign(
            status=np.array(STATUSES)[outer.status],
            plausible=[names[marks].tolist() for marks in outer.plausible],
            novelty=outer.novelty,
            **{f"p_{name}": outer.probabilities[:, c] for c, name in enumerate(self.classes)},
        )

    @once
    def calling(self) -> dict[str, Interval]:
        """`coverage`, the share with each status, `accuracy_called`, and the mean `set_size`."""
        if not self.result.folds:
            return {}
        outer, rows, share = self.outer, self.rows, self.resampler.share
        called = outer.status == CALLED
        return {
            "coverage": share(rows, outer.plausible[np.arange(len(rows)), self.truth]),
            **{name: share(rows, outer.status == place) for place, name in enumerate(STATUSES)},
            "accuracy_called": share(rows[called], (outer.prediction == self.truth)[called]),
            "set_size": self.resampler.mean(rows, outer.plausible.sum(axis=1)),
        }

    @once
    def calibration(self) -> dict[str, Any]:
        """The `curve` of how often the most probable class is right, by its probability, and the
        mean gap between the two (`error`). A study's prevalence weights the samples."""
        if not self.result.folds:
            return {}
        study, probabilities = self.result.study, self.outer.probabilities
        weights = np.ones(len(self.rows))
        if study.prevalence is not None:
            cases = self.truth == operating.positive_class(study, self.data.classes)
            wanted = np.where(cases, study.prevalence, 1 - study.prevalence)
            weights = wanted / np.bincount(self.truth)[self.truth]
        stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == self.truth
        bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.intp)
        total, said, seen = (np.bincount(bins, weights * each) for each in (1, stated, right))
        samples = np.bincount(bins) / len(self.result.outer)
        curve = [
            {
                "probability": said[b] / total[b],
                "observed": seen[b] / total[b],
                "samples": samples[b],
            }
            for b in np.flatnonzero(total)
        ]
        return {"error": float(np.abs(said - seen).sum() / total.sum()), "curve": curve}

    @once
    def binary(self) -> Binary | None:
        """The figures of a study that names a positive class."""
        study = self.result.study
        if study.positive is None or not self.result.folds:
            return None
        positive = operating.positive_class(study, self.data.classes)
        metrics = figures(self.result.outer, self.resampler, positive, study.prevalence)
        prevalence = study.prevalence or float(np.mean(self.truth == positive))
        return Binary(self.classes[positive], prevalence, study.sensitivity, metrics)

    @once
    def covariates(self) -> Added | None:
        """What the genes add to the clinical columns, if the data names any."""
        if not self.data.source.get("covariates") or not self.result.folds:
            return None
        return added_value(self.result, self.resampler)

    @once
    def checks(self) -> list[Check]:
        """The checks that fired."""
        return run_checks(self.result)

    @once
    def sentences(self) -> list[str]:
        """The answer in plain words. The checks' messages are not among them."""
        return sentences(self)

    def to_dict(self) -> dict[str, Any]:
        """All but the samples' own calls and the folds' genes, as strict JSON holds it."""
        names = "intervals baseline by_class missed calling calibration binary covariates checks"
        return {name: _plain(getattr(self, name)) for name in [*names.split(), "sentences"]}


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value
