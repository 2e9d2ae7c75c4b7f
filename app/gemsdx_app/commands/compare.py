"""`gems compare`: stored runs side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from gemsdx_app import console

if TYPE_CHECKING:
    from gemsdx.analyses.pairing import Contestant


def command(
    runs: Annotated[
        list[str], typer.Argument(help="Runs by id or name, or models such as NAME/2.")
    ],
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="accuracy or balanced-accuracy.")
    ] = "accuracy",
    permutations: Annotated[int, typer.Option(metavar="N", help="Random swaps.")] = 10_000,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the swaps.")] = 0,
    same_samples: Annotated[
        bool,
        typer.Option("--same-samples", help="Pair runs on the same samples with other values."),
    ] = False,
    json: console.Json = False,
) -> None:
    """Compare methods on one dataset or many, with a permutation test against the best."""
    from gemsdx.analyses.comparison import compare

    comparison = compare(
        [each for reference in runs for each in _contestants(reference)],
        metric=metric,
        permutations=permutations,
        seed=seed,
        same_samples=same_samples,
    )
    found = comparison.to_dict()
    if json:
        console.print_json(found)
        return
    summaries = ["mean", "pooled"] if len(found["datasets"]) > 1 else []
    console.table(
        ["method", *found["datasets"], *summaries, "p", "adjusted p"],
        [
            [row["method"], *row["scores"].values(), *(row[key] for key in summaries)]
            + [row[key] and f"{row[key]:.4f}" for key in ("p_value", "p_adjusted")]
            for row in found["methods"]
        ],
    )
    console.say()
    console.paragraph(comparison.sentence)


def _contestants(reference: str) -> list[Contestant]:
    from gemsdx.analyses.pairing import Contestant
    from gemsdx_registry import runs

    run = runs.load(reference)
    summary, predictions = run.summary, run.table("predictions")
    names = list(summary["by_classifier"])
    # A lone classifier's predictions are the run's own, which include its operating point.
    tables = run.table("by_classifier").groupby("classifier") if len(names) > 1 else None
    about = summary["study"], summary["data"].get("path"), summary["fingerprints"]
    return [
        Contestant(
            reference, name, *about, predictions if tables is None else tables.get_group(name)
        )
        for name in names
    ]
