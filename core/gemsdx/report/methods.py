"""What was done, as a paragraph for a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gemsdx.analyses.enrichment import FEWEST_GENES, Enrichment
from gemsdx.analyses.findings import Findings
from gemsdx.analyses.panel import Panel
from gemsdx.catalog.steps import Chain, Step
from gemsdx.data.dataset import Dataset
from gemsdx.data.vocabulary import count
from gemsdx.engine.plan import Plan, label
from gemsdx.errors import listed
from gemsdx.report.cautions import untrained
from gemsdx.report.outcomes import VIEWS
from gemsdx.version import __version__

_UNITS = {"counts": ", as read counts", "linear": ", on a linear scale", "log": ", on a log scale"}


def paragraph(
    result: Findings, panel: Panel | None = None, enrichment: Enrichment | None = None
) -> str:
    """`panel` and `enrichment` are described if the report has them."""
    parts = [*_data(result), *candidates(result.plan), *validation(result), *final_model(result)]
    parts += result.assessment.methods
    if panel is not None:
        parts.append(panel.method)
    if enrichment is not None and enrichment.sets:
        parts.append(
            f"The top {count(enrichment.top, 'gene')} were tested for enrichment in "
            f"{count(len(enrichment.sets), 'gene set')} of at least {FEWEST_GENES} measured genes "
            "by the one-sided hypergeometric test, with all measured genes as background and "
            "Benjamini-Hochberg adjustment."
        )
    return " ".join(parts)


def name_of(result: Findings, given: str | None) -> str:
    """The given name, or else the registered one, or else the data file's."""
    file = Path(Path(result.data.provenance.path or "model").name.removesuffix(".gz"))
    return given or getattr(result, "name", None) or file.stem


def sources(data: Dataset) -> str:
    """The tables' names, without their folders. Pooled files may be named after patients."""
    paths = data.provenance.paths
    if len(paths) > 1 and data.cohorts is None:
        return f"{len(paths):,} pooled files"
    return listed(Path(path).name for path in paths) or "a table in memory"


def inputs(result: Findings) -> str:
    """What the final model asks for."""
    assert result.model is not None
    data = result.data
    clinical = f"the clinical columns {listed(data.clinical)}, and " if data.clinical else ""
    units = (
        ", as Ct values" if data.provenance.options.ct else _UNITS.get(str(data.provenance.scale))
    )
    return f"{clinical}{count(len(result.model.genes), 'gene')}{units or ''}"


def final(result: Findings) -> str:
    """The final configuration."""
    return ", then ".join(label(step) for step in result.best.values() if step["name"] != "none")


def _data(result: Findings) -> Iterator[str]:
    data, patients = result.data, int(result.data.patients.max()) + 1
    origin = f" from {patients:,} patients" if patients < len(data.X) else ""
    if data.cohorts is not None:
        origin += f" in {count(len(np.unique(data.cohorts)), 'cohort')}"
    yield (
        f"Expression of {count(len(data.genes), 'gene')} in {len(data.X):,} samples{origin} was "
        f"analysed with gemsdx {__version__} (seed {result.study.seed}). There were "
        f"{VIEWS[data.outcome].described(data)}."
    )
    yield from untrained(result)
    if site := data.provenance.site:
        yield (
            f"Of these samples, {site.samples:,} came from the laboratory for which the model is "
            "meant, and only those were tested. The correction between the laboratories was "
            "learned within each training set."
        )
    if data.clinical:
        yield (
            f"The clinical columns {listed(data.clinical, 30)} joined the genes after their "
            "normalization and selection, and were imputed within each training set."
        )
    if not result.plan.complete:
        yield missing_values(result)


def missing_values(result: Findings) -> str:
    """How many expression values were missing, and what filled them."""
    plan = result.plan
    if plan.complete:
        return "No expression value was missing."
    named = any(getattr(chain.links[0].estimator, "imputes", False) for chain in plan.normalizers)
    unless = ", unless the normalizer begins with an imputer" if named else ""
    missing = np.count_nonzero(np.isnan(plan.data.X))
    return f"Missing values ({missing:,}) were replaced by the gene's training mean{unless}."


def candidates(plan: Plan) -> Iterator[str]:
    """What the study tried."""
    yield (
        f"The study had {count(plan.size, 'configuration')}. Normalization: "
        f"{described(plan.normalizers)}. Gene selection: {described(plan.selectors)}. "
        f"Prediction: {described(plan.classifiers)}."
    )


def described(steps: Sequence[Step | Chain]) -> str:
    """Each of a stage's alternatives, with its description and its grid."""

    def one(step: Step) -> str:
        about = [f"{k} = {_values(v)}" for k, v in step.entry().items() if k != "name"]
        if text := step.plugin.description:
            about.insert(0, text if text[1:2].isupper() else text[0].lower() + text[1:])
        return f"{step.name} ({'; '.join(about)})" if about else step.name

    chains = (step.links if isinstance(step, Chain) else [step] for step in steps)
    return "; or ".join(", then ".join(map(one, links)) for links in chains)


def _values(value: Any) -> str:
    if isinstance(value, dict) and "name" in value:
        return label(value)
    if not isinstance(value, list):
        return f"{value:g}" if isinstance(value, float) else str(value)
    if len(value) > 5 and all(type(v) is int for v in value) and set(np.diff(value)) == {1}:
        return f"{value[0]} to {value[-1]}"
    return ", ".join(map(_values, value))


def design(result: Findings) -> str:
    """The outer folds, in a few words."""
    layout, data = result.plan.layout, result.data
    folds, repeats = len(layout.choosing[0]), layout.design.repeats
    if len(layout.folds) == 1:
        only = layout.folds[0]
        return (
            f"a given split into {len(only.train):,} training and {len(only.test):,} test samples"
        )
    if units := {"batch": "batches", "cohort": "cohorts"}.get(str(layout.design.outer)):
        return f"leave-one-{layout.design.outer}-out cross-validation ({folds} {units})"
    if data.folds is not None:
        return f"cross-validation on {folds:,} given folds"
    tested = np.concatenate([test for _, test in layout.choosing[0]])
    if folds == len(np.unique(data.patients[tested])):
        return f"leave-one-{'patient-' if folds < len(tested) else ''}out cross-validation"
    repeated = f", repeated {repeats:,} times" if repeats > 1 else ""
    return f"stratified {folds}-fold cross-validation{repeated}"


def validation(result: Findings) -> Iterator[str]:
    """How the samples were split."""
    plan, data, layout = result.plan, result.data, result.plan.layout
    if not result.folds:
        yield "Performance was not estimated."
        return
    first, outer = layout.folds[0], {test.tobytes() for _, test in layout.choosing[0]}
    several = len(layout.folds) > 1
    inner = f"stratified {len(first.inner):,}-fold cross-validation"
    if several and all(test.tobytes() in outer for _, test in first.inner):
        inner = f"cross-validation over the other {len(first.inner):,} folds"
    nesting = "nested cross-validation, whose outer loop was " if several else ""
    yield f"Performance was estimated by {nesting}{design(result)}."
    if plan.size > 1:
        yield (
            f"Within {'each outer' if several else 'the'} training set, the configuration with the "
            f"best {plan.metric.name} in an inner {inner} was chosen, ties going to the first "
            "listed, and was then tested on the held-out samples."
        )
    else:
        yield f"An inner {inner} of the training samples served for calibration."
    yield "Every step was fitted on training samples only."
    if data.patients.max() + 1 < len(data.X):
        yield "A patient's samples, and copies of a sample, stayed in one fold in both loops."
    pooled = "of each repeat, and averaged" if len(result.outer) > 1 else "of all folds together"
    yield f"Metrics were computed from the held-out predictions {pooled}."
    if names := [m.name for m in plan.metrics if m.within_fold and m.name in result.metrics]:
        folds = "in leave-pair-out folds" if result.pairs else "of the same fold"
        yield f"Those that rank ({listed(names)}) compared only samples {folds}."


def final_model(result: Findings) -> Iterator[str]:
    """How the final model was chosen and trained."""
    plan, model, layout = result.plan, result.model, result.plan.layout
    if model is None:
        yield "No final model was built."
        return
    folds = "the outer folds" if result.folds else design(result)
    if len(layout.folds) == 1:
        folds = (
            f"stratified {len(layout.choosing[0])}-fold cross-validation of the training samples"
        )
    elif plan.metric.within_fold and layout.pairs:
        folds = "leave-pair-out folds"
    chosen = f"chosen by {plan.metric.name} on {folds}, and " if plan.size > 1 else ""
    trained = len(model.rows)
    samples = f"all {trained:,}" if trained == len(result.data.X) else f"the {trained:,} training"
    used = ""
    if model.used.genes is None:
        used = f", and its classifier uses {count(len(model.used), 'feature')} made of them"
    elif len(model.used) < len(model.genes):
        used = f", and its classifier uses {len(model.used):,}"
    yield (
        f"The final model, {final(result)}, was {chosen}trained on {samples} samples; it needs "
        f"{count(len(model.genes), 'gene')}{used}."
    )
