"""The figures of diagnoses in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gemsdx.engine.study import Study
from gemsdx.errors import listed
from gemsdx.outcomes.classes.binary import Binary
from gemsdx.outcomes.classes.plausible import large_enough
from gemsdx.trust.conformal import fewest_patients
from gemsdx.trust.intervals import Interval

ByClass = dict[str, dict[str, Any]]


def of_positive(binary: Binary, by_class: ByClass) -> Iterator[str]:
    """The figures of a positive class."""

    def stated(**words: str) -> str:
        known = [(word, binary.metrics.get(name.replace("_", "-"))) for name, word in words.items()]
        return ", ".join(
            f"{word} is {value.percent() if value else 'undefined'}" for word, value in known
        )

    aim = "" if binary.target is None else f", with the threshold set to find {binary.target:.0%}"
    rates = stated(sensitivity="sensitivity", specificity="specificity")
    yield f"For {binary.positive}{aim}: {rates}."
    values = stated(ppv="PPV", npv="NPV", pr_auc="PR-AUC")
    yield f"At a prevalence of {100 * binary.prevalence:.3g}%: {values}."
    if binary.target is not None and binary.positive in by_class:
        needed = fewest_patients(binary.target)
        if by_class[binary.positive]["patients"] <= needed:
            yield f"Promising that sensitivity takes over {needed} {binary.positive} patients."


def of_calls(calling: dict[str, Interval], by_class: ByClass, nominal: float) -> Iterator[str]:
    """How many samples were called, and how often the plausible diagnoses held the truth."""
    called, right = calling["called"].value, calling["accuracy_called"]
    made = f"{called:.0%} of samples were called, and {right.percent()} of those calls were right"
    yield (
        f"{made if called else 'No sample was called'}; {calling['ambiguous'].value:.0%} were "
        f"ambiguous and {calling['unfamiliar'].value:.0%} unfamiliar."
    )
    yield (
        f"The plausible diagnoses held the true one for {calling['coverage'].value:.1%} of samples "
        f"(the aim is {nominal:.0%}), and numbered {calling['set_size'].value:.1f} on average."
    )
    short = [
        f"{name} ({own['coverage'].value:.0%})"
        for name, own in by_class.items()
        if own["coverage"].high < nominal
    ]
    if short:
        yield (
            f"They held it clearly less often for {listed(short)}. A class needs "
            f"{large_enough(nominal)} patients to be covered on its own."
        )


def of_methods(study: Study) -> Iterator[str]:
    """How probabilities and calls were made."""
    yield (
        "Scores were turned into probabilities by a softmax with one temperature, fitted on "
        "held-out scores of the training samples."
    )
    if study.prevalence is not None:
        yield (
            f"The probabilities of {study.positive} were moved to a prevalence of "
            f"{100 * study.prevalence:.3g}% by Platt's scaling and Bayes's rule."
        )
    if study.sensitivity is not None:
        yield (
            f"The threshold for {study.positive} was set on those scores, to find "
            f"{study.sensitivity:.0%} of new cases."
        )
    yield (
        f"A sample was called if its conformal set, built to hold the true diagnosis for "
        f"{study.coverage:.0%} of patients, held one diagnosis."
    )
