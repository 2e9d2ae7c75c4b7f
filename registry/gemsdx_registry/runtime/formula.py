"""A model that is linear after a stated transform, written out from its ONNX file.

The weights are found by probing the graph, so they are right for any plugin that is linear.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.data.cycles import LAST_CYCLE, as_expression
from gemsdx.errors import GemsError, action, setting
from gemsdx_registry.runtime import graph
from gemsdx_registry.runtime.equation import Formula, Term
from gemsdx_registry.runtime.parts import Part, is_linear
from gemsdx_registry.runtime.prediction import LoadedModel

_SLAB = 2**19
# Some of ONNX's linear operators compute in float32.
_TOLERANCE = 1e-6
_REMEDY = f"The default study gives one, and so does {setting('panel')}."


def of(model: LoadedModel) -> Formula:
    """The model's formula, or a refusal that says why it has none."""
    runtime, count = model.runtime, len(model.genes)
    if "linear" not in runtime.metadata:
        raise GemsError(
            f"{model} was built by gemsdx 0.1, whose files do not state their cutoffs. Build it "
            f"again with {action('run')} to get its formula."
        )
    unknown = np.full((1, len(runtime.inputs)), np.nan)
    fill = Part(model.onnx, [graph.INPUT], graph.COMPLETE)(unknown)[0]
    if not runtime.metadata["fills_as_measured"]:
        fill = unknown[0, :count]
    steps, transform, scorer = _split(model)
    base = transform(runtime.centre[None, :count])[0]
    # Zero for a number, and the first level for text.
    reference = np.zeros(len(model.clinical))
    head = runtime.metadata["linear"]

    def scores(values: Floats, clinical: Floats = reference) -> Floats:
        raw = scorer(values, np.tile(clinical, (len(values), 1)))
        return np.asarray(head["slope"] * raw + head["intercept"])

    at_base = scores(base[None])[0]
    by_gene = _slopes(scores, base)
    terms = _gene_terms(model, by_gene, fill, transform)
    if_missing = {}
    for place, column in enumerate(runtime.clinical):
        name, levels = column["name"], column["levels"]

        def effect(value: float, place: int = place) -> Floats:
            clinical = np.where(np.arange(len(reference)) == place, value, reference)
            return np.asarray(scores(base[None], clinical)[0] - at_base)

        if_missing[name] = effect(np.nan)
        if levels is None:
            usual = _rounded(runtime.centre[count + place])
            terms.append(Term(name, name, None, effect(1.0), usual, usual))
        for code, level in enumerate(levels or ()):
            terms.append(Term(f"{name}={level}", name, level, effect(code), levels[0], code == 0))
    example = {term.input: term.example for term in terms}
    (row,) = runtime.rows(runtime.align(list(example), np.array([list(example.values())], object)))
    if _takes_cycles(model):
        steps = [f"{LAST_CYCLE:g}-MIN(x,{LAST_CYCLE:g})", *steps]
    intercept = at_base - base @ by_gene
    return Formula(str(model), runtime.description, head, steps, terms, intercept, if_missing, row)


def _split(model: LoadedModel) -> tuple[list[str], Callable[[Floats], Floats], Callable[..., Any]]:
    """The transform as formulas and as a function, and the linear function that follows it."""
    runtime, count = model.runtime, len(model.genes)
    noise = np.random.default_rng(0).normal(size=(2, 6, len(runtime.inputs)))
    near, far = runtime.centre + runtime.spread * noise * np.array([1, 3])[:, None, None]
    # Text is not linear in its code: only how its levels combine with the genes is tried.
    text = [count + j for j, column in enumerate(runtime.clinical) if column["levels"]]
    near[:, text] = far[:, text] = np.arange(len(near))[:, None] % 2

    if linear := _linear(model, graph.COMPLETE, near, far):
        return [], lambda values: values, linear
    transform = Part(model.onnx, [graph.COMPLETE], graph.TRANSFORMED)
    near, far = (np.hstack([transform(each[:, :count]), each[:, count:]]) for each in (near, far))
    # A probe may be negative where no measurement is, and so have no logarithm.
    near, far = (np.nan_to_num(each, posinf=0, neginf=0) for each in (near, far))
    if not (linear := _linear(model, graph.TRANSFORMED, near, far)):
        raise GemsError(f"{model} has no formula, because its classifier is not linear. {_REMEDY}")
    steps = runtime.metadata["transform"]
    if None in steps:
        raise GemsError(
            f"{model} has no formula, because one of its normalizers is not linear and states "
            f"none. {_REMEDY}"
        )
    return [step for step in steps if step != "x"], transform, linear


def _linear(model: LoadedModel, start: str, near: Floats, far: Floats) -> Any:
    """The scores as a function of the tensor `start` and the clinical inputs, if that is linear."""
    part = Part(model.onnx, [start, graph.CLINICAL], graph.RAW_SCORES)
    width = near.shape[1] - len(model.clinical)

    def relative(values: Floats, clinical: Floats) -> Floats:
        """What all classes' scores share, as distances to centroids do, changes no probability."""
        scores = part(values, clinical)
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))

    for scorer in (part, relative) if model.classes else (part,):
        if is_linear(lambda X, f=scorer: f(X[:, :width], X[:, width:]), near, far, _TOLERANCE):
            return scorer
    return None


def _slopes(function: Callable[[Floats], Floats], base: Floats) -> Floats:
    """Columns x outputs, from a step along each column in turn."""
    lengths, at_base, found = np.maximum(np.abs(base), 1), function(base[None]), []
    for columns in np.array_split(
        np.arange(len(base)), min(len(base), 1 + len(base) ** 2 // _SLAB)
    ):
        probes = np.tile(base, (len(columns), 1))
        probes[np.arange(len(columns)), columns] += lengths[columns]
        found.append(function(probes) - at_base)
    changes = np.concatenate(found)
    # Rounding must not give a weight to a gene that has none.
    changes[np.abs(changes) < 1e-13 * np.abs(changes).max()] = 0
    return np.asarray(changes / lengths[:, None])


def _gene_terms(
    model: LoadedModel, weights: Floats, fill: Floats, transform: Callable[[Floats], Floats]
) -> list[Term]:
    """The worked example is no real patient: it has each gene's training mean."""
    centre, cycles = model.runtime.centre[: len(model.genes)], _takes_cycles(model)
    if cycles:
        centre, fill = LAST_CYCLE - centre, LAST_CYCLE - fill
    example = np.array([_rounded(value) for value in centre])
    transformed = transform((as_expression(example) if cycles else example)[None])[0]
    columns = zip(model.genes, weights, example.tolist(), transformed, fill.tolist(), strict=True)
    return [Term(gene, gene, None, *rest) for gene, *rest in columns]


def _takes_cycles(model: LoadedModel) -> bool:
    return bool(model.runtime.training["reading"].get("ct"))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
