"""Scales, and a canvas with two axes and a legend."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gemsdx.report.svg import EDGE, GRID, SOFT, Canvas, shortened, width_of

DASHED = {"stroke_dasharray": "5 4"}
_LEGEND_ROW = 18


@dataclass(frozen=True)
class Scale:
    """`share` places a value between 0 and 1 along an axis, and `ticks` labels some values."""

    share: Callable[[Any], Any]
    ticks: Mapping[Any, str]


def linear(values: Iterable[float], percent: bool = False) -> Scale:
    """Round ticks that span the values."""
    known = [value for value in values if math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    if high - low < 0.04:
        low = high - 0.04 if high >= 0.04 or low < 0 else 0
        high = max(high, low + 0.04)
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= 6)
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    ticks = [step * place for place in range(first, last + 1)]
    labels = {tick: f"{100 * tick:g}%" if percent else f"{tick:,g}" for tick in ticks}
    return Scale(lambda value: (value / step - first) / (last - first), labels)


def logarithmic(levels: Iterable[float]) -> Scale:
    """A tick at each of some positive levels, unless it would crowd the next."""
    falling = sorted(set(levels), reverse=True)
    middle = math.log(falling[0] * falling[-1]) / 2
    span = 1.08 * math.log(falling[0] / falling[-1]) or 1.0
    kept = falling[:1]
    for level in falling[1:]:
        if math.log(kept[-1] / level) > span / 14:
            kept.append(level)
    labels = {level: f"{level:,g}" for level in kept}
    return Scale(lambda value: 0.5 + (math.log(value) - middle) / span, labels)


def categorical(levels: Sequence[Any]) -> Scale:
    """An equal slot for each level."""
    labels = {level: shortened(level, max(8, 90 // len(levels))) for level in levels}
    return Scale(lambda level: (levels.index(level) + 0.5) / len(levels), labels)


class Axes(Canvas):
    """A plotting area of `size`, with a `legend` of names and colours below it."""

    def __init__(
        self,
        x: Scale,
        y: Scale,
        labels: tuple[str, str],
        size: tuple[float, float],
        legend: Sequence[tuple[str, str]] = (),
    ) -> None:
        self._scales, self._size = (x, y), size
        self.left, self.top = 32 + width_of(y.ticks.values()), 12.0
        self.right, self.bottom = self.left + size[0], self.top + size[1]
        keys = _flowed(legend, size[0])
        rows = keys[-1][1] + 1 if keys else 0
        super().__init__(self.right + 22, self.bottom + 46 + _LEGEND_ROW * rows + 4 * bool(rows))
        for value, text in y.ticks.items():
            height = self.y(value)
            self.line([(self.left, height), (self.right, height)], GRID)
            self.text(self.left - 7, height, text, "end", fill=SOFT)
        for value, text in x.ticks.items():
            self.line([(self.x(value), self.bottom), (self.x(value), self.bottom + 4)], EDGE)
            self.text(self.x(value), self.bottom + 14, text, "middle", fill=SOFT)
        self.line([(self.left, self.bottom), (self.right, self.bottom)], EDGE)
        self.text((self.left + self.right) / 2, self.bottom + 34, labels[0], "middle")
        self.text(10, (self.top + self.bottom) / 2, labels[1], "middle", turn=90)
        for offset, row, name, colour in keys:
            height = self.bottom + 56 + _LEGEND_ROW * row
            self.box(self.left + offset, height - 2, 14, 4, colour)
            self.text(self.left + offset + 19, height, name)

    def x(self, value: Any) -> float:
        """A value's distance from the left."""
        return float(self.left + self._scales[0].share(value) * self._size[0])

    def y(self, value: Any) -> float:
        """A value's distance from the top."""
        return float(self.bottom - self._scales[1].share(value) * self._size[1])

    def curve(self, points: Iterable[Sequence[Any]], colour: str, **style: object) -> None:
        """A line through points that are given in the axes' units."""
        style = {"stroke_width": 2, "stroke_linejoin": "round"} | style
        self.line([(self.x(x), self.y(y)) for x, y in points], colour, **style)


def _flowed(legend: Sequence[tuple[str, str]], width: float) -> list[tuple[float, int, str, str]]:
    """Each entry's offset and row, as words fill lines."""
    keys, offset, row = [], 0.0, 0
    for name, colour in legend:
        text = shortened(name, 40)
        needed = 19 + width_of([text])
        if offset and offset + needed > width:
            offset, row = 0.0, row + 1
        keys.append((offset, row, text, colour))
        offset += needed + 14
    return keys
