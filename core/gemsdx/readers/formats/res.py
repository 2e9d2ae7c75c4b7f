"""GenePattern's RES: each value is followed by its call, absent (A), marginal or present."""

from __future__ import annotations

from collections.abc import Iterator

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.vocabulary import count
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Dialect, Lines, open_lines, trimmed


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        header = [*trimmed(Dialect().cells(next(lines, b""))), ""]
        if len(header) < 4 or any(header[3::2]):
            raise lines.error("a RES header has an empty cell after each sample. Restore them.")
        next(lines, b"")  # the samples' descriptions
        stated = next(lines, b"").decode().strip()
        if not stated.isdecimal():
            raise lines.error("a RES file gives its number of genes here. Add it.")
        absent: list[bool] = []
        values = Lines(file.path, _without_calls(lines, len(header), absent), start=4)
        values.share_read = lines.share_read
        cells = read_cells(values, Dialect(), len(header) // 2)
    if len(cells.values) != int(stated):
        raise lines.error(
            f"the file states {int(stated):,} genes, but holds {len(cells.values):,}. "
            "If nothing was lost, correct this line.",
            3,
        )
    table = RawTable(cells.T, cells.column(0), ["", *header[2::2]], not_samples=[0])
    if file.options.drop_absent:
        table.not_genes = [j for j, is_absent in enumerate(absent) if is_absent]
        table.notes.append(f"Dropped {count(sum(absent), 'probe')} called absent in every sample.")
    return table


def _without_calls(lines: Lines, width: int, absent: list[bool]) -> Iterator[bytes]:
    """Each line's probe and values. Whether it is absent in every sample goes into `absent`."""
    for line in lines:
        if not line.strip():
            yield b""
            continue
        cells = line.split(b"\t")
        if len(cells) < width or any(map(bytes.strip, cells[width:])):
            raise lines.error(
                f"the row has {len(cells):,} cells, not {width:,}. Complete or delete it."
            )
        absent.append(cells[3::2].count(b"A") == width // 2 - 1)
        yield b"\t".join([cells[1], *cells[2:width:2]])
