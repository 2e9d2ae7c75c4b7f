"""A result's plots, each drawn when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gemsdx.analyses.panel import sizes_for
from gemsdx.arrays import Bools, Floats
from gemsdx.errors import suggestion
from gemsdx.report import charts, rivals
from gemsdx.report.genes import top_genes
from gemsdx.report.svg import ACCENT, COLOURS, INK, Plot, shortened
from gemsdx.result import Result
from gemsdx.trust.intervals import Interval

# Beyond this, a heat map's samples would be thinner than can be printed.
HEAT_MAP_SAMPLES = 400
# Fewer samples than this put a point of the calibration curve almost anywhere.
STEADY_BIN = 10
_WORST_CURVES, _OTHER_CURVES = 4, "#b7c3c9"
_UNDEFINED = Interval(np.nan, np.nan, np.nan)


def _confusion(result: Result) -> Plot:
    counts = np.sum([each.confusion[0] for each in result.outer], axis=0)
    return charts.confusion(counts, result.assessment.classes)


def _by_class(result: Result) -> Plot:
    assessment = result.assessment
    labels = {name: f"{name} ({own['patients']:,})" for name, own in assessment.by_class.items()}
    columns = {
        metric.title(): {
            labels[name]: own.get(metric, _UNDEFINED) for name, own in assessment.by_class.items()
        }
        for metric in ("sensitivity", "specificity")
    }
    missed = [labels[name] for name in assessment.missed]
    return charts.intervals(columns, "Sensitivity and specificity by class", missed)


def roc_points(chance: Floats, cases: Bools) -> Floats:
    """The corners of an ROC curve, as false and true positive rates."""
    order = np.argsort(-chance, kind="stable")
    ends = np.append(np.diff(chance[order]) != 0, True)
    counts = np.cumsum([~cases[order], cases[order]], axis=1).T[ends]
    counts = np.vstack([[0, 0], counts])
    steps = np.diff(counts, axis=0)
    turns = steps[:-1, 0] * steps[1:, 1] != steps[:-1, 1] * steps[1:, 0]
    rates: Floats = counts[np.concatenate([[True], turns, [True]])] / counts[-1]
    return rates


def _roc(result: Result) -> Plot:
    assessment = result.assessment
    chances = np.concatenate([each.probabilities[0] for each in result.outer])
    truth, names = np.concatenate([each.truth for each in result.outer]), assessment.classes
    shown = np.unique(truth).tolist()
    if len(names) == 2:
        positive = assessment.binary and assessment.binary.positive
        shown = [names.index(positive) if positive else int(np.bincount(truth).argmin())]
    curves = {names[c]: roc_points(chances[:, c], truth == c) for c in shown}
    named = list(curves)
    if len(curves) > len(COLOURS):
        areas = {name: np.trapezoid(xy[:, 1], xy[:, 0]) for name, xy in curves.items()}
        named = sorted(curves, key=areas.__getitem__)[:_WORST_CURVES]
    colours, others = dict(zip(named, COLOURS, strict=False)), len(curves) - len(named)
    legend = [
        *colours.items(),
        *[(f"{others} classes with larger areas", _OTHER_CURVES)] * (others > 0),
    ]
    found = f" for {shortened(named[0])}" if len(names) == 2 else ""
    axes = charts.square("1 - specificity", f"Sensitivity{found}", () if found else legend)
    for name in sorted(curves, key=colours.__contains__):
        # Corners closer than a pixel add only bytes.
        points = dict.fromkeys(map(tuple, (np.round(curves[name] * 600) / 600).tolist()))
        axes.curve(points, colours.get(name, _OTHER_CURVES), stroke_width=1 + (name in colours))
    if len(names) == 2:
        own = assessment.by_class[named[0]]
        x, y = axes.x(1 - own["specificity"].value), axes.y(own["sensitivity"].value)
        axes.dot(x, y, 5.0, INK, stroke="#fff")
    return axes.finish("ROC curves")


def _calibration(result: Result) -> Plot:
    curve = result.assessment.calibration["curve"]
    axes = charts.square("Probability of the most probable class", "Share right")
    steady = [(b["probability"], b["observed"]) for b in curve if b["samples"] >= STEADY_BIN]
    axes.curve(steady, ACCENT)
    most = max(b["samples"] for b in curve)
    for b in curve:
        radius = 3 + 7 * float(np.sqrt(b["samples"] / most))
        fill = ACCENT if b["samples"] >= STEADY_BIN else "#fff"
        axes.dot(axes.x(b["probability"]), axes.y(b["observed"]), radius, fill, stroke=ACCENT)
    return axes.finish("Calibration")


def _gene_count(result: Result) -> Plot:
    panel = result.panel
    assert panel is not None
    curves = {"Panels, normalized within the panel": panel.by_size}
    curves |= {
        f"This study's {k}": v for k, v in rivals.by_gene_count(result, panel.metric).items()
    }
    return charts.series(
        {name: {genes: [v] for genes, v in curve.items()} for name, curve in curves.items()},
        "Genes",
        panel.metric,
        log=True,
        percent=panel.metric.endswith("accuracy"),
        level=("The whole study", panel.full.value),
        ringed=(len(panel.genes), panel.by_size.get(len(panel.genes), panel.estimate.value)),
        size=(770, 210),
    )


def _methods(result: Result) -> Plot:
    assessment = result.assessment
    rows = {"The whole study": assessment.intervals["accuracy"]}
    rows |= {name: rivals.accuracy(result, own) for name, own in rivals.rivals(result).items()}
    if added := assessment.covariates:
        rows["Clinical columns alone"] = added.accuracy["clinical"]
        rows["Clinical columns and genes"] = added.accuracy["both"]
    guess, baseline = f"Always answering {assessment.baseline['class']}", assessment.baseline
    rows[guess] = _UNDEFINED._replace(value=baseline["metrics"]["accuracy"])
    return charts.intervals({"Accuracy": rows}, "Methods compared", [guess])


def _heat_map(result: Result) -> Plot:
    top, codes = top_genes(result), result.data.codes[result.plan.layout.final]
    step = max(1.0, len(codes) / HEAT_MAP_SAMPLES)
    members = {str(result.data.classes[c]): np.flatnonzero(codes == c) for c in np.unique(codes)}
    drawn = {k: v[np.arange(0, len(v), step).astype(np.intp)] for k, v in members.items()}
    order = sorted(range(len(top.genes)), key=lambda g: list(drawn).index(top.genes[g].highest_in))
    return charts.heat_map(
        top.z[order][:, np.concatenate(list(drawn.values()))],
        [top.genes[g].name for g in order],
        {name: len(rows) for name, rows in drawn.items()},
    )


class Plots(Mapping[str, Plot]):
    """The plots that a result has, by name. Without an outer loop that is only the heat map."""

    def __init__(self, result: Result) -> None:
        tested = bool(result.folds)
        ranked = tested and np.ptp(result.outer[0].truth) > 0
        offered: list[tuple[Callable[[Result], Plot], object]] = [
            (_confusion, tested),
            (_by_class, tested),
            (_roc, ranked),
            (_calibration, tested),
            (_gene_count, sizes_for(result)),
            (_methods, tested),
            (_heat_map, True),
        ]
        self._result = result
        self._drawers = {draw.__name__[1:]: draw for draw, possible in offered if possible}

    def __getitem__(self, name: str) -> Plot:
        if name not in self:
            raise KeyError(f"This result has no plot '{name}'. {suggestion(str(name), self)}")
        return self._result.shared(("plot", name), lambda: self._drawers[name](self._result))

    def __contains__(self, name: object) -> bool:
        return name in self._drawers

    def __iter__(self) -> Iterator[str]:
        return iter(self._drawers)

    def __len__(self) -> int:
        return len(self._drawers)

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(self)}>"
