"""Growing classification trees by the Gini index (Breiman, Friedman, Olshen and Stone 1984)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gemsdx import Array, Floats, Ints, TrainingSet, jit
from gemsdx_plugins.classifiers.common import shuffle


class Trees(NamedTuple):
    """The nodes of some trees, each starting at one of the `roots`.

    A sample goes to a node's `left` child, or to the next node if its gene is above the threshold.
    A leaf is its own child. `weights` is nodes x classes, and `depth` the longest path.
    """

    roots: Ints
    genes: Ints
    thresholds: Floats
    left: Ints
    weights: Floats
    depth: int

    def leaves(self, X: Array, depth: int | None = None) -> Array:
        """The node that each sample reaches in each tree, sample after sample."""
        xp = X.__array_namespace__()
        genes, thresholds, left = map(xp.asarray, (self.genes, self.thresholds, self.left))
        nodes = xp.reshape(xp.zeros_like(X[:, :1], dtype=xp.int64) + xp.asarray(self.roots), (-1,))
        for _ in range(min(self.depth, depth or self.depth)):
            asked = xp.reshape(xp.take(genes, nodes), (-1, len(self.roots)))
            values = xp.reshape(xp.take_along_axis(X, asked, axis=1), (-1,))
            nodes = xp.take(left, nodes) + xp.astype(values > xp.take(thresholds, nodes), xp.int64)
        return nodes


def grow(train: TrainingSet, weights: Floats, tries: int, min_leaf: int, max_depth: int) -> Trees:
    """A tree for each row of sample weights. A node tries some random genes, or all in order."""
    order, places = train.shared("sorted genes", lambda: _sorted(train))
    limits = int(tries), int(min_leaf), int(max_depth)
    state, parts, roots, depth = int(train.seed) & 0xFFFFFFFF, [], [0], 0
    genes = np.arange(train.n_genes)
    # Room for the most nodes that trees can have is set aside, so a few are grown at a time.
    step = max(1, 2**15 // train.n)
    for start in range(0, len(weights), step):
        some = weights[start : start + step]
        room = 2 * np.count_nonzero(some)
        nodes = np.zeros(room, np.intp), np.full(room, np.inf), np.arange(room)
        totals, ends = np.zeros((room, train.n_classes)), np.empty(len(some), np.intp)
        state, reached = _grow(
            train.X, train.y, order, places, some, genes, state, *limits, *nodes, totals, ends
        )
        nodes[2][:] += roots[-1]
        parts.append([column[: ends[-1]].copy() for column in (*nodes, totals)])
        roots, depth = roots + (roots[-1] + ends).tolist(), max(depth, reached)
    asked, thresholds, left, totals = map(np.concatenate, zip(*parts, strict=True))
    return Trees(np.array(roots[:-1]), asked, thresholds, left, totals, depth)


def _sorted(train: TrainingSet) -> tuple[Array, Array]:
    """Genes x samples: the samples from the lowest value up, and each one's place among them."""
    order, places = np.empty((2, train.n_genes, train.n), np.min_scalar_type(max(train.n, 256)))
    for part, block in train.blocks():
        order[part] = rising = np.ascontiguousarray(block[: train.n].T).argsort()
        np.put_along_axis(places[part], rising, np.arange(train.n), axis=1)
    return order, places


@jit
def _grow(
    X: Floats,
    y: Ints,
    order: Array,
    places: Array,
    weights: Floats,
    genes: Ints,
    state: int,
    tries: int,
    min_leaf: int,
    max_depth: int,
    asked: Ints,
    thresholds: Floats,
    left: Ints,
    totals: Floats,
    ends: Ints,
) -> tuple[int, int]:
    """Breadth first. A node's samples are one stretch of `members`, which its split divides."""
    members, spans = np.empty(len(y), np.intp), np.zeros((len(asked), 3), np.intp)
    node, count, deepest = 0, 0, 0
    for tree in range(len(weights)):
        for i in range(len(y)):
            if weights[tree, i] > 0:
                members[spans[node, 1]] = i
                spans[node, 1] += 1
        count += 1
        while node < count:
            start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            own, mixed, gene, threshold = members[start:end], False, -1, 0.0
            for i in own:
                totals[node, y[i]] += weights[tree, i]
                mixed |= y[i] != y[own[0]]
            tried = 0 if mixed and depth < max_depth and len(own) >= 2 * min_leaf else len(genes)
            while gene < 0 and tried < len(genes):
                drawn = genes[tried : tried + tries]
                if tries < len(genes):
                    state = shuffle(genes[tried:], len(drawn), state)
                gene, threshold = _best_split(
                    X, y, order, places, weights[tree], own, totals[node], drawn, min_leaf
                )
                tried += tries
            if gene >= 0:
                middle = start
                for place in range(start, end):
                    if X[members[place], gene] <= threshold:
                        members[middle], members[place] = members[place], members[middle]
                        middle += 1
                asked[node], thresholds[node], left[node] = gene, threshold, count
                spans[count, 0], spans[count, 1] = start, middle
                spans[count + 1, 0], spans[count + 1, 1] = middle, end
                spans[count, 2] = spans[count + 1, 2] = depth + 1
                count, deepest = count + 2, max(deepest, depth + 1)
            node += 1
        ends[tree] = count
    return state, deepest


@jit
def _best_split(
    X: Floats,
    y: Ints,
    order: Array,
    places: Array,
    weights: Floats,
    members: Ints,
    totals: Floats,
    genes: Ints,
    min_leaf: int,
) -> tuple[int, float]:
    """The gene and threshold of least impurity; the first if several tie, and -1 if none divides.

    The members are put in a gene's order by marking their places in a bit set, which is quicker
    than any sort. The purity of a side is its sum of squared class weights over its weight.
    """
    marks, below = np.zeros(len(y) // 64 + 1, np.int64), np.empty(len(totals))
    whole, squares = 0.0, 0.0
    for total in totals:
        whole, squares = whole + total, squares + total * total
    best, chosen, threshold = 0.0, -1, 0.0
    for gene in genes:
        for i in members:
            place = places[gene, np.uintp(i)]
            marks[np.uintp(place >> 6)] |= 1 << (place & 63)
        for c in range(len(below)):
            below[c] = 0.0
        seen, last, weight, lower, upper = 0, 0, 0.0, 0.0, squares
        for word in range(len(marks)):
            bits, marks[word] = marks[word], 0
            while bits:
                lowest: int = trailing_zeros(bits)  # type: ignore[call-arg]
                sample = order[gene, np.uintp(64 * word + lowest)]
                bits &= bits - 1
                purity, scale = lower * (whole - weight) + upper * weight, weight * (whole - weight)
                if purity > best * scale and min_leaf <= seen <= len(members) - min_leaf:
                    low, high = X[last, gene], X[sample, gene]
                    if low < high:
                        best, chosen = purity / scale * (1 + 1e-10), gene
                        # Just past the midpoint, where whole-numbered values often fall exactly.
                        threshold = low + (high - low) * 0.500001
                        threshold = threshold if threshold < high else low
                label, added = np.uintp(y[sample]), weights[sample]
                lower += added * (2 * below[label] + added)
                upper -= added * (2 * (totals[label] - below[label]) - added)
                below[label] += added
                seen, last, weight = seen + 1, sample, weight + added
    return chosen, threshold
