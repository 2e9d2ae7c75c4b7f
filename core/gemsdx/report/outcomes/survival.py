"""How a prognosis is shown."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.report.outcomes.view import Evaluation, Table, Tile, View, tiles_of, with_ends
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.charts import ACCENT, COLOURS, CONTRAST, Axis, Layer
from gemsdx.report.plotting.plot import Plot

_GROUP_COLOURS = {"low": ACCENT, "high": CONTRAST}
_BETWEEN = "#7a6fb0"


class Survival(View):
    kind = "prognostic model"
    main = ("kaplan_meier", "calibration")
    answer = (
        "a risk (higher is sooner), a risk group, the chance of being event-free at set times, "
        "and a status. Act only on 'called'; 'unfamiliar' is a no-call"
    )

    def described(self, data: Dataset) -> str:
        events = np.count_nonzero(np.asarray(data.events))
        return f"{events:,} events and {len(data.X) - events:,} censored times"

    def purpose(self, data: Dataset) -> str:
        event = data.provenance.event
        return "predicts how soon " + (
            f"the event in '{event}' comes" if event else "an event comes"
        )

    def tiles(self, evaluation: Evaluation) -> Iterator[Tile]:
        titles = {"c_index": "Concordance", "time_auc": "AUC over time", "brier": "Brier score"}
        yield from tiles_of(evaluation.intervals, **titles)
        if evaluation.hazard_ratio:
            yield Tile("Hazard ratio", evaluation.hazard_ratio["ratio"], False)
        yield Tile("Samples called", evaluation.calling["called"], True)

    def plots(self, evaluation: Evaluation) -> Iterator[tuple[str, Plot]]:
        if evaluation.groups:
            yield "kaplan_meier", _kaplan_meier(evaluation)
        if evaluation.calibration:
            yield "calibration", _calibration(evaluation)

    def tables(self, evaluation: Evaluation) -> Iterator[tuple[str, Table]]:
        yield from super().tables(evaluation)
        groups = [[name, own["patients"], own["events"]] for name, own in evaluation.groups.items()]
        yield "Risk groups", [["risk group", "patients", "events"], *groups]
        if ratio := evaluation.hazard_ratio:
            header = [*with_ends("hazard ratio"), "p", "method"]
            yield "Hazard ratio", [header, [*ratio["ratio"], ratio["p"], ratio["method"]]]
        rows = [
            [own["time"], name, *interval, own["baseline"].get(name)]
            for own in evaluation.by_horizon
            for name, interval in own["intervals"].items()
        ]
        yield "By time", [["time", "metric", *with_ends("estimate"), "baseline"], *rows]


def _kaplan_meier(evaluation: Evaluation) -> Plot:
    layers = []
    for name, own in evaluation.groups.items():
        colour, times = _GROUP_COLOURS.get(name, _BETWEEN), np.array(own["time"])
        free = np.array(own["event_free"])
        curve = Layer(
            mark="steps", x=times, y=free, low=own["low"], high=own["high"], colour=colour
        )
        layers.append(curve | {"name": f"{name.capitalize()} risk"})
        heights = free[times.searchsorted(own["censored"], "right") - 1]
        layers.append(Layer(mark="crosses", x=own["censored"], y=heights, colour=colour))
    end = max(own["time"][-1] for own in evaluation.groups.values()) or 1
    x = Axis(label="Time", limits=(0, 1.02 * end))
    y = Axis(label="Event-free", percent=True, limits=(0, 1.02))
    at_risk = {name.capitalize(): own["times"] for name, own in evaluation.groups.items()}
    return Plot(
        "Kaplan-Meier curves of the risk groups",
        "Each patient was put in a group by a model, and by cutoffs, that never saw that patient. "
        "Bands are 95% intervals, and strokes mark censored times.",
        charts.curves(x, y, layers, at_risk=at_risk, height=250),
    )


def _calibration(evaluation: Evaluation) -> Plot:
    layers = []
    for own, colour in zip(evaluation.calibration, COLOURS, strict=False):
        line = Layer(mark="thin", x=own["predicted"], y=own["observed"], colour=colour)
        ends = Layer(**line | {"mark": "dots"}, low=own["low"], high=own["high"])
        layers += [line, ends | {"name": f"At time {own['time']:,g}"}]
    x = Axis(label="Predicted chance of being event-free", percent=True, limits=(0, 1.005))
    return Plot(
        "Calibration",
        "Patients are grouped by their predicted chance. The observed share is each group's "
        "Kaplan-Meier estimate, with its 95% interval. On the diagonal, the chances come true.",
        charts.curves(x, x | {"label": "Observed"}, layers, diagonal=True),
    )
