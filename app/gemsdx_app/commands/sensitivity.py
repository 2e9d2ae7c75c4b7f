"""`gems sensitivity`: what a study's performance depends on."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import gemsdx
from gemsdx_app import console
from gemsdx_app.data_options import FLAGS
from gemsdx_app.options import with_options
from gemsdx_app.study_options import EXTRAS, SETTINGS, overridden

_READING = {name: option for name, option in FLAGS.items() if name != "covariates"}
_SETTINGS = {name: option for name, option in SETTINGS.items() if name != "task"}


@with_options("given", {**_READING, **_SETTINGS, "gene_sets": EXTRAS["gene_sets"]})
def command(
    data: Annotated[
        list[str],
        typer.Argument(help="Expression tables with outcomes. Each is a cohort, unless pooled."),
    ],
    given: dict[str, Any],
    study: Annotated[
        str | None, typer.Option(metavar="FILE|PRESET", help="The study to examine.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ANALYSIS", help="Run only these, such as permutation."),
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="Searches for each plotted point.")] = 10,
    permutations: Annotated[
        int, typer.Option(metavar="N", help="Searches with shuffled outcomes.")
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
    from gemsdx.engine.cluster import chosen_executor
    from gemsdx.readers.describe import summary
    from gemsdx_registry import analyses, runs
    from gemsdx_registry.tracking import experiments

    base = gemsdx.Study() if study is None else gemsdx.Study.load(study)
    chosen = overridden(base, given, paths=True)
    options = {key: given[key] for key in _READING if key in given}
    table = gemsdx.read(data if len(data) > 1 else data[0], unlabelled="drop", **options)
    for line in summary(table):
        console.paragraph(line, err=json)
    # A store that cannot be written is better found before the searches than after them.
    experiments.writable()
    effort: dict[str, Any] = {"draws": draws, "permutations": permutations}
    with (
        chosen_executor(scheduler, threads) as executor,
        console.progress("Nested searches") as progress,
    ):
        found = gemsdx.sensitivity(
            table, chosen, only=only, executor=executor, progress=progress, **effort
        )

    for note in found.notes:
        console.warn(note)
    record = found.to_dict()
    # Shown first, so that the findings outlive a failure to log them.
    if not json:
        for analysis in record["analyses"].values():
            console.say(f"\n{analysis['title']}", bold=True)
            console.paragraph(analysis["sentence"], indent="  ")
    stored: dict[str, str] = {}
    try:
        stored["run_id"] = analyses.log_sensitivity(found, **effort)
        stored["report"] = str(runs.viewable(stored["run_id"], analyses.SENSITIVITY_PAGE))
    finally:
        if json:
            console.print_json(stored | record)
    if not json:
        console.say("\nStored", bold=True)
        console.say(f"  {'run':<8}{stored['run_id']}\n  {'plots':<8}{stored['report']}")
