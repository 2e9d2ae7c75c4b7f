"""An external validation's report, and its contents for a paper."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from gemsdx.arrays import Floats
from gemsdx.errors import listed
from gemsdx.plain import plain
from gemsdx.report.outcomes import VIEWS, page_values
from gemsdx.report.outcomes.view import Evaluation, from_frame
from gemsdx.report.page import fill
from gemsdx.report.paper import Manuscript
from gemsdx.report.plots import metric_axis
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.charts import ACCENT, CONTRAST, Axis, Layer, Row
from gemsdx.report.plotting.plot import Plot
from gemsdx.version import __version__

# More dots than this add only bytes.
_DOTS = 1000


def files(
    evaluation: Evaluation,
    *,
    model: str,
    cohort: str,
    sentences: Sequence[str],
    cautions: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
    training: Mapping[str, Any],
    means: tuple[Floats, Floats],
) -> dict[str, str]:
    """The texts of `report.html` and `paper.json`.

    `rows` are the predictions, `training` is the summary of the model's run, and `means` are each
    input gene's in training and in this cohort.
    """
    view = VIEWS[evaluation.outcome]
    plots = dict(view.plots(evaluation)) | dict(_beside_training(evaluation, training, means))
    samples = from_frame(pd.DataFrame(rows))
    tested = f"{len(evaluation.rows):,} samples of the cohort {cohort}"
    methods = (
        f"The model {model} was applied unchanged to {tested}, with gemsdx {__version__}. "
        "Every sample counts in the metrics, whether or not it was called. The 95% intervals "
        "resample patients."
    )
    manuscript: Manuscript = {
        "title": f"{model} on {cohort}",
        "methods": methods,
        "results": list(sentences),
        "cautions": list(cautions),
        "plots": {name: plot.to_dict() for name, plot in plots.items()},
        "tables": {**dict(view.tables(evaluation)), "Samples": samples},
        "answers": {
            "4": f"An existing {view.kind} was tested on an external cohort.",
            "12a": f"All of the {tested} served for testing.",
            "12e": f"The metrics were {listed(evaluation.intervals, 30)}, with 95% intervals.",
            "12g": methods,
            "15": f"It gives {view.answer}.",
            "20c": "The figures gene_means and novelty set the measurements beside training's.",
            "21": " ".join([f"The test had {tested}.", *cautions]),
            "23a": " ".join(sentences),
        },
        "partial": ["4", "12e", "20c", "23a"],
    }
    page = fill(
        "gemsdx.report",
        "validation.html.jinja",
        **page_values(evaluation.outcome, evaluation, plots),
        model=model,
        cohort=cohort,
        sentences=sentences,
        cautions=cautions,
        samples=samples,
        methods=methods,
        today=datetime.now(UTC).date().isoformat(),
    )
    return {"report.html": page, "paper.json": json.dumps(plain(manuscript))}


def _beside_training(
    evaluation: Evaluation, training: Mapping[str, Any], means: tuple[Floats, Floats]
) -> Iterator[tuple[str, Plot]]:
    if expected := training.get("assessment", {}).get("intervals"):
        yield from _expected(evaluation, expected)
    yield "gene_means", _gene_means(*means)
    novelty = np.sort(np.maximum(evaluation.outer.novelty, 1e-3))
    shares, layers = (np.arange(len(novelty)) + 0.5) / len(novelty), []
    for own, colour, name in (
        (novelty <= 1, ACCENT, "Familiar"),
        (novelty > 1, CONTRAST, "Unfamiliar"),
    ):
        step = -(-len(novelty) // _DOTS)
        x, y = shares[own][::step], np.minimum(novelty[own][::step], 1e6)
        layers.append(Layer(mark="cloud", x=x, y=y, colour=colour, name=name, size=6))
    across = Axis(label="Samples, from the most familiar", percent=True, limits=(0, 1))
    up = Axis(label="Novelty", log=bool(novelty[-1] > 10))
    yield (
        "novelty",
        Plot(
            "How unlike training the samples are",
            "Nearly all samples like those of training lie under the limit. A sample above it is "
            "not called.",
            charts.curves(across, up, layers, level=("The limit", 1)),
        ),
    )


def _expected(evaluation: Evaluation, expected: Mapping[str, Any]) -> Iterator[tuple[str, Plot]]:
    if (metric := evaluation.headline) not in expected:
        return
    rows = [
        Row(label="Training run", interval=expected[metric], colour=charts.EDGE),
        Row(label="This cohort", interval=evaluation.intervals[metric]),
    ]
    baseline = evaluation.baseline["metrics"].get(metric)
    yield (
        "expected",
        Plot(
            "Performance beside the training run's estimate",
            "Lines are 95% intervals, and the dashed one is this cohort's baseline.",
            {"kind": "forest", "x": metric_axis(metric), "rows": rows, "reference": baseline},
        ),
    )


def _gene_means(training: Floats, cohort: Floats) -> Plot:
    both = np.array([training, cohort], float)
    both = both[:, np.isfinite(both).all(axis=0)]
    x, y = both[:, :: max(1, -(-both.shape[1] // _DOTS))]

    def axis(label: str, values: Floats) -> Axis:
        """Counts and intensities span orders of magnitude, and logarithms do not."""
        return {
            "label": label,
            "log": bool(len(values) and values.min() >= 0 and values.max() > 100),
        }

    across, up = axis("Mean in training", x), axis("Mean in this cohort", y)
    shown = ((x > 0) | (not across["log"])) & ((y > 0) | (not up["log"]))
    dots = Layer(mark="cloud", x=x[shown], y=y[shown], colour=ACCENT, size=8 if len(x) < 100 else 4)
    return Plot(
        "This cohort beside the training one",
        "Each dot is one of the model's genes. If the two were measured alike, the dots follow the "
        "dashed line of equal means. A shifted, bent or scattered cloud is another scale or "
        "platform.",
        charts.curves(across, up, [dots], diagonal=True),
    )
