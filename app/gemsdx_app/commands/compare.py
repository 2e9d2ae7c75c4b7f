"""`gems compare`: stored runs side by side."""

from __future__ import annotations

from typing import Annotated

import typer

from gemsdx_app import console


def command(
    runs: Annotated[
        list[str], typer.Argument(help="Runs by id or name, or models such as NAME/2.")
    ],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Any metric. By default, the outcome's own.")
    ] = None,
    permutations: Annotated[int, typer.Option(metavar="N", help="Random swaps.")] = 10_000,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the swaps.")] = 0,
    same_samples: Annotated[
        bool,
        typer.Option("--same-samples", help="Pair runs on the same samples with other values."),
    ] = False,
    json: console.Json = False,
) -> None:
    """Compare methods on one dataset or many, with a permutation test against the best."""
    from gemsdx_registry import analyses

    comparison = analyses.compare(
        runs,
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
