"""The model card. It travels with the model, so it says nothing of any one sample or folder."""

from __future__ import annotations

from collections.abc import Iterator

from gemsdx.analyses.findings import Findings
from gemsdx.data.vocabulary import count
from gemsdx.engine.plan import label
from gemsdx.errors import listed
from gemsdx.report import cautions, markdown, methods
from gemsdx.report.formula import Formula, tabulated
from gemsdx.report.outcomes import VIEWS
from gemsdx.version import __version__


def model_card(result: Findings, name: str | None = None, formula: Formula | None = None) -> str:
    """What the model is for, how well it does and where it should not be used, as Markdown.

    Parameters
    ----------
    result : Result
        A finished search.
    name : str, optional
        The model's name.
    formula : dict, optional
        A linear model's formula, as the registry gives it.

    Examples
    --------
    >>> from gemsdx.version import __version__
    >>> from gemsdx.report import model_card
    >>> from gemsdx.simulate import cohort
    >>> model_card(gemsdx.search(cohort(40, 50)), "tumours").splitlines()[0]
    '# Model card: tumours'
    """
    sections = {
        "Purpose": _purpose(result),
        "Performance": _performance(result),
        "Cautions": _cautions(result),
        "Training data": _training(result),
        "Method": (f"{kind.title()}: {label(entry)}" for kind, entry in result.best.items()),
    }
    parts = [f"# Model card: {markdown.inline(methods.name_of(result, name))}\n"]
    parts += [markdown.section(heading, items) for heading, items in sections.items()]
    if formula:
        shown = tabulated(formula)
        rows = ([term, *(f"{weight:.6g}" for weight in weights)] for term, *weights in shown.rows)
        parts += [markdown.section("Formula", shown.steps), markdown.table(shown.header, rows)]
    return "".join(parts)


def _purpose(result: Findings) -> Iterator[str]:
    model, view = result.model, VIEWS[result.data.outcome]
    if model is None:
        yield "No model was built: this study only estimated performance."
        return
    yield f"From gene expression, it {view.purpose(result.data.take(model.rows, [0]))}."
    yield f"It needs {methods.inputs(result)}: {listed(model.genes, 25)}."
    yield f"It gives {view.answer}."


def _performance(result: Findings) -> Iterator[str]:
    yield from result.assessment.sentences
    if result.cohorts and result.cohorts.kind == "cohort":
        yield from result.cohorts.sentences
    if result.folds:
        yield from VIEWS[result.data.outcome].details(result.assessment)
        yield f"Estimated by {methods.design(result)}, with every choice made on training samples."


def _cautions(result: Findings) -> Iterator[str]:
    if result.folds and not result.assessment.better_than_chance:
        yield "It is not clearly better than ignoring the genes. Do not use it."
    yield from cautions.anonymous(result)
    yield (
        "It is meant for samples that are collected, measured and processed as those of training "
        "were. Validate it on samples of known outcome before using it in another lab or "
        "population."
    )
    yield "It is for research, and is not a medical device."


def _training(result: Findings) -> Iterator[str]:
    data, trained = result.data, len(result.plan.layout.final)
    yield (
        f"Read from {methods.sources(data)}: {len(data.X):,} samples of "
        f"{int(data.patients.max()) + 1:,} patients, and {count(len(data.genes), 'gene')}."
    )
    yield f"It had {VIEWS[data.outcome].described(data)}."
    if trained < len(data.X):
        yield f"Trained on {trained:,} of the samples; the others were the test set."
    if site := data.provenance.site:
        yield f"Adapted to the lab that measured {site.samples:,} of the samples."
    yield f"Data digest {data.digest[:16]}, seed {result.study.seed}, gemsdx {__version__}."
