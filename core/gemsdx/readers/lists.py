"""A plain list of genes."""

from __future__ import annotations

import os
import re
from pathlib import Path

from gemsdx.data.vocabulary import COUNTER, NO_LABEL, Role, counts_up, role
from gemsdx.errors import GemsError
from gemsdx.readers.dispatch import reading
from gemsdx.readers.sheets import is_workbook, read_sheet
from gemsdx.readers.text import Dialect, open_lines

_HEADINGS = (Role.GENE_ID, Role.ID)


def read_gene_list(path: str | os.PathLike[str]) -> list[str]:
    """The genes in a file, each once: one a line, a typed list, or a column of a table."""
    file = Path(path).expanduser()
    if is_workbook(file):
        rows = read_sheet(file).rows
    else:
        with reading(file), open_lines(file) as lines:
            texts = [line for line in lines if line.strip() and not line.startswith(b"#")]
        marks = [mark for mark in "\t,;" if any(mark.encode() in line for line in texts)]
        rows = [Dialect(next(iter(marks), "\t")).cells(line) for line in texts]
    header = rows[0] if rows else []
    headed = [j for j, name in enumerate(header) if role(name) in _HEADINGS]
    if len(header) > 1 and COUNTER.fullmatch(header[0]) and counts_up([r[0] for r in rows[1:]]):
        headed.append(1)  # R's write.csv numbers the rows
    if headed:
        at = min(headed, key=lambda j: not re.search("symbol|gene", header[j], re.IGNORECASE))
        cells = [row[at] for row in rows[1:] if at < len(row)]
    elif len(rows) == 1 or len({len(row) for row in rows}) > 1:
        cells = [name for row in rows for cell in row for name in cell.split()]
    else:
        cells = [row[0] for row in rows]
    if not (genes := [cell for cell in dict.fromkeys(cells) if cell not in NO_LABEL]):
        raise GemsError(f"{file.name} lists no gene. Write one gene on each line.")
    return genes
