"""A gene filter that comes before normalization, for a test that measures only a few genes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gemsdx import Floats, Ints, RankingSelector, Shape, TrainingSet
from gemsdx_plugins.assays.effects import Effects, effects
from gemsdx_plugins.assays.scales import OwnLog, named, reference_genes
from gemsdx_plugins.normalizers.adaptive import LARGEST_LOG, AutoLog

# The genes most linked with the outcome, among which the panel is sought.
_POOL = 500
_USUAL_LARGEST = 200
# The ridge penalty, as a number of samples in which no gene varies with another.
_PENALTY = 100
# A stand-in correlates at least so well with its gene, and so many are listed.
_ALIKE, _STAND_INS = 0.6, 5


class Panel(RankingSelector):
    """Keeps `genes` genes, each in turn the one that most improves a ridge regression.

    It chooses on the logarithms of all genes, and passes on the raw values, so the rest of the
    chain and the model need the panel alone. The genes of `housekeeping` come first, then those to
    `include`. Both are names joined by "; ", and `housekeeping` may be "auto". Without housekeeping
    genes it balances raised against lowered ones, so that centring a sample keeps the signal.
    """

    def __init__(self, genes: int = 20, include: str = "", housekeeping: str = "") -> None:
        self.genes = genes
        self.include = include
        self.housekeeping = housekeeping

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        return super().resolve({k: v for k, v in params.items() if v != ""}, shape)

    def rank(self, train: TrainingSet, count: int) -> Ints:
        # Each size of a grid is fitted on its own, and all begin the same ranking.
        enough = max(count, _USUAL_LARGEST)

        def ranking() -> Ints:
            return self._pool(train, max(enough, _POOL)).forward(enough)

        return train.shared(("panel", self.include, self.housekeeping, enough), ranking)[:count]

    def _pool(self, train: TrainingSet, size: int) -> _Pool:
        levelled, design = _Levelled.of(train), effects(train, balanced=False)
        forced = named(train, self.include)
        reference = reference_genes(levelled.logs, self.housekeeping)
        forced = forced[~np.isin(forced, reference)]
        links, spread = np.empty((design.targets.shape[1], train.n_genes)), np.empty(train.n_genes)
        for part, block in levelled.logs.blocks():
            values = levelled.relative(block[: train.n])
            values = design.centred(values - values[0])
            links[:, part], spread[part] = design.targets.T @ values, _lengths(values)
        units = spread + (np.median(spread[spread > 0]) / 2 if spread.any() else 1)
        links = np.abs(links) / units
        # Each class names its best few, or a small class would have none in the pool.
        size = min(size, train.n_genes)
        own = [self.top(each, max(size // (4 * len(links)), 1)) for each in links]
        best = np.concatenate([forced, *own, self.top(np.square(links).sum(axis=0), size)])
        genes = np.array(list(dict.fromkeys(best.tolist())), np.intp)
        genes = genes[~np.isin(genes, reference)]
        return _Pool(levelled, design, units, reference, genes, len(forced))

    def stand_ins(self, train: TrainingSet) -> dict[str, list[str]]:
        """For each gene of the panel, others that could replace it, the most alike first.

        One must correlate with the gene, and leave the leave-one-out error of a ridge regression on
        the panel within a standard error of what it was. For a housekeeping gene, the next
        steadiest are listed.
        """
        panel = self.rank(train, self.genes)
        pool = self._pool(train, _POOL)
        names, markers = train.features.names, panel[len(pool.reference) :]
        found: dict[str, list[str]] = {}
        if len(pool.reference):
            steady = reference_genes(pool.levelled.logs, "auto", len(panel) + _STAND_INS)
            spare = names[steady[~np.isin(steady, panel)][:_STAND_INS]].tolist()
            found = dict.fromkeys(names[pool.reference], spare)
        own = pool.values(markers)
        errors = pool.errors(markers)
        limit = errors.mean() + errors.std() / np.sqrt(train.n)
        alike = np.empty((len(markers), train.n_genes))
        for start in range(0, train.n_genes, 1024):
            others = pool.values(np.arange(start, min(start + 1024, train.n_genes)))
            sizes = np.outer(_lengths(own), _lengths(others))
            alike[:, start : start + 1024] = own.T @ others / np.where(sizes > 0, sizes, np.inf)
        alike[:, panel] = 0
        for gene, row in zip(markers, alike, strict=True):
            tried = self.top(row, min(_STAND_INS, len(row)))
            found[names[gene]] = [
                names[other]
                for other in tried[row[tried] >= _ALIKE]
                if pool.errors(np.where(markers == gene, other, markers)).mean() <= limit
            ]
        return found


class _Levelled(NamedTuple):
    """The training samples' `logs`, without the overall level that a normalized panel cannot see.

    Old arrays' values are too often negative for logarithms, and are divided by their level.
    """

    logs: TrainingSet
    level: Floats
    linear: bool

    @classmethod
    def of(cls, train: TrainingSet) -> _Levelled:
        if train.cohorts is not None:
            logs, linear = train.mapped(OwnLog().apply, "own-log"), False
        else:
            (step := AutoLog()).learn(train)
            # Under the default study's key, so that one table of logarithms serves both.
            logs = step.sweep(train, ("auto-log", "{}", step.signature()))
            linear = not step.knee_ and bool(np.median(train.range[1]) > LARGEST_LOG)
        level = np.zeros((train.n, 1))
        for _, block in logs.blocks():
            level[:, 0] += (np.abs(block) if linear else block)[: train.n].sum(axis=1)
        return cls(logs, level / train.n_genes, linear)

    def relative(self, values: Floats) -> Floats:
        return np.asarray(values / (self.level + 1e-300) if self.linear else values - self.level)

    def take(self, genes: Ints) -> Floats:
        return self.relative(self.logs.take(genes).X)


def _lengths(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", values, values)))


class _Pool(NamedTuple):
    """The candidate `genes`, the first of them `forced` in, and every gene's damped `units`."""

    levelled: _Levelled
    design: Effects
    units: Floats
    reference: Ints
    genes: Ints
    forced: int

    def values(self, genes: Ints) -> Floats:
        """Centred, and in the genes' damped units."""
        values = self.levelled.take(genes)
        if len(self.reference):
            values = values - self.levelled.take(self.reference).mean(axis=1, keepdims=True)
        return self.design.centred(values - values[0]) / self.units[genes]

    def forward(self, count: int) -> Ints:
        values, units = self.values(self.genes), self.units[self.genes]
        products = values.T @ values
        penalty = _PENALTY / len(values) * (np.median(products.diagonal()) or 1.0)
        products[np.diag_indices(len(units))] += penalty
        if not len(self.reference):
            # As if the amount of sample varied, which moves every logarithm alike.
            shift = np.median(units) / units
            products += np.outer(shift, shift)
        count = min(max(count - len(self.reference), 0), len(units))
        chosen = _forward(products, self.design.targets.T @ values, count, self.forced)
        return np.concatenate([self.reference, self.genes[chosen]])

    def errors(self, genes: Ints) -> Floats:
        """Each sample's squared leave-one-out error, in a ridge regression on some genes."""
        values, targets = self.values(genes), self.design.targets
        products = values.T @ values
        penalty = 2 * (products.trace() or 1.0) / len(values)
        solved = np.linalg.solve(products + penalty * np.eye(len(genes)), values.T)
        leverage = np.einsum("ij,ji->i", values, solved) + 1 / len(values)
        residuals = (targets - values @ (solved @ targets)) / (1 - leverage[:, None])
        return np.asarray(np.square(residuals).sum(axis=1))


def _forward(products: Floats, links: Floats, count: int, forced: int) -> Ints:
    """Forward selection by a pivoted Cholesky factor, which uses up `links`."""
    chosen, factor = np.empty(count, np.intp), np.empty((count, len(products)))
    left = products.diagonal().copy()
    for step in range(count):
        gains = np.einsum("kj,kj->j", links, links) / left
        gains[chosen[:step]] = -1
        # Equal genes must not be told apart by rounding.
        chosen[step] = best = (
            step if step < forced else (gains >= gains.max() * (1 - 1e-9)).argmax()
        )
        root = np.sqrt(left[best])
        factor[step] = row = (products[best] - factor[:step, best] @ factor[:step]) / root
        left -= row * row
        left[best] = np.inf
        links -= links[:, best, None] / root * row
    return chosen
