"""Working folders and locks in the workspace, which no killed process leaves there for long.

A process holds a lock file for as long as it needs something. The system releases the lock when the
process dies, so the next one can tell what was abandoned from what is still in use.
"""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from gemsdx_registry.tracking import workspace


def place(name: str) -> Path:
    """A folder of the workspace or, if that cannot be written, of this process."""
    with suppress(OSError):
        (own := workspace.home() / name).mkdir(parents=True, exist_ok=True)
        if os.access(own, os.W_OK):
            return own
    (own := Path(_temporary().name, name)).mkdir(exist_ok=True)
    return own


@cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="gemsdx-")


@contextmanager
def held(parent: Path) -> Iterator[str]:
    """A new token, which `sweep` passes by until the block or the process ends."""
    from filelock import FileLock

    token = secrets.token_hex(8)
    with FileLock(parent / f"{token}.lock", thread_local=False):
        yield token


def sweep(parent: Path, clear: Callable[[str], None]) -> None:
    """Clear up after each token that nobody holds any more."""
    from filelock import FileLock

    for lock in parent.glob("*.lock"):
        # Its owner lives (filelock's Timeout is an OSError), or the workspace is read-only.
        with suppress(OSError):
            with FileLock(lock, blocking=False):
                clear(lock.stem)
            lock.unlink(missing_ok=True)


@contextmanager
def folder() -> Iterator[Path]:
    """A private folder for patients' data, in place of one in the system's temporary folder."""
    parent = place("scratch")
    clear_abandoned(parent)
    try:
        with held(parent) as token:
            (parent / token).mkdir(0o700)
            yield parent / token
    finally:
        clear_abandoned(parent)


def clear_abandoned(parent: Path | None = None) -> None:
    """Delete the working folders that are no longer held."""
    folders = parent or workspace.home() / "scratch"
    sweep(folders, lambda token: shutil.rmtree(folders / token, ignore_errors=True))


@contextmanager
def locked(subject: str) -> Iterator[None]:
    """Take turns with this machine's other threads and processes."""
    from filelock import FileLock

    name = hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:16]
    with workspace.reaching(), FileLock(place("locks") / name):
        yield
