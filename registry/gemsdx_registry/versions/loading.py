"""A registered version, ready to predict."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gemsdx_registry.tracking import models, runs
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import counts, references

if TYPE_CHECKING:
    from gemsdx_registry.runtime.prediction import LoadedModel


def load_model(reference: str) -> LoadedModel:
    """The registered model `NAME/3`, `NAME@alias` or `NAME`."""
    return load_version(references.resolve(reference))


def load_version(version: Version, counted: bool = True) -> LoadedModel:
    """One version, from its checksummed ONNX file. Its answers are `counted` for the monitor."""
    from gemsdx_registry.runtime.prediction import LoadedModel

    count = counts.counter(version) if counted else None
    onnx = models.fetch(version)
    return LoadedModel(onnx, version.name, version.version, partial(sketch, version), count)


def sketch(version: Version) -> bytes | None:
    """What recognises the version's training samples. It stays with the run, and goes with it."""
    from gemsdx_registry.runtime import recognition

    try:
        return runs.fetch(version.run_id, recognition.FILE)
    except runs.NoSuchFile:
        return None
