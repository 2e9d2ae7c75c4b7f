"""A run as the terminal shows it: what will be done, its progress, and what it found."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from gemsdx.api import NotStored, Request, fulfil, registry
from gemsdx_app import console

if TYPE_CHECKING:
    from gemsdx.engine.executors import Executor
    from gemsdx.engine.plan import Plan
    from gemsdx.result import Result

_HEADLINE_METRICS = ("accuracy", "balanced-accuracy", "auc")


def announce(plan: Plan, request: Request, *, json: bool = False) -> None:
    """Refuse what could not be stored, then say what was read and how much work lies ahead."""
    from gemsdx.catalog.discovery import catalog
    from gemsdx.readers.describe import summary

    for failure in catalog().failures:
        console.warn(f"A plugin failed to load and is left out. {failure}")
    registry().check(plan, request)
    for line in summary(plan.data):
        console.paragraph(line, err=json)
    final = ", and the final model" * plan.builds
    console.paragraph(
        f"Models to build: {plan.models:,} ({_count(plan.size, 'configuration')} on "
        f"{plan.training_sets:,} training sets{final}), by {_design(plan)}.",
        err=json,
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _design(plan: Plan) -> str:
    design = plan.layout.design
    named = {"loo": "leave-one-out", "batch": "leave-one-batch-out"}
    outer = named.get(str(design.outer), f"{design.outer}-fold")
    inner = f"{design.inner}-fold"
    if len(plan.layout.folds) == 1:
        return f"{inner} cross-validation within the training part of your split"
    inside = f" with {inner} inside" * plan.estimates
    repeats = f", {design.repeats} times" * (design.repeats > 1)
    return f"{outer} cross-validation{inside}{repeats}"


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
    """Search and store. What was found is shown even if storing it failed."""
    show = _show_json if json else _show
    try:
        with console.progress("Training sets") as progress:
            result = fulfil(plan, request, executor, progress)
    except NotStored as error:
        show(error.result)
        raise
    show(result)
    return result


def _show_json(result: Result) -> None:
    from gemsdx_registry.tracking.folder import summarize

    _warn(result)
    model = None if result.version is None else {"name": result.name, "version": result.version}
    stored = {"run_id": result.run_id, "model": model, "report": result.report}
    rows = result.predictions.to_dict("records")
    console.print_json(stored | summarize(result) | {"predictions": rows})


def _warn(result: Result) -> None:
    for warning in result.warnings:
        console.warn(warning)
    for failure in result.failures:
        console.warn(f"Left out of the choice: {failure}")


def _show(result: Result) -> None:
    from gemsdx.engine.plan import label

    _warn(result)
    console.say("\nEstimate for new patients" if result.folds else "\nNo estimate", bold=True)
    for sentence in result.assessment.sentences:
        console.paragraph(sentence, indent="  ")
    if checks := result.assessment.checks:
        console.say("\nBefore you trust it", bold=True)
        for check in checks:
            console.paragraph(check.message, indent="  - ")
    if len(own := result.by_classifier) > 1:
        wanted = dict.fromkeys([result.plan.metric.name, *_HEADLINE_METRICS])
        names = [name for name in wanted if any(name in each.metrics for each in own.values())]
        rows = [[name, *map(each.metrics.get, names)] for name, each in own.items()]
        console.say("\nEach classifier's own nested estimate", bold=True)
        console.table(["classifier", *names], rows, indent="  ")

    console.say("\nChosen configuration", bold=True)
    for kind, entry in result.best.items():
        console.say(f"  {kind:<12}{label(entry)}")
    if result.model is not None:
        console.say(f"  {'genes':<12}{len(result.genes):,} of {len(result.data.genes):,}")
    if result.run_id is not None:
        console.say("\nStored", bold=True)
        console.say(f"  {'run':<12}{result.run_id}")
    if result.report is not None:
        console.say(f"  {'report':<12}{result.report}")
    if result.version is not None:
        apply = shlex.join(["gems", "predict", f"{result.name}/{result.version}", "NEW_DATA"])
        console.say(f"  {'model':<12}{result.name}, version {result.version} ({apply})")
