"""Reading gene sets from GMT files: on each line a name, a description and the genes."""

from __future__ import annotations

import csv
import re
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from gemsdx.errors import GemsError
from gemsdx.readers.text import Dialect, open_lines, trimmed

Paths = Iterable[str | PathLike[str]] | str | PathLike[str]

_MEASUREMENT = re.compile(r"-?\d+[.,]\d+([eE][-+]?\d+)?|-\d+|0")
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
    if ".gmx" in path.name.lower():
        raise GemsError(f"{path.name} is a GMX file, with a column for each set. {_LAYOUT}")
    try:
        with open_lines(path) as lines:
            texts = [line for line in lines if not line.startswith(b"#")]
        dialect = Dialect(_separator(texts))
        rows = [trimmed(dialect.cells(line)) for line in texts]
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise GemsError(f"Cannot read the gene sets in {path}: {reason}.") from None
    # A title above the sets, or a set with no genes, has fewer than three cells.
    rows = [row for row in rows if len(row) > 2]
    if not rows or any(b"\0" in line for line in texts[:5]):
        raise GemsError(f"{path.name} holds no gene set. {_LAYOUT}")
    if sum(any(map(_MEASUREMENT.fullmatch, row[2:10])) for row in rows) >= len(rows) / 2:
        raise GemsError(f"{path.name} holds measurements, not genes' names. {_LAYOUT}")
    if not any(row[0] for row in rows):
        raise GemsError(f"The first column of {path.name} is empty. {_LAYOUT}")
    return [GeneSet(row[0], frozenset(map(str.casefold, filter(None, row[2:])))) for row in rows]


def _separator(lines: list[bytes]) -> str:
    """A tab, unless a spreadsheet saved the file as CSV."""
    if any(b"\t" in line for line in lines):
        return "\t"
    return max(",;|", key=lambda mark: sum(line.count(mark.encode()) for line in lines))
