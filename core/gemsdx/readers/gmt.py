"""Reading gene sets from GMT files: on each line a name, a description and the genes."""

from __future__ import annotations

import csv
import re
import zlib
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from gemsdx.errors import GemsError, listed
from gemsdx.readers.text import open_lines, trimmed

Paths = Iterable[str | PathLike[str]] | str | PathLike[str]

_MEASUREMENT = re.compile(r"-?\d+[.,]\d+([eE][-+]?\d+)?|-\d+|0")
_OTHER_FORMAT = re.compile(r'\A\s*(\[\s*[{"]|[{<])|\0')
_PADDING = ' "\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}'
_LAYOUT = "A GMT file has a line for each set: its name, a description and its genes, with tabs."


class GeneSet(NamedTuple):
    """`genes` are in lower case, as they are matched."""

    name: str
    genes: frozenset[str]


def paths_of(files: Paths) -> list[Path]:
    """One file or several, as a list."""
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(f) for f in files]


def read_gene_sets(files: Paths) -> list[GeneSet]:
    """The sets of some files, which may be gzipped. A set that is given twice counts once."""
    return list(dict.fromkeys(each for path in paths_of(files) for each in _read(path)))


def _read(path: Path) -> list[GeneSet]:
    def refusal(problem: str) -> GemsError:
        return GemsError(f"{path.name} {problem}. {_LAYOUT}")

    if ".gmx" in path.name.lower():
        raise refusal("is a GMX file, with a column for each set")
    try:
        with open_lines(path) as lines:
            texts = [line.decode() for line in lines if not line.startswith(b"#")]
        # A title above the sets, or a set with no genes, has fewer than three cells.
        rows = [row for row in map(trimmed, _cells(texts)) if len(row) > 2]
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise GemsError(f"Cannot read the gene sets in {path}: {reason}.") from None
    if not rows or _OTHER_FORMAT.search("".join(texts[:5])):
        raise refusal("holds no gene set")
    if sum(any(map(_MEASUREMENT.fullmatch, row[2:10])) for row in rows) >= len(rows) / 2:
        raise refusal("holds measurements, not genes' names")
    for row in rows:
        if not row[0] or row[0].startswith(("http://", "https://")):
            raise refusal(f"has a set with no name, on the line that holds {listed(row[2:], 3)}")
    sets = [GeneSet(row[0], _genes(row[2:])) for row in rows]
    members = frozenset[str]().union(*(each.genes for each in sets[:100]))
    if sum(row[1].casefold() in members for row in rows[:100]) > len(rows[:100]) / 2:
        raise refusal("has genes in its second column")
    return sets


def _cells(lines: list[str]) -> Iterator[list[str]]:
    """Cut at tabs, between which a quote is only a letter, unless a spreadsheet saved it as CSV."""
    rows: Iterable[list[str]] = (line.split("\t") for line in lines)
    if not any("\t" in line for line in lines):
        mark = max(",;|", key=lambda each: sum(line.count(each) for line in lines))
        rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    return ([cell.strip(_PADDING) for cell in row] for row in rows)


def _genes(cells: list[str]) -> frozenset[str]:
    """A cell may hold a typed list, or a gene with its weight as Enrichr writes it."""
    names = ",".join(cells).casefold().replace(";", ",").split(",")
    return frozenset(name.strip(_PADDING) for name in names) - {""}
