"""Bringing up to date a store that is new, was moved, or was written by an older release."""

from __future__ import annotations

import shutil
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gemsdx_registry.tracking import record

if TYPE_CHECKING:
    from mlflow import MlflowClient

# The value of an experiment's format tag if gemsdx did not create it, nor choose its folder.
GUEST = "guest"

_GUARDED = "gemsdx.guarded"
# Seconds to wait for another process's migration.
_PATIENCE = 600

# Every column in which MLflow keeps an absolute path. It has no API that changes them.
_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def sqlite_uri(database: Path) -> str:
    """The tracking URI of a SQLite file."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def migrate(database: Path) -> None:
    """Give a new or older store the installed MLflow's schema, in one transaction.

    MLflow would migrate it in place, and cannot resume what an interruption cut short. So a copy
    is migrated, and SQLite's backup writes that over the original.
    """
    from filelock import FileLock

    with closing(sqlite3.connect(database, timeout=_PATIENCE)) as store:
        if _is_current(store):
            return
        with FileLock(database.with_name("create.lock")):
            if _is_current(store):
                return
            # Until the connection closes, nobody can write what the copy would lack.
            store.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            _swap_for_migrated_copy(store, database.with_name(f"{database.name}.migrating"))


def _swap_for_migrated_copy(store: sqlite3.Connection, folder: Path) -> None:
    from mlflow.db import upgrade

    shutil.rmtree(folder, ignore_errors=True)  # What a killed migration left.
    folder.mkdir()
    try:
        with closing(sqlite3.connect(draft := folder / "copy.db")) as copy:
            store.backup(copy)
            upgrade.main([sqlite_uri(draft)], standalone_mode=False)
            copy.execute(f"PRAGMA user_version = {_stamp(copy)}")
            copy.backup(store)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_current(store: sqlite3.Connection) -> bool:
    return store.execute("PRAGMA user_version").fetchall() == [(_stamp(store),)]


def _stamp(store: sqlite3.Connection) -> int | None:
    """Stands for this MLflow having found this revision current: asking it takes much longer."""
    from mlflow import __version__

    if not store.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall():
        return None
    revisions = store.execute("SELECT version_num FROM alembic_version").fetchall()
    return zlib.crc32(f"{__version__} {revisions}".encode()) >> 1


def follow_move(database: Path, root: str) -> None:
    """Point a store that was moved or copied at the files beside it, in one transaction."""
    with closing(sqlite3.connect(database, timeout=_PATIENCE)) as store, store:
        moved = store.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags "
            "USING (experiment_id) WHERE key = ? AND value != ? AND artifact_location != ?",
            [record.FORMAT_TAG, GUEST, root],
        )
        for (old,) in moved.fetchall():
            for table, columns in _PATHS.items():
                for column in columns:
                    store.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": root},
                    )


def guard_old_versions(client: MlflowClient) -> None:
    """Keep `mlflow gc` from erasing the versions of format 1, whose files are their runs'.

    A version's source cannot be changed. But gc spares a run, with all its files, for as long as a
    version's `runs:/` source names a deleted LoggedModel of that run: so each gets an empty one.
    """
    from mlflow.exceptions import MlflowException

    query = f"tags.`{record.CHECKSUM_TAG}` LIKE '%' AND source_path LIKE 'runs:/%'"
    for version in client.search_model_versions(query):
        if _GUARDED not in version.tags:
            # Its run is gone already, or is another user's, whose own next command will guard it.
            with suppress(MlflowException):
                run = client.get_run(str(version.run_id)).info
                guard = client.create_logged_model(run.experiment_id, record.MODEL, run.run_id)
                client.delete_logged_model(guard.model_id)
                client.set_model_version_tag(version.name, version.version, _GUARDED, "true")
