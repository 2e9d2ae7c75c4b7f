"""The four hooks. A module named in the `gemsdx` entry-point group implements any of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from gemsdx.arrays import Floats
    from gemsdx.contracts.predictions import Predictions

hookspec = pluggy.HookspecMarker("gemsdx")
hookimpl = pluggy.HookimplMarker("gemsdx")


@dataclass(frozen=True, eq=False)
class Plugin:
    """An algorithm: a name, a scikit-learn estimator and a default grid.

    `estimator` may be a function or class that makes the estimator, which keeps a slow import out
    of the runs that do not use it. In `grid`, as in a study, a list is the values to try.
    """

    name: str
    estimator: Any
    grid: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""


@dataclass(frozen=True, eq=False)
class Metric:
    """A function from `Predictions` to one value for each configuration, NaN where undefined.

    A metric `by_class` gives configurations x classes: it is reported, and cannot choose. One with
    `within_fold` compares samples of one fold, so leave-one-out gives it leave-pair-out folds.
    """

    name: str
    function: Callable[[Predictions], Floats]
    description: str = ""
    greater_is_better: bool = True
    by_class: bool = False
    within_fold: bool = False

    def value(self, predictions: Predictions) -> Any:
        """Its value for one configuration. Where the function raises, it is undefined."""
        try:
            return self.function(predictions)[0]
        except Exception:
            return math.nan

    def failure(self, error: Exception) -> str:
        """A sentence on an error that the function raised."""
        return f"The metric '{self.name}' failed: {type(error).__name__}: {str(error).rstrip('.')}."


class Hooks:
    """What a plugin module may implement, each function marked with `gemsdx.hookimpl`."""

    @hookspec
    def register_normalizers(self) -> Iterable[Plugin]:
        """Transformers. One with `get_support` is a gene filter, and may stand in a chain too."""
        raise NotImplementedError

    @hookspec
    def register_selectors(self) -> Iterable[Plugin]:
        """Gene selectors: `gemsdx.Selector`s, or estimators with `fit` and `get_support`."""
        raise NotImplementedError

    @hookspec
    def register_classifiers(self) -> Iterable[Plugin]:
        """Classifiers. A parameter called `members` holds classifier entries, not a grid."""
        raise NotImplementedError

    @hookspec
    def register_metrics(self) -> Iterable[Metric]:
        """Measures of performance."""
        raise NotImplementedError
