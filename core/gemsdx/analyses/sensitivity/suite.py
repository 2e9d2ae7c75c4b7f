"""The sensitivity suite: what a study's performance depends on."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from gemsdx.analyses.findings import Findings
from gemsdx.analyses.sensitivity.factors import ANALYSES, Finding, Reference
from gemsdx.analyses.sensitivity.reruns import Original, Performance, Rerun, search_again
from gemsdx.analyses.sensitivity.variants import Inputs
from gemsdx.data.dataset import Dataset
from gemsdx.engine.executors import Executor
from gemsdx.engine.nested import Progress, carry_out
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed, setting, suggestion

MAX_DRAWS, MAX_PERMUTATIONS = 1000, 100_000


@dataclass(frozen=True, eq=False)
class Suite:
    """The `findings` by name, beside the undisturbed study's `metrics`.

    `notes` tell of the searches that failed or warned.
    """

    plan: Plan
    metrics: dict[str, float]
    findings: dict[str, Finding]
    searches: int
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Every sentence and every value behind the plots."""
        return {
            "metric": self.plan.metric.name,
            "metrics": self.metrics,
            "searches": self.searches,
            "notes": self.notes,
            "analyses": {
                name: {"title": ANALYSES[name].title, **asdict(finding)}
                for name, finding in self.findings.items()
            },
        }


def choose(
    data: Dataset, only: Iterable[str] | str | None, draws: int, permutations: int
) -> list[str]:
    """The analyses to run. It refuses, before any search, what cannot be done."""
    if not 2 <= draws <= MAX_DRAWS:
        raise GemsError(f"Ask for 2 to {MAX_DRAWS:,} with {setting('draws')}.")
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise GemsError(f"Ask for 1 to {MAX_PERMUTATIONS:,} with {setting('permutations')}.")
    possible = [
        name
        for name, factor in ANALYSES.items()
        if data.outcome == "classes" or not factor.needs_classes
    ]
    text = only if isinstance(only, str) else ",".join(only or ())
    names = [word.strip().lower().replace("_", "-") for word in text.split(",") if word.strip()]
    for name in names:
        if name not in ANALYSES:
            raise GemsError(f"There is no analysis '{name}'. {suggestion(name, possible)}")
        if name not in possible:
            raise GemsError(
                f"The analysis '{name}' is about classes, and this outcome is {data.outcome}. "
                f"With {setting('only')}, choose from: {listed(possible)}."
            )
    return [name for name in possible if name in names or not names]


def run_suite(
    data: Dataset,
    study: Study | None,
    names: list[str],
    draws: int,
    permutations: int,
    executor: Executor,
    progress: Progress | None,
) -> Suite:
    """Gather the reruns that the analyses ask for, run them as one batch, and hand them back."""
    # The study is resolved anew for each smaller cohort. Copies of a sample stay one patient even
    # when their values are replaced.
    study = (study or Study()).replace(task="estimate")
    inputs = Inputs(data.replace(groups=data.patients), study)
    plan = Plan(data, study)
    search = Findings(carry_out(plan, executor), executor)
    if plan.metric.name not in search.metrics:
        raise GemsError(
            f"The metric '{plan.metric.name}' is undefined on these folds. Choose another with "
            f"{setting('metric')}."
        )
    observed, assessment = Performance.of(search), search.assessment
    baseline, has_signal = assessment.baseline["metrics"], assessment.better_than_chance
    reference = Reference(plan, observed, baseline, has_signal, draws, permutations)
    analyses = {name: ANALYSES[name].analysis(reference) for name in names}
    wanted: dict[str, Any] = {name: next(analysis) for name, analysis in analyses.items()}
    reruns = list({r: None for levels in wanted.values() for rs in levels.values() for r in rs})

    done: dict[Rerun, Performance] = {}
    refused: list[str] = []
    with closing(executor(search_again, Original(inputs, plan), reruns)) as results:
        for number, (rerun, result) in enumerate(zip(reruns, results, strict=True), 1):
            if isinstance(result, str):
                refused.append(result)
            else:
                done[rerun] = result
            if progress is not None:
                progress(number, len(reruns))
    findings: dict[str, Any] = {
        name: analyses[name].send({k: [done[r] for r in v if r in done] for k, v in levels.items()})
        for name, levels in wanted.items()
    }
    notes = sorted({note for result in (observed, *done.values()) for note in result.notes})
    if refused:
        notes.append(f"{len(refused)} searches were left out. The first, because: {refused[0]}")
    return Suite(plan, observed.metrics, findings, len(done) + 1, notes)
