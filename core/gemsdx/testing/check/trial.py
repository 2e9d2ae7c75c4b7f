"""A plugin on a small simulated cohort, run by the same code that runs it in a search."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gemsdx.arrays import Array, Floats, Ints
from gemsdx.caching import once
from gemsdx.catalog import parameters
from gemsdx.catalog.discovery import catalog
from gemsdx.catalog.stock import outcomes_of
from gemsdx.contracts.bases import Selection
from gemsdx.contracts.training import TrainingSet
from gemsdx.data.dataset import Dataset
from gemsdx.data.features import Features
from gemsdx.engine.model import assemble
from gemsdx.engine.pipeline import normalize
from gemsdx.engine.plan import Plan, label
from gemsdx.engine.study import Study

SAMPLES, GENES, CLASSES = 54, 120, 3
TRAIN, TEST = np.arange(42), np.arange(42, SAMPLES)
CODES = np.arange(SAMPLES) % CLASSES

Function = Callable[[Array], Array]


def cohort(X: Floats, outcome: str) -> Dataset:
    """Samples whose outcome follows `CODES`, and so the genes that mark those."""
    batches, level = np.arange(SAMPLES) % 2, CODES + np.arange(SAMPLES) / SAMPLES
    if outcome == "classes":
        return Dataset(X, CODES, batches=batches)
    if outcome == "continuous":
        return Dataset(X, level, batches=batches, outcome="continuous")
    # Rounded, so that some times tie.
    times, events = np.round(20 - 5 * level), np.arange(SAMPLES) % 4 > 0
    return Dataset(X, times, batches=batches, outcome="survival", events=events)


class Trial:
    """One study entry. Its outputs are normalized values, selected values or scores."""

    def __init__(self, kind: str, entry: Mapping[str, Any], outcome: str, remark: str = "") -> None:
        self.kind, self.entry, self.outcome, self.remark = kind, entry, outcome, remark
        self.prototype = parameters.prototype(catalog().find(kind, entry["name"]))
        rng = np.random.default_rng(0)
        logs = rng.normal(size=(SAMPLES, GENES)) + 1.2 * (np.arange(GENES) % 12 == CODES[:, None])
        if kind == "classifiers":
            self.X: Floats = (logs - logs.min()) / 4
        else:
            # Whole numbers, so that there are ties and the steps for read counts can run.
            self.X = np.ceil(np.exp(logs / 2 + rng.uniform(1, 5, GENES)))
        if getattr(self.prototype, "imputes", False):
            self.X[rng.random(self.X.shape) < 0.1] = np.nan
        self.points: list[dict[str, Any]] = getattr(self.plan(), kind)[0].points

    def plan(self, X: Floats | None = None) -> Plan:
        """A fresh plan, which shares no cached work with any other."""
        values = (self.X if X is None else X).copy()
        study = Study(design={"outer": 5}, **{self.kind: [dict(self.entry)]})
        return Plan(cohort(values, self.outcome), study)

    def places(self, count: int) -> list[int]:
        """Up to `count` points spread over the grid; just one is the last."""
        return sorted({int(p) for p in np.linspace(len(self.points) - 1, 0, count).round()})

    def label(self, place: int) -> str:
        """A point of the grid in a few words."""
        return label({"name": self.entry["name"], **self.points[place]})

    @once
    def baseline(self) -> list[Floats]:
        """The sweep of the ordinary case."""
        plan = self.plan()
        return self.swept(plan, plan.training_set(TRAIN, TEST))

    @once
    def models(self) -> dict[int, Function]:
        """The fits of the ordinary case, at some points of the grid."""
        return {place: self.fitted(self.plan(), TRAIN, place) for place in self.places(12)}

    def swept(self, plan: Plan, train: TrainingSet) -> list[Floats]:
        """The held-out samples' outputs at every point of the grid, as a search gets them."""
        if self.kind == "classifiers":
            return list(plan.classifiers[0].sweep(train)[:, :, train.samples.classes])
        if self.kind == "selectors":
            return [train.take(*each).held_out for each in plan.selectors[0].select(train)]
        chain = plan.normalizers[0]
        views = [normalize(plan, train, chain, place).train for place in range(len(chain))]
        return [view.take(_panel(view)).held_out for view in views]

    def fitted(self, plan: Plan, rows: Ints, place: int) -> Function:
        """From samples to outputs at one point of the grid, as a final model computes them."""
        train = plan.training_set(rows)
        if self.kind == "classifiers":
            scores: Function = plan.classifiers[0].fit(train, place).scores
            return scores
        if self.kind == "selectors":
            selection: Selection = plan.selectors[0].only(place).select(train)[0]
            return selection.apply
        view, stages, fill = normalize(plan, train, plan.normalizers[0], place)
        panel = _panel(view)
        inputs, steps = assemble([*stages, (Selection(panel), view.n_genes)], len(panel))

        def normalized(X: Array) -> Array:
            xp = X.__array_namespace__()
            if fill is not None:
                X = xp.where(xp.isnan(X), xp.asarray(fill), X)
            for step in (Selection(inputs), *steps):
                X = step.apply(X)
            return X

        return normalized

    def features(self, place: int) -> Features:
        """What a normalizer says that the outputs of its fit are."""
        plan = self.plan()
        view = normalize(plan, plan.training_set(TRAIN), plan.normalizers[0], place).train
        return view.features.take(_panel(view))


def _panel(view: TrainingSet) -> Ints:
    """Most of the genes, reordered: a false claim of `per_gene` then changes the answer."""
    return np.arange(view.n_genes)[view.n_genes // 10 :][::-1].copy()


def trials(kind: str, name: str, given: Mapping[str, Any]) -> list[Trial]:
    """The grid, then its last point with each other named option, and for each other outcome."""
    plugin = catalog().find(kind, name)
    outcome, *others = outcomes_of(kind, plugin)
    if getattr(parameters.prototype(plugin), "wants_gene_sets", False):
        sets = {f"set{i}": [f"gene{j + 1}" for j in range(i, GENES, 12)] for i in range(12)}
        given = {"sets": sets, **given}
    whole = Trial(kind, {"name": name, **given}, outcome)
    found, defaults = [whole], parameters.defaults(plugin)
    last = {k: v if k == "members" else [v] for k, v in whole.points[-1].items()}
    for parameter in parameters.allowed(plugin):
        tried = [point.get(parameter, defaults[parameter]) for point in whole.points]
        for choice in parameters.schema(plugin, parameter).get("enum", []):
            if choice not in tried and parameter not in given:
                entry = {"name": name, **last, parameter: choice}
                found.append(Trial(kind, entry, outcome, f" (with {parameter} = {choice!r})"))
    if kind != "normalizers" or plugin.outcomes is not None:
        found += [Trial(kind, whole.entry, other, f" (for {other})") for other in others]
    return found
