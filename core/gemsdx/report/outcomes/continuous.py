"""How a predicted number is shown."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.report.outcomes.view import Evaluation, Tile, View, tiles_of
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.charts import ACCENT, CONTRAST, Axis, Layer
from gemsdx.report.plotting.labels import fixed
from gemsdx.report.plotting.plot import Plot


class Continuous(View):
    kind = "prediction model"
    main = ("predicted",)
    answer = (
        "a prediction, the low and the high end of its interval, and a status. Act only on "
        "'called'; 'unfamiliar' is a no-call"
    )

    def described(self, data: Dataset) -> str:
        values = np.asarray(data.y, float)
        return f"values with a mean of {fixed(values.mean())} (SD {fixed(values.std(ddof=1))})"

    def purpose(self, data: Dataset) -> str:
        target = data.provenance.target
        return f"predicts '{target}'" if target else "predicts a number"

    def tiles(self, evaluation: Evaluation) -> Iterator[Tile]:
        titles = {"r2": "R²", "correlation": "Correlation", "mae": "Mean absolute error"}
        yield from tiles_of(evaluation.intervals, **titles)
        yield Tile("Inside their interval", evaluation.calling["coverage"], True)
        yield Tile("Samples called", evaluation.calling["called"], True)

    def plots(self, evaluation: Evaluation) -> Iterator[tuple[str, Plot]]:
        # The first repeat, so that each sample is one dot.
        first = np.unique(evaluation.rows, return_index=True)[1]
        outer, truth = evaluation.outer, evaluation.truth[first]
        said, inside = (
            outer.prediction[first],
            (outer.low[first] <= truth) & (truth <= outer.high[first]),
        )
        groups = (inside, ACCENT, "Inside its interval"), (~inside, CONTRAST, "Outside")

        def dots(y: np.ndarray) -> list[Layer]:
            size = 7 if len(first) < 300 else 4.6
            return [
                Layer(mark="cloud", x=said[own], y=y[own], colour=colour, name=name, size=size)
                for own, colour, name in groups
            ]

        low, high = min(said.min(), truth.min()), max(said.max(), truth.max())
        margin = 0.04 * (high - low) or 1
        x = Axis(label="Predicted", limits=(low - margin, high + margin))
        yield (
            "predicted",
            Plot(
                "Observed against predicted",
                "Each dot is a sample, predicted by a model that never saw it. A perfect model "
                "would put them all on the diagonal.",
                charts.curves(x, x | {"label": "Observed"}, dots(truth), diagonal=True),
            ),
        )
        errors = Axis(label="Observed less predicted")
        yield (
            "residuals",
            Plot(
                "Errors against predictions",
                "The dots should form an even band around zero. If it fans out or bends, the "
                "intervals are too wide for some patients and too narrow for others: try the "
                "logarithm of the outcome.",
                charts.curves(
                    {"label": "Predicted"}, errors, dots(truth - said), level=("No error", 0)
                ),
            ),
        )
