"""Base classes for estimators that use a `TrainingSet`. Stock estimators need none of them.

Constructors only store. Annotations on their parameters, such as `Literal["a", "b"]` or
`Annotated[float, Field(gt=0)]`, validate a study and draw the wizard's forms. `apply` and `scores`
are written against the array API, so that the same code runs on NumPy and is traced to ONNX.
`affine`, `select` and `sweep` are called on one shared instance from many threads: they store
nothing on it.
"""

from __future__ import annotations

import copy
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gemsdx.arrays import Array, Floats, Ints, Labels
from gemsdx.caching import Sharing
from gemsdx.contracts.training import TrainingSet
from gemsdx.numerics.jit import brief


class Grid(list[dict[str, Any]], Sharing):
    """Configurations of one estimator, each a dictionary of all of its parameters.

    One grid serves a whole search, so `shared` can hold it in the form that a solver wants.

    Examples
    --------
    >>> import gemsdx
    >>> gemsdx.Grid([{"C": 1.0}, {"C": 10.0}]).column("C").tolist()
    [1.0, 10.0]
    """

    def column(self, name: str) -> Labels:
        """One parameter's value in each configuration."""
        return self.shared(name, lambda: np.array([params[name] for params in self]))


class Shape(NamedTuple):
    """What a grid is resolved against: the smallest training set's samples, genes and classes.

    Examples
    --------
    >>> import gemsdx
    >>> min(500, gemsdx.Shape(samples=60, genes=200, classes=2).genes)
    200
    """

    samples: int
    genes: int
    classes: int


class Selection(NamedTuple):
    """Chosen genes, best first (None is all of them), and optionally a weight for each.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> gemsdx.Selection(np.array([2, 0])).apply(np.array([[1.0, 2, 3]])).tolist()
    [[3.0, 1.0]]
    """

    genes: Ints | None
    weights: Floats | None = None

    def keeps_all(self, width: int) -> bool:
        """Whether it leaves `width` genes as they are."""
        same = self.genes is None or np.array_equal(self.genes, np.arange(width))
        return same and self.weights is None

    def apply(self, X: Array) -> Array:
        """The chosen genes of some samples, weighted."""
        xp = X.__array_namespace__()
        chosen = X if self.genes is None else xp.take(X, xp.asarray(self.genes), axis=1)
        return chosen if self.weights is None else chosen * xp.asarray(self.weights)


class Estimator(BaseEstimator):
    """What the three kinds have in common."""

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        """What one point of a grid stands for on a dataset.

        Clip a size, expand a word such as "all", or leave out a parameter that has no effect;
        duplicates are then dropped.
        """
        return [params]

    def learn(self, train: TrainingSet) -> None:
        """Fit on a training set, into attributes that end in `_`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on plain arrays, as any scikit-learn estimator does."""
        finite = "allow-nan" if getattr(self, "imputes", False) else True
        checked = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=finite)
        genes = self._names_in(None).tolist()
        if y is None:
            train = TrainingSet.of(checked, genes=genes)
        else:
            train = TrainingSet.of(checked[0], **self._target(checked[1]), genes=genes)
        self.learn(train)
        if train.samples.warnings:
            warnings.warn(" ".join(set(train.samples.warnings)), stacklevel=2)
        return self

    def _target(self, y: Labels) -> dict[str, Any]:
        return {"y": np.unique(y, return_inverse=True)[1]}

    def _names_in(self, given: Any) -> Labels:
        if given is None:
            given = getattr(self, "feature_names_in_", None)
        if given is None:
            given = [f"x{j}" for j in range(self.n_features_in_)]
        return np.asarray(given, dtype=object)

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        finite = "allow-nan" if getattr(self, "imputes", False) else True
        values: Floats = validate_data(
            self, X, reset=False, dtype=np.float64, ensure_all_finite=finite
        )
        return values

    def own_grid(self, train: TrainingSet) -> Grid:
        """This estimator's parameters as a grid of one, so that `learn` can reuse a sweep."""
        params = self.get_params(deep=False)
        shape = Shape(train.n, train.n_genes, train.n_classes)
        return Grid([params | next(iter(self.resolve(dict(params), shape)))])


class Normalizer(TransformerMixin, Estimator):
    """Implement `apply`, and `learn` if it depends on the training samples.

    Examples
    --------
    >>> import gemsdx
    >>> class Root(gemsdx.Normalizer):
    ...     per_sample = per_gene = True
    ...     def apply(self, X):
    ...         return X.__array_namespace__().sqrt(X)
    >>> Root().fit_transform([[4.0, 9.0]]).tolist()
    [[2.0, 3.0]]
    """

    per_sample = False
    """It learns nothing, and so runs once for the dataset."""

    per_gene = False
    """Each output gene needs only the same input gene. If it learns, implement `for_genes`."""

    keeps_missing = False
    """It is `per_sample`, passes NaN through, and changes nothing when applied a second time.

    Where it begins every chain, missing values are filled and novelty is judged on its scale.
    """
    imputes = False
    """It begins a chain and sees missing values; `learn` sets `fill_`, a value for each gene."""

    def apply(self, X: Array) -> Array:
        """Normalize samples, each without regard to the others."""
        raise NotImplementedError

    def for_genes(self, genes: Ints) -> Self:
        """This fitted `per_gene` normalizer, for only some of its genes."""
        return self

    def signature(self) -> Hashable:
        """Fits with equal signatures, other than None, do the same and share one pass."""
        return () if self.per_sample else None

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        """The names of the outputs, given those of the inputs.

        An output that has an input's name is that gene, normalized. Override this if `apply`
        reorders, drops or mixes its inputs.
        """
        return self._names_in(input_features)

    def feature_sources(self) -> Sequence[Sequence[int]] | None:
        """For each output, the inputs that it is made of. None says that any may count."""
        return None

    def formula(self) -> str | None:
        """What `apply` does to a gene's value x, as a spreadsheet expression: 'LN(x+1)/LN(2)'.

        X stands for all of the sample's values. Only a normalizer that is not linear needs one,
        and only for the model's formula.
        """
        return None

    def sweep(self, train: TrainingSet, key: Hashable) -> TrainingSet:
        """`apply` to a whole training set. Override it where training sets can share a part."""
        return train.mapped(self.apply, key)

    def transform(self, X: Any) -> Floats:
        """`apply`, with scikit-learn's checks."""
        return np.array(self.apply(self._checked(X)))


class AffineNormalizer(Normalizer):
    """(value - shift) * scale for each gene, which a search applies without copying the data.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> class Centre(gemsdx.AffineNormalizer):
    ...     def affine(self, train):
    ...         return train.mean, np.ones(train.n_genes)
    >>> Centre().fit_transform([[1.0], [3.0]]).tolist()
    [[-1.0], [1.0]]
    """

    per_gene = True

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        """Each gene's shift and its scale, which is not zero."""
        raise NotImplementedError

    def learn(self, train: TrainingSet) -> None:
        self.shift_, self.scale_ = self.affine(train)

    def apply(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return (X - xp.asarray(self.shift_)) * xp.asarray(self.scale_)

    def for_genes(self, genes: Ints) -> Self:
        part = copy.copy(self)
        part.shift_, part.scale_ = self.shift_[genes], self.scale_[genes]
        return part


class Selector(TransformerMixin, Estimator):
    """Implement `select`. Registered as a normalizer, a selector is a gene filter in a chain.

    Examples
    --------
    >>> import numpy as np
    >>> import gemsdx
    >>> class Varying(gemsdx.Selector):
    ...     def select(self, train, grid):
    ...         return [gemsdx.Selection(np.flatnonzero(train.deviation > 0))] * len(grid)
    >>> Varying().fit([[1.0, 5.0], [1.0, 7.0]]).get_support().tolist()
    [False, True]
    """

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        """A selection of at least one gene for each configuration."""
        raise NotImplementedError

    def learn(self, train: TrainingSet) -> None:
        genes, self.weights_ = self.select(train, self.own_grid(train))[0]
        self.genes_ = np.arange(train.n_genes) if genes is None else genes

    def get_support(self, indices: bool = False) -> Labels:
        """The chosen genes as a mask, or as indices with the best first."""
        return self.genes_ if indices else np.isin(np.arange(self.n_features_in_), self.genes_)

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        """The names of the chosen genes, best first."""
        return self._names_in(input_features)[self.genes_]

    def transform(self, X: Any) -> Floats:
        """The chosen genes, weighted."""
        values = self._checked(X)
        return np.asarray(Selection(self.genes_, self.weights_).apply(values))


class RankingSelector(Selector):
    """Takes the top `genes` of a ranking that is computed once for every size.

    Implement `merit`, or `rank` where the order is not that of one number for each gene.

    Examples
    --------
    >>> import gemsdx
    >>> class Brightest(gemsdx.RankingSelector):
    ...     def merit(self, train):
    ...         return train.mean
    >>> Brightest(genes=2).fit([[1.0, 5.0, 3.0]]).get_support(indices=True).tolist()
    [1, 2]
    """

    def __init__(self, genes: int = 100) -> None:
        self.genes = genes

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        if params.get("genes", self.genes) < 1:
            raise ValueError("genes must be at least 1")
        return [params | {"genes": min(params.get("genes", self.genes), shape.genes)}]

    def merit(self, train: TrainingSet) -> Floats:
        """A number for each gene; higher is better, and NaN is worst."""
        raise NotImplementedError

    def rank(self, train: TrainingSet, count: int) -> Ints:
        """The best `count` genes, best first."""
        return self.top(self.merit(train), count)

    @staticmethod
    def top(merit: Floats, count: int) -> Ints:
        """The places of the `count` highest values, in order; ties go to the earlier gene."""
        mask = 2 ** len(merit).bit_length() - 1
        keys = _sort_keys(np.ascontiguousarray(merit, dtype=np.float64), mask)
        keys.partition(count - 1)
        best: Ints = np.sort(keys[:count]) & mask
        return best

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        chosen: dict[int, Selection] = {}
        for ranker, sizes in grid.shared("rankers", lambda: self._rankers(grid)):
            ranking = ranker.rank(train, min(max(sizes.values()), train.n_genes))
            chosen |= {place: Selection(ranking[:size]) for place, size in sizes.items()}
        return [chosen[place] for place in range(len(grid))]

    def _rankers(self, grid: Grid) -> list[tuple[Self, dict[int, int]]]:
        """One ranker for each setting of the other parameters, with the sizes wanted from it."""
        found: dict[str, tuple[Self, dict[int, int]]] = {}
        for place, params in enumerate(grid):
            key = repr(params | {"genes": None})
            if key not in found:
                found[key] = type(self)(**params), {}
            found[key][1][place] = params["genes"]
        return list(found.values())


@brief
def _sort_keys(merit: Floats, mask: int) -> Ints:
    """Integers that rise as merit falls, with each gene's place in the bits of `mask`.

    Sorting them is several times quicker than a stable argsort. Merits that agree to about eleven
    digits become ties.
    """
    keys, bits = np.empty(len(merit), np.int64), merit.view(np.int64)
    for j in range(len(merit)):
        size = (bits[j] & (2**63 - 1)) + (mask + 1) // 2
        key = 2**63 - 1 if np.isnan(merit[j]) else (size & ~mask) * (1 if bits[j] < 0 else -1)
        keys[j] = (key & ~mask) | j
    return keys


class Classifier(ClassifierMixin, Estimator):
    """Implement `learn` and `scores`, and `sweep` to score a whole grid in one call.

    For a continuous or a survival outcome, learn from `train.target` and `train.events`, and give
    one column of scores: the value, or a risk that is higher where the event comes sooner.

    Examples
    --------
    >>> import gemsdx
    >>> class NearestMean(gemsdx.Classifier):
    ...     def learn(self, train):
    ...         self.means_ = train.moments.means
    ...     def scores(self, X):
    ...         xp = X.__array_namespace__()
    ...         return -xp.sum((X[:, None, :] - xp.asarray(self.means_)) ** 2, axis=2)
    >>> NearestMean().fit([[0.0], [4.0]], ["normal", "tumour"]).predict([[3.0]]).tolist()
    ['tumour']
    """

    def scores(self, X: Array) -> Array:
        """Samples x training classes. The highest wins, and a column ranks samples for AUC."""
        raise NotImplementedError

    def sweep_each(self, trains: Sequence[TrainingSet], grid: Grid) -> Floats:
        """`sweep` for several selections from one training set, along a new first axis.

        A sweep of microseconds can override it to make one compiled call for all, since threads
        wait for each other after every call.
        """
        return np.array([self.sweep(train, grid) for train in trains])

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        """Configurations x held-out samples x training classes: what `scores` would give."""
        scores = []
        for params in grid:
            fitted = type(self)(**params)
            fitted.learn(train)
            scores.append(fitted.scores(train.held_out))
        return np.stack(scores)

    def _target(self, y: Labels) -> dict[str, Any]:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A classifier cannot be trained on one class.")
        return {"y": codes}

    def decision_function(self, X: Any) -> Floats:
        """`scores`; as in scikit-learn, two classes give one column, positive for the second."""
        scores: Floats = np.asarray(self.scores(self._checked(X)))
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Labels:
        """The class with the highest score."""
        winners = np.argmax(self.scores(self._checked(X)), axis=1)
        labels: Labels = self.classes_[winners]
        return labels
