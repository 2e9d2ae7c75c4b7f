"""A text file's lines, and a line's cells."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, cast

import numpy as np

from gemsdx.data.vocabulary import tidy
from gemsdx.errors import GemsError
from gemsdx.readers import limits

CHUNK = 1 << 20
_RETURN = ord("\r")
# The ASCII characters that `tidy` may remove.
_UNTIDY = bytes(code for code in range(128) if not tidy(chr(code)))


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content, gzipped or not, and the file itself."""
    with io.BufferedReader(io.FileIO(path), CHUNK) as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            yield file, file
            return
        with io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=file)), CHUNK) as content:
            yield content, file


class Lines:
    """The lines of a file, as bytes without their ends. `number` is the last one's."""

    def __init__(
        self, path: Path, source: Iterable[bytes], file: IO[bytes] | None = None, start: int = 1
    ) -> None:
        self.path = path
        self.number = 0
        self._source = enumerate(source, start)
        self._returned: deque[tuple[int, bytes]] = deque()
        self._file = file
        self._measured = False

    def __iter__(self) -> Lines:
        return self

    def __next__(self) -> bytes:
        self.number, line = self._returned.popleft() if self._returned else next(self._source)
        if self.number > limits.MAX_SIDE:
            limits.check(self.path, self.number, limits.MAX_SIDE, "rows or columns")
        return line

    def put_back(self, numbered: list[tuple[int, bytes]]) -> None:
        self._returned.extendleft(reversed(numbered))

    def error(self, problem: str, number: int | None = None) -> GemsError:
        return GemsError(f"{self.path.name}, line {number or self.number}: {problem}")

    def share_read(self) -> float:
        return self._file.tell() / self.path.stat().st_size if self._file else 1.0

    def foresee(self, values: int, separator: bytes) -> None:
        """Refuse a file that heads past the limit without parsing it, once a count confirms it."""
        if self._measured or values <= limits.MAX_VALUES * self.share_read():
            return
        self._measured = True
        size = values = 0
        with unpacked(self.path) as (content, _):
            while chunk := content.read(CHUNK):
                size += len(chunk)
                values += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == separator[0]))
                limits.check(self.path, size, limits.MAX_BYTES, "bytes")
                limits.check(self.path, values, limits.MAX_VALUES, "values")


def _split_lines(path: Path, content: IO[bytes]) -> Iterator[bytes]:
    size = 0
    while line := content.readline(limits.MAX_LINE_BYTES + 1):
        if len(line) > limits.MAX_LINE_BYTES or size + len(line) > limits.MAX_BYTES:
            limits.check(path, len(line), limits.MAX_LINE_BYTES, "bytes in a line")
            limits.check(path, size + len(line), limits.MAX_BYTES, "bytes")
        if not size:
            if b"\0" in line:
                raise GemsError(
                    f"{path.name} is neither UTF-8 text nor another format that can be read. "
                    "Save it as 'CSV UTF-8' or xlsx; unpack an archive first."
                )
            line = line.removeprefix(codecs.BOM_UTF8)
        size += len(line)
        line = line.rstrip(b"\r\n")
        yield from line.split(b"\r") if _RETURN in line else (line,)


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    with unpacked(path) as (content, file):
        yield Lines(path, _split_lines(path, content), file)


@dataclass(frozen=True)
class Dialect:
    """How a table is written. A space as the separator stands for any run of white space."""

    separator: str = "\t"
    decimal: str = "."
    quote: str = '"'
    escape: str | None = None

    def split(self, line: bytes, more: Iterable[bytes] = ()) -> list[str]:
        """A line's cells. A quoted line break draws on `more`."""
        if self.quote.encode() not in line:
            return line.decode().split(None if self.separator == " " else self.separator)

        def texts() -> Iterator[str]:
            yield (line.strip() if self.separator == " " else line).decode() + "\n"
            yield from (following.decode() + "\n" for following in more)

        reader = csv.reader(
            texts(),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        return next(reader)

    def cells(self, line: bytes, more: Iterable[bytes] = ()) -> list[str]:
        cells = self.split(line, more)
        marks = _UNTIDY.replace(self.separator.encode(), b"") + self.quote.encode()
        is_tidy = line.isascii() and not any(mark in line for mark in marks)
        return cells if is_tidy else [*map(tidy, cells)]

    def names(self, line: bytes, more: Iterable[bytes] = ()) -> list[str]:
        """The cells of what may be a header, which a server is sent again and again."""
        return self.cells(line, more) if self.quote.encode() in line else list(_names(self, line))


@lru_cache(maxsize=4)
def _names(dialect: Dialect, line: bytes) -> list[str]:
    return dialect.cells(line)


def trimmed(cells: list[str]) -> list[str]:
    """The cells without the empty ones that spreadsheets add at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
