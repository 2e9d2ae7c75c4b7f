"""The body of a text table, parsed in blocks on all cores.

CSV libraries pay for every column, and an expression table may have 50,000. So each block of
lines is rewritten as one column of cells, which polars parses at the same speed for any shape.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.readers import limits
from gemsdx.readers.grid import THREADS, Grid
from gemsdx.readers.text import Dialect, Lines, decode
from gemsdx.readers.vocabulary import NO_LABEL, number, tidy

BLOCK_BYTES = 4 << 20
# Python converts this many cells in less time than importing polars takes.
FEW_CELLS = 60_000
# Stands in for a separator inside quotes while the line is cut at its separators.
_QUOTED_SEPARATOR = "\x1f"
_NEWLINE = ord("\n")


@dataclass
class _Parser:
    lines: Lines
    dialect: Dialect
    width: int
    spelled_columns: Sequence[int]
    is_spelled_row: Callable[[str], bool]

    def __post_init__(self) -> None:
        self.separator = self.dialect.separator.replace(" ", "\t")
        self.mark = self.separator.encode()

    def blocks(self, until: bytes | None) -> Iterator[tuple[list[bytes], list[int]]]:
        """Runs of lines, free of quotes, with their line numbers."""
        block: list[bytes] = []
        numbers: list[int] = []
        size, quote, blank = 0, self.dialect.quote.encode(), self.mark + b' \t"'
        for line in self.lines:
            if until and line.startswith(until):
                break
            is_remark = line.startswith((b"#", b"```")) and line.count(self.mark) < self.width - 1
            if is_remark or not line.lstrip(blank):
                continue
            numbers.append(self.lines.number)
            if quote in line:
                line = self._unquoted(line, quote)
            elif self.dialect.separator == " ":
                line = self.mark.join(line.split())
            block.append(line)
            size += len(line)
            if size >= BLOCK_BYTES:
                yield block, numbers
                block, numbers, size = [], [], 0
        else:
            if until:
                raise self.lines.error("the table stops before its end. Fetch the file again.")
        if block:
            yield block, numbers

    def _unquoted(self, line: bytes, quote: bytes) -> bytes:
        rest = b""
        if line.count(quote) % 2:
            if line.count(self.mark) == self.width - 1 and line.find(quote) < line.rfind(self.mark):
                return line  # a stray quote, as in 5" UTR
        elif (end := line.find(self.mark, line.rfind(quote))) > 0:
            line, rest = line[:end], line[end:]
        cells = self.dialect.split(line, () if rest else self.lines)
        hidden = (c.replace(self.separator, _QUOTED_SEPARATOR).replace("\n", " ") for c in cells)
        return self.separator.join(hidden).encode() + rest

    def _fitted(self, line: bytes, line_number: int) -> bytes:
        cells = line.split(self.mark)
        if len(cells) < self.width or any(cell.strip() for cell in cells[self.width :]):
            raise self.lines.error(
                f"the row '{decode(cells[0])[:40]}' has {len(cells):,} cells, but the table has "
                f"{self.width:,} columns. Complete or delete it, and check its quotes.",
                line_number,
            )
        return self.mark.join(cells[: self.width])

    def _flatten(self, block: list[bytes]) -> tuple[bytes, bytes, Ints, bool]:
        """The block, the block with one cell a line, the cells' borders, and whether they fit."""
        raw = b"\n".join([b"value", *block, b""])
        codes = np.frombuffer(raw, np.uint8)
        flat = (codes == self.mark[0]).view(np.uint8)
        flat *= self.mark[0] ^ _NEWLINE
        flat ^= codes
        borders = np.flatnonzero(flat == _NEWLINE)
        fits = len(borders) == len(block) * self.width + 1
        fits = fits and bool((codes[borders[:: self.width]] == _NEWLINE).all())
        cells = flat.tobytes()
        if self.dialect.decimal == ",":
            cells = cells.translate(bytes.maketrans(b",.", b".,"))
        return raw, cells, borders, fits

    def parse(self, block: list[bytes], numbers: list[int], out: Floats) -> tuple[Ints, list[str]]:
        """Fill `out`, which is flat; give the places and the text of the words."""
        raw, cells, borders, fits = self._flatten(block)
        if not fits:
            raw, cells, borders, _ = self._flatten([*map(self._fitted, block, numbers)])
        out[:] = _floats(cells, self.separator) if len(out) > FEW_CELLS else np.nan

        def words(places: Ints) -> list[str]:
            spans = zip(borders[places].tolist(), borders[places + 1].tolist(), strict=True)
            found = [raw[start + 1 : end] for start, end in spans]
            known = {
                cell: tidy(decode(cell).replace(_QUOTED_SEPARATOR, self.separator))
                for cell in set(found)
            }
            return [known[cell] for cell in found]

        spelled = np.zeros((len(block), self.width), bool)
        spelled[:, self.spelled_columns] = True
        spelled[[*map(self.is_spelled_row, words(np.arange(0, len(out), self.width)))]] = True
        kept = spelled.ravel()
        left = np.flatnonzero(np.isnan(out))
        left = left[borders[left + 1] - borders[left] > 1]
        found = words(left)
        meaning = {word: number(word, self.dialect.decimal) for word in set(found)}
        out[left] = np.array([meaning[word] for word in found], float)
        kept[left] |= np.isnan(out[left]) & np.array([w not in NO_LABEL for w in found], bool)
        places = np.flatnonzero(kept)
        return places, [*map(sys.intern, words(places))]


def _floats(cells: bytes, separator: str) -> Floats:
    import polars as pl

    frame = pl.read_csv(
        cells,
        separator=separator,
        schema={"value": pl.Float64},
        quote_char=None,
        ignore_errors=True,
    )
    return frame.to_series().to_numpy()


def read_grid(
    lines: Lines,
    dialect: Dialect,
    width: int,
    spelled_columns: Sequence[int] = (0,),
    is_spelled_row: Callable[[str], bool] = lambda _: False,
    until: bytes | None = None,
) -> Grid:
    """The remaining lines, or those before the line `until`, as `width` columns.

    Cells in `spelled_columns`, and in rows whose first cell passes `is_spelled_row`, keep their
    spelling even if they are numbers, so that the id 007 does not become 7.
    """
    parser = _Parser(lines, dialect, width, list(spelled_columns), is_spelled_row)
    values, filled = np.empty(0), 0
    running: deque[tuple[int, Future[tuple[Ints, list[str]]]]] = deque()
    places: list[Ints] = [np.empty(0, np.intp)]
    words: list[str] = []

    def collect(leave: int) -> None:
        while len(running) > leave:
            offset, future = running.popleft()
            found = future.result()
            places.append(found[0] + offset)
            words.extend(found[1])

    with ThreadPoolExecutor(THREADS) as pool:
        for block, numbers in parser.blocks(until):
            end = filled + len(block) * width
            limits.check_shape(lines.path, end // width, width)
            lines.foresee(end, parser.mark)
            if not filled:
                # Pages that the estimate wastes are never touched, so they cost no memory.
                expected = min(1.5 * end / lines.share_read(), limits.MAX_VALUES)
                values = np.empty(max(end, int(expected)))
            elif end > len(values):
                collect(0)
                values.resize(int(1.25 * end), refcheck=False)
            running.append((filled, pool.submit(parser.parse, block, numbers, values[filled:end])))
            filled = end
            collect(2 * THREADS)
        collect(0)
    rows, columns = np.divmod(np.concatenate(places), width)
    return Grid(values[:filled].reshape(-1, width), rows, columns, np.array(words, object))
