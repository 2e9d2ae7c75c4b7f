"""The model card. It names no sample and no folder, since it travels with the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import gemsdx
from gemsdx.engine.plan import label
from gemsdx.errors import listed
from gemsdx.readers.describe import tally
from gemsdx.readers.table import count
from gemsdx.report import methods
from gemsdx.result import Result

# What Markdown could read as markup inside a line. An underscore within a word is safe.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])")


def model_card(result: Result, name: str | None = None) -> str:
    """What the model is for, how well it does and where it should not be used, as Markdown."""
    sections = {
        "Purpose": _purpose(result),
        "Performance": _performance(result),
        "Cautions": _cautions(result),
        "Training data": _training(result),
        "Method": (f"{kind.title()}: {label(entry)}" for kind, entry in result.best.items()),
    }
    lines = [f"# Model card: {_plain(name or result.name or 'unregistered model')}"]
    for heading, items in sections.items():
        lines += ["", f"## {heading}", "", *(f"- {_plain(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _purpose(result: Result) -> Iterator[str]:
    model = result.model
    if model is None:
        yield "No model was built: this study only estimated performance."
        return
    yield f"Tells apart {listed(model.classes, 40)}, from gene expression."
    scale = result.data.source.get("scale")
    units = {"counts": ", as read counts", None: ""}.get(scale, f", on a {scale} scale")
    yield f"Needs {count(len(model.genes), 'gene')}{units}: {listed(model.genes)}."
    yield (
        "Gives a prediction, probabilities, the plausible diagnoses and a status. Act only on "
        "'called'; 'ambiguous' and 'unfamiliar' are no-calls."
    )


def _performance(result: Result) -> Iterator[str]:
    assessment = result.assessment
    yield from assessment.sentences
    if result.folds:
        found = (f"{k} {own['sensitivity'].value:.0%}" for k, own in assessment.by_class.items())
        yield f"Sensitivity by class: {listed(found, 40)}."
        yield f"Estimated by {methods.design(result)}, with every choice made on training samples."


def _cautions(result: Result) -> Iterator[str]:
    yield from methods.untrained(result)
    for check in result.assessment.checks:
        if check.name == "misclassified":
            yield f"Steadily misclassified in validation: {count(len(check.subjects), 'sample')}."
        else:
            yield check.message
    yield (
        "It is meant for samples that are collected, measured and processed as those of training "
        "were. Validate it on diagnosed samples before using it in another lab or population."
    )
    yield "A diagnosis that it never saw may still be given one of its own."
    yield "It is for research, and is not a medical device."


def _training(result: Result) -> Iterator[str]:
    data, trained = result.data, len(result.plan.layout.final)
    file = Path(str(data.source.get("path") or "a table in memory")).name
    yield (
        f"Read from {file}: {len(data.X):,} samples of {int(data.patients.max()) + 1:,} patients, "
        f"and {count(len(data.genes), 'gene')}."
    )
    yield f"Classes: {tally(methods.class_sizes(result), 40)}."
    if trained < len(data.X):
        yield f"Trained on {trained:,} of the samples; the others were the test set."
    if site := data.source.get("site"):
        yield f"Adapted to the lab that measured {site['samples']:,} of the samples."
    yield f"Data digest {data.digest[:16]}, seed {result.study.seed}, gemsdx {gemsdx.__version__}."
