"""A built-in plugin under another name does all that it does under its own."""

import dataclasses
import types

import pytest

import gemsdx
from gemsdx.catalog.discovery import KINDS, catalog
from gemsdx_registry.onnx.export import export
from support import cohort


@pytest.fixture
def renamed(monkeypatch):
    """Every plugin as `my-NAME`, from another package, and no metric under its own name."""
    module = types.ModuleType("stranger")
    for kind in KINDS:
        found = catalog().plugins[kind].values()
        copies = [dataclasses.replace(each, name=f"my-{each.name}") for each in found]
        setattr(module, f"register_{kind}", gemsdx.hookimpl(lambda copies=copies: copies))

    def rename():
        monkeypatch.setitem(catalog().plugins, "metrics", {})
        return gemsdx.registered(module)

    return rename


@pytest.mark.parametrize(("metric", "outer"), [("accuracy", 4), ("auc", "loo")])
def test_the_same_search_gives_the_same_result(renamed, metric, outer):
    def study(prefix):
        return gemsdx.Study(
            metric=prefix + metric,
            design={"outer": outer},
            normalizers=f"{prefix}log+{prefix}zscore",
            selectors={"name": f"{prefix}bw", "genes": [5, 20]},
            classifiers=f"{prefix}ridge",
        )

    data = cohort(n=14, classes=2)
    ours = gemsdx.search(data, study(""))
    metrics, sentences = ours.metrics, ours.assessment.sentences
    with renamed():
        theirs = gemsdx.search(data, study("my-"))
        assert theirs.metrics == {f"my-{name}": value for name, value in metrics.items()}
        assert theirs.predictions.equals(ours.predictions)
        assert [line.replace("my-", "") for line in theirs.assessment.sentences] == sentences
        assert theirs.panel is None or theirs.panel.genes
        assert export(theirs)
        assert "my-ridge" in gemsdx.compare([theirs, theirs], metric=f"my-{metric}").best
