"""matplotlib in the report's style. Sizes are points, which a page shows as pixels."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from gemsdx.report.plotting.charts import EDGE, GRID, INK, SOFT

# Half of the report's width, and nearly a phone's.
WIDTH = 416
# For Chinese, Japanese and Korean names, if one is installed.
_FALLBACKS = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"}
_STYLE: dict[Any, Any] = {
    "font.family": ["sans-serif", *sorted(_FALLBACKS & set(fontManager.get_font_names()))],
    "text.parse_math": False,
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    "font.size": 12,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": EDGE,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.02,
    "grid.color": GRID,
    "grid.linewidth": 1,
    "xtick.color": EDGE,
    "xtick.labelcolor": SOFT,
    "ytick.labelcolor": SOFT,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.5,
    "savefig.pad_inches": 0.05,
    "svg.fonttype": "none",
    "svg.hashsalt": "gemsdx",
    # TrueType, which journals accept and editors can change.
    "pdf.fonttype": 42,
}
_SETTINGS = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"} | _STYLE
# No dates, so that one result gives the same bytes each time.
_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}
# matplotlib's settings are global, and the service draws on several threads.
_LOCK = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Our style for a moment, whatever the user's own settings."""
    with _LOCK:
        # Only what differs is set: checking every setting anew would take a sixth of the time.
        settings = matplotlib.rcParams
        theirs = {key: settings[key] for key, ours in _SETTINGS.items() if settings[key] != ours}
        settings.update({key: _SETTINGS[key] for key in theirs})
        try:
            yield
        finally:
            settings.update(theirs)


def encode(figure: Figure, form: str, **options: Any) -> bytes:
    """The contents of a file."""
    content = io.BytesIO()
    with styled(), warnings.catch_warnings():
        # A browser draws an SVG's text with its own fonts; elsewhere the gap shows as a box.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=form, metadata=_METADATA.get(form), **options)
    return content.getvalue()


def framed(width: float, height: float, margins: tuple[float, float, float, float]) -> Axes:
    """Axes in a new figure, with margins on the left, top, right and bottom.

    Margins are worked out from the labels, since a layout engine would double the time to draw.
    """
    width, height = round(width), round(height)
    left, top, right, bottom = margins
    figure = Figure((width / 72, height / 72), dpi=72)
    box = left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height
    return figure.add_axes(box)


def width_of(texts: Iterable[str], size: float = 12) -> float:
    """The width of the widest text, with a little to spare for another font."""
    font, longest = FontProperties(size=size), sorted(texts, key=len)[-6:]
    with warnings.catch_warnings(action="ignore"):
        sizes = [text_to_path.get_text_width_height_descent(t, font, False) for t in longest]
    return 1.04 * max((each[0] for each in sizes), default=0)
