"""The sensitivity suite: what a study's performance depends on."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from gemsdx.analyses.factors import ANALYSES, Bench, Finding
from gemsdx.analyses.trials import Context, Outcome, Trial, attempt
from gemsdx.analyses.variants import Case, unchanged
from gemsdx.data.dataset import Dataset
from gemsdx.engine.executors import Executor, Threads
from gemsdx.engine.nested import Progress
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, suggestion

MAX_DRAWS, MAX_PERMUTATIONS = 1000, 100_000


@dataclass(frozen=True, eq=False)
class Sensitivity:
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
                name: {"title": ANALYSES[name][0], **asdict(finding)}
                for name, finding in self.findings.items()
            },
        }

    def to_html(self) -> str:
        """One self-contained page, with a plot for each finding."""
        from gemsdx.report.sensitivity import render

        return render(self)


def sensitivity(
    data: Dataset,
    study: Study | None = None,
    *,
    only: Iterable[str] | str | None = None,
    draws: int = 10,
    permutations: int = 199,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sensitivity:
    """Repeat the whole nested search on disturbed data. Writes no file and logs nothing.

    Each point of a plot has `draws` searches, and `only` names the analyses to run. `progress` is
    called with the finished and the total number of searches.
    """
    names = _chosen(only)
    if not (2 <= draws <= MAX_DRAWS and 1 <= permutations <= MAX_PERMUTATIONS):
        raise GemsError(
            f"Ask for 2 to {MAX_DRAWS:,} draws and 1 to {MAX_PERMUTATIONS:,} permutations."
        )
    plan = Plan(data, study)
    # The study is resolved anew for each smaller cohort. Copies of a sample stay one patient even
    # when their values are replaced.
    case = Case(data.replace(groups=data.patients), (study or Study()).replace(task="estimate"))
    context, executor = Context(case, plan), executor or Threads(threads)

    (observed,) = executor(attempt, context, [Trial(unchanged)])
    if isinstance(observed, str):
        raise GemsError(observed)
    if plan.metric.name not in observed.metrics:
        raise GemsError(
            f"The metric '{plan.metric.name}' is undefined on these folds. Use another."
        )
    bench = Bench(plan, observed, draws, permutations)
    analyses = {name: ANALYSES[name][1](bench) for name in names}
    wanted: dict[str, Any] = {name: next(analysis) for name, analysis in analyses.items()}
    trials = list({t: None for levels in wanted.values() for ts in levels.values() for t in ts})

    done: dict[Trial, Outcome] = {}
    refused: list[str] = []
    with closing(executor(attempt, context, trials)) as outcomes:
        for number, (trial, outcome) in enumerate(zip(trials, outcomes, strict=True), 1):
            if isinstance(outcome, str):
                refused.append(outcome)
            else:
                done[trial] = outcome
            if progress is not None:
                progress(number, len(trials))
    findings: dict[str, Any] = {
        name: analyses[name].send({k: [done[t] for t in v if t in done] for k, v in levels.items()})
        for name, levels in wanted.items()
    }
    notes = sorted({note for outcome in (observed, *done.values()) for note in outcome.notes})
    if refused:
        notes.append(f"{len(refused)} searches were left out. The first, because: {refused[0]}")
    return Sensitivity(plan, observed.metrics, findings, len(done) + 1, notes)


def _chosen(only: Iterable[str] | str | None) -> list[str]:
    text = only if isinstance(only, str) else ",".join(only or ())
    names = [word.strip().lower().replace("_", "-") for word in text.split(",") if word.strip()]
    for name in names:
        if name not in ANALYSES:
            raise GemsError(f"There is no analysis '{name}'. {suggestion(name, ANALYSES)}")
    return [name for name in ANALYSES if name in names or not names]
