"""Clients' files. Each gets a name of ours on disk; the client's own name is only ever text."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import UploadFile

from gemsdx.errors import GemsError
from gemsdx_registry import workspace

KEPT_HOURS = 24

# The readers go by a file's first bytes, and by these endings where the bytes leave a doubt.
_ENDINGS = (".arff", ".cls", ".mat", ".ods", ".res", ".xls", ".xlsb", ".xlsm", ".xlsx")
_NAME = "name.txt"


@dataclass(frozen=True)
class Upload:
    """A folder, named by a random id, with the file and the name that the client gave it."""

    folder: Path
    name: str

    @classmethod
    def store(cls, file: UploadFile, root: Path) -> Upload:
        """Keep a file under `root`."""
        name = re.split(r"[/\\]", file.filename or "")[-1][-200:] or "upload"
        upload = cls(root / secrets.token_hex(16), name)
        upload.folder.mkdir(0o700, parents=True)
        with upload.path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        (upload.folder / _NAME).write_bytes(name.encode())
        return upload

    @classmethod
    def at(cls, folder: Path) -> Upload:
        """One that was stored."""
        return cls(folder, (folder / _NAME).read_bytes().decode())

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        plain = self.name.lower().removesuffix(".gz")
        return self.folder / (self.id + next((e for e in _ENDINGS if plain.endswith(e)), ".txt"))

    def named(self, text: str) -> str:
        """The text, speaking of the file as the client knows it."""
        stem = self.name.removesuffix(".gz").rsplit(".", 1)[0]
        text = text.replace(str(self.path), self.name).replace(self.path.name, self.name)
        return text.replace(self.id, stem)


@contextmanager
def naming(uploads: Iterable[Upload]) -> Iterator[None]:
    """Make an error about these files speak of them as the client knows them."""
    try:
        yield
    except GemsError as error:
        message = str(error)
        for upload in uploads:
            message = upload.named(message)
        raise GemsError(message) from None


def _waiting() -> Path:
    return workspace.home() / "uploads"


def keep(file: UploadFile) -> Upload:
    """Hold a file for later requests, which give its id in its place."""
    return Upload.store(file, _waiting())


def expire() -> None:
    """Delete the held files that no request has used for a while."""
    for folder in _waiting().glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEPT_HOURS * 3600:
                shutil.rmtree(folder)


def _held(upload_id: str) -> Upload:
    if not re.fullmatch("[0-9a-f]{32}", upload_id):
        raise GemsError(
            "The server reads no path. Send the file itself (curl -F file=@cohort.tsv), or the id "
            "that /api/uploads gave for it."
        )
    try:
        os.utime(_waiting() / upload_id)
        return Upload.at(_waiting() / upload_id)
    except FileNotFoundError:
        raise GemsError(f"Uploads are kept for {KEPT_HOURS} hours. Send the file again.") from None


Take = Callable[[UploadFile | str], Upload]


@contextmanager
def receiving() -> Iterator[Take]:
    """Turn a request's files, or ids of held ones, into uploads. Its own files go when it ends."""
    with tempfile.TemporaryDirectory(prefix="gems-") as scratch:
        yield (
            lambda file: _held(file) if isinstance(file, str) else Upload.store(file, Path(scratch))
        )
