"""From a chart's data to a matplotlib figure."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gemsdx.arrays import Floats
from gemsdx.report.plotting import charts
from gemsdx.report.plotting.canvas import WIDTH, framed, styled, width_of
from gemsdx.report.plotting.charts import ACCENT, CONTRAST, EDGE, INK, SOFT, STRIPE
from gemsdx.report.plotting.labels import abbreviated, fixed, printable

_DASHES = (0, (4, 3))
_UPWARD: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor"}
_DOT: dict[str, Any] = {"linestyle": "", "marker": "o"}
_MARKS: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 2},
    "thin": {"linewidth": 1},
    "dashed": {"linewidth": 1.4, "linestyle": _DASHES},
    "steps": {"linewidth": 2, "drawstyle": "steps-post"},
    "dots": _DOT | {"markersize": 8.5, "markeredgecolor": "white"},
    "hollow": _DOT | {"markersize": 7, "markerfacecolor": "white"},
    "cloud": _DOT | {"markersize": 4.6, "markeredgewidth": 0, "alpha": 0.4},
    "crosses": {"linestyle": "", "marker": "|", "markersize": 6},
    "ring": _DOT | {"markersize": 18, "markerfacecolor": "none", "markeredgewidth": 1.5},
}
# A heat map's colours stop at this many standard deviations.
_DEVIATIONS = 2.5
_DIVERGING = colors.LinearSegmentedColormap.from_list("", ["#1d5a9e", "white", "#b5302a"], 33)


def draw(chart: charts.Chart) -> Figure:
    """The figure of any chart."""
    drawers: dict[str, Callable[[Any], Axes]] = {
        "curves": _curves,
        "forest": _forest,
        "confusion": _confusion,
        "heat_map": _heat_map,
    }
    with styled():
        figure = drawers[chart["kind"]](chart).get_figure(root=True)
    assert figure is not None
    return figure


def _numbers(values: Any) -> Floats:
    """With NaN for JSON's null."""
    return np.array(values, float)


def _scale(axes: Axes, which: str, axis: charts.Axis, ticks: int = 5) -> None:
    """Set one axis, once the data are drawn."""
    line = axes.xaxis if which == "x" else axes.yaxis
    if axis.get("log"):
        axes.set(**{f"{which}scale": "log"})
        line.set_minor_locator(ticker.NullLocator())
    if "limits" in axis:
        axes.set(**{f"{which}lim": axis["limits"]})
    # The tick at zero is a sum of steps, and may miss it by a rounding error.
    speck = 0 if axis.get("log") else 1e-9 * np.ptp(line.get_view_interval())
    scale, unit = (100, "%") if axis.get("percent") else (1, "")
    line.set_major_formatter(lambda v, _: f"{scale * v if abs(v) > speck else 0:,g}{unit}")
    if "names" in axis:
        line.set_ticks(axis["ticks"], axis["names"], size=11)
    elif "ticks" in axis:
        line.set_ticks(_spaced(axis["ticks"]))
    elif not axis.get("log"):
        line.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    line.set_label_text(printable(axis["label"]))


def _spaced(levels: list[float]) -> list[float]:
    """Ticks for a logarithmic axis, less those that would crowd the next."""
    kept = [max(levels)]
    for level in sorted(levels, reverse=True):
        if kept[-1] / level > (max(levels) / min(levels)) ** 0.11:
            kept.append(level)
    return kept


def _curves(chart: charts.Curves) -> Axes:
    names = [layer["name"] for layer in chart["layers"] if "name" in layer]
    names = abbreviated(names + ([chart["level"][0]] if "level" in chart else []), 46)
    columns = max(1, min(len(names), int((WIDTH - 50) // (width_of(names) + 40))))
    at_risk, height = chart.get("at_risk", {}), chart.get("height", 290)
    legend, table = 18 * -(-len(names) // columns), 16 * (len(at_risk) + 1) + 6 if at_risk else 0
    below = 44 + table + legend
    axes = framed(WIDTH, 10 + height + below, (0, 10, 0, below))
    keys = []
    for layer in chart["layers"]:
        x, y, mark = _numbers(layer["x"]), _numbers(layer["y"]), layer["mark"]
        style = dict(_MARKS[mark])
        if "size" in layer:
            style["markersize"] = layer["size"]
        # A dot at the end of an axis stays whole, where a curve that leaves the axes is cut.
        [line] = axes.plot(x, y, color=layer["colour"], clip_on="marker" not in style, **style)
        if "name" in layer:
            keys.append(line)
        if "low" in layer:
            ends = _numbers(layer["low"]), _numbers(layer["high"])
            if mark == "steps":
                axes.fill_between(x, *ends, step="post", color=layer["colour"], alpha=0.12, lw=0)
            else:
                axes.vlines(x, *ends, color=layer["colour"], linewidth=1)
    guide: dict[str, Any] = {"linewidth": 1, "linestyle": _DASHES, "zorder": 1}
    if "level" in chart:
        keys.append(axes.axhline(chart["level"][1], color=INK, **guide))
        axes.update_datalim([(1, chart["level"][1])], updatex=False)
    _scale(axes, "x", chart["x"], 7 if at_risk else 5)
    _scale(axes, "y", chart["y"])
    if chart.get("diagonal"):
        # Many points, since it bends if only one axis is logarithmic.
        equal = (np.geomspace if chart["x"].get("log") else np.linspace)(*axes.get_xlim(), 60)
        axes.plot(equal, equal, color=EDGE, scalex=False, scaley=False, **guide)
    axes.grid(axis="y")
    numbers = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    left = max(width_of(numbers) + 26, width_of(at_risk, 11) + 22)
    _, bottom, _, tall = axes.get_position().bounds
    axes.set_position((left / WIDTH, bottom, (WIDTH - left - 18) / WIDTH, tall))
    axes.xaxis.set_label_coords(0.5, -25 / height)
    axes.yaxis.set_label_coords(-(width_of(numbers) + 11) / (WIDTH - left - 18), 0.5)
    if at_risk:
        _at_risk(axes, at_risk, height, (2 - left) / (WIDTH - left - 18))
    if keys:
        corner = 0, -(44 + table) / height
        axes.legend(keys, names, ncols=columns, loc="upper left", bbox_to_anchor=corner)
    return axes


def _at_risk(axes: Axes, groups: dict[str, Any], height: float, edge: float) -> None:
    """Under each tick of time, how many of each group were still followed."""
    ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= axes.get_xlim()[1]]
    style: dict[str, Any] = {"size": 11, "va": "center"}
    axes.text(edge, -50 / height, "At risk", transform=axes.transAxes, weight="bold", **style)
    for row, (name, times) in enumerate(groups.items(), 1):
        y, across = -(50 + 16 * row) / height, axes.get_xaxis_transform()
        axes.text(edge, y, name, transform=axes.transAxes, **style)
        for x in ticks:
            followed = f"{np.count_nonzero(_numbers(times) >= x):,}"
            axes.text(x, y, followed, transform=across, ha="center", color=SOFT, **style)


def _figures(interval: dict[str, float | None], percent: bool) -> tuple[str, str]:
    """An estimate and its interval, in words."""
    value, low, high = (
        "" if end is None else f"{100 * end:.1f}" if percent else fixed(end)
        for end in map(interval.get, ("value", "low", "high"))
    )
    ends = f"({low} to {high})" if low and high else ""
    return f"{value}%" if value and percent else value or "none", ends


def _forest(chart: charts.Forest) -> Axes:
    """Each row is its label, its interval and its numbers. Long labels get a line of their own."""
    rows, percent = chart["rows"], chart["x"].get("percent", False)
    labels = abbreviated((row["label"] for row in rows), 54)
    figures = {i: _figures(r["interval"], percent) for i, r in enumerate(rows) if "interval" in r}
    values, intervals = zip(*figures.values(), strict=True)
    left, split = width_of(labels[i] for i in figures) + 18, WIDTH - width_of(intervals, 11) - 4
    right = WIDTH - split + width_of(values) + 14
    stacked = WIDTH - left - right < 125
    left = 16 if stacked else left
    heights = np.array(
        [24 if i not in figures else 36 if stacked else 21 for i in range(len(rows))]
    )
    bottoms, room = heights.cumsum(), WIDTH - left - right
    below = 42 if chart["x"]["label"] else 24
    axes = framed(WIDTH, bottoms[-1] + below + 2, (left, 2, right, below))
    beside = axes.get_yaxis_transform()

    def write(x: float, y: float, text: str, **style: Any) -> None:
        axes.text((x - left) / room, y, text, transform=beside, va="center_baseline", **style)

    stripes = [(bottoms[i] - heights[i], heights[i]) for i in list(figures)[::2]]
    stripe: dict[str, Any] = {"color": STRIPE, "linewidth": 0, "zorder": 0, "clip_on": False}
    for top, tall in stripes:
        box = Rectangle((-left / room, top), WIDTH / room, tall, transform=beside, **stripe)
        axes.add_artist(box)
    dot: dict[str, Any] = {"marker": "o", "markevery": [1], "markersize": 7, "linewidth": 1.2}
    for i, (row, y) in enumerate(zip(rows, (bottoms - 10.5).tolist(), strict=True)):
        if i not in figures:
            write(4, y, labels[i], weight="bold")
            continue
        write(4, y - 15 if stacked else y, labels[i])
        write(split - 4, y, figures[i][0], ha="right")
        write(split, y, figures[i][1], color=SOFT, size=11)
        x = _numbers([row["interval"][end] for end in ("low", "value", "high")])
        axes.plot(x, [y] * 3, color=row.get("colour", ACCENT), clip_on=False, **dot)
    if (reference := chart.get("reference")) is not None:
        axes.axvline(reference, color=SOFT, linewidth=1, linestyle=_DASHES, zorder=1)
        axes.update_datalim([(reference, 0)], updatey=False)
    _scale(axes, "x", chart["x"], int(room // (width_of(values) + 6)))
    if percent:
        axes.set_xlim(max(0, min(axes.get_xlim()[0], 0.9)), min(axes.get_xlim()[1], 1))
    axes.set_ylim(bottoms[-1], 0)
    axes.patch.set_visible(False)
    axes.yaxis.set_visible(False)
    axes.tick_params(labelsize=11)
    axes.grid(axis="x")
    axes.xaxis.set_label_coords(0.5, -23 / bottoms[-1])
    return axes


def _confusion(chart: charts.Confusion) -> Axes:
    """Cells are shaded by their share of the row."""
    counts, names = np.array(chart["counts"]), abbreviated(chart["classes"], 24)
    k, longest = len(names), width_of(names)
    left = longest + 32
    cell = max(min(260 / k, 110, (WIDTH - left - 4) / k), 26 if k <= 30 else 16)
    turned = longest > cell - 4
    top = 30 + (longest if turned else 14)
    axes = framed(left + cell * k + 4, top + cell * k + 4, (left, top, 4, 4))
    axes.set_axis_off()
    strength = 0.15 + 0.85 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    hues = np.where(np.eye(k, dtype=bool)[..., None], *map(colors.to_rgb, (ACCENT, CONTRAST)))
    shades = 1 + (hues - 1) * strength[..., None]
    shades[counts == 0] = colors.to_rgb(STRIPE)
    axes.pcolormesh(shades, edgecolor="white", linewidth=0.5, clip_on=False)
    axes.set_ylim(k, 0)
    middle: dict[str, Any] = {"ha": "center", "va": "center_baseline"}
    axes.text(k / 2, (10 - top) / cell, "Predicted", weight="bold", **middle)
    axes.text((9 - left) / cell, k / 2, "True class", weight="bold", **middle | _UPWARD)
    above: dict[str, Any] = middle | _UPWARD | {"ha": "left"} if turned else {"ha": "center"}
    for place, name in enumerate(names):
        axes.text(-7 / cell, place + 0.5, name, ha="right", va="center_baseline")
        axes.text(place + 0.5, -7 / cell, name, **above)
    size = min(18, cell / 2.2, 1.7 * cell / len(str(counts.max())))
    for true, said in np.argwhere(counts).tolist():
        ink = "white" if strength[true, said] > 0.65 else INK
        axes.text(said + 0.5, true + 0.5, str(counts[true, said]), color=ink, size=size, **middle)
    return axes


def _heat_map(chart: charts.HeatMap) -> Axes:
    genes, names = abbreviated(chart["genes"], 22), abbreviated(chart["groups"], 22)
    sizes, left = np.array(list(chart["groups"].values())), width_of(genes, 11) + 10
    # As narrow as the other charts, if that leaves room to name the smallest group.
    narrow = (WIDTH - left) * sizes.min() / sizes.sum() > 14
    width, step = (WIDTH, 21) if narrow else (2 * WIDTH + 28, 13)
    cell = (width - left - 4) / sizes.sum()
    turned = any(width_of([name]) > cell * size for name, size in zip(names, sizes, strict=True))
    top = 14 + (width_of(names) if turned else 14)
    axes = framed(width, top + step * len(genes) + 34, (left, top, 4, 34))
    axes.set_axis_off()
    image: dict[str, Any] = {"cmap": _DIVERGING, "aspect": "auto", "interpolation": "none"}
    image |= {"vmin": -_DEVIATIONS, "vmax": _DEVIATIONS, "clip_on": False}
    axes.imshow(_numbers(chart["z"]), extent=(0, sizes.sum(), len(genes), 0), **image)
    axes.set_autoscale_on(False)
    middle: dict[str, Any] = {"va": "center_baseline"}
    for row, gene in enumerate(genes):
        axes.text(-6 / cell, row + 0.5, gene, ha="right", size=11, **middle)
    ends = sizes.cumsum()
    axes.hlines(-5 / step, 0, ends[-1], color=SOFT, linewidth=3, clip_on=False)
    axes.vlines(ends[:-1], -8 / step, len(genes), color="white", linewidth=2.5, clip_on=False)
    for name, x in zip(names, (ends - sizes / 2).tolist(), strict=True):
        axes.text(x, -11 / step, name, **(middle | _UPWARD if turned else {"ha": "center"}))
    centre, reach, y = ends[-1] / 2, 60 / cell, len(genes) + 19 / step
    key = centre - reach, centre + reach, y + 5 / step, y - 5 / step
    axes.imshow(np.linspace(-_DEVIATIONS, _DEVIATIONS, 17)[None], extent=key, **image)
    axes.text(key[0] - 6 / cell, y, f"-{_DEVIATIONS} SD", ha="right", color=SOFT, **middle)
    axes.text(key[1] + 6 / cell, y, f"+{_DEVIATIONS} SD", color=SOFT, **middle)
    return axes
