"""Writing to the terminal. Users' text is never read as markup or as control characters."""

from __future__ import annotations

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any

import typer

from gemsdx.plain import plain
from gemsdx_app import stages
from gemsdx_app.wording import worded

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else on stdout.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """The text with its remedies as flags, and terminal control characters written out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], worded(str(text)))


def say(text: object = "", *, err: bool = False, bold: bool = False) -> None:
    """Print a line as it is, so that paths and commands can be copied."""
    typer.secho(printable(text), err=err, bold=bold or None)


def paragraph(text: str, *, indent: str = "", err: bool = False) -> None:
    """Print prose, wrapped between words when a person is reading it."""
    text = worded(text)
    if (sys.stderr if err else sys.stdout).isatty():
        width = min(shutil.get_terminal_size().columns, 100) - len(indent)
        lines = textwrap.wrap(text, max(width, 20), break_long_words=False, break_on_hyphens=False)
        text = f"\n{' ' * len(indent)}".join(lines)
    say(indent + text, err=err)


def warn(text: str) -> None:
    """Print a warning on standard error."""
    paragraph(text, indent="Warning: ", err=True)


def print_json(value: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, and NaN and infinity null."""
    print(json.dumps(worded(plain(value)), indent=2, allow_nan=False))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], *, indent: str = "") -> None:
    """Print aligned columns, never cut or folded. Floats get three decimals; None is blank."""
    from rich.cells import cell_len

    values = [list(row) for row in rows]
    lines = [[_cell(value) for value in row] for row in (header, *values)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[i], int | float) for row in values) for i in range(len(header))]
    for number, line in enumerate(lines):
        gaps = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = [
            gap + text if right else text + gap
            for text, gap, right in zip(line, gaps, numeric, strict=True)
        ]
        say(indent + "  ".join(cells).rstrip(), bold=number == 0)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else " ".join(printable(value).split())


@contextmanager
def progress(stage: str, *, compiles: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Show that work goes on, if standard error is a terminal. Gives `progress(done, total)`.

    Work that `compiles` loops on their first use says when it does.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn("{task.completed:,} of {task.total:,}"),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(printable(stage), total=None)

    def tell(words: str) -> None:
        bar.update(task, description=printable(words))

    with bar, stages.telling_of_compiling(stage, tell) if compiles else nullcontext():
        yield lambda done, total: bar.update(task, completed=done, total=total)
