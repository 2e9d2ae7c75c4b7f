"""`gems run`: tasks I to III."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Annotated, Any

import typer

import gemsdx
from gemsdx.api import Request, default_name
from gemsdx_app import console, running, stages
from gemsdx_app.data_options import FLAGS
from gemsdx_app.options import with_options
from gemsdx_app.study_options import EXTRAS, SETTINGS, command_line, make_plan, overridden


@with_options("given", {**FLAGS, **SETTINGS, **EXTRAS})
def command(
    data: Annotated[
        list[str],
        typer.Argument(help="Expression tables with outcomes. Each is a cohort, unless pooled."),
    ],
    given: dict[str, Any],
    study: Annotated[
        str | None, typer.Option(metavar="FILE|PRESET", help="What to try. Flags override it.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model's name; by default the file's.")
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What tells this run from others.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on a Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how many models would be built, and stop.")
    ] = False,
    json: console.Json = False,
) -> None:
    """Choose a model by nested cross-validation, estimate its performance and register it."""
    from gemsdx_registry.tracking import uploader

    with nullcontext() if dry_run else uploader.waiting():
        base = gemsdx.Study() if study is None else gemsdx.Study.load(study)
        with console.progress(stages.READING):
            chosen = overridden(base, given, paths=True)
            options = {key: given[key] for key in FLAGS if key in given}
            table = gemsdx.read(data if len(data) > 1 else data[0], unlabelled="drop", **options)
            plan = make_plan(table, chosen, given)

        from gemsdx.engine.budget import check_memory
        from gemsdx.engine.cluster import chosen_executor

        name = default_name(table) if name is None else name
        line = command_line(table, given | {"study": study, "name": name})
        request = Request(name, command=line, gene_sets=given.get("gene_sets"), note=note)
        if scheduler is None:
            check_memory(plan, threads)
        running.announce(plan, request, json=json)
        if dry_run:
            running.show_plan(plan, json=json)
        else:
            with chosen_executor(scheduler, threads) as executor:
                running.perform(plan, request, executor, json=json)
