"""Normalizers that put a sample on a common scale by its own values alone."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gemsdx import Array, Ints, Normalizer, TrainingSet
from gemsdx_plugins.normalizers.adaptive import AutoLog

# Most logarithms are smaller than this, and most intensities or counts larger.
_LINEAR = 25.0


class OwnLog(Normalizer):
    """log2 of a sample with a quarter of its values above 25, for tables on a mix of scales."""

    per_sample = True

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        large = xp.mean(xp.astype(X > _LINEAR, xp.float64), axis=1, keepdims=True)
        # The floor is a share of the sample's own level, so depth only shifts the logarithms.
        sizes = xp.abs(X)
        floor = xp.mean(xp.sqrt(sizes), axis=1, keepdims=True) ** 2 / 64 + 1e-300
        return xp.where(large >= 0.25, xp.log((X + sizes) / 2 + floor) / np.log(2), X)

    def formula(self) -> str:
        floor = "(SUMPRODUCT(SQRT(ABS(X)))/COUNT(X))^2/64"
        return f"IF(SUMPRODUCT((X>{_LINEAR})*1)/COUNT(X)>=0.25,LN(MAX(x,0)+{floor})/LN(2),x)"


class Housekeeping(Normalizer):
    """Each gene's logarithm less the mean of the reference genes', as in qPCR's delta Ct.

    The `reference` is names joined by "; ", or "auto" for the three steadiest genes. Else it is the
    `first` so many columns, where `panel` puts those that it picked, and by default every gene.
    Linear values are logged first. The reference genes are left out, unless they are all.
    """

    def __init__(self, reference: str = "", first: Annotated[int, Field(ge=0)] = 0) -> None:
        self.reference = reference
        self.first = first

    def learn(self, train: TrainingSet) -> None:
        self.logs_ = AutoLog("always")
        self.logs_.learn(train)
        chosen = np.arange(self.first)
        if not self.first:
            chosen = reference_genes(self.logs_.sweep(train, None), self.reference)
        everything = np.arange(train.n_genes)
        self.kept_ = np.setdiff1d(everything, chosen)
        if not len(self.kept_):
            raise ValueError("every gene is a housekeeping gene")
        marks = np.isin(everything, chosen) if len(chosen) else np.ones(train.n_genes)
        self.shares_ = marks[:, None] / marks.sum()

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        logs = self.logs_.apply(X)
        return xp.take(logs, xp.asarray(self.kept_), axis=1) - logs @ xp.asarray(self.shares_)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return super().get_feature_names_out(input_features)[self.kept_]


def named(train: TrainingSet, names: str) -> Ints:
    """The columns of some names that are joined by "; "."""
    known = train.features.names.tolist() if names else []
    wanted = names.split("; ") if names else []
    if absent := [name for name in wanted if name not in known]:
        raise ValueError(f"there is no gene {absent[0]}")
    return np.array([known.index(name) for name in wanted], np.intp)


def reference_genes(logs: TrainingSet, names: str, count: int = 3) -> Ints:
    """The named genes, or for "auto" the well expressed ones that follow their sample's level."""
    if names != "auto":
        return named(logs, names)
    level = sum(block[: logs.n].sum(axis=1) for _, block in logs.blocks()) / logs.n_genes
    cohorts = np.zeros(logs.n, np.intp) if logs.cohorts is None else logs.cohorts
    members = (cohorts == np.unique(cohorts)[:, None]) * 1.0
    wander = np.empty(logs.n_genes)
    for part, block in logs.blocks():
        relative = block[: logs.n] - np.asarray(level)[:, None]
        means = members @ relative / members.sum(axis=1, keepdims=True)
        wander[part] = np.square(relative - members.T @ means).sum(axis=0)
    # A gene that is silent or saturated is steady too, and says nothing of the amount of sample.
    usable = (logs.mean >= np.median(logs.mean)) & (logs.deviation > 0)
    return np.lexsort((wander, ~usable))[: min(count, logs.n_genes - 1)]
