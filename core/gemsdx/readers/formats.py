"""Which reader a file gets, by its first bytes."""

from __future__ import annotations

import importlib
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gemsdx.errors import GemsError
from gemsdx.readers import folder, limits
from gemsdx.readers.table import Request, Table
from gemsdx.readers.text import Lines, open_lines

_BINARY = {
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "h5ad",
    b"MATLAB ": "matlab",
}
_TEXT = {
    "gct": rb'"?#1\.[23][\s,;"]*\n',
    "geo": rb"\s*!(Series|Sample)_",
    "arff": rb"(?i)(\s*%.*\n)*\s*@relation",
    "res": rb"(?i)Description\tAccession\t.*\n.*\n\d+\s*\n",
    "cls": rb"\s*(\d+[ \t]+\d+[ \t]+1\s*\n\s*#|#numeric)",
}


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
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20].decode(errors="replace")
        raise GemsError(
            f"{path.name} is not UTF-8 text: see '{' '.join(near.split())}'. "
            "Save it as 'CSV UTF-8' or xlsx."
        ) from None
    except MemoryError:
        raise GemsError(f"{path.name} does not fit in memory. Read fewer samples.") from None
    # Each library has its own exceptions for a damaged file, and few document them.
    except Exception as error:
        raise GemsError(
            f"{path.name} cannot be read ({type(error).__name__}: {error}). "
            "Check that the file is whole, or export it again."
        ) from error


def refuse_links(path: Path) -> None:
    """Refuse an HDF5 file that draws on other files: an upload could name any on the server."""
    import h5py

    def points_outside(name: str, link: object) -> bool | None:
        if isinstance(link, h5py.HardLink) and isinstance(node := file[name], h5py.Dataset):
            return bool(node.external or node.is_virtual) or None
        return isinstance(link, h5py.ExternalLink) or None

    with h5py.File(path) as file:
        if file.visititems_links(points_outside):
            raise GemsError(f"{path.name} points to other files. Save all its data in one file.")


def binary_format(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
    found = next((name for magic, name in _BINARY.items() if start.startswith(magic)), None)
    return found or ("matlab" if path.suffix.lower() == ".mat" else None)


def text_format(lines: Lines) -> str:
    seen = []
    for line in lines:
        seen.append((lines.number, line))
        if len(seen) >= 3 and line.strip() and not line.lstrip().startswith(b"%"):
            break
    lines.put_back(seen)
    start = b"".join(line[:200] + b"\n" for _, line in itertools.islice(seen, 1000))
    found = next((name for name, pattern in _TEXT.items() if re.match(pattern, start)), None)
    suffix = lines.path.name.lower().removesuffix(".gz").rpartition(".")[2]
    return found or (suffix if suffix in ("res", "arff", "cls") else "delimited")


def read_table(request: Request) -> Table:
    with reading(request.path):
        if request.path.is_dir():
            return folder.read(request, read_table)
        if name := binary_format(request.path):
            return _reader(name)(request)
        with open_lines(request.path) as lines:
            if (name := text_format(lines)) == "cls":
                raise request.error("a CLS file holds only labels. Pass it with --labels.")
            return _reader(name)(request, lines)


def _reader(name: str) -> Callable[..., Table]:
    read: Callable[..., Table] = importlib.import_module(f"gemsdx.readers.{name}").read
    return read
