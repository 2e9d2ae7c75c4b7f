"""The thesis's four univariate rankings. None depends on a gene's shift or scale."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from gemsdx import Floats, Ints, RankingSelector, TrainingSet, brief, jit


class BetweenWithin(RankingSelector):
    """The ratio of between-class to within-class sums of squares (Dudoit 2002)."""

    def merit(self, train: TrainingSet) -> Floats:
        return _ratio(*train.unscaled.sums_of_squares)


@brief
def _ratio(above: Floats, below: Floats) -> Floats:
    return above / below


class _SignalToNoise(RankingSelector):
    """|m1 - m0| / (s1 + s0) for each binary problem (Golub 1999), merged round-robin."""

    def sides(self, classes: int) -> Ints:
        """Problems x classes: 0 or 1 for the side that a class is on, -1 for neither."""
        raise NotImplementedError

    def merits(self, train: TrainingSet) -> Floats:
        """Problems x genes."""
        if train.n_classes < 2:
            raise ValueError("signal to noise needs two classes, not one class")
        return _signal_to_noise(*train.unscaled.moments, self.sides(train.n_classes))

    def rank(self, train: TrainingSet, count: int) -> Ints:
        merits = self.merits(train)
        # The problems take turns, so each rarely gives more than a few times its share.
        depth = min(count, 3 * count // len(merits) + 8)
        while True:
            turns = np.stack([self.top(merit, depth) for merit in merits], axis=1).ravel()
            merged = _first_seen(turns, train.n_genes)
            if len(merged) >= count:
                return merged[:count]
            depth = min(count, 2 * depth)


class S2nOvr(_SignalToNoise):
    """Signal to noise of each class against the rest."""

    def sides(self, classes: int) -> Ints:
        return np.eye(classes, dtype=np.intp)[: 1 if classes == 2 else None]


class S2nOvo(_SignalToNoise):
    """Signal to noise of each pair of classes."""

    def sides(self, classes: int) -> Ints:
        pairs = np.array(list(itertools.combinations(range(classes), 2)))
        sides = np.full((len(pairs), classes), -1)
        np.put_along_axis(sides, pairs, np.array([[0, 1]]), axis=1)
        return sides


@jit
def _signal_to_noise(counts: Ints, means: Floats, squares: Floats, sides: Ints) -> Floats:
    p = means.shape[1]
    merits = np.empty((len(sides), p))
    for problem in range(len(sides)):
        centre, noise = np.zeros((2, p)), np.zeros(p)
        for side in range(2):
            members = np.flatnonzero(sides[problem] == side)
            n, first, mean, spread = (
                counts[members].sum(),
                means[members[0]],
                centre[side],
                np.zeros(p),
            )
            for c in members[1:]:
                share, own = counts[c] / n, means[c]
                for j in range(p):
                    mean[j] += share * (own[j] - first[j])
            mean += first
            for c in members:
                size, own, square = float(counts[c]), means[c], squares[c]
                for j in range(p):
                    spread[j] += square[j] + size * (own[j] - mean[j]) ** 2
            freedom = 1 / max(n - 1, 1)
            for j in range(p):
                noise[j] += np.sqrt(spread[j] * freedom)
        for j in range(p):
            merits[problem, j] = abs(centre[1, j] - centre[0, j]) / noise[j]
    return merits


@brief
def _first_seen(genes: Ints, width: int) -> Ints:
    seen, first = np.zeros(width, np.bool_), np.zeros(len(genes), np.bool_)
    for place, gene in enumerate(genes):
        first[place], seen[gene] = not seen[gene], True
    return genes[first]


class KruskalWallis(RankingSelector):
    """The Kruskal-Wallis statistic, corrected for ties."""

    def merit(self, train: TrainingSet) -> Floats:
        order, ties, places = train.unscaled.sorted_samples
        labels = np.where(places < 0, train.n_classes, train.y[places])
        return _kruskal_wallis(order, ties, labels, train.samples.counts)


@jit
def _kruskal_wallis(order: Ints, ties: NDArray[np.bool_], labels: Ints, counts: Ints) -> Floats:
    """Walk each gene's sorted samples, skipping those (labelled `k`) that are not in training."""
    n, k = counts.sum(), len(counts)
    statistic, sums = np.empty(len(order)), np.empty(k + 1)
    for gene in range(len(order)):
        samples, tied = order[gene], ties[gene]
        sums[:] = 0
        below, start, correction = 0, 0, 0.0
        while start < len(samples):
            stop, size = start + 1, int(labels[samples[start]] < k)
            while tied[stop - 1]:
                size += labels[samples[stop]] < k
                stop += 1
            for place in range(start, stop):
                sums[labels[samples[place]]] += below + (size - n) / 2
            below, start, correction = below + size, stop, correction + (size**3 - size)
        between = 0.0
        for c in range(k):
            between += sums[c] ** 2 / counts[c]
        statistic[gene] = 12 * (n - 1) * between / (n**3 - n - correction)
    return statistic
