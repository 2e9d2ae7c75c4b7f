"""The outer loop's verdict on a way of choosing a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.caching import once
from gemsdx.catalog.discovery import catalog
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
        pooled = Predictions.pooled(scores, [each.fold.test for each in tested], self.data.codes)
        sharpness = np.array([[each.choice.sharpness for each in tested]])[:, pooled.fold]
        offsets = np.array([each.choice.offsets for each in tested])[pooled.fold]
        return Predictions(
            pooled.scores, pooled.truth, pooled.fold, pooled.rows, sharpness, offsets
        )

    def judged_on(self, metric: Metric) -> list[Predictions]:
        """The predictions, a set for each repeat, that a metric is computed from."""
        return [self._pooled(self.pairs)] if metric.within_fold and self.pairs else self.outer

    def _values(self, by_class: bool) -> dict[str, Floats]:
        wanted = [m for m in catalog().plugins["metrics"].values() if m.by_class == by_class]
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

        tested = self.outer[0].truth if self.folds else np.zeros(0, np.intp)
        sizes = np.bincount(tested, minlength=len(self.data.classes))
        index = pd.Index(self.data.classes, name="class")
        return pd.DataFrame({"samples": sizes, **self._values(by_class=True)}, index=index)

    @once
    def predictions(self) -> pd.DataFrame:
        """A row for each sample and repeat: sample, repeat, fold, truth, prediction."""
        import pandas as pd

        blocks = [
            np.stack([p.rows, np.full_like(p.rows, repeat), p.fold, p.truth, p.predicted[0]])[
                :, p.rows.argsort()
            ]
            for repeat, p in enumerate(self.outer)
        ]
        rows, repeat, fold, truth, predicted = np.hstack([np.zeros((5, 0), np.intp), *blocks])
        classes, samples = self.data.classes, np.array(self.data.samples, dtype=object)
        return pd.DataFrame(
            {
                "sample": samples[rows],
                "repeat": repeat,
                "fold": self.plan.layout.names[fold],
                "truth": classes[truth],
                "prediction": classes[predicted],
            },
            copy=False,
        )
