"""The models that requests name, kept loaded, and never an alias's former version."""

from __future__ import annotations

import sqlite3
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from urllib.parse import unquote

from gemsdx_registry import versions
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import Version

LOADED = 16


class Deployed:
    """Asking the registry takes longer than predicting, so it is asked only when it has changed.

    SQLite tells of every other connection's commit. A tracking server cannot, and is always asked.
    """

    def __init__(self) -> None:
        _, local, path = workspace.uri().partition("sqlite:///")
        self._store = (
            sqlite3.connect(unquote(path.partition("?")[0]), timeout=30, check_same_thread=False)
            if local
            else None
        )
        self._asking, self._loading = Lock(), Lock()
        self._seen = None
        self._resolved = lru_cache(maxsize=256)(versions.resolve)
        self._loaded = lru_cache(maxsize=LOADED)(versions.load_version)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def get(self, reference: str, counted: bool = True) -> tuple[Version, LoadedModel]:
        """The version that a reference means now, and its model, `counted` for the monitor."""
        version = replace(self._resolve(reference), aliases=(), description="")
        with self._loading:
            return version, self._loaded(version, counted)

    def forget(self) -> None:
        """Unload every model, since one was erased."""
        self._loaded.cache_clear()

    def _resolve(self, reference: str) -> Version:
        if self._store is None:
            return versions.resolve(reference)
        with self._asking, workspace.reaching():
            changes = self._store.execute("PRAGMA data_version").fetchone()
            if changes != self._seen:
                self._resolved.cache_clear()
                self._seen = changes
            return self._resolved(reference)
