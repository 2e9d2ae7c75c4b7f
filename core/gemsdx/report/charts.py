"""Charts of plain numbers, as SVG."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.report.axes import DASHED, Axes, categorical, linear, logarithmic
from gemsdx.report.svg import (
    ACCENT,
    COLOURS,
    CONTRAST,
    EDGE,
    GRID,
    INK,
    SOFT,
    Canvas,
    Plot,
    shortened,
    tint,
    width_of,
)

WIDTH = 860
# A heat map's colours stop at this many standard deviations, in this many steps a side.
_DEVIATIONS, _SHADES = 2.5, 8
_LOW, _HIGH = "#1d5a9e", "#b5302a"


def series(
    values: Mapping[str, Mapping[Any, Sequence[float]]],
    x: str,
    y: str,
    *,
    log: bool = False,
    percent: bool = False,
    fitted: Collection[str] = (),
    level: tuple[str, float] | None = None,
    ringed: tuple[Any, float] | None = None,
    size: tuple[float, float] = (350, 200),
) -> Plot:
    """Each series' values at each level of `x`: faint dots for the values, and their means.

    Means at numeric levels are joined by a line. `fitted` series are dashed lines alone, `level`
    is a named height to compare with, and `ringed` a point to single out.
    """
    levels = list(dict.fromkeys(place for each in values.values() for place in each))
    numeric = all(isinstance(place, Real) for place in levels)
    across = (logarithmic if log else linear)(levels) if numeric else categorical(levels)
    heights = [v for each in values.values() for found in each.values() for v in found]
    colours = list(zip(values, itertools.cycle(COLOURS)))
    legend = colours + ([(level[0], INK)] if level else [])
    up = linear([*heights, *(level[1:] if level else ())], percent)
    axes = Axes(across, up, (x, y), size, legend if len(legend) > 1 else ())
    if level:
        ends = [(edge, axes.y(level[1])) for edge in (axes.left, axes.right)]
        axes.line(ends, INK, **DASHED)
    for number, (name, colour) in enumerate(colours):
        means = {place: fmean(found) for place, found in values[name].items()}
        if numeric:
            axes.curve(sorted(means.items()), colour, **(DASHED if name in fitted else {}))
        aside = 0 if numeric else 30 * (number - (len(colours) - 1) / 2)
        for place, found in () if name in fitted else values[name].items():
            middle, spread = axes.x(place) + aside, 10 if numeric else 36 / len(colours)
            for count, value in enumerate(found if len(found) > 1 else ()):
                # Steps of the golden ratio scatter the dots evenly, and the same way each time.
                scatter = (count * 0.618 % 1 - 0.5) * spread
                axes.dot(middle + scatter, axes.y(value), 2.2, colour, fill_opacity=0.3)
            axes.dot(middle, axes.y(means[place]), 4.0, colour, stroke="#fff")
    if ringed:
        axes.dot(axes.x(ringed[0]), axes.y(ringed[1]), 9.0, "none", stroke=INK, stroke_width=1.5)
    return axes.finish(f"{y} against {x}")


def intervals(
    columns: Mapping[str, Mapping[str, Sequence[float]]],
    title: str,
    stressed: Collection[str] = (),
) -> Plot:
    """A forest plot: in each column, a row's share with the low and high end of its interval."""
    names = list(next(iter(columns.values())))
    left, step = width_of(shortened(name, 52) for name in names) + 16, 21
    canvas, room = Canvas(WIDTH, 48 + step * len(names)), (WIDTH - left) / len(columns)
    bottom = canvas.height - 22
    ends = (end for rows in columns.values() for row in rows.values() for end in row)
    scale = linear([*ends, 1.0], percent=True)
    for row, name in enumerate(names):
        if row % 2 == 0:
            canvas.box(0, 26 + step * row, WIDTH, step, "#f5f8f9")
        canvas.text(4, 26 + step * (row + 0.5), shortened(name, 52))
    for number, (heading, rows) in enumerate(columns.items()):
        start, length = left + room * number + 8, room - 168
        canvas.text(start + length / 2, 11, heading, "middle", font_weight=600)
        for place, (value, text) in enumerate(scale.ticks.items()):
            x = start + scale.share(value) * length
            canvas.line([(x, 26), (x, bottom)], GRID)
            if length > 38 * len(scale.ticks) or (len(scale.ticks) - place) % 2:
                canvas.text(x, bottom + 12, text, "middle", fill=SOFT, font_size=11)
        for row, name in enumerate(names):
            (value, low, high), y = rows[name], 26 + step * (row + 0.5)
            colour, words = CONTRAST if name in stressed else ACCENT, start + length + 52
            if math.isfinite(low + high):
                canvas.line([(start + scale.share(e) * length, y) for e in (low, high)], colour)
                canvas.text(words + 6, y, f"({100 * low:.1f} to {100 * high:.1f})", fill=SOFT)
            if math.isfinite(value):
                canvas.dot(start + scale.share(value) * length, y, 4.0, colour)
            canvas.text(words, y, f"{value:.1%}" if math.isfinite(value) else "none", "end")
    return canvas.finish(title)


def confusion(counts: Ints, classes: Sequence[str]) -> Plot:
    """True classes in rows and predicted ones in columns, shaded by their share of the row."""
    names, k = [shortened(name) for name in classes], len(classes)
    cell, longest = min(max(260 / k, 30.0), 110.0, 680 / k), width_of(names)
    size, turned = min(12.0, 0.9 * cell), longest > cell - 4
    left, top = longest + 32, 30 + (longest if turned else 14)
    canvas = Canvas(left + cell * k + 4, top + cell * k + 4)
    canvas.text(left + cell * k / 2, 9, "Predicted", "middle", font_weight=600)
    canvas.text(9, top + cell * k / 2, "True diagnosis", "middle", turn=90, font_weight=600)
    for place, name in enumerate(names):
        x, y = left + cell * (place + 0.5), top + cell * (place + 0.5)
        canvas.text(left - 7, y, name, "end", font_size=size)
        if turned:
            canvas.text(x, top - 6, name, turn=90, font_size=size)
        else:
            canvas.text(x, top - 11, name, "middle")
    canvas.box(left, top, cell * k, cell * k, "#f5f8f9")
    digits = min(18.0, cell / 2.4, 1.6 * cell / len(str(counts.max())))
    for true, said in np.argwhere(counts).tolist():
        count, x, y = int(counts[true, said]), left + cell * said, top + cell * true
        strength = 0.15 + 0.85 * count / counts[true].sum()
        tip = f"{classes[true]} predicted as {classes[said]}: {count:,}"
        canvas.box(x, y, cell, cell, tint(ACCENT if true == said else CONTRAST, strength), tip)
        ink = "#fff" if strength > 0.65 else INK
        canvas.text(x + cell / 2, y + cell / 2, str(count), "middle", fill=ink, font_size=digits)
    for place in range(1, k):
        canvas.line([(left, top + cell * place), (left + cell * k, top + cell * place)], "#fff")
        canvas.line([(left + cell * place, top), (left + cell * place, top + cell * k)], "#fff")
    return canvas.finish("Confusion matrix")


def square(x: str, y: str, legend: Sequence[tuple[str, str]] = ()) -> Axes:
    """Axes of one share against another, with the diagonal."""
    shares = linear([0, 1], percent=True)
    axes = Axes(shares, shares, (x, y), (330, 290), legend)
    axes.curve([(0, 0), (1, 1)], EDGE, stroke_width=1, **DASHED)
    return axes


def heat_map(z: Floats, genes: Sequence[str], groups: Mapping[str, int]) -> Plot:
    """Genes x samples in standard deviations; `groups` count the samples of each class in turn."""
    labels, names = [shortened(gene, 22) for gene in genes], [shortened(g, 22) for g in groups]
    left, step, gap = width_of(labels, 11) + 10, 13, min(3.0, 100 / len(groups))
    sizes = np.array(list(groups.values()))
    cell = (WIDTH - left - 8 - gap * (len(sizes) - 1)) / sizes.sum()
    starts = left + cell * (np.cumsum(sizes) - sizes) + gap * np.arange(len(sizes))
    turned = any(width_of([n]) > cell * size + gap for n, size in zip(names, sizes, strict=True))
    top = 16 + (width_of(names, 11) if turned else 12)
    canvas, bottom = Canvas(WIDTH, top + step * len(genes) + 34), top + step * len(genes)
    for row, text in enumerate(labels):
        canvas.text(left - 6, top + step * (row + 0.5), text, "end", font_size=11)
    shades = np.rint(np.clip(z / _DEVIATIONS, -1, 1) * _SHADES).astype(int)
    colours = {
        s: tint(_HIGH if s > 0 else _LOW, abs(s) / _SHADES) for s in range(-_SHADES, _SHADES + 1)
    }
    blocks = np.split(shades, np.cumsum(sizes)[:-1], axis=1)
    for name, start, block in zip(names, starts.tolist(), blocks, strict=True):
        middle = start + cell * block.shape[1] / 2
        canvas.box(start, top - 6, cell * block.shape[1], 3, SOFT)
        if turned:
            canvas.text(middle, top - 11, name, turn=90, font_size=11)
        else:
            canvas.text(middle, top - 16, name, "middle")
        # One path for each shade, in units of cells, is a tenth the size of a box for each cell.
        place = f"translate({start:.2f} {top + step / 2:.1f}) scale({cell:.4f} {step})"
        for shade in np.unique(block[block != 0]).tolist():
            cells = "".join(f"M{x} {y}h1" for y, x in np.argwhere(block == shade).tolist())
            style = {"stroke": colours[shade], "shape_rendering": "crispEdges"}
            canvas.add("path", "", "", d=cells, transform=place, **style)
    for shade, colour in colours.items():
        canvas.box(WIDTH / 2 + 9 * (shade - 0.5), bottom + 14, 9, 10, colour)
    reach = 9 * _SHADES + 12
    canvas.text(WIDTH / 2 - reach, bottom + 19, f"-{_DEVIATIONS}", "end", fill=SOFT)
    canvas.text(WIDTH / 2 + reach, bottom + 19, f"+{_DEVIATIONS} standard deviations", fill=SOFT)
    return canvas.finish("Heat map of the top genes")
