"""`gems sensitivity`: what a study's performance depends on."""

from __future__ import annotations

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gemsdx_app import console
from gemsdx_app.commands.run import overridden
from gemsdx_app.data_options import DataOptions, with_data_options

if TYPE_CHECKING:
    from gemsdx.analyses.suite import Sensitivity

_PAGE = "sensitivity.html"


@with_data_options("covariates")
def command(
    data: Annotated[Path, typer.Argument(help="An expression table with diagnoses.")],
    data_options: DataOptions,
    study: Annotated[
        str | None, typer.Option(metavar="FILE|PRESET", help="The study to examine.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Chooses and judges.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="One seed, one result.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ANALYSIS", help="Run only these, such as permutation."),
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="Searches for each plotted point.")] = 10,
    permutations: Annotated[
        int, typer.Option(metavar="N", help="Searches with shuffled diagnoses.")
    ] = 199,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask scheduler's workers.")
    ] = None,
    json: console.Json = False,
) -> None:
    """Test a study against chance, and see what its performance depends on."""
    import gemsdx
    from gemsdx.engine.cluster import chosen_executor
    from gemsdx.readers.describe import summary
    from gemsdx_registry import runs
    from gemsdx_registry.tracking import workspace

    given = {
        key: value for key, value in {"metric": metric, "seed": seed}.items() if value is not None
    }
    chosen = overridden(gemsdx.Study() if study is None else gemsdx.Study.load(study), given)
    table = gemsdx.read(data, unlabelled="drop", **data_options)
    for line in summary(table):
        console.paragraph(line, err=json)
    # A store that cannot be reached is better found before the searches than after them.
    with workspace.reaching():
        workspace.experiment_id()
    with (
        chosen_executor(scheduler, threads) as executor,
        console.progress("Nested searches") as progress,
    ):
        found = gemsdx.sensitivity(
            table,
            chosen,
            only=only,
            draws=draws,
            permutations=permutations,
            executor=executor,
            progress=progress,
        )

    for note in found.notes:
        console.warn(note)
    record = found.to_dict()
    # Shown first, so that the findings outlive a failure to log them.
    for analysis in () if json else record["analyses"].values():
        console.say(f"\n{analysis['title']}", bold=True)
        console.paragraph(analysis["sentence"], indent="  ")
    stored: dict[str, str] = {}
    try:
        stored["run_id"] = _log(found, {"draws": draws, "permutations": permutations})
        stored["report"] = str(runs.viewable(stored["run_id"], _PAGE))
    finally:
        if json:
            console.print_json(stored | record)
    if not json:
        console.say("\nStored", bold=True)
        console.say(f"  {'run':<8}{stored['run_id']}\n  {'plots':<8}{stored['report']}")


def _log(found: Sensitivity, settings: dict[str, int]) -> str:
    from gemsdx.api import default_name
    from gemsdx_registry import runs
    from gemsdx_registry.tracking import record

    data, study = found.plan.data, found.plan.study
    about = {"data": data.source.get("path"), "data.digest": data.digest}
    figures = {
        f"{name}.{key}": value
        for name, finding in found.findings.items()
        for key, value in finding.figures.items()
    }
    return runs.log_analysis(
        f"{default_name(data)}-sensitivity",
        "sensitivity",
        params={**about, "metric": study.metric, "seed": study.seed, **settings},
        metrics=found.metrics | figures,
        files={
            _PAGE: found.to_html(),
            "sensitivity.json": dumps(record.plain(found.to_dict()), indent=1),
            record.STUDY: study.to_toml(),
        },
    )
