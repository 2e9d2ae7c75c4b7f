"""The body of a text table, parsed in blocks on all cores.

CSV libraries pay for every column, and an expression table may have 50,000. So each block of
lines is read as one column of cells, which polars parses at the same speed for any shape.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import NO_LABEL, each_number, tidy
from gemsdx.readers import limits
from gemsdx.readers.text import Dialect, Lines

T = TypeVar("T")

THREADS = min(os.cpu_count() or 1, 8)
BLOCK_BYTES = 4 << 20
# Python converts this many cells in less time than importing polars takes.
FEW_CELLS = 60_000
# Stands in for a separator inside quotes while the line is cut at its separators.
_QUOTED_SEPARATOR = "\x1f"
# No measurement has this value, so where it falls shows whether every line has all its cells.
_LINE_START = b"-7e-307"


@dataclass
class _Parser:
    lines: Lines
    dialect: Dialect
    width: int
    spelled_columns: Sequence[int]
    is_spelled_row: Callable[[str], bool]
    ragged: bool

    def __post_init__(self) -> None:
        self.separator = self.dialect.separator.replace(" ", "\t")
        self.mark = self.separator.encode()

    def blocks(self, until: bytes | None) -> Iterator[tuple[list[bytes], list[int]]]:
        """Runs of lines, free of quotes, with their line numbers."""
        block: list[bytes] = []
        numbers: list[int] = []
        size, quote = 0, self.dialect.quote.encode()
        for line in self._filled_lines():
            if until and line.startswith(until):
                break
            is_remark = line.startswith((b"#", b"```")) and line.count(self.mark) < self.width - 1
            if is_remark:
                continue
            numbers.append(self.lines.number)
            if quote[0] in line:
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

    def _filled_lines(self) -> Iterator[bytes]:
        """Without empty lines, or sentences that follow one and have no row after them."""
        blank, after_gap = self.mark + b' \t"', False
        held: list[tuple[int, bytes]] = []
        for line in self.lines:
            if not line.lstrip(blank):
                after_gap = self.dialect.separator != " "
            elif not after_gap:
                yield line
            else:
                held.append((self.lines.number, line))
                if b" " not in line or self.mark in line.rstrip(blank):
                    self.lines.put_back(held)
                    held, after_gap = [], False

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
        if self.ragged:
            cells += [b""] * (self.width - len(cells))
        if len(cells) < self.width or any(cell.strip() for cell in cells[self.width :]):
            raise self.lines.error(
                f"the row '{cells[0].decode()[:40]}' has {len(cells):,} cells, but the table has "
                f"{self.width:,} columns. Complete or delete it, and check its quotes.",
                line_number,
            )
        return self.mark.join(cells[: self.width])

    def _joined(self, block: list[bytes]) -> tuple[list[bytes], bytes]:
        """Each line's first cell, and all the cells in one run with a marker in its place."""
        cuts = [line.find(self.mark) % (len(line) + 1) for line in block]
        firsts = [line[:cut] for line, cut in zip(block, cuts, strict=True)]
        rests: list[Any] = [memoryview(line)[cut:] for line, cut in zip(block, cuts, strict=True)]
        rests[-1] = bytes(rests[-1]) + self.mark
        return firsts, (self.mark + _LINE_START).join([b"value", *rests])

    def _numbers(self, raw: bytes, few: bool) -> Floats:
        """The plain numbers in a run of cells, and NaN for the other cells."""
        if few:
            cells = raw.decode().split(self.separator)[1:-1]
            return np.array(each_number(cells, self.dialect.decimal), float)
        import polars as pl

        if self.dialect.decimal == ",":
            comma = _QUOTED_SEPARATOR if self.separator == "," else ","
            raw = raw.translate(bytes.maketrans(f"{comma}.".encode(), b"._"))
        scan = pl.scan_csv(
            raw,
            separator="\n",
            eol_char=self.separator,
            quote_char=None,
            schema={"value": pl.Float64},
            ignore_errors=True,
        )
        # The default engine streams, which costs a third more for what is already in memory.
        column = scan.collect(engine="in-memory").to_series()
        return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])

    def _words(self, cells: list[bytes]) -> tuple[Labels, Floats]:
        """Cells as text and as numbers, working out each distinct cell once."""
        codes: dict[bytes, int] = {}
        index = np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.intp)
        words = [tidy(cell.decode().replace(_QUOTED_SEPARATOR, self.separator)) for cell in codes]
        values = np.array(each_number(words, self.dialect.decimal), float)
        return np.array(words, object)[index], values[index]

    def parse(self, block: list[bytes], numbers: list[int], rows: Floats) -> tuple[Ints, Labels]:
        """Fill `rows`; give the places of the words, counted along the rows, and their text."""
        firsts, raw = self._joined(block)
        out = self._numbers(raw, few=rows.size <= FEW_CELLS)
        if len(out) != rows.size or (out[:: self.width] != float(_LINE_START)).any():
            firsts, raw = self._joined([*map(self._fitted, block, numbers)])
            out = self._numbers(raw, few=rows.size <= FEW_CELLS)

        # What is not a plain number, or may be an id, gets a closer look.
        doubtful = np.isnan(out).reshape(rows.shape)
        ids, out[:: self.width] = self._words(firsts)
        spelled = np.array([*map(self.is_spelled_row, ids)], bool)
        doubtful[spelled] = doubtful[:, self.spelled_columns] = True
        doubtful[:, 0] = False
        places = np.flatnonzero(doubtful)
        words = ids[:0]
        if len(places):
            borders = np.flatnonzero(np.frombuffer(raw, np.uint8) == self.mark[0])
            places = places[borders[places + 1] - borders[places] > 1]
            spans = zip(borders[places].tolist(), borders[places + 1].tolist(), strict=True)
            words, out[places] = self._words([raw[start + 1 : end] for start, end in spans])
            row, column = np.divmod(places, self.width)
            kept = np.isnan(out[places]) & np.array([w not in NO_LABEL for w in words], bool)
            kept |= spelled[row] | np.isin(column, self.spelled_columns)
            places, words = places[kept], words[kept]
        rows[:] = out.reshape(rows.shape)
        return np.r_[np.arange(0, rows.size, self.width), places], np.r_[ids, words]


def read_cells(
    lines: Lines,
    dialect: Dialect,
    width: int,
    spelled_columns: Sequence[int] = (),
    is_spelled_row: Callable[[str], bool] = lambda _: False,
    until: bytes | None = None,
    ragged: bool = False,
) -> Cells:
    """The remaining lines, or those before the line `until`, as `width` columns.

    First cells, those in `spelled_columns`, and rows whose first cell passes `is_spelled_row` keep
    their spelling even if they are numbers, so that the id 007 does not become 7. If the lines
    are `ragged`, their last cells may be absent.
    """
    parser = _Parser(lines, dialect, width, list(spelled_columns), is_spelled_row, ragged)
    values, filled = np.empty((0, width)), 0
    running: deque[tuple[int, Future[tuple[Ints, Labels]]]] = deque()
    places: list[Ints] = [np.empty(0, np.intp)]
    words: list[Labels] = [np.empty(0, object)]

    def collect(leave: int) -> None:
        while len(running) > leave:
            row, future = running.popleft()
            found = future.result()
            places.append(found[0] + row * width)
            words.append(found[1])

    with ThreadPoolExecutor(THREADS) as pool:
        for block, numbers in parser.blocks(until):
            # Threads take longer to start than a small table takes to parse.
            share = pool.submit if filled or sum(map(len, block)) >= BLOCK_BYTES else _done_here
            end = filled + len(block)
            limits.check_shape(lines.path, end, width)
            lines.foresee(end * width, parser.mark)
            if end > len(values):
                collect(0)
                values = _grown(values[:filled], end, end / lines.share_read(), pool)
            running.append((filled, share(parser.parse, block, numbers, values[filled:end])))
            filled = end
            collect(4 * THREADS)
        collect(0)
    rows, columns = np.divmod(np.concatenate(places), width)
    return Cells(values[:filled], rows, columns, np.concatenate(words), values.ravel("K"))


def _done_here(function: Callable[..., T], /, *arguments: Any) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(function(*arguments))
    return future


def _grown(values: Floats, needed: int, expected: float, pool: ThreadPoolExecutor) -> Floats:
    """The rows so far, with room for more. An early estimate is checked before it is trusted."""
    width = values.shape[1]
    room = max(1.25 * needed, expected / 16 if expected > 32 * needed else 1.08 * expected)
    height = int(min(room, limits.MAX_VALUES // width))
    # The longer side is nearly always the genes, and a Dataset has those side by side in memory.
    grown = np.empty((height, width), order="F" if expected > width else "C")
    if len(values):  # The first touch of new memory is slow enough to share out.
        parts = (np.array_split(each, THREADS, axis=1) for each in (grown[: len(values)], values))
        list(pool.map(np.copyto, *parts))
    return grown
