"""What a search found, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gemsdx.arrays import Bools
from gemsdx.caching import once
from gemsdx.engine.choice import Choice, Tested, ranked, working
from gemsdx.engine.estimate import Estimate
from gemsdx.engine.model import Model
from gemsdx.engine.plan import Plan, label
from gemsdx.errors import listed

if TYPE_CHECKING:
    import pandas as pd


class Search(Estimate):
    """The estimate, the `final` choice, and the final `model` unless the task was to estimate."""

    def __init__(
        self,
        plan: Plan,
        tested: list[Tested],
        final: Choice,
        model: Model | None,
        warnings: Mapping[str, int],
        failures: Mapping[str, int],
    ) -> None:
        super().__init__(plan, tested)
        self.study, self.final, self.model = plan.study, final, model
        self.notes: list[str] = []
        self.warnings = [f"{text} ({_times(n)})" for text, n in sorted(warnings.items())]
        if len(plan.layout.folds) == 1:
            [split] = plan.layout.folds
            rows = np.setdiff1d(np.arange(len(self.data.X)), np.append(split.train, split.test))
            if len(rows):
                names = listed(self.data.samples[row] for row in rows)
                self.warnings.append(
                    f"Left out of the test, as copies of training samples: {names}."
                )
        self.failures = [f"{text} ({_times(n)})" for text, n in failures.items()]
        if not failures and (lost := int(np.isnan(final.inner_scores).sum())):
            self.failures = [f"{lost} of the configurations gave scores that are not finite."]

    @property
    def best(self) -> dict[str, dict[str, Any]]:
        """The final configuration: its `normalizer`, `selector` and `classifier`."""
        return self.plan.describe(self.final.configuration)

    @property
    def genes(self) -> list[str]:
        """The genes, or the features made of them, that the final classifier uses, best first."""
        return [] if self.model is None else self.model.selected

    @once
    def choices(self) -> pd.DataFrame:
        """What each outer fold's inner loop chose."""
        import pandas as pd

        return pd.DataFrame(
            {
                "repeat": each.fold.repeat,
                "fold": self.plan.layout.names[each.fold.number],
                **self._labels(each.choice.configuration),
                "inner_score": each.choice.inner_scores[each.choice.configuration],
            }
            for each in self.folds
        )

    @once
    def configurations(self) -> pd.DataFrame:
        """Every configuration's inner score, for the final choice and in each outer fold.

        The best of many scores is optimistic: none of these is an estimate of performance.
        """
        import pandas as pd

        folds = {
            f"repeat{each.fold.repeat}_fold{each.fold.number}": each.choice.inner_scores
            for each in self.folds
        }
        scores = pd.DataFrame({"inner_score": self.final.inner_scores, **folds})
        labels = pd.DataFrame(map(self._labels, range(self.plan.size)))
        return pd.concat([labels, scores], axis=1).iloc[self.plan.precedence]

    def _labels(self, configuration: int) -> dict[str, str]:
        return {kind: label(entry) for kind, entry in self.plan.describe(configuration).items()}

    def among(self, allowed: Bools) -> Estimate | None:
        """The nested estimate of a study with only some configurations, or None if all failed.

        It needs no new fit. Its predictions use no operating point, and it has no log-loss, since
        only each fold's overall winner is calibrated.
        """
        tested = []
        for each in (*self.folds, *self.pairs):
            order = ranked(self.plan, each.choice.inner_scores, allowed & working(each.scores))
            if not len(order):
                return None
            tested.append(each.at(int(order[0])))
        return Estimate(self.plan, tested)

    def by(self, key: Callable[[dict[str, dict[str, Any]]], Hashable]) -> dict[Any, Estimate]:
        """A nested estimate for each value of `key`, a function of a configuration as in `best`."""
        keys = [key(self.plan.describe(each)) for each in range(self.plan.size)]
        found = {
            k: self.among(np.array([k == other for other in keys])) for k in dict.fromkeys(keys)
        }
        return {k: estimate for k, estimate in found.items() if estimate is not None}

    @once
    def by_classifier(self) -> dict[str, Estimate]:
        """Each classifier's own nested estimate."""
        return (
            self.by(lambda configuration: configuration["classifier"]["name"]) if self.folds else {}
        )

    def __repr__(self) -> str:
        metrics = ", ".join(f"{name} {value:.3f}" for name, value in self.metrics.items())
        chosen = self.plan.label(self.final.configuration)
        return f"<{type(self).__name__} {chosen}: {metrics or 'no estimate'}>"


def _times(count: int) -> str:
    return "on 1 training set" if count == 1 else f"on {count:,} training sets"
