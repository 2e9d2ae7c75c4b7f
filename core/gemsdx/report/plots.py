"""A result's plots: its outcome's own, and those that every outcome has."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import cycle

import numpy as np

from gemsdx.analyses import alternatives, genes
from gemsdx.analyses.findings import Findings
from gemsdx.errors import suggestion
from gemsdx.report.outcomes import VIEWS
from gemsdx.report.outcomes.view import UNDEFINED, is_share
from gemsdx.report.plotting import background, charts
from gemsdx.report.plotting.charts import COLOURS, CONTRAST, INK, Axis, Layer, Row
from gemsdx.report.plotting.plot import Plot

# Beyond this, a heat map's samples would be thinner than can be printed.
_HEAT_MAP_SAMPLES = 400


def metric_axis(metric: str) -> Axis:
    """In percent, if the metric is a share."""
    return {"label": metric, "percent": is_share(metric)}


def _forest(findings: Findings, metric: str, rows: list[Row]) -> charts.Forest:
    baseline = findings.assessment.baseline["metrics"].get(metric)
    return {"kind": "forest", "x": metric_axis(metric), "rows": rows, "reference": baseline}


def _gene_count(findings: Findings) -> Plot | None:
    panel = findings.panel if findings.assessment.better_than_chance else None
    if panel is None or len(panel.by_size) < 2:
        return None
    own = alternatives.by_gene_count(findings, panel.metric)
    curves = {"Panels": panel.by_size} | {f"This study's {k}": v for k, v in own.items()}
    layers = []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        sizes = sorted(curve)
        line = Layer(mark="line", x=sizes, y=[curve[size] for size in sizes], colour=colour)
        layers += [line | {"name": name}, line | {"mark": "dots"}]
    if (size := len(panel.genes)) in panel.by_size:
        layers.append({"mark": "ring", "x": [size], "y": [panel.by_size[size]], "colour": INK})
    x = Axis(label="Genes", log=True, ticks=[size for each in curves.values() for size in each])
    chart = charts.curves(x, metric_axis(panel.metric), layers, height=220)
    if findings.study.panel is None:
        chart["level"] = "The whole study", panel.full.value
    return Plot(
        "Performance against gene count",
        "The genes were chosen anew in each fold, and tested on held-out samples. A panel is "
        "normalized by its own genes, so a lab could measure it alone. The ring marks the panel "
        "that the report lists.",
        chart,
    )


def _methods(findings: Findings) -> Plot | None:
    assessment, estimates = findings.assessment, alternatives.by_method(findings)
    metric = findings.plan.metric.name
    if not all(metric in each.metrics for each in (findings, *estimates.values())):
        metric = assessment.headline
    rows = [Row(label="The whole study", interval=assessment.intervals[metric])]
    rows += [Row(label=k, interval=assessment.interval(metric, e)) for k, e in estimates.items()]
    guess = UNDEFINED._replace(value=assessment.baseline["metrics"].get(metric, np.nan))
    rows.append({"label": "Baseline", "interval": guess, "colour": CONTRAST})
    about = "The study has one method. List more in it to compare them."
    if estimates:
        about = (
            "A method's row is the study held to that method, with no operating point. The best of "
            "many rows is lucky as well as good: quote the whole study."
        )
    chart = charts.Forest(kind="forest", x=metric_axis(metric), rows=rows)
    return Plot("Nested estimates with 95% intervals", about, chart)


def _clinical(findings: Findings) -> Plot | None:
    if (added := findings.assessment.covariates) is None:
        return None
    metric, own = next(iter(added.metrics.items()))
    labels = {"clinical": "Clinical alone", "genes": "Genes alone", "both": "Both"}
    rows = [Row(label=label, interval=own[part]) for part, label in labels.items()]
    return Plot(
        "Clinical columns, genes, and both",
        "All three were tested on the same folds. Lines are 95% intervals, and the dashed one is "
        "the baseline.",
        _forest(findings, metric, rows),
    )


def _cohorts(findings: Findings) -> Plot | None:
    if (found := findings.cohorts) is None:
        return None
    metric, kind = found.metric, found.kind
    rows = [Row(label=f"Each {kind}")]
    for one in found.each:
        own = one.intervals.get(metric, UNDEFINED)
        rows.append({"label": f"{one.name} ({one.samples:,})", "interval": own})
    rows.append({"label": "All samples"})
    pooled = findings.assessment.intervals.get(metric, UNDEFINED)
    rows.append({"label": f"In a new {kind}" if found.within else "Pooled", "interval": pooled})
    about = f"Each {kind}'s samples were predicted by models that never saw them."
    if metric in found.within:
        within = found.within[metric]
        rows.append({"label": f"In a known {kind}", "interval": within, "colour": CONTRAST})
        about = (
            f"Each {kind} was predicted by a model trained on the others. The orange row is from "
            f"ordinary folds, in which a patient's own {kind} is among the training samples: its "
            "lead is the price of travel."
        )
    caption = f"{about} Lines are 95% intervals, and the dashed one is the baseline."
    return Plot(f"Performance by {kind}", caption, _forest(findings, metric, rows))


def _heat_map(findings: Findings) -> Plot | None:
    ranking, rows = genes.final_ranking(findings), findings.plan.layout.final
    if not len(ranking.top):
        return None
    step, groups = max(1.0, len(rows) / _HEAT_MAP_SAMPLES), genes.sample_groups(findings.data, rows)
    drawn = {
        name: own[np.arange(0, len(own), step).astype(np.intp)] for name, own in groups.items()
    }
    order = np.lexsort((~ranking.raised[ranking.top], ranking.marks[ranking.top]))
    z = genes.standardized_top(findings)[np.ix_(order, np.concatenate(list(drawn.values())))]
    some = "an even sample of " if step > 1 else ""
    rising = "" if findings.data.outcome == "classes" else ", in rising order of the outcome"
    return Plot(
        f"The top {len(order)} {'features' if ranking.genes is None else 'genes'}",
        f"Their normalized values, in standard deviations (SD), in {some}the {len(rows):,} "
        f"training samples{rising}. They were chosen on these very samples, so the picture is no "
        "evidence of performance: noise would show a pattern too.",
        {
            "kind": "heat_map",
            "genes": ranking.names[ranking.top[order]].tolist(),
            "groups": {name: len(own) for name, own in drawn.items()},
            "z": z.round(2),
        },
    )


_OF_ESTIMATES: dict[str, Callable[[Findings], Plot | None]] = {
    "cohorts": _cohorts,
    "clinical": _clinical,
    "gene_count": _gene_count,
    "methods": _methods,
}


class Plots(Mapping[str, Plot]):
    """The plots that a result has, by name. Without an outer loop that is only the heat map."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._view = findings, VIEWS[findings.data.outcome]
        self._makers = (_OF_ESTIMATES if findings.folds else {}) | {"heat_map": _heat_map}

    @property
    def _own(self) -> dict[str, Plot]:
        findings = self._findings
        if not findings.folds:
            return {}
        return findings.shared("plots", lambda: dict(self._view.plots(findings.assessment)))

    def _find(self, name: str) -> Plot | None:
        """Some take a search of their own, so none is made before it is asked for."""
        if name not in self._makers:
            return self._own.get(name)
        return self._findings.shared(("plot", name), lambda: self._makers[name](self._findings))

    @property
    def main(self) -> list[str]:
        """The names of the one or two that say most."""
        return [name for name in self._view.main if name in self._own]

    def in_background(self) -> AbstractContextManager[None]:
        """A block within which they are drawn by another process."""
        try:
            return background.drawing(dict(self), self.main)
        except Exception:
            # The report's own section will say why a plot fails.
            return nullcontext()

    def __getitem__(self, name: str) -> Plot:
        if (plot := self._find(name)) is None:
            raise KeyError(f"This result has no plot '{name}'. {suggestion(str(name), self)}")
        return plot

    def __contains__(self, name: object) -> bool:
        return self._find(str(name)) is not None

    def __iter__(self) -> Iterator[str]:
        return (name for name in (*self._own, *self._makers) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(self)}>"
