"""`gemsdx.sensitivity`: the suite, with its plots and its page."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle
from statistics import fmean

import numpy as np

from gemsdx.analyses.sensitivity.factors import ANALYSES, FIT, Finding
from gemsdx.analyses.sensitivity.suite import Suite, choose, run_suite
from gemsdx.data.dataset import Dataset
from gemsdx.engine.executors import Executor, Threads
from gemsdx.engine.nested import Progress
from gemsdx.engine.study import Study
from gemsdx.report import methods
from gemsdx.report.outcomes import VIEWS
from gemsdx.report.page import fill
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.plot import Plot


class Sensitivity(Suite):
    """What `sensitivity` found.

    Attributes
    ----------
    findings : dict
        For each analysis: its `sentence`, the `figures` behind it and the `series` that are drawn.
    metrics : dict
        Those of the undisturbed study.
    searches : int
        How many nested searches were run.
    notes : list of str
        The searches that failed or warned.
    """

    @property
    def plots(self) -> dict[str, Plot]:
        """A plot for each analysis that the cohort was large enough for."""
        drawn = {name: finding for name, finding in self.findings.items() if finding.series}
        return {k: Plot(ANALYSES[k].title, f.sentence, _chart(f)) for k, f in drawn.items()}

    def to_html(self) -> str:
        """One self-contained page, with a sentence and a plot for each finding."""
        data = self.plan.data
        values = {"found": self, "data": data, "plots": self.plots, "factors": ANALYSES}
        values |= {
            "source": methods.sources(data),
            "described": VIEWS[data.outcome].described(data),
        }
        return fill("gemsdx.report", "sensitivity.html.jinja", **values)


def sensitivity(
    data: Dataset,
    study: Study | None = None,
    *,
    only: Iterable[str] | str | None = None,
    draws: int = 10,
    permutations: int = 199,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sensitivity:
    """Test a study against chance, and see what its performance depends on.

    It repeats the whole nested search on disturbed data. It writes no file and logs nothing.

    Parameters
    ----------
    data : Dataset
        The samples, with their outcomes.
    study : Study, optional
        The study to examine. Its metric judges the analyses.
    only : str or list of str, optional
        The analyses to run: permutation, random-values, class-rarity, sample-size, gene-subsets,
        split-ratio, fold-construction or classifier-type. By default, all that fit the outcome.
    draws : int
        The searches behind each point of a plot.
    permutations : int
        The searches with shuffled outcomes.
    threads : int, optional
        By default, one for each core.
    executor : Executor, optional
        Where the searches run, such as a `Cluster`.
    progress : callable, optional
        Called with the finished and the total number of searches.

    Returns
    -------
    Sensitivity
        Its `findings`, `plots`, `to_dict()` and `to_html()`.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> study = gemsdx.Study(design={"outer": 3})
    >>> found = gemsdx.sensitivity(cohort(40, 50), study, only="permutation", permutations=19)
    >>> found.findings["permutation"].figures["p_value"]
    0.05
    """
    names = choose(data, only, draws, permutations)
    executor = executor or Threads(threads)
    return Sensitivity(
        **vars(run_suite(data, study, names, draws, permutations, executor, progress))
    )


def _chart(finding: Finding) -> charts.Curves:
    """Faint dots for the searches, and their means, joined by a line if the levels are numbers."""
    levels = list(dict.fromkeys(level for each in finding.series.values() for level in each))
    named, x = isinstance(levels[0], str), charts.Axis(label=finding.axis)
    if named:
        x |= {
            "ticks": list(range(len(levels))),
            "names": levels,
            "limits": (-0.5, len(levels) - 0.5),
        }
    elif finding.axis == "genes":
        x |= {"ticks": levels, "log": True}
    layers: list[charts.Layer] = []
    for (name, series), colour in zip(finding.series.items(), cycle(charts.COLOURS)):
        places = [levels.index(level) for level in series] if named else list(series)
        means = [fmean(values) for values in series.values()]
        key = charts.Layer(
            mark="dashed" if name == FIT else "line", x=places, y=means, colour=colour
        )
        if len(finding.series) > 1:
            key["name"] = name
        if not named:
            layers.append(key)
        if name != FIT:
            searches = np.concatenate(list(series.values()))
            across = np.repeat(places, [len(values) for values in series.values()]).astype(float)
            if named:
                # Steps of the golden ratio scatter the dots evenly, and the same way each time.
                across += 0.07 * len(levels) * ((np.arange(len(across)) * 0.618 + 0.5) % 1 - 0.5)
            layers.append({"mark": "cloud", "x": across, "y": searches, "colour": colour})
            layers.append({"mark": "dots", "x": places, "y": means, "colour": colour})
    y = charts.Axis(label=" and ".join(name for name in finding.series if name != FIT))
    return charts.curves(x, y, layers, height=200)
