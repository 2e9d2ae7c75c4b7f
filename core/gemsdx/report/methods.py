"""What was done, as a paragraph for a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import gemsdx
from gemsdx.analyses.enrichment import FEWEST_GENES, Enrichment
from gemsdx.analyses.panel import TOLERANCE, Panel
from gemsdx.catalog.steps import Chain, Step
from gemsdx.engine.plan import Plan, label
from gemsdx.errors import listed
from gemsdx.readers.describe import tally
from gemsdx.readers.table import count
from gemsdx.result import Result

_NAMED_CLASSES = 8


def paragraph(result: Result, panel: Panel | None, enrichment: Enrichment | None) -> str:
    """`panel` and `enrichment` are described if the report has them."""
    parts = [*_data(result), *_candidates(result.plan), *validation(result), *_final(result)]
    parts += _calling(result)
    if panel is not None:
        parts += _panel(result, panel)
    if enrichment is not None and enrichment.sets:
        parts.append(
            f"The top {count(enrichment.top, 'gene')} were tested for enrichment in "
            f"{count(len(enrichment.sets), 'gene set')} of at least {FEWEST_GENES} measured genes "
            "by the one-sided hypergeometric test, with all measured genes as background and "
            "Benjamini-Hochberg adjustment."
        )
    return " ".join(parts)


def class_sizes(result: Result) -> dict[str, int]:
    """The samples of each class."""
    data = result.data
    return dict(zip(map(str, data.classes), np.bincount(data.codes).tolist(), strict=True))


def untrained(result: Result) -> list[str]:
    """A sentence on the classes that only the test part of a split holds, if there are any."""
    data = result.data
    absent = np.setdiff1d(data.codes, data.codes[result.plan.layout.final])
    names = listed(data.classes[absent])
    return [f"No training sample was {names}, so no model could predict that."] * bool(names)


def final(result: Result) -> str:
    """The final configuration."""
    return ", then ".join(map(label, result.best.values()))


def _data(result: Result) -> Iterator[str]:
    data, plan = result.data, result.plan
    patients, sizes = int(data.patients.max()) + 1, class_sizes(result)
    origin = f" from {patients:,} patients" if patients < len(data.X) else ""
    classes = f": {tally(sizes)}"
    if len(sizes) > _NAMED_CLASSES:
        classes = f" of {min(sizes.values()):,} to {max(sizes.values()):,} samples"
    yield (
        f"Expression of {count(len(data.genes), 'gene')} in {len(data.X):,} samples{origin} was "
        f"analysed with gemsdx {gemsdx.__version__} (seed {result.study.seed}). There were "
        f"{len(sizes)} classes{classes}."
    )
    yield from untrained(result)
    if site := data.source.get("site"):
        yield (
            f"Of these samples, {site['samples']:,} came from the laboratory for which the model "
            "is meant, and only those were tested. In each training set, the other samples were "
            "moved onto that laboratory's scale (by matching quantiles, then each gene's mean and "
            "spread within classes), as learned from the training samples alone."
        )
    if not plan.complete:
        named = any(getattr(c.links[0].estimator, "imputes", False) for c in plan.normalizers)
        yield (
            f"Missing values ({np.count_nonzero(np.isnan(data.X)):,}) were replaced by the gene's "
            f"training mean{', unless the normalizer begins with an imputer' * named}."
        )


def _candidates(plan: Plan) -> Iterator[str]:
    yield (
        f"The study had {count(plan.size, 'configuration')}. Normalization: "
        f"{_described(plan.normalizers)}. Gene selection: {_described(plan.selectors)}. "
        f"Classification: {_described(plan.classifiers)}."
    )


def _described(steps: Sequence[Step | Chain]) -> str:
    def one(step: Step) -> str:
        text = step.plugin.description
        about = [text[:1].lower() + text[1:] if not text[1:2].isupper() else text] * bool(text)
        settings = [f"{k} = {_values(v)}" for k, v in step.entry().items() if k != "name"]
        return step.name + f" ({'; '.join(about + settings)})" * bool(about + settings)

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


def design(result: Result) -> str:
    """The outer folds, in a few words."""
    layout, data = result.plan.layout, result.data
    folds, repeats = len(layout.choosing[0]), layout.design.repeats
    if len(layout.folds) == 1:
        only = layout.folds[0]
        return (
            f"a given split into {len(only.train):,} training and {len(only.test):,} test samples"
        )
    if layout.design.outer == "batch":
        return f"leave-one-batch-out cross-validation ({folds} batches)"
    if data.folds is not None:
        return f"cross-validation on {folds:,} given folds"
    tested = np.concatenate([test for _, test in layout.choosing[0]])
    if folds == len(np.unique(data.patients[tested])):
        return f"leave-one-{'patient-' * (folds < len(tested))}out cross-validation"
    return f"stratified {folds}-fold cross-validation" + f", repeated {repeats:,} times" * (
        repeats > 1
    )


def validation(result: Result) -> Iterator[str]:
    """How performance was estimated."""
    plan, data, layout = result.plan, result.data, result.plan.layout
    if not result.folds:
        yield "Performance was not estimated."
        return
    first, outer = layout.folds[0], {test.tobytes() for _, test in layout.choosing[0]}
    nested = len(layout.folds) > 1 and all(test.tobytes() in outer for _, test in first.inner)
    inner = (
        f"cross-validation over the other {len(first.inner):,} folds"
        if nested
        else f"stratified {len(first.inner):,}-fold cross-validation"
    )
    nesting = "nested cross-validation, whose outer loop was " * (len(layout.folds) > 1)
    yield f"Performance was estimated by {nesting}{design(result)}."
    if plan.size > 1:
        yield (
            f"Within {'each outer' if len(layout.folds) > 1 else 'the'} training set, the "
            f"configuration with the best {plan.metric.name} in an inner {inner} was chosen, ties "
            "going to the first listed, and was then tested on the held-out samples."
        )
    else:
        yield f"An inner {inner} of the training samples served for calibration."
    yield "Every step was fitted on training samples only."
    if data.patients.max() + 1 < len(data.X):
        yield "A patient's samples, and identical samples, stayed in one fold in both loops."
    pooled = " of each repeat, and averaged" if len(result.outer) > 1 else ", pooled"
    auc = "in leave-pair-out folds" if result.pairs else "of the same fold"
    widened = ", with the variance raised by half since folds share training samples"
    yield (
        f"Metrics were computed from the held-out predictions{pooled}; AUC (Hand and Till) "
        f"compared only samples {auc}. The 95% intervals resample patients (Bayesian bootstrap, or "
        f"a jackknife for metrics of scores){widened * (len(layout.folds) > 1)}."
    )


def _final(result: Result) -> Iterator[str]:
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
    chosen = f"chosen by {plan.metric.name} on {folds}, and " * (plan.size > 1)
    who = "all" if len(model.rows) == len(result.data.X) else "the"
    used = f", and its classifier uses {len(result.genes):,}" * (
        0 < len(result.genes) < len(model.genes)
    )
    yield (
        f"The final model, {final(result)}, was {chosen}trained "
        f"on {who} {len(model.rows):,}{' training' * (who == 'the')} samples; it needs "
        f"{count(len(model.genes), 'gene')}{used}."
    )


def _calling(result: Result) -> Iterator[str]:
    study, source = result.study, result.data.source
    how = "by one temperature"
    if study.prevalence is not None:
        how = f"by Platt's scaling, and moved to a prevalence of {100 * study.prevalence:g}%"
    yield (
        f"Probabilities were calibrated on out-of-fold scores {how}. A sample was called if its "
        f"{100 * study.coverage:g}% conformal set held one diagnosis and it resembled the training "
        "samples."
    )
    if study.sensitivity is not None:
        yield (
            f"The threshold for {study.positive} was set on out-of-fold scores of the training "
            f"samples, for a sensitivity of {100 * study.sensitivity:g}%."
        )
    elif study.prevalence is not None:
        yield "The prediction was the more probable class at that prevalence."
    if source.get("covariates") and result.folds:
        yield (
            f"On the same folds, a logistic regression on {', '.join(source['covariates'])} was "
            "compared with one that also had the gene model's pre-validated probabilities."
        )


def _panel(result: Result, panel: Panel) -> Iterator[str]:
    fewer = panel.inner_splits < len(result.folds[0].fold.inner)
    yield (
        f"Panels of {_values(list(panel.by_size))} genes were tested on the same folds"
        f"{' of the first repeat' * (len(result.outer) > 1)}: the classes in turn contributed "
        "their most raised gene, values were centred within the panel for each sample (on a log "
        "scale where they called for it) and scaled for each gene, and a linear ridge classifier "
        f"was fitted. Within each training set, the smallest panel whose inner {panel.metric}"
        f"{f' (on {panel.inner_splits} of the inner folds)' * fewer} came within {TOLERANCE} of "
        "the study's, or else the best, was chosen."
    )
