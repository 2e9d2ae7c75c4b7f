"""Four kinds of chart, described as plain data. A run stores these, so they are a file format."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict, Unpack

INK, SOFT, EDGE, GRID, STRIPE = "#16262e", "#51636d", "#84959e", "#e4eaed", "#f5f8f9"
ACCENT, CONTRAST, FAINT = "#0b6e78", "#c4570f", "#b7c3c9"
# After Okabe and Ito, so that readers who confuse red and green can tell them apart.
COLOURS = (ACCENT, CONTRAST, "#56b4e9", "#cc79a7", "#e6b400", "#3b3f99", "#35b07c", "#6b4a2f")

Mark = Literal["line", "thin", "dashed", "steps", "dots", "hollow", "cloud", "crosses", "ring"]


class Axis(TypedDict):
    """`ticks` are the values to mark, and `names` what to write at them."""

    label: str
    percent: NotRequired[bool]
    log: NotRequired[bool]
    limits: NotRequired[tuple[float, float]]
    ticks: NotRequired[list[float]]
    names: NotRequired[list[str]]


class Layer(TypedDict):
    """Points and how to mark them. A `name` puts it in the legend; `low` and `high` bound `y`."""

    mark: Mark
    x: Any
    y: Any
    colour: str
    name: NotRequired[str]
    low: NotRequired[Any]
    high: NotRequired[Any]
    size: NotRequired[float]


class Extras(TypedDict, total=False):
    """A dashed `diagonal` or named `level`, and groups' times for a table of those `at_risk`."""

    diagonal: bool
    level: tuple[str, float]
    at_risk: dict[str, Any]
    height: int


class Curves(Extras):
    """Layers on two axes."""

    kind: Literal["curves"]
    x: Axis
    y: Axis
    layers: list[Layer]


class Row(TypedDict):
    """An estimate with the ends of its interval. Without one, the row is a heading."""

    label: str
    interval: NotRequired[Any]
    colour: NotRequired[str]


class Forest(TypedDict):
    """Estimates on one scale, perhaps with a dashed line at a `reference` value."""

    kind: Literal["forest"]
    x: Axis
    rows: list[Row]
    reference: NotRequired[float | None]


class Confusion(TypedDict):
    """`counts` has the true classes in rows."""

    kind: Literal["confusion"]
    classes: list[str]
    counts: Any


class HeatMap(TypedDict):
    """`z` is genes x samples in standard deviations, and `groups` count the samples in turn."""

    kind: Literal["heat_map"]
    genes: list[str]
    groups: dict[str, int]
    z: Any


Chart = Curves | Forest | Confusion | HeatMap


def curves(x: Axis, y: Axis, layers: list[Layer], **options: Unpack[Extras]) -> Curves:
    """A chart of layers."""
    return {"kind": "curves", "x": x, "y": y, "layers": layers, **options}
