"""A chart with its title and caption, drawn by matplotlib when it is first shown."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import escape

from gemsdx.caching import once
from gemsdx.errors import GemsError
from gemsdx.plain import plain
from gemsdx.report.plotting.charts import Chart
from gemsdx.report.plotting.labels import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("pdf", "png", "svg")
# On a narrow screen a chart shrinks this far, which leaves its text 9 px tall, and then scrolls.
_SMALLEST = 0.82
# Inside a page, matplotlib's style rule would reach every element, and its ids would repeat.
_STYLE_SHEET, _GROUP_ID = re.compile(r"<style.*?</style>", re.DOTALL), re.compile(r'<g id="[^"]*"')


class Plot:
    """One of a result's plots. It shows itself in a notebook.

    Attributes
    ----------
    title, caption : str
        Together they are its legend in a paper.
    chart : dict
        Every number that is drawn.
    figure : matplotlib.figure.Figure
        Change it as you like; `save` and a notebook then show the changes.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> plot = gemsdx.search(cohort(40, 50)).plots["roc"]
    >>> _ = plot.figure.axes[0].set_xlabel("False positive rate")
    >>> "False positive rate" in plot.svg
    True
    """

    def __init__(self, title: str, caption: str, chart: Chart) -> None:
        self.title, self.caption = title, caption
        self.chart: Chart = plain(chart)
        self.drawn_elsewhere: Callable[[str], bytes | None] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The arguments that make it again, as JSON holds them."""
        return {"title": self.title, "caption": self.caption, "chart": self.chart}

    @once
    def figure(self) -> Figure:
        # Imported here, since a search that draws nothing should not wait for matplotlib.
        from gemsdx.report.plotting import drawing

        return drawing.draw(self.chart)

    def encode(self, form: str, dpi: int = 300) -> bytes:
        """The contents of a 'pdf', 'png' or 'svg' file."""
        # A title that the user added, or a wider font, may reach past the figure's edge.
        return self._drawn(form, dpi=dpi, bbox_inches="tight")

    def save(self, path: str | Path, dpi: int = 300) -> Path:
        """Write it as PDF, PNG or SVG, by the ending of `path`. Text stays text in PDF and SVG."""
        path = Path(path)
        if (form := path.suffix.lower()[1:]) not in FORMATS:
            raise GemsError(f"A plot is saved as PDF, PNG or SVG. Name the file {path.stem}.pdf.")
        try:
            path.write_bytes(self.encode(form, dpi))
        except OSError as error:
            raise GemsError(f"Cannot write {path}: {error.strerror}.") from None
        return path

    def png(self) -> bytes:
        """A quick image for the screen."""
        return self.for_screen("png")

    def for_screen(self, form: str) -> bytes:
        """A file of the figure's own size."""
        ready = self.drawn_elsewhere and self.drawn_elsewhere(form)
        return ready or self._drawn(form, dpi=108)

    def _drawn(self, form: str, **options: Any) -> bytes:
        from gemsdx.report.plotting import canvas

        return canvas.encode(self.figure, form, **options)

    @property
    def svg(self) -> str:
        """An element that can stand in a page beside others."""
        root, body = self.for_screen("svg").decode().partition("<svg")[2].split(">", 1)
        body = _GROUP_ID.sub("<g", _STYLE_SHEET.sub("", body))
        width, height = (round(float(size)) for size in re.findall(r'"([\d.]+)pt"', root))
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'viewBox="0 0 {width} {height}" width="{width}" height="{height}" role="img" '
            f'aria-label="{escape(printable(self.title))}" stroke-linejoin="round" '
            f'style="min-width: {round(_SMALLEST * width)}px">{body.strip()}'
        )

    def _repr_svg_(self) -> str:
        return self.svg

    __html__ = _repr_svg_

    def __repr__(self) -> str:
        return f"<Plot: {self.title}>"
