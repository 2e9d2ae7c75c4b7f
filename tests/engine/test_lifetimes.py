"""A training set holds kernels, so it must die with its task, not when the collector next runs."""

import gc
import weakref

import pytest

import gemsdx
from gemsdx import Study, TrainingSet
from gemsdx.catalog.discovery import catalog
from gemsdx.engine.task import score_all
from support import cohort

KINDS = ("normalizers", "selectors", "classifiers")
STEPS = [
    (kind, name)
    for kind in KINDS
    for name, plugin in catalog().plugins[kind].items()
    if "classes" in (plugin.outcomes or ["classes"])
]


@pytest.mark.parametrize("genes", [15, 60], ids=["tall", "wide"])
@pytest.mark.parametrize(("kind", "name"), STEPS)
def test_no_training_set_outlives_its_task(kind, name, genes, monkeypatch):
    data = cohort(genes=genes, batches=["a", "b", "c"] * 15)
    sets = {"sets": {"first": data.genes[:6], "last": data.genes[6:]}} if name == "pathways" else {}
    plan = gemsdx.Plan(data, Study(**{kind: {"name": name, **sets}}))
    # Compiling leaves cycles of its own, which hold its callers' frames.
    assert score_all(plan, plan.splits[0]).failures == []
    alive, create = weakref.WeakSet(), TrainingSet.__init__

    def watched(self, *args, **options):
        create(self, *args, **options)
        alive.add(self)

    monkeypatch.setattr(TrainingSet, "__init__", watched)
    gc.disable()
    try:
        score_all(plan, plan.splits[0])
        assert not alive
    finally:
        gc.enable()
