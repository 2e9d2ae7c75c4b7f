"""Gradient-boosted trees from XGBoost and LightGBM, which the extra `boosting` installs.

They are plain scikit-learn estimators. Each library is imported only when a study uses it, and
`to_onnx` supplies its converter.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from gemsdx import Floats


def _imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"{error}. Install it with: pip install 'gemsdx[boosting]'") from error


class _Boosted(ClassifierMixin, BaseEstimator):
    """Classes come as whole numbers, and a continuous outcome as floats.

    The parameters are the libraries' own. ONNX compares with a tree's thresholds in single
    precision, so fitting and predicting do too.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        colsample_bytree: float = 0.3,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        min_child_weight: float = 0.5,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.min_child_weight = min_child_weight
        self.random_state = random_state

    def _unfitted(self, kind: str) -> Any:
        """The library's "Classifier" or "Regressor", on one thread: the search uses the others."""
        raise NotImplementedError

    def fit(self, X: Floats, y: Any) -> Self:
        _imported("onnxmltools")  # A missing converter must not wait for the end of the search.
        kind = "Regressor" if np.asarray(y).dtype.kind == "f" else "Classifier"
        self.model_ = self._unfitted(kind).fit(np.asarray(X, np.float32), y)
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X: Floats) -> Any:
        return self.model_.predict(np.asarray(X, np.float32))

    @property
    def predict_proba(self) -> Callable[[Floats], Any]:
        """Absent, as `hasattr` sees it, until a fit on classes."""
        method = self.model_.predict_proba
        return lambda X: method(np.asarray(X, np.float32))


def _inputs(sample: Floats) -> list[tuple[str, Any]]:
    kinds = _imported("onnxmltools.convert.common.data_types")
    return [("X", kinds.FloatTensorType([None, sample.shape[1]]))]


class XGBoost(_Boosted):
    """XGBoost (Chen and Guestrin 2016)."""

    def _unfitted(self, kind: str) -> Any:
        # With few samples, building histograms costs more than trying every threshold.
        made = getattr(_imported("xgboost"), f"XGB{kind}")
        return made(**self.get_params(), tree_method="exact", n_jobs=1)

    def to_onnx(self, sample: Floats) -> Any:
        return _imported("onnxmltools").convert_xgboost(self.model_, initial_types=_inputs(sample))


class LightGbm(_Boosted):
    """LightGBM (Ke and others 2017)."""

    def _unfitted(self, kind: str) -> Any:
        # Its own least leaf, of 20 samples, would allow a small cohort no split at all.
        fixed = {"min_child_samples": 3, "subsample_freq": 1, "force_col_wise": True}
        made = getattr(_imported("lightgbm"), f"LGBM{kind}")
        return made(**self.get_params(), **fixed, n_jobs=1, verbose=-1)

    def to_onnx(self, sample: Floats) -> Any:
        convert = _imported("onnxmltools").convert_lightgbm
        return convert(self.model_, initial_types=_inputs(sample), zipmap=False)
