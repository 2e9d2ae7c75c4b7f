"""A version of a model for one lab, made from the model's file and that lab's samples."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gemsdx.analyses.adaptation import fitting
from gemsdx.analyses.adaptation.memory import Memory
from gemsdx.arrays import Floats
from gemsdx.data.cycles import as_expression
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_genes, match_labels
from gemsdx.engine.clinical import Column
from gemsdx.errors import GemsError, action, listed, setting
from gemsdx.plain import plain
from gemsdx.readers import read
from gemsdx_registry import versions
from gemsdx_registry.onnx import stages
from gemsdx_registry.onnx.export import export_caller
from gemsdx_registry.runtime import recognition
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.versions import loading, transfer

Mix = Mapping[Any, float] | str | None


class Adaptation(NamedTuple):
    """The new version's `name` and `version`, its `parent`, and how it was fitted."""

    name: str
    version: int | None
    run_id: str
    parent: str
    summary: dict[str, Any]
    sentences: list[str]
    notes: list[str]

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"

    def to_dict(self) -> dict[str, Any]:
        """As the command line and the API give it."""
        model = {"name": self.name, "version": self.version}
        said = {"sentences": self.sentences, "notes": self.notes}
        return {
            "model": model,
            "run_id": self.run_id,
            "parent": self.parent,
            **self.summary,
            **said,
        }


def adapt(
    model: Any,
    reference: Any,
    *,
    mix: Mix = None,
    name: str | None = None,
    command: str | None = None,
    **options: Any,
) -> Adaptation:
    """Register a version of `model` for the lab of `reference`, which is read with `options`."""
    version = _original(versions.resolve(str(model)))
    versions.check_name(version.name if name is None else name)
    parent = versions.load_version(version, counted=False)
    data = read_reference(parent, reference, **options)
    onnx, fitted = adapted(parent, data, mix, name or version.name)
    summary = plain(fitted.summary) | {"reference": Path(data.provenance.path or "").name}
    # Its diagnosed samples are no longer an independent test. The others told it no diagnosis.
    told = np.flatnonzero(fitted.diagnosed)
    own = recognition.sketch(data, told, fitted.caller.model.genes) if len(told) > 1 else None
    # Without the parent's sketch, a validation must go on saying that overlap was not checked.
    inherited = loading.sketch(version)
    logged = transfer.derive(
        version,
        onnx,
        name=name,
        adaptation=summary,
        sentences=fitted.sentences,
        sketch=inherited and recognition.joined(inherited, own),
        command=command,
    )
    notes = [*data.notes, *logged.warnings]
    origin = logged.name, logged.version, logged.run_id, str(version)
    return Adaptation(*origin, summary, fitted.sentences, notes)


def _original(version: versions.Version) -> versions.Version:
    """Corrections are not stacked: an adapted version is made again from its parent."""
    origin = version.summary().get("adapted")
    if not origin:
        return version
    try:
        parent = versions.resolve(origin["model"])
    except versions.UnknownModel:
        parent = None
    if parent is None or parent.checksum != origin["checksum"]:
        raise GemsError(
            f"{version} was adapted from {origin['model']}, which is not in this workspace. Bring "
            f"that version with {action('import_model')}, and adapt it."
        )
    return parent


def read_reference(model: LoadedModel, reference: Any, **options: Any) -> Dataset:
    """A lab's samples, from a file or from memory. Diagnoses count only if they were asked for."""
    options.setdefault("ct", bool(model.runtime.training["reading"].get("ct")))
    if isinstance(reference, str | os.PathLike):
        if model.clinical:
            options["clinical"] = model.clinical
        labelled = options.keys() & {"target", "labels", "class_pattern", "time"}
        if labelled and model.outcome != "survival":
            options["outcome"] = model.outcome
        data = read(reference, expected_genes=model.genes, **options)
        return data if labelled else data.replace(y=None, events=None)
    cycles, target = options.pop("ct"), options.pop("target", None)
    if options or (target is not None and isinstance(reference, Dataset)):
        raise GemsError(f"{listed(options or ['target'])} can only be given with a file's path.")
    data = reference
    if not isinstance(data, Dataset):
        data = Dataset(reference, target, clinical=model.clinical)
    if cycles and not data.provenance.options.ct:
        origin = replace(data.provenance, options=replace(data.provenance.options, ct=True))
        data = data.replace(X=as_expression(data.X), provenance=origin)
    return data


def adapted(
    model: LoadedModel, data: Dataset, mix: Mix = None, name: str | None = None
) -> tuple[bytes, fitting.Adapted]:
    """The ONNX file of a model for the lab of `data`, and how it was fitted. Nothing is stored."""
    lab, fitted = fit(model, data, mix)
    # The file's summaries by class must not be those of a few samples.
    if lab.outcome != "classes" or lab.y is None or min(Counter(lab.y.tolist()).values()) < 5:
        lab = lab.replace(y=None, events=None)
    summary = {key: fitted.summary[key] for key in ("samples", "diagnosed")}
    return export_caller(fitted.caller, lab, name=name, adapted=summary), fitted


def fit(model: LoadedModel, data: Dataset, mix: Mix = None) -> tuple[Dataset, fitting.Adapted]:
    """The lab's values of the model's genes, and the caller that was fitted to them."""
    runtime = model.runtime
    if "adaptation" not in runtime.metadata:
        raise GemsError(
            f"{model} does not hold the class summaries that adapting needs. Train it again with "
            f"{action('run')}; with its training table, {setting('site')} also serves."
        )
    if data.y is not None and data.outcome != model.outcome:
        raise GemsError(f"{model} predicts {model.outcome}, and these outcomes are {data.outcome}.")
    # A gene counts as measured if most samples have it.
    measured = np.isnan(data.X).mean(axis=0) <= 0.5
    places = {gene: j for j, gene in enumerate(data.genes) if measured[j]}
    matches = match_genes([*model.genes, *runtime.training["lookalikes"]], places)
    if not (genes := [gene for gene in model.genes if gene in matches]):
        raise GemsError(
            f"The table has none of the model's genes, such as {listed(model.genes, 3)}. Its own "
            f"are named like {listed(data.genes, 3)}. Map them with {setting('gene_map')}."
        )
    lab = data.take(genes=[places[matches[gene]] for gene in genes])
    lab = lab.replace(
        genes=genes, clinical=[name for name in model.clinical if name in data.columns]
    )
    width = len(model.genes)
    blank = np.zeros((len(data.X), width if model.clinical else 0))
    clinical = (
        runtime.align(model.genes, blank, data.columns)[:, width:] if model.clinical else blank
    )
    parent = fitting.Parent(
        model.genes,
        runtime.centre[:width],
        [Column(**column) for column in runtime.clinical],
        np.array(model.classes),
        Memory.load(runtime.metadata["adaptation"]),
        lambda X: stages.start_of(model.onnx)(X),
        stages.rest_of(model.onnx),
        model.holds_samples,
    )
    return lab, fitting.adapt(parent, lab, clinical, _shares(mix, model))


def _shares(mix: Mix, model: LoadedModel) -> Floats | None:
    """A mix such as 'A=0.7,B=0.3', as a share for each of the model's classes."""
    if not mix:
        return None
    if not model.classes:
        raise GemsError(f"{model} has no classes. Leave out {setting('mix')}.")
    example = ",".join(f"{name}={1 / len(model.classes):.2g}" for name in model.classes[:8])
    remedy = f"Give each class's share, adding up to 1: {setting('mix', example)}."
    try:
        given = _parsed(mix) if isinstance(mix, str) else {str(k): float(v) for k, v in mix.items()}
    except (TypeError, ValueError):
        raise GemsError(f"The mix cannot be read. {remedy}") from None
    places, shares = match_labels(given, model.classes), np.zeros(len(model.classes))
    if unknown := [name for name in given if name not in places]:
        raise GemsError(f"The model has no class {listed(unknown)}. {remedy}")
    for name, share in given.items():
        shares[places[name]] += share
    if not (shares.min() >= 0 and np.isclose(shares.sum(), [1, 100], rtol=0.05).any()):
        raise GemsError(f"The mix has a negative share, or adds up to {shares.sum():g}. {remedy}")
    return np.asarray(shares / shares.sum())


def _parsed(text: str) -> dict[str, float]:
    """A class's name may hold a comma, which then has no share before it."""
    found, pending = {}, ""
    for part in text.split(","):
        name, equals, share = (pending + part).rpartition("=")
        pending = "" if equals else f"{share},"
        if equals:
            found[name.strip()] = float(share.strip().removesuffix("%"))
    if pending:
        raise ValueError(pending)
    return found
