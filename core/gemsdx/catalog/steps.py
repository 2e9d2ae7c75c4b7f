"""A study's entries, resolved for a dataset and ready to run on a training set."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from gemsdx.arrays import Floats
from gemsdx.catalog import parameters
from gemsdx.catalog.discovery import catalog
from gemsdx.catalog.stock import adapted
from gemsdx.contracts.bases import Classifier, Estimator, Grid, Selection, Shape
from gemsdx.contracts.training import TrainingSet
from gemsdx.errors import GemsError, suggestion


class Step:
    """One plugin with its grid. `points` holds what the study and the default grid set."""

    kind = "normalizers"

    def __init__(self, name: str, given: Mapping[str, Any], shape: Shape) -> None:
        self.plugin = catalog().find(self.kind, name)
        self.name: str = self.plugin.name
        self.points = parameters.points(self.plugin, given, shape)
        prototype = parameters.prototype(self.plugin)
        self.estimator = adapted(self.kind, prototype)
        if isinstance(prototype, Estimator):
            defaults = parameters.defaults(self.plugin)
            self.grid = Grid(defaults | point for point in self.points)
        else:
            self.grid = Grid({"estimator": clone(prototype).set_params(**p)} for p in self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"{self.name}{self.points}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def only(self, place: int) -> Self:
        """The step with just one point of its grid."""
        single = copy.copy(self)
        single.points, single.grid = [self.points[place]], Grid([self.grid[place]])
        return single

    def make(self, place: int) -> Any:
        """An unfitted estimator for one point of the grid."""
        return type(self.estimator)(**self.grid[place])

    def fit(self, train: TrainingSet, place: int) -> Any:
        """The estimator for one point of the grid, fitted."""
        estimator = self.make(place)
        estimator.learn(train)
        return estimator

    def entry(self) -> dict[str, Any]:
        """The study entry that resolves to this step."""
        axes: dict[str, dict[str, Any]] = {}
        for point in self.points:
            for name, value in point.items():
                axes.setdefault(name, {})[repr(value)] = value
        entry: dict[str, Any] = {"name": self.name}
        for name, distinct in axes.items():
            values = list(distinct.values())
            bare = len(values) == 1 and (
                name == "members" or not isinstance(values[0], list | tuple)
            )
            entry[name] = values[0] if bare else values
        return entry

    def parts(self) -> list[Step]:
        """This step and the steps inside it."""
        return [self]


class SelectorStep(Step):
    """A selector with its grid."""

    kind = "selectors"

    def select(self, train: TrainingSet) -> Sequence[Selection]:
        """A selection for each point of the grid."""
        selections: Sequence[Selection] = self.estimator.select(train, self.grid)
        if any(genes is not None and len(genes) == 0 for genes, _ in selections):
            raise ValueError("it selected no gene")
        return selections


class ClassifierStep(Step):
    """A classifier with its grid. An ensemble receives its `members` as a tuple of these.

    Examples
    --------
    >>> import gemsdx
    >>> len(gemsdx.ClassifierStep("ridge", {"penalty": [0.1, 1.0]}, gemsdx.Shape(40, 100, 2)))
    2
    """

    kind = "classifiers"
    estimator: Classifier
    # Whether its fits have `coef_`, once one has been seen.
    linear: bool | None = None

    def __init__(self, name: str, given: Mapping[str, Any], shape: Shape) -> None:
        super().__init__(name, given, shape)
        self.members: tuple[ClassifierStep, ...] = ()
        if "members" in self.points[0]:
            self.members = tuple(_member(e, shape) for e in _listed(self.points[0]["members"]))
            if not self.members:
                raise GemsError(f"'{self.name}' has no members. List at least one classifier.")
            for point, params in zip(self.points, self.grid, strict=True):
                point["members"] = [member.entry() for member in self.members]
                params["members"] = self.members

    def sweep(self, train: TrainingSet) -> Floats:
        """Configurations x held-out samples x classes; absent classes are at minus infinity.

        For a sub-split, the classes are those of the training set that it was cut from.
        """
        scores: Floats = self.sweep_each([train])[0]
        return scores

    def sweep_each(self, trains: Sequence[TrainingSet]) -> Floats:
        """`sweep` for several selections from one training set, along a new first axis."""
        known, k = trains[0].samples, trains[0].n_classes
        shape = (len(trains), len(self), trains[0].n_held_out, k)
        idle = trains[0].one_class
        scores = np.zeros(shape) if idle else self.estimator.sweep_each(trains, self.grid)
        if scores.shape != shape:
            raise ValueError(f"its scores have the shape {scores.shape[1:]}, not {shape[1:]}")
        if k == known.all_classes:
            return scores
        padded = np.full((*shape[:3], known.all_classes), -np.inf)
        padded[..., known.classes] = scores
        return padded

    def parts(self) -> list[Step]:
        return [self, *(part for member in self.members for part in member.parts())]


def _listed(members: Any) -> list[Any]:
    return list(members) if isinstance(members, list | tuple) else [members]


def _member(entry: Any, shape: Shape) -> ClassifierStep:
    given = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(given, Mapping) or not isinstance(given.get("name"), str):
        raise GemsError(f'A member is a name or a table such as {{name = "knn"}}, not {entry!r}.')
    return ClassifierStep(given["name"], {k: v for k, v in given.items() if k != "name"}, shape)


class Chain:
    """Normalizers applied one after another, written `log+zscore`.

    A parameter goes to the link that has it; `minmax.high` says which, where two have.
    """

    def __init__(self, name: str, given: Mapping[str, Any], shape: Shape) -> None:
        plugins = [catalog().find("normalizers", link) for link in name.split("+")]
        self.name = "+".join(plugin.name for plugin in plugins)
        routed: dict[str, dict[str, Any]] = {plugin.name: {} for plugin in plugins}
        known = {f"{p.name}.{k}": (p.name, k) for p in plugins for k in parameters.defaults(p)}
        for key, value in _flattened(given, routed):
            homes = {
                to for full, to in known.items() if key.lower() in (full.lower(), to[1].lower())
            }
            if len(homes) != 1:
                problem = "more than one" if homes else "no"
                choices = known if len(plugins) > 1 else [to[1] for to in known.values()]
                raise GemsError(
                    f"'{self.name}' has {problem} parameter '{key}'. {suggestion(key, choices)}"
                )
            link, parameter = homes.pop()
            routed[link][parameter] = value
        self.links = [Step(plugin.name, routed[plugin.name], shape) for plugin in plugins]
        for link in self.links[1:]:
            if getattr(link.estimator, "imputes", False):
                raise GemsError(f"'{link.name}' fills missing values: put it first in the chain.")
        self.places = list(itertools.product(*(range(len(link)) for link in self.links)))
        self.points = [
            self._joined([link.points[i] for link, i in zip(self.links, places, strict=True)])
            for places in self.places
        ]

    def __len__(self) -> int:
        return len(self.points)

    def _joined(self, params: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            key if len(self.links) == 1 else f"{link.name}.{key}": value
            for link, own in zip(self.links, params, strict=True)
            for key, value in own.items()
            if key != "name"
        }

    def entry(self) -> dict[str, Any]:
        """The study entry that resolves to this chain."""
        return {"name": self.name} | self._joined([link.entry() for link in self.links])

    def parts(self) -> list[Step]:
        """The chain's links."""
        return self.links


def _flattened(given: Mapping[str, Any], links: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """TOML reads `minmax.high = 2` as a table inside a table."""
    flat = []
    for key, value in given.items():
        if key in links and isinstance(value, Mapping):
            flat += [(f"{key}.{inner}", each) for inner, each in value.items()]
        else:
            flat.append((key, value))
    return flat
