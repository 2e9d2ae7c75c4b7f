"""A text file's lines, and a line's cells."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from gemsdx.data.vocabulary import tidy
from gemsdx.errors import GemsError, listed
from gemsdx.readers import limits

CHUNK = 1 << 20
_RETURN = ord("\r")
# The ASCII characters that `tidy` may remove.
_UNTIDY = bytes(code for code in range(128) if not tidy(chr(code)))


_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# A workbook or a document is a zip too, and no archive of a table.
_PACKAGE = re.compile(r"\[Content_Types\]\.xml|mimetype|xl/.*")
_BESIDE = re.compile(r"(.*/)?(\.|__MACOSX|readme|licen[sc]e).*|.*/", re.IGNORECASE)


@contextmanager
def unpacked(path: Path, buffer: int = CHUNK) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content, compressed or alone in a zip or neither, and the file itself."""
    with ExitStack() as stack:
        content = file = stack.enter_context(io.BufferedReader(io.FileIO(path), buffer))
        if file.peek(4).startswith(b"PK\x03\x04") and (member := _only_member(path, file)):
            content = stack.enter_context(io.BufferedReader(member, buffer))
        for magic, opener in _COMPRESSIONS.items():
            if re.match(magic, content.peek(8)):
                content = stack.enter_context(io.BufferedReader(opener(content), buffer))
        yield content, file


def _only_member(path: Path, file: IO[bytes]) -> Any:
    archive = zipfile.ZipFile(file)
    if any(map(_PACKAGE.fullmatch, archive.namelist())):
        file.seek(0)
        return None
    names = [name for name in archive.namelist() if not _BESIDE.fullmatch(name)]
    if len(names) != 1:
        raise GemsError(
            f"{path.name} is an archive of {len(names):,} files ({listed(names, 3)}). Unpack it, "
            "and give the table or the folder of samples."
        )
    return archive.open(names[0])


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The unpacked content, for a library that moves about in it."""
    with unpacked(path) as (content, file):
        if content is file:
            yield file
            return
        whole = io.BytesIO()
        while whole.write(content.read(CHUNK)):
            limits.check(path, whole.tell(), limits.MAX_SHEET_BYTES, "bytes, unpacked")
        whole.seek(0)
        yield whole


def decoded(path: Path, raw: bytes) -> bytes:
    """Text in any of the encodings that Excel saves, as UTF-8."""
    from charset_normalizer import from_bytes

    # A table is not prose, so the first encoding that fits counts, not the one that reads best.
    fitting = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    text = min(fitting, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if text is None:
        raise GemsError(
            f"{path.name} is not text that can be read. Save it as 'CSV UTF-8' or xlsx."
        )
    return str(text).encode()


class Lines:
    """The lines of a file, as UTF-8 without their ends. `number` is the last one's."""

    def __init__(self, path: Path, source: Iterable[bytes], start: int = 1) -> None:
        self.path = path
        self.number, self.most = 0, limits.MAX_SIDE
        self.share_read: Callable[[], float] = lambda: 1.0
        self._source = enumerate(source, start)
        self._returned: deque[tuple[int, bytes]] = deque()
        self._measured = False

    def __iter__(self) -> Lines:
        return self

    def __next__(self) -> bytes:
        self.number, line = self._returned.popleft() if self._returned else next(self._source)
        if self.number > self.most:
            limits.check(self.path, self.number, self.most, "rows or columns")
        return line

    def put_back(self, numbered: list[tuple[int, bytes]]) -> None:
        self._returned.extendleft(reversed(numbered))

    def error(self, problem: str, number: int | None = None) -> GemsError:
        return GemsError(f"{self.path.name}, line {number or self.number}: {problem}")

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


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    """The lines of a text file, which may be compressed."""

    def split(content: IO[bytes]) -> Iterator[bytes]:
        size, is_decoded = 0, False
        while line := content.readline(limits.MAX_LINE_BYTES + 1):
            if len(line) > limits.MAX_LINE_BYTES or size + len(line) > limits.MAX_BYTES:
                limits.check(path, len(line), limits.MAX_LINE_BYTES, "bytes in a line")
                limits.check(path, size + len(line), limits.MAX_BYTES, "bytes")
            # ASCII needs no decoding, so most large tables are never held whole.
            if not (is_decoded or line.isascii()):
                raw = line + content.read(limits.MAX_SHEET_BYTES + 1)
                limits.check(path, len(raw), limits.MAX_SHEET_BYTES, "bytes of text beyond ASCII")
                content, is_decoded = io.BytesIO(decoded(path, raw)), True
                total = size + content.seek(0, io.SEEK_END)
                lines.share_read = lambda: size / total  # noqa: B023
                content.seek(0)
                del raw
                continue
            size += len(line)
            line = line.rstrip(b"\r\n")
            yield from line.split(b"\r") if _RETURN in line else (line,)

    with unpacked(path) as (content, file):
        lines = Lines(path, split(content))
        lines.share_read = lambda: file.tell() / path.stat().st_size
        yield lines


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
