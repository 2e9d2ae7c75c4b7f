"""The outer loop's verdict on a way of choosing a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.caching import once
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.engine.choice import Tested
from gemsdx.engine.plan import Plan

if TYPE_CHECKING:
    import pandas as pd


class Estimate:
    """The predictions of each outer fold's chosen configuration, and the metrics over them.

    `folds` are the outer folds; `pairs` are the leave-pair-out folds of a leave-one-out design.
    Both are empty for task I, which estimates nothing.
    """

    def __init__(self, plan: Plan, tested: list[Tested]) -> None:
        self.plan, self.data = plan, plan.data
        self.warnings: list[str] = []
        count = len(plan.layout.folds)
        self.folds, self.pairs = tested[:count], tested[count:]

    @once
    def outer(self) -> list[Predictions]:
        """The outer predictions of each repeat, fold after fold."""
        repeats = sorted({each.fold.repeat for each in self.folds})
        return [self._pooled([t for t in self.folds if t.fold.repeat == r]) for r in repeats]

    def _pooled(self, tested: list[Tested]) -> Predictions:
        scores = [each.scores[[each.choice.configuration]] for each in tested]
        rows, heads = [t.fold.test for t in tested], [t.choice.head for t in tested]
        return self.plan.predictions(scores, rows, heads)

    def judged_on(self, metric: Metric) -> list[Predictions]:
        """The predictions, a set for each repeat, that a metric is computed from."""
        return [self._pooled(self.pairs)] if metric.within_fold and self.pairs else self.outer

    def _values(self, by_class: bool) -> dict[str, Floats]:
        wanted = [metric for metric in self.plan.metrics if metric.by_class == by_class]
        values = {}
        for metric in wanted if self.folds else []:
            try:
                with np.errstate(all="ignore"):
                    repeats = [metric.function(p)[0] for p in self.judged_on(metric)]
                    values[metric.name] = np.mean(repeats, axis=0)
            except Exception as error:
                self.warnings.append(f"{metric.failure(error)} It is left out.")
        return values

    @once
    def metrics(self) -> dict[str, float]:
        """Every installed metric that is defined here: pooled in a repeat, averaged over them."""
        return {k: float(v) for k, v in self._values(by_class=False).items() if np.isfinite(v)}

    @once
    def by_class(self) -> pd.DataFrame:
        """The metrics that have a value for each class, with the classes' sizes."""
        import pandas as pd

        if self.plan.target.values is not None:
            return pd.DataFrame({"samples": np.zeros(0, np.intp)})
        tested = self.outer[0].truth if self.folds else np.zeros(0, np.intp)
        sizes = np.bincount(tested, minlength=len(self.data.classes))
        index = pd.Index(self.data.classes, name="class")
        return pd.DataFrame({"samples": sizes, **self._values(by_class=True)}, index=index)

    @once
    def predictions(self) -> pd.DataFrame:
        """A row for each sample and repeat: sample, repeat, fold, and the outcome's columns."""
        import pandas as pd

        samples, blocks = np.array(self.data.samples, dtype=object), []
        # Task I tests no sample, and still has the columns.
        nothing = [np.zeros((1, 0, self.plan.target.width))], [np.zeros(0, np.intp)]
        for repeat, each in enumerate(self.outer or [self.plan.predictions(*nothing)]):
            columns = {
                "sample": samples[each.rows],
                "repeat": np.full_like(each.rows, repeat),
                "fold": self.plan.layout.names[each.fold],
                **self.plan.outcome.columns(self.data, each),
            }
            order = each.rows.argsort()
            blocks.append({name: values[order] for name, values in columns.items()})
        joined = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return pd.DataFrame(joined, copy=False)
