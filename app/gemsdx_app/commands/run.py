"""`gems run`: tasks I to III."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gemsdx_app import console
from gemsdx_app.data_options import DataOptions, with_data_options

if TYPE_CHECKING:
    from gemsdx.engine.study import Study

_DESIGN = ("outer", "inner", "repeats")


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **more)


@with_data_options()
def command(
    data: Annotated[Path, typer.Argument(help="An expression table with diagnoses.")],
    data_options: DataOptions,
    study: Annotated[
        str | None, _option("FILE|PRESET", "What to try. The flags below override it.")
    ] = None,
    name: Annotated[
        str | None, _option("MODEL", "The model's name; by default the data file's.")
    ] = None,
    task: Annotated[
        str | None, _option("build|estimate|both", "Build a model, estimate one, or both.")
    ] = None,
    metric: Annotated[str | None, _option("NAME", "Chooses among configurations.")] = None,
    outer: Annotated[str | None, _option("N|loo|batch", "Folds of the outer loop.")] = None,
    inner: Annotated[int | None, _option("N", "Folds of the inner loop.")] = None,
    repeats: Annotated[int | None, _option("N", "Repeats, each with new folds.")] = None,
    seed: Annotated[int | None, _option("N", "One seed gives one result.")] = None,
    positive: Annotated[str | None, _option("CLASS", "Of two classes, the one to detect.")] = None,
    sensitivity: Annotated[
        float | None, _option("FRACTION", "The sensitivity to reach for the positive class.")
    ] = None,
    prevalence: Annotated[
        float | None, _option("FRACTION", "The positive class's share where the model is used.")
    ] = None,
    genes_of: Annotated[
        Path | None, _option("NEW_DATA", "Train only on genes that this table has too.")
    ] = None,
    site: Annotated[
        Path | None, _option("REFERENCE", "Build for the lab of these diagnosed samples.")
    ] = None,
    site_labels: Annotated[
        Path | None, _option("FILE", "The reference's diagnoses, if its table lacks them.")
    ] = None,
    site_merge_classes: Annotated[
        list[str] | None,
        _option("NEW=A,B", "Give the reference's classes a training class's name."),
    ] = None,
    gene_sets: Annotated[
        list[Path] | None,
        _option("GMT", "Gene sets to test for enrichment.", exists=True, dir_okay=False),
    ] = None,
    threads: Annotated[int | None, _option("N", "By default, one for each core.", min=1)] = None,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Search on a Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how many models would be built, and stop.")
    ] = False,
    json: console.Json = False,
) -> None:
    """Choose a model by nested cross-validation, estimate its performance and register it."""
    from gemsdx_registry.tracking import uploader

    settings = {
        "task": task,
        "metric": metric,
        "outer": int(outer) if outer and outer.strip().isdecimal() else outer,
        "inner": inner,
        "repeats": repeats,
        "seed": seed,
        "positive": positive,
        "sensitivity": sensitivity,
        "prevalence": prevalence,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    with nullcontext() if dry_run else uploader.waiting():
        import gemsdx
        from gemsdx.api import Request, default_name
        from gemsdx.readers.describe import flags
        from gemsdx_app import running, startup

        chosen = overridden(gemsdx.Study() if study is None else gemsdx.Study.load(study), given)
        table = gemsdx.read(data, unlabelled="drop", **data_options)
        name = default_name(table) if name is None else name
        sites = {"site": site, "site-labels": site_labels, "site-merge-classes": site_merge_classes}
        own = {"study": study, "name": name, **given, "genes-of": genes_of, "gene-sets": gene_sets}
        line = shlex.join(["gems", "run", str(data), *flags(table), *_words(own | sites)])
        request = Request(name, command=line, gene_sets=gene_sets)

        startup.import_sklearn()
        from gemsdx.engine.budget import check_memory
        from gemsdx.engine.cluster import chosen_executor
        from gemsdx_registry import platforms

        if site is None and (site_labels or site_merge_classes):
            raise gemsdx.GemsError("Name the reference samples' table with --site REFERENCE.")
        reference = site and platforms.read_reference(
            site, table, site_labels, site_merge_classes or ()
        )
        plan = platforms.plan(table, chosen, reference, genes_of)
        if scheduler is None:
            check_memory(plan, threads)
        running.announce(plan, request, json=json)
        if dry_run:
            running.show_plan(plan, json=json)
        else:
            with chosen_executor(scheduler, threads) as executor:
                running.perform(plan, request, executor, json=json)


def _words(options: dict[str, Any]) -> Iterator[str]:
    for flag, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            if each is not None:
                yield from (f"--{flag}", str(each))


def overridden(study: Study, settings: dict[str, Any]) -> Study:
    """The study with some settings replaced. Inner folds that followed the outer ones still do."""
    design = study.design.model_dump()
    if "outer" in settings and design["outer"] == design["inner"] + 1:
        del design["inner"]
    design |= {key: settings[key] for key in _DESIGN if key in settings}
    return study.replace(design=design, **{k: v for k, v in settings.items() if k not in _DESIGN})
