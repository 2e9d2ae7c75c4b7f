"""Drawing SVG that needs no style sheet, script or font file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from markupsafe import escape

from gemsdx.errors import GemsError

INK, SOFT, EDGE, GRID = "#16262e", "#51636d", "#84959e", "#e4eaed"
ACCENT, CONTRAST = "#0b6e78", "#c4570f"
# After Okabe and Ito, so that readers who confuse red and green can tell them apart.
COLOURS = (ACCENT, CONTRAST, "#56b4e9", "#cc79a7", "#e6b400", "#3b3f99", "#35b07c", "#6b4a2f")
FONT_SIZE = 12

_FONTS = "Segoe UI, Roboto, Helvetica, Arial, Liberation Sans, sans-serif"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, repr=False)
class Plot:
    """A picture that shows itself in a notebook or a page."""

    title: str
    svg: str

    def save(self, path: str | Path) -> Path:
        """Write it as an SVG file."""
        path = Path(path)
        if path.suffix.lower() != ".svg":
            raise GemsError(f"A plot is saved as SVG. Name the file {path.stem}.svg.")
        try:
            path.write_text(self.svg, "utf-8")
        except OSError as error:
            raise GemsError(f"Cannot write {path}: {error.strerror}.") from None
        return path

    def _repr_svg_(self) -> str:
        return self.svg

    __html__ = _repr_svg_

    def __repr__(self) -> str:
        return f"<Plot: {self.title}>"


class Canvas:
    """Shapes in pixels from the top left. Every text is escaped here."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = round(width), round(height)
        self._parts: list[str] = []

    def add(self, tag: str, text: str = "", tip: str = "", **attributes: object) -> None:
        """An element; `tip` shows under the pointer."""
        inside = (f"<title>{_text(tip)}</title>" if tip else "") + _text(text)
        self._parts.append(f"<{tag}{_attributes(attributes)}>{inside}</{tag}>")

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", turn: int = 0, **style: object
    ) -> None:
        """Text centred on the height `y`, turned anticlockwise about its anchor."""
        place = {"transform": f"translate({x:.1f} {y:.1f}) rotate({-turn})", "dy": ".35em"}
        self.add("text", text, "", **place, text_anchor=anchor, **style)

    def line(self, points: Iterable[tuple[float, float]], colour: str, **style: object) -> None:
        """Straight segments through some points."""
        joined = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", "", "", points=joined, stroke=colour, fill="none", **style)

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, tip: str = ""
    ) -> None:
        """A filled rectangle."""
        self.add("rect", "", tip, x=x, y=y, width=width, height=height, fill=fill)

    def dot(self, x: float, y: float, radius: float, fill: str, **style: object) -> None:
        """A filled circle."""
        self.add("circle", "", "", cx=x, cy=y, r=radius, fill=fill, **style)

    def finish(self, title: str) -> Plot:
        """The picture, on white so that it can be read in a dark notebook."""
        root = {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {self.width} {self.height}",
            "width": self.width,
            "height": self.height,
            "role": "img",
            "aria-label": title,
            "font-family": _FONTS,
            "font-size": FONT_SIZE,
            "fill": INK,
        }
        paper = '<rect width="100%" height="100%" fill="#fff"/>'
        return Plot(title, f"<svg{_attributes(root)}>{paper}{''.join(self._parts)}</svg>")


def width_of(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """About the width of the widest text, since no font can be measured here."""

    def width(letter: str) -> float:
        if not letter.isascii() or letter in "MWmw%@":
            return 1.0
        return 0.33 if letter in " .,:;()-iljtf" else 0.72 if letter.isupper() else 0.57

    return size * max((sum(map(width, text)) for text in texts), default=0)


def shortened(text: object, length: int = 28) -> str:
    """A name cut in its middle, since names often differ only at an end."""
    name = str(text)
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def tint(colour: str, strength: float) -> str:
    """Between white, at 0, and the colour, at 1."""
    channels = (round(255 + (each - 255) * strength) for each in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def _text(text: object) -> str:
    return str(escape(_NOT_IN_XML.sub(" ", str(text))))


def _attributes(attributes: dict[str, object]) -> str:
    values = (f"{v:.5g}" if isinstance(v, float) else _text(v) for v in attributes.values())
    names = (name.replace("_", "-") for name in attributes)
    return "".join(f' {name}="{value}"' for name, value in zip(names, values, strict=True))
