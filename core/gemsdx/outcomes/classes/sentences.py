"""An assessment in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gemsdx.errors import listed
from gemsdx.outcomes.classes.binary import Binary
from gemsdx.outcomes.classes.covariates import Added
from gemsdx.trust.conformal import fewest_patients, large_enough

if TYPE_CHECKING:
    from gemsdx.outcomes.classes.assessment import Assessment


def sentences(assessment: Assessment) -> list[str]:
    """A line for each finding, the headline first."""
    if not assessment.result.folds:
        return ['A model was built, and its performance not estimated. Set task = "both" for that.']
    lines = list(_performance(assessment))
    if assessment.binary is not None:
        lines += _binary(assessment.binary, assessment.by_class)
    lines += _calls(assessment)
    if assessment.covariates is not None:
        lines.append(_added(assessment.covariates))
    return lines


def _performance(assessment: Assessment) -> Iterator[str]:
    accuracy, baseline = assessment.intervals["accuracy"], assessment.baseline
    majority = baseline["metrics"]["accuracy"]
    yield (
        f"Expect {accuracy.percent()} of new patients like these to be diagnosed correctly. "
        f"Always answering {baseline['class']} gets {majority:.1%}."
    )
    if accuracy.low <= majority:
        yield "This accuracy is not clearly better than always giving that answer."
    name = assessment.result.plan.metric.name
    if name != "accuracy" and name in assessment.intervals:
        value, low, high = assessment.intervals[name]
        yield f"The study's metric, {name}, is {value:.3f} (95% interval {low:.3f} to {high:.3f})."
    if assessment.missed:
        shares = (f"{name} ({share:.0%} found)" for name, share in assessment.missed.items())
        yield f"Mostly missed: {listed(shares, len(assessment.missed))}."


def _binary(binary: Binary, by_class: dict[str, dict[str, int]]) -> Iterator[str]:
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


def _calls(assessment: Assessment) -> Iterator[str]:
    calling, nominal = assessment.calling, assessment.result.study.coverage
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
        for name, own in assessment.by_class.items()
        if own["coverage"].high < nominal
    ]
    if short:
        yield (
            f"They held it clearly less often for {listed(short)}. A class needs "
            f"{large_enough(nominal)} patients to be covered on its own."
        )


def _added(added: Added) -> str:
    alone, both = added.accuracy["clinical"].value, added.accuracy["both"].value
    gain = added.accuracy["gain"]
    verdict = "add to them" if added.log_loss["gain"].low > 0 else "are not shown to add to them"
    return (
        f"The clinical columns ({listed(added.columns)}) alone get {alone:.1%} "
        f"right, and with the genes {both:.1%}: {100 * gain.value:+.1f} points "
        f"(95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f}). Judged by log-loss, the "
        f"genes {verdict}."
    )
