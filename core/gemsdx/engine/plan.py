"""A study resolved for a dataset: its folds, its configurations and the work they imply."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.caching import once
from gemsdx.catalog.discovery import Origin, catalog, outcome_named
from gemsdx.catalog.parameters import check_count
from gemsdx.catalog.steps import Chain, ClassifierStep, SelectorStep, Step
from gemsdx.catalog.stock import outcomes_of
from gemsdx.contracts.bases import Normalizer, Shape
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.contracts.training import Matrix, Samples, TrainingSet
from gemsdx.data.dataset import Dataset
from gemsdx.data.features import Features
from gemsdx.engine import clinical, panel
from gemsdx.engine.folds import Fold, Layout, lay_out, seed_for
from gemsdx.engine.study import Entry, Study
from gemsdx.errors import GemsError, listed, setting

_NOUNS = {"classes": "diagnoses", "continuous": "a continuous outcome", "survival": "survival"}


class Configuration(NamedTuple):
    """For each stage, the number of its entry in the study and the place in that entry's grid."""

    normalizer: tuple[int, int]
    selector: tuple[int, int]
    classifier: tuple[int, int]


class Plan:
    """Everything that is settled before a search starts. Bad studies are refused here.

    Parameters
    ----------
    data : Dataset
    study : Study, optional
        What it leaves out is taken from the preset that suits the data.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> plan = gemsdx.Plan(cohort(40, 100, 2), gemsdx.Study(design={"outer": 4}))
    >>> plan.training_sets
    10
    """

    def __init__(self, data: Dataset, study: Study | None = None) -> None:
        study = Study() if study is None else study
        if not isinstance(data, Dataset):
            raise GemsError("Give the data as gemsdx.Dataset(X, y) or gemsdx.read(path).")
        if not isinstance(study, Study):
            raise GemsError("Give the study as gemsdx.Study(...) or gemsdx.Study.load(path).")
        if data.blockers:
            raise GemsError(" ".join(data.blockers))
        data = panel.candidates(data, study)
        study = panel.suited(study, data)
        self.outcome = outcome_named(data.outcome)
        self.target = self.outcome.target(data)
        self.data, self._given = data, study
        self.metric: Metric = catalog().find("metrics", study.metric)
        self._check_metric()
        self.layout = self._lay_out(study)
        smallest = min(len(train) for fold in self.layout.folds for train, _ in fold.inner)
        shape = Shape(smallest, data.X.shape[1], self.target.width)
        self.normalizers = _distinct(Chain(e.name, e.params, shape) for e in study.normalizers)
        self.selectors = _distinct(SelectorStep(e.name, e.params, shape) for e in study.selectors)
        self.classifiers = _distinct(
            ClassifierStep(e.name, e.params, shape) for e in study.classifiers
        )
        self._stages = (self.normalizers, self.selectors, self.classifiers)
        self.size = int(np.prod([sum(map(len, stage)) for stage in self._stages], dtype=float))
        check_count(self.size)
        self._check_steps()
        self.own_scale = _own_scale(self.normalizers)
        self.table, self.features = Matrix(data.X), Features(data.genes)
        if self.own_scale is not None:
            self.table = self.table.mapped("own scale", self.own_scale.apply)
        self.clinical, self.clinical_values = clinical.encode(data)
        self.complete = not np.isnan(self.table.values.sum())
        self.batches, self.cohorts = _numbered(data.batches), _numbered(data.cohorts)

    def _lay_out(self, study: Study) -> Layout:
        def check(rows: Ints) -> None:
            self.outcome.check(study, self.data, rows)

        reported = any(metric.within_fold for metric in self.metrics)
        return lay_out(self.data, study, check, with_pairs=reported, paired=self.metric.within_fold)

    @property
    def metrics(self) -> list[Metric]:
        """The installed metrics that measure this outcome."""
        installed = catalog().plugins["metrics"].values()
        return [metric for metric in installed if self.outcome.name in metric.outcomes]

    def _check_metric(self) -> None:
        if self.metric.by_class:
            problem = "has a value for each class, so it cannot choose a model"
        elif self.metric not in self.metrics:
            problem = f"does not measure {_NOUNS[self.outcome.name]}"
        else:
            return
        choices = listed(metric.name for metric in self.metrics if not metric.by_class)
        raise GemsError(f"'{self.metric.name}' {problem}. Set {setting('metric')} to: {choices}.")

    def _check_steps(self) -> None:
        outcome = self.outcome.name
        for step in self.steps:
            if outcome not in outcomes_of(step.kind, step.plugin):
                offered = catalog().plugins[step.kind]
                fitting = [k for k, v in offered.items() if outcome in outcomes_of(step.kind, v)]
                raise GemsError(
                    f"The {step.kind[:-1]} '{step.name}' is not made for {_NOUNS[outcome]}. Choose "
                    f"{setting(step.kind)} from: {listed(fitting, 30)}."
                )

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.data, self._given)

    @once
    def study(self) -> Study:
        """The study with every default and every grid written out."""
        names = ("normalizers", "selectors", "classifiers")
        sections = {
            name: [Entry(**step.entry()) for step in stage]
            for name, stage in zip(names, self._stages, strict=True)
        }
        return self._given.model_copy(update={"design": self.layout.design, **sections})

    @once
    def configurations(self) -> list[Configuration]:
        """Every configuration, in the order in which a task scores them."""
        places = [
            [(entry, place) for entry, step in enumerate(stage) for place in range(len(step))]
            for stage in self._stages
        ]
        return list(itertools.starmap(Configuration, itertools.product(*places)))

    @once
    def precedence(self) -> Ints:
        """The configurations in the order written, which settles ties."""
        entries = [[entry for entry, _ in each] for each in self.configurations]
        return np.array(sorted(range(self.size), key=entries.__getitem__))

    def preferred(self, order: Ints, values: Floats, held_out: Predictions) -> Ints:
        """The ranked configurations, but an automatic panel takes no more genes than it needs."""
        if self._given.panel != "auto":
            return order
        sizes = np.array([panel.size_of(self.describe(c)["normalizer"]) for c in range(self.size)])
        return panel.smallest_first(order, sizes, values, held_out, self.metric, self.data.patients)

    def describe(self, configuration: int) -> dict[str, dict[str, Any]]:
        """A configuration as three study entries: `normalizer`, `selector` and `classifier`."""
        chosen = zip(
            Configuration._fields, self._stages, self.configurations[configuration], strict=True
        )
        return {
            kind: {"name": stage[entry].name, **stage[entry].points[place]}
            for kind, stage, (entry, place) in chosen
        }

    def label(self, configuration: int) -> str:
        """A configuration in one line."""
        return " > ".join(map(label, self.describe(configuration).values()))

    @property
    def steps(self) -> list[Step]:
        """Every plugin in use, with the links of chains and the members of ensembles."""
        return [part for stage in self._stages for step in stage for part in step.parts()]

    @property
    def origins(self) -> dict[str, Origin]:
        """Where each plugin in use came from, by `kind/name`."""
        used = [(step.kind, step.name.lower()) for step in self.steps]
        used.append(("metrics", self.metric.name.lower()))
        return {f"{kind}/{name}": catalog().origins[kind, name] for kind, name in used}

    @property
    def estimates(self) -> bool:
        """Whether the outer loop runs (tasks II and III)."""
        return self._given.task != "build"

    @property
    def builds(self) -> bool:
        """Whether a final model is fitted (tasks I and III)."""
        return self._given.task != "estimate"

    @property
    def outer_folds(self) -> list[Fold]:
        """The folds of the outer loop, then any that only give a metric its pairs."""
        return [*self.layout.folds, *self.layout.pairs] if self.estimates else []

    @property
    def choosing(self) -> list[list[tuple[Ints, Ints]]]:
        """For each repeat, the splits on which the final configuration is chosen."""
        if self.metric.within_fold and self.layout.pairs:
            return [[(fold.train, fold.test) for fold in self.layout.pairs]]
        return self.layout.choosing

    @once
    def splits(self) -> list[tuple[Ints, Ints]]:
        """Every training and test set that the search asks for, in order and with repeats."""
        nested = [s for fold in self.outer_folds for s in (*fold.inner, (fold.train, fold.test))]
        return nested + [split for repeat in self.choosing for split in repeat]

    @once
    def training_sets(self) -> int:
        """How many distinct training sets the search fits every configuration on."""
        return len({train.tobytes() for train, _ in self.splits})

    @property
    def models(self) -> int:
        """How many models the search builds."""
        return self.training_sets * self.size + self.builds

    def samples(self, train: Ints, held_out: Ints | None = None) -> Samples:
        """What a training set may know of its samples."""

        def own(values: Any) -> Any:
            return None if values is None else values[train]

        data, target = self.data, self.target
        rows = train if held_out is None else np.concatenate([train, held_out])
        return Samples(
            target.codes[train],
            target.width,
            data.patients[train],
            own(self.batches),
            seed_for(self._given.seed, train),
            target=own(target.values),
            events=own(target.events),
            strata=None if target.values is None else data.codes[train],
            cohorts=own(self.cohorts),
            clinical=self.clinical_values[rows] if self.clinical else None,
        )

    def training_set(self, train: Ints, held_out: Ints | None = None) -> TrainingSet:
        """The raw values of some samples, and of others to score."""
        rows = train if held_out is None else np.concatenate([train, held_out])
        return TrainingSet(self.table, rows, self.samples(train, held_out), self.features)

    def inputs(self, rows: Ints, genes: Ints) -> Floats:
        """Some samples as a model of these genes takes them: the genes, then clinical columns."""
        return np.hstack([self.table.values[np.ix_(rows, genes)], self.clinical_values[rows]])

    def predictions(
        self, scores: Sequence[Floats], rows: Sequence[Ints], heads: Sequence[Any] | None = None
    ) -> Predictions:
        """Some folds' scores of their held-out `rows`, as metrics receive them."""
        return self.outcome.predictions(self.study, self.data, scores, rows, heads)


def _own_scale(chains: list[Chain]) -> Normalizer | None:
    """The step that begins every chain, if it can come before missing values are filled."""
    first = chains[0].links[0]
    if len(first) > 1 or any(repr(chain.links[0]) != repr(first) for chain in chains):
        return None
    return first.make(0) if getattr(first.estimator, "keeps_missing", False) else None


def _numbered(names: Labels | None) -> Ints | None:
    return None if names is None else np.unique(names, return_inverse=True)[1]


def label(entry: dict[str, Any]) -> str:
    """A study entry in a few words."""
    params = ", ".join(
        f"{key}={' & '.join(m['name'] for m in value) if key == 'members' else _short(value)}"
        for key, value in entry.items()
        if key != "name"
    )
    return f"{entry['name']} ({params})" if params else str(entry["name"])


def _short(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{len(value):,} entries"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _distinct(steps: Iterable[Any]) -> list[Any]:
    return list({repr(step.entry()): step for step in steps}.values())
