"""A training set: the unit of work, and all that a plugin may look at."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Floats, Ints, Labels
from gemsdx.caching import Sharing, once
from gemsdx.contracts.splitting import divide, stratified
from gemsdx.data.features import Features
from gemsdx.numerics import algebra
from gemsdx.numerics.gram import add_products, add_several, rough_products


class Matrix(Sharing):
    """A matrix that many training sets read their rows from."""

    def __init__(self, values: Floats) -> None:
        self.values = np.ascontiguousarray(values, dtype=np.float64).view()
        self.values.flags.writeable = False
        width = self.values.shape[1]
        self.columns, self.zeros, self.ones = np.arange(width), np.zeros(width), np.ones(width)
        self._lock = threading.Lock()

    def mapped(self, key: Hashable, function: Callable[[Floats], Floats]) -> Matrix:
        """The matrix after a function of one sample at a time, computed once for all threads."""
        with self._lock:
            return self.shared(key, lambda: Matrix(_by_rows(function, self.values)))

    def sorted(self) -> tuple[Labels, Bools]:
        """Genes x rows: the rows in rising order, and whether each ties with the next."""
        with self._lock:
            return self.shared("sorted", lambda: algebra.sort_genes(self.values))


def _by_rows(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Apply in slabs, so that the function's temporaries stay small."""
    step = max(1, 2**19 // values.shape[1])
    first = function(values[:step])
    out = np.empty((len(values), first.shape[1]))
    out[:step] = first
    for start in range(step, len(values), step):
        out[start : start + step] = function(values[start : start + step])
    return out


class Moments(NamedTuple):
    """Class sizes, and classes x genes means and sums of squared deviations from those means."""

    counts: Ints
    means: Floats
    squares: Floats


@dataclass(eq=False)
class Samples:
    """What is known of the training samples. Of the held-out samples it knows nothing."""

    codes: Ints
    all_classes: int
    patients: Ints
    batches: Ints | None
    seed: int
    warnings: list[str] = field(default_factory=list)
    target: Floats | None = None
    events: Bools | None = None
    strata: Ints | None = None
    cohorts: Ints | None = None
    # The one exception: these inputs have a row for each held-out sample too.
    clinical: Floats | None = None

    def __post_init__(self) -> None:
        counts = np.bincount(self.codes, minlength=self.all_classes)
        self.classes: Ints = counts.nonzero()[0]
        self.counts: Ints = counts[self.classes]
        self.y: Ints = self.classes.searchsorted(self.codes)
        self.balancing_weights: Floats = len(self.y) / len(self.counts) / self.counts

    def take(self, places: Ints, seed: int) -> Samples:
        """Some of the samples, whose classes keep the numbers that they have in `y`."""
        optional = {
            name: None if (values := getattr(self, name)) is None else values[places]
            for name in ("batches", "target", "events", "strata", "cohorts")
        }
        known = self.y[places], len(self.classes), self.patients[places]
        return Samples(*known, seed=seed, warnings=self.warnings, **optional)  # type: ignore[arg-type]


class TrainingSet(Sharing):
    """Training samples, and the held-out samples that a sweep must score, after the steps so far.

    Nothing is copied until it is asked for, and what is computed is kept for the next plugin.
    Treat every array as read-only.

    Attributes
    ----------
    n, n_held_out, n_genes : int
        The numbers of training samples, of samples to score, and of columns.
    y : ndarray of int
        The training samples' classes, from 0 to `n_classes` - 1 with none absent. A continuous or
        a survival outcome has one class.
    target, events : ndarray or None
        The values of a continuous outcome, or the survival times and which ended in the event.
    cohorts : ndarray of int or None
        Each training sample's cohort, where there are several.
    features : Features
        What each column is. The last `n_clinical` are clinical terms, which only classifiers see.
    seed : int
        The source of all randomness.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> train = gemsdx.TrainingSet.of(np.array([[1.0, 5], [3, 5]]), [0, 1], genes=["ESR1", "ACTB"])
    >>> train.mean.tolist(), train.take(np.array([1])).features.names.tolist()
    ([2.0, 5.0], ['ACTB'])
    """

    def __init__(
        self,
        matrix: Matrix,
        rows: Ints,
        samples: Samples,
        features: Features,
        columns: Ints | None = None,
        shift: Floats | None = None,
        scale: Floats | None = None,
    ) -> None:
        self._matrix, self._rows, self.samples, self.features = matrix, rows, samples, features
        self._columns = matrix.columns if columns is None else columns
        # These two have a value for every column of the matrix, so choosing genes leaves them be.
        self._shift = matrix.zeros if shift is None else shift
        self._scale = matrix.ones if scale is None else scale
        self._unscaled: TrainingSet | None = None
        self._head: TrainingSet | None = None
        self._whole: tuple[TrainingSet, Ints | slice, Floats | float] | None = None
        self.y, self.seed = samples.y, samples.seed
        self.n, self.n_classes, self.n_genes = len(self.y), len(samples.classes), len(self._columns)
        self.n_held_out, self.n_clinical = len(rows) - self.n, 0
        self.target, self.events, self.cohorts = samples.target, samples.events, samples.cohorts
        self._without_clinical: TrainingSet | None = None

    @classmethod
    def of(
        cls,
        X: Floats,
        y: Ints | None = None,
        held_out: Floats | None = None,
        *,
        patients: Ints | None = None,
        batches: Ints | None = None,
        seed: int = 0,
        target: Floats | None = None,
        events: Bools | None = None,
        cohorts: Ints | None = None,
        genes: Sequence[str] | None = None,
    ) -> TrainingSet:
        """A training set from plain arrays; `y` holds class numbers."""
        codes = np.zeros(len(X), np.intp) if y is None else np.asarray(y, np.intp)
        patients = np.arange(len(X)) if patients is None else patients
        matrix = Matrix(X if held_out is None else np.concatenate([X, held_out]))
        strata = None if events is None else events.astype(np.intp)
        known = codes, int(codes.max()) + 1, patients, batches, seed
        samples = Samples(*known, [], target, events, strata, cohorts)
        names = [f"x{j}" for j in range(X.shape[1])] if genes is None else genes
        return cls(matrix, np.arange(len(matrix.values)), samples, Features(names))

    @property
    def genes(self) -> Ints | None:
        """The columns' places in the dataset, or None unless all are genes."""
        return self.features.genes

    @property
    def one_class(self) -> bool:
        """Whether these are diagnoses that are all the same, which leaves nothing to learn."""
        return self.n_classes == 1 and self.target is None

    def warn(self, message: str) -> None:
        """Tell the user something once for the whole search, such as a solver's limit being hit."""
        self.samples.warnings.append(message)

    # The values.

    @once
    def values(self) -> Floats:
        """The training samples, then the held-out samples, by genes."""
        values = algebra.gather(self._matrix.values, self._rows, *self._view(slice(None)))
        values.flags.writeable = False
        return values

    @property
    def X(self) -> Floats:
        """The training samples by genes."""
        return self.values[: self.n]

    @property
    def held_out(self) -> Floats:
        """The samples to score. Nothing may be learned from them."""
        if "values" in vars(self):
            return self.values[self.n :]
        return algebra.gather(self._matrix.values, self._rows[self.n :], *self._view(slice(None)))

    @property
    def clinical(self) -> Floats:
        """The last `n_clinical` columns of `values`: centred, scaled and with none missing."""
        return self.take(np.arange(self.n_genes - self.n_clinical, self.n_genes)).values

    @property
    def without_clinical(self) -> TrainingSet:
        """The other columns, for a classifier that leaves the clinical terms unpenalized."""
        return self._without_clinical or self

    def blocks(self, width: int = 1024) -> Iterator[tuple[slice, Floats]]:
        """`values` a few genes at a time, for a pass that need not hold a copy of them all."""
        for start in range(0, self.n_genes, width):
            part = slice(start, start + width)
            yield part, algebra.gather(self._matrix.values, self._rows, *self._view(part))

    def _view(self, part: slice) -> tuple[Ints, Floats, Floats]:
        return self._columns[part], self._shift, self._scale

    # Statistics of the training samples.

    @property
    def unscaled(self) -> TrainingSet:
        """The same genes before any shift and scale: quicker for a statistic that ignores both."""
        return self._unscaled or self

    @once
    def _summary(self) -> tuple[Floats, Floats, Floats, Floats]:
        if self._unscaled is not None:
            means, squares, low, high = self._unscaled._summary
            shift, scale = self._shift[self._columns], self._scale[self._columns]
            ends = (low - shift) * scale, (high - shift) * scale
            return (means - shift) * scale, squares * scale**2, np.minimum(*ends), np.maximum(*ends)
        if self._whole is not None:
            whole, genes, weights = self._whole
            means, squares, low, high = (each[..., genes] * weights for each in whole._summary)
            ends = np.minimum(low, high), np.maximum(low, high)
            return np.ascontiguousarray(means), np.ascontiguousarray(squares * weights), *ends
        if self._plain:
            return algebra.summarise(
                self._matrix.values, self._rows[: self.n], self.y, self.n_classes
            )
        return algebra.summarise(self.values, np.arange(self.n), self.y, self.n_classes)

    @property
    def moments(self) -> Moments:
        """Each gene's mean and sum of squared deviations in each class."""
        return Moments(self.samples.counts, *self._summary[:2])

    @property
    def range(self) -> tuple[Floats, Floats]:
        """Each gene's minimum and maximum."""
        return self._summary[2:]

    @once
    def _pooled(self) -> tuple[Floats, Floats, Floats]:
        return algebra.pool(*self.moments)

    @property
    def mean(self) -> Floats:
        """Each gene's mean."""
        return self._pooled[0]

    @once
    def observed_mean(self) -> Floats:
        """Each gene's mean over the values that are not missing, and zero if it has none."""
        means = np.empty(self.n_genes)
        for part, block in self.blocks():
            seen = np.count_nonzero(~np.isnan(block[: self.n]), axis=0)
            means[part] = np.nansum(block[: self.n], axis=0) / np.maximum(seen, 1)
        return means

    @property
    def sums_of_squares(self) -> tuple[Floats, Floats]:
        """Each gene's between-class and within-class sums of squares."""
        return self._pooled[1:]

    @once
    def deviation(self) -> Floats:
        """Each gene's standard deviation, dividing by n."""
        return np.sqrt(np.add(*self.sums_of_squares) / self.n)

    @property
    def sorted_samples(self) -> tuple[Labels, Bools, Ints]:
        """For rank statistics, from one sort of each gene that all training sets share.

        Genes x rows: the rows from the lowest value up, and whether each ties with the next. Then
        each row's place among the training samples, or -1 for a row that must be skipped.
        """
        source = self if self._plain else self.with_values(self.values)
        places = np.full(len(source._matrix.values), -1)
        places[source._rows[: self.n]] = np.arange(self.n)
        return *source._matrix.sorted(), places

    # Sample space.

    @once
    def _products(self) -> tuple[Floats, Floats]:
        head, self._head, rows = self._head, None, len(self._rows)
        gram = np.zeros((rows, self.n)) if head is None else head.gram.copy()
        norms = np.zeros(rows) if head is None else head.norms.copy()
        rest = self._view(slice(head and head.n_genes, None))
        add_products(self._matrix.values, self._rows, *rest, gram, norms)
        return gram, norms

    @staticmethod
    def stacked(trains: Sequence[TrainingSet]) -> tuple[Floats, Floats]:
        """The `gram` and `norms` of selections from one training set, at best in one call."""
        first = trains[0]
        if len(trains) == 1:
            return first.gram[None], first.norms[None]
        if any("_products" in t.__dict__ or t._scale is not first._scale for t in trains):
            return np.array([t.gram for t in trains]), np.array([t.norms for t in trains])
        parts, spans, end, last = [], [], 0, None
        for train in trains:
            done = last.n_genes if last is not None and train._head is last else 0
            parts.append(train._columns[done:])
            spans.append((end, end + train.n_genes - done, done))
            end, last = spans[-1][1], train
        grams = np.zeros((len(trains), len(first._rows), first.n))
        norms, columns = np.zeros(grams.shape[:2]), np.concatenate(parts)
        view = columns, np.array(spans), first._shift, first._scale
        add_several(first._matrix.values, first._rows, *view, grams, norms)
        for place, train in enumerate(trains):
            train.__dict__["_products"], train._head = (grams[place], norms[place]), None
        return grams, norms

    @property
    def gram(self) -> Floats:
        """Inner products of every sample (training, then held-out) with the training samples."""
        return self._products[0]

    @once
    def rough_gram(self) -> Labels:
        """`gram` in single precision, where that is quicker and keeps about five digits."""
        rough = rough_products(self._matrix.values, self._rows, self.n, *self._view(slice(None)))
        return self.gram if rough is None else rough

    @property
    def norms(self) -> Floats:
        """Every sample's inner product with itself."""
        return self._products[1]

    @once
    def distances(self) -> Floats:
        """Squared Euclidean distances, laid out as `gram` is."""
        return np.maximum(self.norms[:, None] + self.norms[: self.n] - 2 * self.gram, 0)

    # Derived training sets.

    @property
    def _plain(self) -> bool:
        return self._columns is self._matrix.columns and self._scale is self._matrix.ones

    def scaled(self, shift: Floats, scale: Floats) -> TrainingSet:
        """Each gene as (value - shift) * scale."""
        base = self if self._scale is self._matrix.ones else self.with_values(self.values)
        shift, scale = base._by_column(shift), base._by_column(scale)
        view = TrainingSet(
            base._matrix, base._rows, self.samples, self.features, base._columns, shift, scale
        )
        view._unscaled = base
        return view

    def _by_column(self, values: Floats) -> Floats:
        if self._columns is self._matrix.columns and np.shape(values) == (self.n_genes,):
            return np.ascontiguousarray(values, dtype=np.float64)
        spread = np.zeros(len(self._matrix.columns))
        spread[self._columns] = values
        return spread

    def take(
        self, genes: Ints | None, weights: Floats | None = None, after: TrainingSet | None = None
    ) -> TrainingSet:
        """Some genes (None is all), each times a weight.

        If `after`, taken from this same set, holds the first of them, its Gram matrix is extended.
        """
        if genes is None and weights is None:
            return self
        columns = self._columns if genes is None else self._columns[genes]
        features, scale = self.features if genes is None else self.features.take(genes), self._scale
        if weights is not None:
            scale = scale.copy()
            scale[columns] *= weights
        view = TrainingSet(
            self._matrix, self._rows, self.samples, features, columns, self._shift, scale
        )
        if after is not None and after._begins(view):
            view._head = after
        # Summarising most of the genes anew would copy them. A few are quicker to read again.
        if 2 * view.n_genes > self.n_genes:
            part = slice(None) if genes is None else genes
            view._whole = self, part, 1.0 if weights is None else weights
        return view

    def _begins(self, longer: TrainingSet) -> bool:
        mine = self._columns
        return mine.tobytes() == longer._columns[: len(mine)].tobytes() and (
            self._scale is longer._scale or np.array_equal(self._scale[mine], longer._scale[mine])
        )

    def with_values(self, values: Floats) -> TrainingSet:
        """The same samples, training then held-out, described by other numbers."""
        return TrainingSet(Matrix(values), np.arange(len(values)), self.samples, self.features)

    def with_features(self, features: Features) -> TrainingSet:
        """The same values, under the names that the step which made them gives."""
        if features is self.features:
            return self
        renamed = copy.copy(self)
        renamed.features, renamed._shared, renamed._unscaled = features, {}, None
        return renamed

    def with_clinical(self, terms: Floats, names: Sequence[str]) -> TrainingSet:
        """With clinical terms, of the training then the held-out samples, after the columns."""
        joined = self.with_values(np.hstack([self.values, terms]))
        joined.features = self.features.with_clinical(names)
        joined.n_clinical, joined._without_clinical = len(names), self
        return joined

    def mapped(self, function: Callable[[Floats], Floats], key: Hashable = None) -> TrainingSet:
        """After a function of one sample at a time. Sets that give one `key` share the work."""
        if key is None or not self._plain:
            return self.with_values(_by_rows(function, self.values))
        matrix = self._matrix.mapped(key, function)
        return TrainingSet(matrix, self._rows, self.samples, self.features)

    def splits(self, count: int) -> list[tuple[TrainingSet, Ints]]:
        """Stratified sub-splits of the training samples, with the places of those each holds out.

        They keep patients whole, and cut their Gram matrices from this one's.
        """
        return self.shared(("splits", count), lambda: self._splits(count))

    def _splits(self, count: int) -> list[tuple[TrainingSet, Ints]]:
        known, rng = self.samples, np.random.default_rng(self.seed)
        strata = self.y if known.strata is None else known.strata
        parts = []
        for train, test in divide(
            np.arange(self.n), stratified(strata, known.patients, count, rng)
        ):
            samples = known.take(train, int(rng.integers(2**31)))
            order = np.concatenate([train, test])
            view = self.features, self._columns, self._shift, self._scale
            part = TrainingSet(self._matrix, self._rows[order], samples, *view)
            part.__dict__["_products"] = self.gram[np.ix_(order, train)], self.norms[order]
            if self.n_clinical:
                part.n_clinical = self.n_clinical
                part._without_clinical = part.take(np.arange(self.n_genes - self.n_clinical))
            parts.append((part, test))
        return parts
