"""The files for a paper, written from the plain data that a run or a validation stores."""

from __future__ import annotations

import io
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypedDict

import xlsxwriter

from gemsdx.errors import GemsError, listed
from gemsdx.report import markdown
from gemsdx.report.plotting.plot import Plot

WORKBOOK, TEXT, CHECKLIST = "tables.xlsx", "methods.md", "tripod-ai-checklist.md"
_AUTHOR = "TO DO (author)"


class Manuscript(TypedDict):
    """All that the files hold, as JSON does. A table is its header and then its rows.

    `answers` are to the checklist's items, and those that are `partial` need the author too.
    """

    title: str
    methods: str
    results: list[str]
    cautions: list[str]
    plots: dict[str, dict[str, Any]]
    tables: dict[str, list[list[Any]]]
    answers: dict[str, str]
    partial: list[str]


def write(manuscript: Manuscript, folder: str | Path, source: str = "") -> list[Path]:
    """Write every file or none, and never over one that an author may have worked on.

    `source` says which run they are from.
    """
    folder, plots = Path(folder), {k: Plot(**v) for k, v in manuscript["plots"].items()}
    figures = [(name, form) for name in plots for form in ("pdf", "png")]
    names = [WORKBOOK, TEXT, CHECKLIST, *(f"{name}.{form}" for name, form in figures)]
    if taken := [name for name in names if (folder / name).exists()]:
        raise GemsError(f"{folder} already holds {listed(taken, 3)}. Give a new folder.")
    contents = [
        _workbook(manuscript["tables"]),
        "".join(_text(manuscript, plots, source)).encode(errors="replace"),
        "".join(_checklist(manuscript, source)).encode(errors="replace"),
        *(plots[name].encode(form) for name, form in figures),
    ]
    paths = [folder / name for name in names]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
    except OSError as error:
        for path in filter(Path.is_file, paths):
            path.unlink()
        raise GemsError(
            f"Cannot write to {folder}: {error.strerror}. Give another folder."
        ) from None
    return paths


def _workbook(tables: Mapping[str, list[list[Any]]]) -> bytes:
    content = io.BytesIO()
    # Names stay text, and no patient's result passes through a temporary file.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(content, options) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for name, (header, *rows) in tables.items():
            sheet = book.add_worksheet(name)
            # XlsxWriter reads "{=...}" as a formula whatever the options say.
            sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
            sheet.write_row(0, 0, header, bold)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)
            for place, cells in enumerate(zip_longest(header, *rows[:200])):
                texts = [len(cell) for cell in cells if isinstance(cell, str)]
                sheet.set_column(place, place, min(max([8, *texts]) + 2, 60))
            sheet.freeze_panes(1, 1)
    return content.getvalue()


def _text(manuscript: Manuscript, plots: Mapping[str, Plot], source: str) -> Iterator[str]:
    yield f"# {markdown.inline(manuscript['title'])}\n\n{markdown.inline(source)}\n"
    yield f"\n## Methods\n\n{markdown.inline(manuscript['methods'])}\n"
    yield markdown.section("Results", manuscript["results"])
    if manuscript["cautions"]:
        yield markdown.section("Cautions", manuscript["cautions"])
    legends = (f"{name}.pdf: {plot.title}. {plot.caption}" for name, plot in plots.items())
    yield markdown.section("Figure legends", legends)


def _checklist(manuscript: Manuscript, source: str) -> Iterator[str]:
    yield f"# TRIPOD+AI checklist: {markdown.inline(manuscript['title'])}\n\n"
    yield (
        f"{markdown.inline(source)}\n\nThe numbers are those of TRIPOD+AI (Collins and others, BMJ "
        "2024; 385: e078378). The questions are paraphrased: a journal will want the official "
        f"form, from tripod-statement.org. What only you can know is marked {_AUTHOR}.\n"
    )
    template = files("gemsdx.report") / "templates" / "checklist.toml"
    for heading, items in tomllib.loads(template.read_text("utf-8")).items():
        rows = []
        for item, question in items.items():
            answer = manuscript["answers"].get(item, _AUTHOR)
            if item in manuscript["partial"]:
                answer += f" {_AUTHOR}: add the rest."
            rows.append([item, question, answer])
        yield f"\n## {heading}\n{markdown.table(['Item', 'Question', 'Answer'], rows)}"
