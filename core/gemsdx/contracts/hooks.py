"""The four hooks. A module named in the `gemsdx` entry-point group implements any of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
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

    Parameters
    ----------
    name : str
        What a study calls it.
    estimator : estimator or callable
        A function or class that makes the estimator keeps a slow import out of other runs.
    grid : dict
        The default value of some parameters. As in a study, a list is the values to try.
    description : str
        One line for `gems plugins` and the browser.
    outcomes : tuple of str, optional
        Those of "classes", "continuous" and "survival" that it supports. By default a normalizer
        supports all, a regressor "continuous", a scikit-survival estimator "survival", and any
        other estimator "classes".

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import gemsdx
    >>> gemsdx.Plugin("bayes", GaussianNB(), {"var_smoothing": [1e-9, 0.1]}).name
    'bayes'
    """

    name: str
    estimator: Any
    grid: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    outcomes: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Metric:
    """A function from `Predictions` to one value for each configuration, NaN where undefined.

    Parameters
    ----------
    name, function, description
        What a study calls it, what computes it, and one line about it.
    greater_is_better : bool
        False for a loss.
    by_class : bool
        It gives configurations x classes. It is then reported, and cannot choose.
    within_fold : bool
        It compares the samples of one fold, so leave-one-out gives it leave-pair-out folds.
    share : bool
        It is a share of the samples, and is shown as a percentage.
    outcomes : tuple of str
        Those of "classes", "continuous" and "survival" that it measures.

    Examples
    --------
    >>> import gemsdx
    >>> def errors(predictions):
    ...     return (predictions.predicted != predictions.truth).mean(axis=1)
    >>> gemsdx.Metric("errors", errors, greater_is_better=False, share=True).outcomes
    ('classes',)
    """

    name: str
    function: Callable[[Predictions], Floats]
    description: str = ""
    greater_is_better: bool = True
    by_class: bool = False
    within_fold: bool = False
    share: bool = False
    outcomes: Sequence[str] = ("classes",)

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
