"""Clients' files. Each gets a name of ours on disk; the client's own name is only ever text."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser

from gemsdx.errors import GemsError
from gemsdx_registry.tracking import workspace

KEPT_HOURS = 24

# The readers go by a file's first bytes, and by these endings where the bytes leave a doubt.
_ENDINGS = (".arff", ".cls", ".mat", ".ods", ".res", ".xls", ".xlsb", ".xlsm", ".xlsx")
# Of the file beside a held one that has its name.
_NAME = ".name"

# Past this size, starlette hands each small chunk of a file to a thread, to be written to disk.
MultiPartParser.spool_max_size = 32 * 2**20


def _ending(name: str) -> str:
    plain = name.lower().removesuffix(".gz")
    return next((ending for ending in _ENDINGS if plain.endswith(ending)), ".txt")


@dataclass(frozen=True)
class Upload:
    """A file, named by a random id, and the name that the client gave it."""

    path: Path
    name: str

    @classmethod
    def store(cls, file: UploadFile, folder: Path) -> Upload:
        """Copy a file into a folder, where only this user can read it."""
        name = re.split(r"[/\\]", file.filename or "")[-1][-200:] or "upload"
        upload = cls(folder / (secrets.token_hex(16) + _ending(name)), name)
        try:
            with open(upload.path, "xb", opener=partial(os.open, mode=0o600)) as copy:
                shutil.copyfileobj(file.file, copy, 2**20)
        except BaseException:
            upload.path.unlink(missing_ok=True)
            raise
        return upload

    @cached_property
    def id(self) -> str:
        return self.path.stem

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
    _waiting().mkdir(0o700, parents=True, exist_ok=True)
    upload = Upload.store(file, _waiting())
    upload.path.with_suffix(_NAME).write_bytes(upload.name.encode())
    return upload


def expire() -> None:
    """Delete the held files that no request has used for a while."""
    for path in _waiting().glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_HOURS * 3600:
                path.unlink()


def _held(upload_id: str) -> Upload:
    if not re.fullmatch("[0-9a-f]{32}", upload_id):
        raise GemsError(
            "The server reads no path. Send the file itself (curl -F file=@cohort.tsv), or the id "
            "that /api/uploads gave for it."
        )
    label = _waiting() / (upload_id + _NAME)
    try:
        name = label.read_bytes().decode()
        path = label.with_suffix(_ending(name))
        for used in (label, path):
            os.utime(used)
        return Upload(path, name)
    except FileNotFoundError:
        raise GemsError(f"Uploads are kept for {KEPT_HOURS} hours. Send the file again.") from None


Take = Callable[[UploadFile | str], Upload]


@contextmanager
def receiving() -> Iterator[Take]:
    """Turn a request's files, or ids of held ones, into uploads. Its own files go when it ends."""

    def take(file: UploadFile | str) -> Upload:
        if isinstance(file, str):
            return _held(file)
        upload = Upload.store(file, Path(tempfile.gettempdir()))
        own.callback(upload.path.unlink, missing_ok=True)
        return upload

    with ExitStack() as own:
        yield take
