"""Recursive feature elimination with a linear SVM (Guyon 2002)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gemsdx import Floats, Grid, Ints, RankingSelector, Selection, TrainingSet
from gemsdx_plugins.classifiers.common import Positive
from gemsdx_plugins.classifiers.kernels import settings
from gemsdx_plugins.classifiers.smo import solve_grid
from gemsdx_plugins.classifiers.svm import OneVersusOne, in_pairs

# Subtracting from a Gram matrix costs precision: start afresh once it has shrunk this far.
_SHRUNK = 1e-4


class SvmRfe(RankingSelector):
    """Drops the genes with the smallest squared weights, summed over an SVM for each class pair.

    Each round drops the share `step` of the genes that are left, or from 1 up that many genes.
    """

    def __init__(
        self,
        genes: int = 100,
        step: Positive = 0.2,
        C: Positive = 1.0,
        tol: Positive = 1e-3,
        max_iter: Annotated[int, Field(ge=1)] = 100_000,
    ) -> None:
        self.genes = genes
        self.step = step
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        chosen: dict[int, Selection] = {}
        for ranker, sizes in grid.shared("rankers", lambda: self._rankers(grid)):
            panels = ranker.eliminate(train, set(sizes.values()))
            chosen |= {place: Selection(panels[size]) for place, size in sizes.items()}
        return [chosen[place] for place in range(len(grid))]

    def eliminate(self, train: TrainingSet, sizes: set[int]) -> dict[int, Ints]:
        """The survivors at each size, from one run: the top of the round that passes that size."""
        svm = OneVersusOne(kernel="linear", C=self.C, tol=self.tol, max_iter=self.max_iter)
        solver = np.ones(train.n_classes), *settings(svm.own_grid(train))
        # The bias absorbs the genes' means, which would only cost the Gram matrix its precision.
        values = np.empty((train.n_genes, train.n))
        for part, block in train.blocks():
            values[part] = (block[: train.n] - train.mean[part]).T
        genes, gram = np.arange(train.n_genes), values.T @ values
        exact, wanted, panels = gram.trace(), sorted(sizes), {}
        while True:
            merit = self._squared_weights(train, values, gram, solver)
            drop = int(self.step * len(genes) if self.step < 1 else self.step)
            left = len(genes) - max(drop, 1)
            while wanted and wanted[-1] >= left:
                size = wanted.pop()
                panels[size] = genes[self.top(merit, min(size, len(genes)))]
            if not wanted:
                return panels
            keep = _highest(merit, left)
            gone, values, genes = values[~keep], values[keep], genes[keep]
            gram -= gone.T @ gone
            if gram.trace() < _SHRUNK * exact:
                gram = values.T @ values
                exact = gram.trace()

    @staticmethod
    def _squared_weights(
        train: TrainingSet, values: Floats, gram: Floats, solver: tuple[Floats, Floats, Floats]
    ) -> Floats:
        coefficients, _, _, stopped = solve_grid(
            gram, gram.diagonal().copy(), len(values), train.y, in_pairs(train.n_classes), *solver
        )
        if stopped:
            train.warn(
                "An SVM inside svm-rfe reached its iteration limit before converging. Normalize "
                "the genes, lower C or raise max_iter."
            )
        weights = coefficients[0] @ values.T
        return np.asarray(np.einsum("mg,mg->g", weights, weights))


def _highest(merit: Floats, count: int) -> NDArray[np.bool_]:
    """A mask of the `count` highest values; ties go to the earlier gene."""
    edge = np.partition(merit, -count)[-count]
    keep = merit > edge
    keep[np.flatnonzero(merit == edge)[: count - np.count_nonzero(keep)]] = True
    return np.asarray(keep)
