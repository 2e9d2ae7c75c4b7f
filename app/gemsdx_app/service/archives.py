"""A folder as a zip file, and back."""

from __future__ import annotations

import io
import zipfile
import zlib
from pathlib import Path

from gemsdx.errors import GemsError

# An ONNX file cannot be larger, and is nearly all of an export.
MAX_BYTES = 2**31
MAX_FILES = 100


def zipped(folder: Path) -> bytes:
    """The folder's files, under its name."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(folder.parent))
    return content.getvalue()


def unzip(file: Path, folder: str) -> Path:
    """Unpack an exported model into a folder, and give the one that holds its files."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(each.file_size for each in members) > MAX_BYTES:
                raise GemsError(f"{file} holds more than an exported model can. Send an export.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise GemsError(f"{file} is not the zip file of an exported model. Send one.") from None
    return next((model.parent for model in Path(folder).glob("*/*.onnx")), Path(folder))
