"""What a model's file keeps so that it can be adapted: summaries by class, and no sample."""

from __future__ import annotations

import base64
from typing import Any, NamedTuple

import numpy as np

from gemsdx.analyses.adaptation.correction import Signature, shares
from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.bases import Selection
from gemsdx.engine.search import Search
from gemsdx.outcomes.classes.operating import positive_class
from gemsdx.trust.calling import Caller

# More samples than this hardly change a gene's mean or spread.
_ENOUGH = 500


class Memory(NamedTuple):
    """The `signature` of a model's transformed values, and how its held-out scores lie.

    `genes` are those values' places among the model's genes, or None if they mix genes. `centres`
    are each class's mean scores, and `covariance` that of a sample about them.
    """

    signature: Signature
    genes: Ints | None
    centres: Floats
    covariance: Floats
    rule: dict[str, Any]
    settings: dict[str, Any]
    operating_point: dict[str, Any]

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Memory:
        """From what `remember` gave."""
        table = np.frombuffer(base64.b64decode(stored["signature"]), "<f4").astype(np.float64)
        middle, spread, *effects = table.reshape(-1, stored["width"])
        genes = np.arange(len(middle)) if stored["genes"] == "same" else stored["genes"]
        return cls(
            Signature(middle, np.array(effects), spread),
            None if genes is None else np.asarray(genes),
            np.array(stored["centres"]),
            np.array(stored["covariance"]),
            *(stored[key] for key in ("rule", "settings", "operating_point")),
        )


def remember(search: Search, caller: Caller, steps: list[Any]) -> dict[str, Any]:
    """The `Memory` of a search's model as JSON holds it. `steps` give its transformed values."""
    model, plan, study = caller.model, search.plan, search.study
    rows = _some(model.rows, plan.data.codes)
    values = model.impute(plan.inputs(rows, model.inputs))
    for step in steps:
        values = step.apply(values)
    design = shares(plan.data)
    if len(model.classes):
        design = design[:, model.codes]

    def cohorts(rows: Ints) -> Ints | None:
        return None if plan.cohorts is None else plan.cohorts[rows]

    signature = Signature.of(values, design[rows], cohorts(rows))
    held_out = search.final.held_out
    scores = held_out.scores[0][:, model.codes]
    # A fold that lacked a class gave it no score.
    usable = np.isfinite(scores).all(axis=1)
    scores, tested = scores[usable], held_out.rows[usable]
    if len(model.classes) and not design[tested].any(axis=0).all():
        scores, tested = model.scores(plan.inputs(rows, model.inputs)), rows
    scores = scores - scores.mean(axis=1, keepdims=True)
    centres, residuals = Signature.fit(scores, design[tested], cohorts(tested))
    with np.errstate(over="ignore"):
        table = np.vstack([signature.middle, signature.spread, signature.effects]).astype("<f4")
    point = {}
    if study.sensitivity or study.prevalence:
        point = study.model_dump(include={"sensitivity", "prevalence"})
        point["positive"] = positive_class(study, model.classes)
    return {
        "signature": base64.b64encode(table.tobytes()).decode(),
        "width": values.shape[1],
        "genes": _places(model.genes, steps),
        "centres": (centres - centres.mean(axis=0)).tolist(),
        "covariance": (residuals.T @ residuals / len(residuals)).tolist(),
        "rule": caller.rule.to_data(),
        "settings": caller.settings,
        "operating_point": point,
    }


def _some(rows: Ints, codes: Ints) -> Ints:
    """All the rows of small classes, and evenly spaced ones of large classes."""
    classes = [rows[codes[rows] == code] for code in np.unique(codes[rows])]
    most = max(_ENOUGH // len(classes), 50)
    return np.concatenate([own[:: max(len(own) // most, 1)] for own in classes])


def _places(genes: list[str], steps: list[Any]) -> list[int] | str | None:
    """Which gene each output of the steps is; None if some are no gene."""
    names = np.array(genes, dtype=object)
    for step in steps:
        if isinstance(step, Selection):
            names = names if step.genes is None else names[step.genes]
        elif not step.per_gene:
            names = step.get_feature_names_out(names)
    if names.tolist() == genes:
        return "same"
    places = {gene: place for place, gene in enumerate(genes)}
    return [places[name] for name in names] if places.keys() >= set(names) else None
