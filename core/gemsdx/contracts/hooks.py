"""The hooks. A module named in the `gemsdx` entry-point group implements any of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from gemsdx.arrays import Floats
    from gemsdx.contracts.predictions import Predictions
    from gemsdx.contracts.reading import Reader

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
        """Offer transformers, which a study may chain as `log+zscore`.

        One with `get_support` is a gene filter. One that reorders, drops or mixes genes must name
        its outputs in `get_feature_names_out`. No sample's output may depend on those beside it.

        Returns
        -------
        list of Plugin

        Examples
        --------
        >>> from sklearn.preprocessing import RobustScaler
        >>> import gemsdx
        >>> @gemsdx.hookimpl
        ... def register_normalizers():
        ...     return [gemsdx.Plugin("robust", RobustScaler())]
        """
        raise NotImplementedError

    @hookspec
    def register_selectors(self) -> Iterable[Plugin]:
        """Offer gene selectors: `gemsdx.Selector`s, or estimators with `fit` and `get_support`.

        A selector must keep at least one gene. It never sees a clinical column.

        Returns
        -------
        list of Plugin

        Examples
        --------
        >>> from sklearn.feature_selection import SelectKBest
        >>> import gemsdx
        >>> @gemsdx.hookimpl
        ... def register_selectors():
        ...     return [gemsdx.Plugin("anova", SelectKBest(), {"k": [10, 100]})]
        """
        raise NotImplementedError

    @hookspec
    def register_classifiers(self) -> Iterable[Plugin]:
        """Offer classifiers, regressors and survival models.

        A parameter called `members` holds classifier entries, not a grid. A fitted estimator with
        `coef_` is taken to be linear, and its model asks only for the genes that have a weight.

        Returns
        -------
        list of Plugin

        Examples
        --------
        >>> from sklearn.linear_model import Lasso
        >>> import gemsdx
        >>> @gemsdx.hookimpl
        ... def register_classifiers():
        ...     return [gemsdx.Plugin("lasso", Lasso(), {"alpha": [0.01, 0.1]})]
        """
        raise NotImplementedError

    @hookspec
    def register_metrics(self) -> Iterable[Metric]:
        """Offer measures of performance. Every run reports all that suit its outcome.

        Returns
        -------
        list of Metric

        Examples
        --------
        >>> from sklearn.metrics import cohen_kappa_score as kappa
        >>> import gemsdx
        >>> @gemsdx.hookimpl
        ... def register_metrics():
        ...     return [gemsdx.Metric("kappa", lambda p: [kappa(p.truth, y) for y in p.predicted])]
        """
        raise NotImplementedError

    @hookspec
    def register_readers(self) -> Iterable[Reader]:
        """Offer file formats. They are tried before the built-in ones.

        Name the module's entry point `readers`. Only those are loaded to read a file, so that
        predicting imports no algorithm.

        Returns
        -------
        list of Reader

        Examples
        --------
        See `Reader` for a whole one.

        >>> import gemsdx
        >>> @gemsdx.hookimpl
        ... def register_readers():
        ...     return []
        """
        raise NotImplementedError
