"""How a diagnosis is shown."""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt

import numpy as np

from gemsdx.data.dataset import Dataset
from gemsdx.errors import listed
from gemsdx.report.outcomes.view import (
    UNDEFINED,
    Evaluation,
    Table,
    Tile,
    View,
    first_repeat,
    from_frame,
    tiles_of,
    with_ends,
)
from gemsdx.report.page import probability
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.charts import ACCENT, COLOURS, CONTRAST, FAINT, INK, Axis, Layer, Row
from gemsdx.report.plotting.labels import abbreviated
from gemsdx.report.plotting.plot import Plot
from gemsdx.trust.intervals import Interval

# Fewer samples than this put a point of the calibration curve almost anywhere.
_STEADY_BIN = 10
_WORST_CURVES = 4


class Classes(View):
    kind = "diagnostic model"
    main = ("confusion", "roc")
    answer = (
        "a prediction, probabilities, the plausible diagnoses and a status. Act only on 'called'; "
        "'ambiguous' and 'unfamiliar' are no-calls. A diagnosis that it never saw may still be "
        "given one of its own"
    )

    def described(self, data: Dataset) -> str:
        sizes = zip(data.classes.tolist(), np.bincount(data.codes).tolist(), strict=True)
        return f"{len(data.classes)} classes: {listed((f'{k} ({n:,})' for k, n in sizes), 40)}"

    def purpose(self, data: Dataset) -> str:
        return f"tells apart {listed(data.classes, 40)}"

    def details(self, evaluation: Evaluation) -> Iterator[str]:
        by_class = evaluation.by_class.items()
        found = (
            f"{k} {own['sensitivity'].value:.0%}" for k, own in by_class if "sensitivity" in own
        )
        yield f"Sensitivity by class: {listed(found, 40)}."

    def tiles(self, evaluation: Evaluation) -> Iterator[Tile]:
        intervals, calling = evaluation.intervals, evaluation.calling
        yield from tiles_of(intervals, **{evaluation.headline: evaluation.headline.capitalize()})
        if evaluation.binary:
            for name in ("sensitivity", "specificity"):
                yield Tile(name.title(), evaluation.binary.metrics.get(name, UNDEFINED), True)
        elif evaluation.headline != "balanced-accuracy":
            yield from tiles_of(intervals, balanced_accuracy="Balanced accuracy")
        yield Tile("Samples called", calling["called"], True)
        yield Tile("Right when called", calling["accuracy_called"], True)
        yield from tiles_of(intervals, auc="AUC")

    def plots(self, evaluation: Evaluation) -> Iterator[tuple[str, Plot]]:
        yield "confusion", _confusion(evaluation)
        yield "by_class", _by_class(evaluation)
        if evaluation.roc:
            yield "roc", _roc(evaluation)
        yield "calibration", _calibration(evaluation)
        if evaluation.decision_curve:
            yield "decision_curve", _decision_curve(evaluation)

    def samples(self, assessment: Evaluation, data: Dataset) -> Iterator[tuple[str, Table]]:
        calls, first = assessment.calls, first_repeat(assessment, data)
        chances = [f"p_{name}" for name in assessment.classes]
        stated = map(
            probability, (row[f"p_{row['prediction']}"] for row in first.to_dict("records"))
        )
        first = first.drop(columns=chances).astype({"truth": str, "prediction": str})
        first.insert(list(first).index("status"), "probability", list(stated))
        hits = (calls["truth"] == calls["prediction"]).groupby(calls["sample"]).sum()
        right, repeats = first["sample"].map(hits), calls["repeat"].max() + 1
        title = "Misclassified"
        if repeats > 1:
            first["repeats right"], title = (
                right.astype(str) + f" of {repeats}",
                f"{title} in some repeat",
            )
        yield title, from_frame(first[right < repeats])
        yield "Predicted correctly", from_frame(first[right == repeats])

    def tables(self, evaluation: Evaluation) -> Iterator[tuple[str, Table]]:
        yield from super().tables(evaluation)
        if binary := evaluation.binary:
            about = [binary.positive, binary.prevalence]
            rows = [[name, *own, *about] for name, own in binary.metrics.items()]
            yield (
                "Positive class",
                [["metric", *with_ends("estimate"), "class", "prevalence"], *rows],
            )
        first = next(iter(evaluation.by_class.values()))
        metrics = [name for name, value in first.items() if isinstance(value, Interval)]
        rows = [
            [name, own["patients"], *(end for metric in metrics for end in own[metric])]
            for name, own in evaluation.by_class.items()
        ]
        yield (
            "By class",
            [["class", "patients", *(h for m in metrics for h in with_ends(m))], *rows],
        )
        counts = zip(evaluation.classes, _counts(evaluation), strict=True)
        header = ["true class", *(f"predicted {name}" for name in evaluation.classes)]
        yield "Confusion", [header, *([name, *row] for name, row in counts)]


def _share(label: str) -> Axis:
    return {"label": label, "percent": True, "limits": (-0.005, 1.005)}


def _counts(evaluation: Evaluation) -> list[list[int]]:
    """The confusion matrix, summed over the repeats."""
    return list(np.rint(evaluation.confusion * len(evaluation.repeats)).astype(int).tolist())


def _confusion(evaluation: Evaluation) -> Plot:
    repeats = len(evaluation.repeats)
    times = f", once in each of the {repeats} repeats" if repeats > 1 else ""
    return Plot(
        "Confusion matrix",
        f"Each sample was predicted by a model that never saw it{times}. Samples that were not "
        "called count too.",
        {"kind": "confusion", "classes": evaluation.classes, "counts": _counts(evaluation)},
    )


def _by_class(evaluation: Evaluation) -> Plot:
    rows: list[Row] = []
    for metric in ("sensitivity", "specificity"):
        rows.append({"label": metric.title()})
        for name, own in evaluation.by_class.items():
            colour = CONTRAST if name in evaluation.missed else ACCENT
            rows.append({"label": name, "interval": own.get(metric, UNDEFINED), "colour": colour})
    missed = " Orange classes are mostly missed." if evaluation.missed else ""
    return Plot(
        "Sensitivity and specificity by class",
        f"The lines are 95% intervals.{missed}",
        {"kind": "forest", "x": {"label": "", "percent": True}, "rows": rows},
    )


def _roc(evaluation: Evaluation) -> Plot:
    curves, binary = evaluation.roc, len(evaluation.classes) == 2
    named = list(curves)
    if binary:
        # One class's curve is the mirror of the other's.
        named = [evaluation.decision_curve.get("class", named[0])]
        curves = {named[0]: curves[named[0]]}
    elif len(curves) > len(COLOURS):
        named.sort(key=lambda name: np.trapezoid(curves[name]["true"], curves[name]["false"]))
        named = named[:_WORST_CURVES]
    others = [own for name, own in curves.items() if name not in named]
    layers = [Layer(mark="thin", x=own["false"], y=own["true"], colour=FAINT) for own in others]
    if others:
        layers[0]["name"] = f"{len(others)} classes with larger areas"
    for name, colour in zip(named, COLOURS, strict=False):
        layer = Layer(mark="line", x=curves[name]["false"], y=curves[name]["true"], colour=colour)
        layers.append(layer if binary else layer | {"name": name})
    label, which = "Sensitivity", "Each class stands against the rest."
    if binary:
        own = evaluation.by_class[named[0]]
        found, spared = (own.get(name, UNDEFINED).value for name in ("sensitivity", "specificity"))
        layers.append({"mark": "dots", "x": [1 - spared], "y": [found], "colour": INK, "size": 11})
        label += f" for {abbreviated(evaluation.classes)[evaluation.classes.index(named[0])]}"
        which = "The dot marks the threshold in use."
    if evaluation.search is not None:
        which += (
            " The curves pool the probabilities of all folds. The AUC compares only samples that "
            "one model scored, so it can differ from their areas."
        )
    return Plot(
        "ROC curves",
        which,
        charts.curves(_share("1 - specificity"), _share(label), layers, diagonal=True),
    )


def _calibration(evaluation: Evaluation) -> Plot:
    bins = evaluation.calibration["curve"]
    steady, most = [b for b in bins if b["samples"] >= _STEADY_BIN], max(b["samples"] for b in bins)
    x, y = ([b[key] for b in steady] for key in ("probability", "observed"))
    layers = [Layer(mark="line", x=x, y=y, colour=ACCENT)]
    layers += [
        Layer(
            mark="dots" if b in steady else "hollow",
            x=[b["probability"]],
            y=[b["observed"]],
            colour=ACCENT,
            size=5 + 14 * sqrt(b["samples"] / most),
        )
        for b in bins
    ]
    stated = _share("Probability of the most probable class")
    return Plot(
        "Calibration",
        "On the diagonal, a stated probability comes true as often as it says. Larger dots hold "
        f"more samples, and hollow ones fewer than {_STEADY_BIN}. The mean gap is "
        f"{100 * evaluation.calibration['error']:.1f} points.",
        charts.curves(stated, _share("Share right"), layers, diagonal=True),
    )


def _decision_curve(evaluation: Evaluation) -> Plot:
    curve = evaluation.decision_curve
    x, top = curve["threshold"], max(*curve["model"], *curve["all"], 0.01)
    layers = [
        Layer(mark="line", x=x, y=curve["model"], colour=ACCENT, name="The model"),
        Layer(mark="thin", x=x, y=curve["all"], colour=CONTRAST, name="Treat all"),
    ]
    benefit = Axis(label="Net benefit", limits=(-0.15 * top, 1.1 * top))
    return Plot(
        "Decision curve",
        f"Suppose that a patient is treated once the probability of {curve['class']} passes a "
        "threshold. Net benefit is the share who are treated rightly, less those treated in vain "
        "weighted by the threshold's odds. The model helps where its curve is the highest.",
        charts.curves(_share("Threshold"), benefit, layers, level=("Treat none", 0), height=230),
    )
