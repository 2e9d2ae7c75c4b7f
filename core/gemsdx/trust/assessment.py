"""How far some held-out answers can be trusted: the part that every outcome shares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.catalog.discovery import catalog
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.executors import Executor
from gemsdx.engine.search import Search
from gemsdx.engine.study import Study
from gemsdx.errors import listed, setting
from gemsdx.plain import plain
from gemsdx.trust import checks
from gemsdx.trust.calling import SETTINGS, STATUSES, Rule
from gemsdx.trust.checks import Check, Confounder
from gemsdx.trust.covariates import Added, Regression, added_value
from gemsdx.trust.fitting import Genes, outer_calls
from gemsdx.trust.intervals import Interval, Resampler, digits, mean_value

if TYPE_CHECKING:
    import pandas as pd


class HeldOut(NamedTuple):
    """Predictions of samples that their models never saw, a set for each of the `repeats`.

    A metric that compares the samples of a fold reads the `ranked` ones instead. `description` is
    that of the caller whose `answers` they are, unless they come from a search.
    """

    repeats: Sequence[Predictions]
    ranked: Sequence[Predictions]
    description: Mapping[str, Any] = {}
    answers: Any = None


class Assessment:
    """The figures of a search's outer loop, or of a model on a new cohort, with their intervals.

    Each part is computed when first read. `rows` are the tested samples' places in `data`, repeat
    after repeat; `truth` and the arrays of `outer` have a line for each. A search that only built
    a model has no figures, and a new cohort has no `search`, and so no checks or covariates.
    """

    rule: ClassVar[type[Rule]]
    answers: ClassVar[Any]
    regression: ClassVar[Regression]
    resampling: ClassVar[type[Resampler]] = Resampler
    # The parts that `to_dict` gives besides those of every outcome.
    summaries: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        data: Dataset,
        study: Study,
        held_out: HeldOut,
        source: tuple[Search, Executor] | None = None,
    ) -> None:
        self.outcome, self.data, self.study = self.rule.outcome, data, study
        self.held_out, self.repeats, self._source = held_out, held_out.repeats, source
        self.search = None if source is None else source[0]
        self.rows: Ints = self._joined("rows")
        self.truth: Labels = self._joined("truth")

    @classmethod
    def of_search(cls, search: Search, executor: Executor) -> Self:
        """Of the outer loop. What must be fitted again is fitted on `executor`."""
        ranked = search.judged_on(Metric("ranking", lambda p: p.scores, within_fold=True))
        return cls(search.data, search.study, HeldOut(search.outer, ranked), (search, executor))

    @classmethod
    def of_answers(
        cls,
        description: Mapping[str, Any],
        outputs: Mapping[str, Any],
        data: Dataset,
        rows: Ints,
        truth: Labels,
    ) -> Self:
        """Of a caller's `outputs` for some `rows` of a dataset."""
        answers = cls.answers(*(np.asarray(outputs[name]) for name in cls.answers._fields))
        stated, ranked = cls._predictions(description, answers, data, rows, truth)
        study = Study(**{name: description[name] for name in SETTINGS if name in description})
        return cls(data, study, HeldOut([stated], [ranked], description, answers))

    @classmethod
    def _predictions(
        cls, description: Mapping[str, Any], answers: Any, data: Dataset, rows: Ints, truth: Labels
    ) -> tuple[Predictions, Predictions]:
        """A caller's answers as the metrics receive them, and as those that rank do."""
        raise NotImplementedError

    def _joined(self, name: str) -> Labels:
        return np.concatenate([getattr(each, name) for each in self.repeats] or [np.zeros(0, int)])

    # Figures.

    @once
    def resampler(self) -> Any:
        """The resamples of patients behind every interval."""
        crossed = self.search is not None and len(self.search.folds) > 1
        return self.resampling(self.data.patients, self.repeats[0].rows, self.study.seed, crossed)

    @once
    def metrics(self) -> dict[str, Metric]:
        """The installed metrics that measure this outcome, by name."""
        installed = catalog().plugins["metrics"].values()
        return {metric.name: metric for metric in installed if self.outcome in metric.outcomes}

    def _judged_on(self, metric: Metric) -> Sequence[Predictions]:
        return self.held_out.ranked if metric.within_fold else self.repeats

    def interval(self, metric: str, estimate: Estimate | None = None) -> Interval:
        """A metric with its interval, also of another estimate on the same samples."""
        found = self.metrics[metric]
        repeats = self._judged_on(found) if estimate is None else estimate.judged_on(found)
        interval: Interval = self.resampler.interval(found, repeats)
        return interval

    @once
    def intervals(self) -> dict[str, Interval]:
        """Each metric that is defined here, with its interval."""
        return {
            name: self.interval(name)
            for name, metric in self.metrics.items()
            if self.repeats
            and not metric.by_class
            and np.isfinite(mean_value(metric, self._judged_on(metric)))
        }

    @once
    def headline(self) -> str:
        """The name of the metric to lead with."""
        own = [] if self.search is None else [self.search.plan.metric.name]
        shares = [name for name in self.intervals if self.metrics[name].share]
        defined = [name for name in own if name in self.intervals]
        return [*shares, *defined, *self.intervals, *own, ""][0]

    def _guess(self) -> tuple[str, Predictions]:
        """An answer that ignores the sample, in words and as predictions for the first repeat."""
        raise NotImplementedError

    @once
    def baseline(self) -> dict[str, Any]:
        """The `metrics` of giving every sample the same answer, and a `label` for doing so."""
        if not self.repeats:
            return {}
        label, guess = self._guess()
        values = {name: float(mean_value(self.metrics[name], [guess])) for name in self.intervals}
        return {"label": label, "metrics": {k: v for k, v in values.items() if np.isfinite(v)}}

    @once
    def better_than_chance(self) -> bool:
        """Whether the whole interval of the headline metric is better than the baseline."""
        name = self.headline
        if name not in self.baseline.get("metrics", ()):
            return False
        (_, low, high), chance = self.intervals[name], self.baseline["metrics"][name]
        return bool(low > chance if self.metrics[name].greater_is_better else high < chance)

    # Each sample's answer.

    @once
    def _folds(self) -> tuple[list[Any], list[Genes]]:
        if self._source is None:
            return [self.held_out.answers], []
        return outer_calls(*self._source, self.rule)

    @property
    def fold_genes(self) -> list[Genes]:
        """The genes that each outer fold selected."""
        return self._folds[1]

    @once
    def outer(self) -> Any:
        """The answers, as the arrays that a caller gives."""
        parts = self._folds[0] or [[np.zeros(0, np.intp)] * len(self.answers._fields)]
        return self.answers(*map(np.concatenate, zip(*parts, strict=True)))

    def _columns(self, outer: Any) -> dict[str, Any]:
        """What `calls` says of some answers besides their status."""
        raise NotImplementedError

    @once
    def calls(self) -> pd.DataFrame:
        """A search's `predictions`, with each one's status, novelty and the rest of its answer."""
        assert self.search is not None
        if not self.repeats:
            return self.search.predictions
        repeats = np.repeat(np.arange(len(self.repeats)), [len(p.rows) for p in self.repeats])
        order = np.lexsort((self.rows, repeats))
        outer = self.answers(*(part[order] for part in self.outer))
        statuses = np.array(STATUSES)[outer.status]
        return self.search.predictions.assign(
            status=statuses, **self._columns(outer), novelty=outer.novelty
        )

    def _calling(self) -> dict[str, Interval]:
        return {}

    @once
    def calling(self) -> dict[str, Interval]:
        """The share of samples with each status, and how well the answers kept their promises."""
        if not self.repeats:
            return {}
        marks = {name: self.outer.status == place for place, name in enumerate(STATUSES)}
        return {k: self.resampler.share(self.rows, v) for k, v in marks.items()} | self._calling()

    # What only a search has.

    @once
    def covariates(self) -> Added | None:
        """What the genes add to the clinical columns, if the data names any."""
        if self._source is None or not (self.data.covariates or self.data.clinical):
            return None
        if self.headline not in self.intervals or self.resampler.count < 2:
            return None
        losses = [k for k in self.intervals if not self.metrics[k].greater_is_better]
        metrics = [self.metrics[name] for name in dict.fromkeys([self.headline, *losses[:1]])]
        guess = self._guess()[1]
        return added_value(*self._source, self.regression, self.resampler, metrics, guess)

    def _checks(self, search: Search) -> Iterator[Check]:
        yield from ()

    @once
    def checks(self) -> list[Check]:
        """The checks that fired, gravest first."""
        if self.search is None:
            return []
        common = checks.giveaways, checks.batch, checks.technical, checks.copies
        return [*(each for run in common for each in run(self.data)), *self._checks(self.search)]

    # Words.

    def _lead(self) -> str:
        """The headline."""
        name, label = self.headline, self.baseline["label"]
        if name not in self.intervals:
            return "These samples are too few or too alike to judge the model by."
        figure = self.intervals[name].fixed()
        found = f"Expect {name} {figure} in new patients like these."
        if self.search is None:
            found = f"On these {len(self.rows):,} samples, {name} is {figure}."
        chance = self.baseline["metrics"].get(name)
        return found if chance is None else f"{found} {label} gets {digits(chance)}."

    def _findings(self) -> Iterator[str]:
        raise NotImplementedError

    def _unfamiliar(self) -> str:
        return f"{self.calling['unfamiliar'].value:.0%} of samples were unfamiliar."

    def _confounded(self, found: Confounder) -> str:
        return f"But {found.label} predicts the outcome too, so this estimate may reflect it."

    @once
    def sentences(self) -> list[str]:
        """The answer in plain words, the headline first. None names a sample."""
        if not self.repeats:
            task = setting("task", "both")
            return [f"A model was built, and its performance not estimated. Set {task} for that."]
        lead = self._lead()
        if self.search is not None:
            # Batches that were left out in turn cannot have flattered the estimate.
            tested = self.study.design.outer == "batch"
            found = [c for c in checks.confounders(self.data) if c.column or not tested]
            lead = f"{lead} {self._confounded(found[0])}" if found else lead
        lines = [lead, *self._findings()]
        return lines if self.covariates is None else [*lines, self._added(self.covariates)]

    def _added(self, added: Added) -> str:
        (name, figures), *others = added.metrics.items()
        gain = figures["gain"]
        if self.metrics[name].share:
            alone, genes, both = (f"{figures[k].value:.1%}" for k in ("clinical", "genes", "both"))
            change = (
                f"{100 * gain.value:+.1f} points "
                f"(95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})"
            )
        else:
            alone, genes, both = (digits(figures[k].value) for k in ("clinical", "genes", "both"))
            change = gain.fixed()
        verdict = "add to them" if added.adds else "are not shown to add to them"
        return (
            f"By {name}, the clinical columns ({listed(added.columns)}) alone get {alone}, the "
            f"genes alone {genes}, and both {both}: a gain of {change} over the columns. Judged by "
            f"{others[-1][0] if others else name}, the genes {verdict}."
        )

    def _methods(self) -> Iterator[str]:
        raise NotImplementedError

    @once
    def methods(self) -> list[str]:
        """How the figures and the answers were made, for a paper."""
        lines = []
        if self.repeats:
            lines.append("The 95% intervals resampled patients, each with all of their samples.")
        if self.search is not None and len(self.search.folds) > 1:
            lines.append(
                f"Their variance was multiplied by {self.resampling.crossed_inflation:g}, because "
                "in cross-validation patients train each other's models."
            )
        lines += self._methods()
        lines.append(
            "A sample was marked unfamiliar if its scale, its profile or its distance from the "
            "training samples lay beyond limits that were set on held-out samples."
        )
        if self.covariates is not None:
            lines.append(
                f"The clinical columns were also fitted alone, by {self.regression.name}, on the "
                "same folds."
            )
            if not self.covariates.in_model:
                lines.append(
                    "The model's held-out scores were then added to that regression "
                    "(pre-validation), and the gain was paired by patient."
                )
        return lines

    def to_dict(self) -> dict[str, Any]:
        """The summaries, as strict JSON holds them. Only `checks` may name a sample."""
        names = "outcome", "headline", "better_than_chance", "intervals", "baseline", "calling"
        rest = *self.summaries, "covariates", "checks", "sentences"
        return {name: plain(getattr(self, name)) for name in (*names, *rest)}


def one_fold(scores: Floats, truth: Labels, rows: Ints, **more: Any) -> Predictions:
    """The predictions of one fitted model."""
    return Predictions(scores[None], truth, np.zeros_like(rows), rows, **more)
