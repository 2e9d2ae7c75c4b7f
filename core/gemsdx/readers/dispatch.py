"""From a path to a Draft, by the reader that recognises the file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gemsdx.catalog.discovery import readers
from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable, Reader
from gemsdx.data.cells import Cells
from gemsdx.data.cycles import LAST_CYCLE, is_undetected
from gemsdx.errors import GemsError
from gemsdx.readers import limits
from gemsdx.readers.draft import Draft
from gemsdx.readers.layout.fields import separate
from gemsdx.readers.layout.orientation import arrange
from gemsdx.readers.text import unpacked

_START_BYTES = 1 << 13


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        limits.check(path, path.stat().st_size, limits.MAX_BYTES, "bytes")
        yield
    except GemsError:
        raise
    except FileNotFoundError:
        raise GemsError(f"There is no file {path}. Check its name and folder.") from None
    except MemoryError:
        raise GemsError(f"{path.name} does not fit in memory. Read fewer samples.") from None
    # Each library has its own exceptions for a damaged file, and few document them.
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error)[:120]
        shown = f" ({reason})" if reason and reason.isprintable() and "\\x" not in reason else ""
        raise GemsError(
            f"{path.name} cannot be read{shown}. Check that the file is whole, or export it again."
        ) from error


def opened(file: DataFile, path: Path) -> DataFile:
    """The file at `path`, with its first bytes."""
    with reading(path), unpacked(path, _START_BYTES) as (content, _):
        return replace(file, path=path, start=content.read(_START_BYTES))


def reader_of(file: DataFile) -> Reader:
    with reading(file.path):
        for reader in readers():
            if reader.recognises(file):
                return reader
    raise file.error("no installed reader knows its format. Save it as CSV.")


def read_file(file: DataFile) -> Draft:
    file = opened(file, file.path)
    reader = reader_of(file)
    with reading(file.path):
        return drafted(file, reader, reader.read(file))


def drafted(file: DataFile, reader: Reader, table: RawTable | HeadedTable) -> Draft:
    """What a reader gave, sorted into samples, genes and other columns."""
    cells = table.cells if isinstance(table, HeadedTable) else table.X
    if file.options.ct and isinstance(cells, Cells):
        cells.fill(is_undetected, LAST_CYCLE)
    draft = arrange(file, table) if isinstance(table, HeadedTable) else separate(file, table)
    draft.format = draft.format or reader.name
    draft.honoured.update(reader.options)
    if file.options.samples_in == draft.samples_in:
        draft.honoured.add("samples_in")
    return draft
