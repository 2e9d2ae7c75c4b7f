"""The whole search as one scikit-learn classifier."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gemsdx.api import search
from gemsdx.arrays import Floats, Labels
from gemsdx.data.dataset import Dataset
from gemsdx.engine.model import Model
from gemsdx.engine.study import Study
from gemsdx.outcomes.classes.calling import ClassRule

_CHECKS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class GemsClassifier(ClassifierMixin, BaseEstimator):
    """Chooses a normalizer, selector and classifier by cross-validation in `fit`.

    Parameters
    ----------
    study : Study, path or str, optional
        A study, its TOML file, or a preset's name.
    threads : int, optional
        By default, one for each core.
    random_state : int, optional
        Replaces the study's seed.

    Attributes
    ----------
    result_ : Result
        The nested estimate, and all else that the search found.
    best_ : dict
        The chosen configuration.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> data = cohort(50, 100, 2, effect=3)
    >>> classifier = gemsdx.GemsClassifier().fit(data.X[:40], data.y[:40])
    >>> classifier.score(data.X[40:], data.y[40:])
    1.0
    """

    def __init__(
        self,
        study: Study | str | Path | None = None,
        threads: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.study = study
        self.threads = threads
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search; samples with one value of `groups` stay in one fold."""
        X, y = validate_data(self, X, y, ensure_min_samples=2, **_CHECKS)
        check_classification_targets(y)
        study = self.study if isinstance(self.study, Study) else Study.load(self.study or "default")
        if study.task == "estimate":
            study = study.replace(task="both")
        if self.random_state is not None:
            study = study.replace(seed=self.random_state)
        data = Dataset(X, y, genes=getattr(self, "feature_names_in_", None), groups=groups)
        self.result_ = search(data, study, threads=self.threads)
        self.classes_, self.best_ = data.classes, self.result_.best
        self._rule = cast(ClassRule, self.result_.caller.rule)
        return self

    def _inputs(self, X: Any) -> tuple[Model, Floats]:
        check_is_fitted(self)
        X, model = validate_data(self, X, reset=False, **_CHECKS), self.result_.model
        assert model is not None
        return model, X[:, model.inputs]

    def predict(self, X: Any) -> Labels:
        """The diagnoses."""
        model, values = self._inputs(X)
        return model.predict(values)

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, as the registered model of this search would give them."""
        model, values = self._inputs(X)
        shares: Floats = self._rule.diagnose(model.scores(values))[0]
        return shares
