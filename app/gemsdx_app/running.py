"""A run as the terminal shows it: what will be done, its progress, and what it found."""

from __future__ import annotations

import shlex
from contextlib import ExitStack
from typing import TYPE_CHECKING

from gemsdx.api import NotStored, Request, fulfil, registry
from gemsdx_app import console, stages

if TYPE_CHECKING:
    from gemsdx.engine.executors import Executor
    from gemsdx.engine.plan import Plan
    from gemsdx.result import Result

_METRICS_SHOWN = 4


def announce(plan: Plan, request: Request, *, json: bool = False) -> None:
    """Refuse what could not be stored, then say what was read and how much work lies ahead."""
    from gemsdx.catalog.discovery import catalog
    from gemsdx.readers.describe import summary

    for failure in catalog().failures:
        console.warn(f"A plugin failed to load and is left out. {failure}")
    with console.progress("Checking the study", compiles=True):
        registry().check(plan, request)
    for line in summary(plan.data):
        console.paragraph(line, err=json)
    noun = "configuration" if plan.size == 1 else "configurations"
    final = ", and the final model" if plan.builds else ""
    console.paragraph(
        f"Models to build: {plan.models:,} ({plan.size:,} {noun} on {plan.training_sets:,} "
        f"training sets{final}), by {stages.validation(plan)}.",
        err=json,
    )


def show_plan(plan: Plan, *, json: bool) -> None:
    """The study that a dry run would carry out."""
    from gemsdx.readers.describe import describe

    if json:
        sizes = {"configurations": plan.size, "training_sets": plan.training_sets}
        study, data = plan.study.model_dump(), describe(plan.data)
        console.print_json({"models": plan.models, **sizes, "study": study, "data": data})
    else:
        console.say(f"\n{plan.study.to_toml()}\nThis was a dry run: nothing was built or stored.")


def perform(plan: Plan, request: Request, executor: Executor, *, json: bool = False) -> Result:
    """Search, show the estimate at once, and store. JSON is printed even if storing failed."""
    said: set[str] = set()

    def found(result: Result) -> None:
        sentences = result.assessment.sentences
        bar.close()
        _warn(result, said)
        if not json:
            _show_estimate(result, sentences)
            _show_cohorts(result)
            _show_choice(result)
        bar.enter_context(console.progress(stages.STORING, compiles=True))

    def end(result: Result) -> Result:
        _warn(result, said)
        (_show_json if json else _show_stored)(result)
        return result

    try:
        with ExitStack() as bar:
            progress = bar.enter_context(console.progress(stages.SEARCHING, compiles=True))
            result = fulfil(plan, request, executor, progress, found)
    except NotStored as error:
        end(error.result)
        raise
    return end(result)


def _warn(result: Result, said: set[str]) -> None:
    lost = [f"Left out of the choice: {failure}" for failure in result.failures]
    for title, remarks in (("Note: ", result.notes), ("Warning: ", [*result.warnings, *lost])):
        for remark in remarks:
            if remark not in said:
                console.paragraph(remark, indent=title, err=True)
                said.add(remark)


def _show_json(result: Result) -> None:
    from gemsdx_registry.tracking.folder import summarize

    model = None if result.version is None else {"name": result.name, "version": result.version}
    stored = {"run_id": result.run_id, "model": model, "report": result.report}
    rows = result.predictions.to_dict("records")
    console.print_json(stored | summarize(result) | {"predictions": rows})


def _show_estimate(result: Result, sentences: list[str]) -> None:
    console.say("\nEstimate for new patients" if result.folds else "\nNo estimate", bold=True)
    for sentence in sentences:
        console.paragraph(sentence, indent="  ")
    if checks := result.assessment.checks:
        console.say("\nBefore you trust it", bold=True)
        for check in checks:
            console.paragraph(check.message, indent="  - ")
    if len(own := result.by_classifier) > 1:
        names = _leading_metrics(result)
        rows = [[name, *map(each.metrics.get, names)] for name, each in own.items()]
        console.say("\nEach classifier's own nested estimate", bold=True)
        console.table(["classifier", *names], rows, indent="  ")


def _leading_metrics(result: Result) -> list[str]:
    return [*dict.fromkeys([result.plan.metric.name, *result.metrics])][:_METRICS_SHOWN]


def _show_cohorts(result: Result) -> None:
    if not result.folds or (result.data.cohorts is None and result.data.batches is None):
        return
    with console.progress("Estimating within the cohorts", compiles=True):
        cohorts = result.cohorts
    if cohorts is None:
        return
    names = _leading_metrics(result)
    rows = [[each.name, each.samples, *map(each.metrics.get, names)] for each in cohorts.each]
    console.say(f"\nEach {cohorts.kind}", bold=True)
    console.table([cohorts.kind, "samples", *names], rows, indent="  ")
    for sentence in cohorts.sentences:
        console.paragraph(sentence, indent="  ")


def _show_choice(result: Result) -> None:
    from gemsdx.engine.plan import label

    console.say("\nChosen configuration", bold=True)
    for kind, entry in result.best.items():
        console.say(f"  {kind:<12}{label(entry)}")
    if (model := result.model) is None:
        return
    inputs = f"{len(model.genes):,} of {len(result.data.genes):,}"
    console.say(f"  {'genes':<12}{inputs} to measure; the classifier uses {len(result.genes):,}")
    if model.holds_samples:
        console.paragraph(
            "This model holds its training samples' values, so whoever has its file has theirs. "
            "Exporting it takes --with-samples.",
            indent=f"  {'privacy':<12}",
        )


def _show_stored(result: Result) -> None:
    if result.run_id is not None:
        console.say("\nStored", bold=True)
        console.say(f"  {'run':<12}{result.run_id}")
    if result.report is not None:
        console.say(f"  {'report':<12}{result.report}")
    if result.version is not None:
        apply = shlex.join(["gems", "predict", f"{result.name}/{result.version}", "NEW_DATA"])
        console.say(f"  {'model':<12}{result.name}, version {result.version} ({apply})")
