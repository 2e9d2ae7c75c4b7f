"""Clients' files, and folders of files. Each upload lies alone in a folder with a random name."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser

from gemsdx.errors import GemsError
from gemsdx_registry.tracking import workspace

KEPT_HOURS = 24
MAX_FILES = 20_000
MAX_DEPTH = 8

# Of the file beside a held upload that has the client's name for it.
_NAME = ".name"

# Past this size, starlette hands each small chunk of a file to a thread, to be written to disk.
MultiPartParser.spool_max_size = 32 * 2**20


def _harmless(name: str) -> str:
    """Readers go by a file's name, so it is kept, but for what a file system or a URL reads."""
    kept = re.sub(r"[^\w .,()+=@-]|\.(?=\.)|[. ]$", "_", name)
    return kept.encode()[-200:].decode(errors="ignore") or "upload"


def _steps(file: UploadFile) -> list[str]:
    return re.split(r"[/\\]", file.filename or "")


@dataclass(frozen=True)
class Upload:
    """A file or a folder, and the name that the client gave it."""

    path: Path
    name: str

    @property
    def id(self) -> str:
        return self.path.parent.name

    def named(self, text: str) -> str:
        """The text, speaking of the upload as the client knows it."""
        pieces = text.split(str(self.path))
        return self.name.join(piece.replace(self.path.name, self.name) for piece in pieces)

    def digest(self) -> str:
        """The SHA-256 of the file, or of a folder's files one after another."""
        found = hashlib.sha256()
        for path in sorted(self.path.rglob("*")) if self.path.is_dir() else [self.path]:
            if path.is_file():
                with path.open("rb") as file:
                    hashlib.file_digest(file, lambda: found)
        return found.hexdigest()

    def delete(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)


@contextmanager
def naming(uploads: Sequence[Upload]) -> Iterator[None]:
    """Make an error about these uploads speak of them as the client knows them."""
    try:
        yield
    except GemsError as error:
        for upload in uploads:
            error.args = (upload.named(str(error)),)
        raise


def _store(name: str, on_disk: str, files: dict[Path, UploadFile], root: Path) -> Upload:
    """Copy files to their places under the upload's path, where only this user can read them."""
    upload = Upload(root / secrets.token_hex(16) / _harmless(on_disk), name[-200:] or "upload")
    upload.path.parent.mkdir(0o700)
    try:
        for place, file in files.items():
            (upload.path / place).parent.mkdir(parents=True, exist_ok=True)
            with (upload.path / place).open("xb") as copy:
                shutil.copyfileobj(file.file, copy, 2**20)
    except BaseException:
        upload.delete()
        raise
    return upload


def _file(file: UploadFile, root: Path) -> Upload:
    *folders, name = _steps(file)
    # No browser or tool sends a lone file's folders, so of such a name only the ending is used.
    on_disk = "upload" + "".join(Path(name).suffixes[-2:]) if folders else name
    return _store(name, on_disk, {Path(): file}, root)


def _folder(files: Sequence[UploadFile], root: Path) -> Upload:
    paths = [_steps(file) for file in files]
    name = "samples"
    if len({path[0] for path in paths}) == 1 and min(map(len, paths)) > 1:
        name, paths = paths[0][0], [path[1:] for path in paths]
    if max(map(len, paths)) > MAX_DEPTH:
        raise GemsError(f"The folder is over {MAX_DEPTH} levels deep. Send one that lies within.")
    places = {Path(*map(_harmless, path)): file for path, file in zip(paths, files, strict=True)}
    if len(places) < len(files) or any(up in places for place in places for up in place.parents):
        raise GemsError("Two of the files have one name. Send each under its path in the folder.")
    return _store(name, name, places, root)


def _waiting() -> Path:
    return workspace.home() / "uploads"


def hold(given: UploadFile | Sequence[UploadFile]) -> Upload:
    """Keep a file, or a folder's files, for later requests, which give its id in its place."""
    (root := _waiting()).mkdir(0o700, parents=True, exist_ok=True)
    upload = _file(given, root) if isinstance(given, UploadFile) else _folder(given, root)
    upload.path.parent.with_suffix(_NAME).write_bytes(upload.name.encode())
    return upload


def held(upload_id: str) -> Upload:
    """The upload with this id, which is then kept for longer."""
    if not re.fullmatch("[0-9a-f]{32}", upload_id):
        raise GemsError(
            "The server reads no path. Send the file itself (curl -F file=@cohort.tsv), or the id "
            "that /api/uploads gave for it."
        )
    folder = _waiting() / upload_id
    try:
        for used in (folder, label := folder.with_suffix(_NAME)):
            os.utime(used)
        (path,) = folder.iterdir()
        return Upload(path, label.read_bytes().decode())
    except FileNotFoundError:
        raise GemsError(
            f"That upload was erased, or was unused for {KEPT_HOURS} hours. Send the file again."
        ) from None


def discard(upload_id: str) -> None:
    """Delete a held upload."""
    held(upload_id).delete()
    (_waiting() / (upload_id + _NAME)).unlink()


def expire() -> None:
    """Delete the held uploads that no request has used for a while."""
    for path in _waiting().glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_HOURS * 3600:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


Take = Callable[[UploadFile | str], Upload]


@contextmanager
def receiving() -> Iterator[Take]:
    """Turn a request's files, or ids of held ones, into uploads. Its own files go when it ends."""

    def take(file: UploadFile | str) -> Upload:
        if isinstance(file, str):
            return held(file)
        upload = _file(file, Path(tempfile.gettempdir()))
        own.callback(upload.delete)
        return upload

    with ExitStack() as own:
        yield take
