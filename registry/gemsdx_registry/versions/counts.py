"""Counting each version's answers by week. No id, value or time of a single sample is kept.

Counts are added up in a SQLite file of this machine's workspace, which any number of processes can
do at once. With a shared store, each machine also copies its totals to a run of its own there.
"""

from __future__ import annotations

import atexit
import json
import os
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from gemsdx.errors import GemsError
from gemsdx_registry.tracking import runs, scratch, workspace
from gemsdx_registry.tracking.models import Version

_KIND, _MACHINE, _WEEK = "monitor", "gemsdx.machine", "gemsdx.week."
# Seconds for which counts gather before they are sent to a shared store.
_DELAY = 5

_SCHEMA = """
CREATE TABLE IF NOT EXISTS counts (
    run_id, week, key, n, sent DEFAULT 0, store, PRIMARY KEY (run_id, week, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS machine AS SELECT hex(randomblob(8)) AS id;
"""

# SQLite makes a waiting writer sleep, which is slower than taking turns.
_writing = threading.Lock()
_due = threading.Event()


def flat(counts: Mapping[str, Any]) -> Counter[str]:
    """A table's counts, as the runtime gives them, by keys such as `statuses/called`."""
    parts = {**counts, "novelty": dict(enumerate(counts["novelty"]))}
    found = Counter({"samples": counts["samples"]})
    for part in ("statuses", "answers", "novelty"):
        found.update({f"{part}/{key}": n for key, n in parts[part].items() if n})
    return found


def _file() -> Path:
    return scratch.place("monitor") / "counts.db"


@lru_cache(maxsize=4)
def _connection(file: Path, process: int) -> sqlite3.Connection:
    """Opening one takes longer than predicting. A forked process must open its own."""
    database = sqlite3.connect(file, timeout=30, check_same_thread=False)
    # So would waiting for the disk, or creating a journal each time.
    database.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE; {_SCHEMA}")
    return database


@contextmanager
def _database(file: Path | None = None) -> Iterator[sqlite3.Connection]:
    with _writing:
        if file is None or not file.exists():
            _connection.cache_clear()
        with _connection(file or _file(), os.getpid()) as database:
            yield database


def this_week() -> str:
    """The date of its Monday."""
    today = date.today()
    return (today - timedelta(today.weekday())).isoformat()


def counter(version: Version) -> Callable[[Mapping[str, Any]], None]:
    """The function that counts a table's answers. Its failure never holds up a prediction."""
    try:
        file = _file()
    except OSError:  # Nothing at all can be written.
        return lambda counts: None
    return partial(_add, file, workspace.named_store() and workspace.location(), version.run_id)


def _add(file: Path, store: str | None, run_id: str, counts: Mapping[str, Any]) -> None:
    week = this_week()
    with suppress(OSError, sqlite3.Error), _database(file) as database:
        database.executemany(
            "INSERT INTO counts (run_id, week, key, n, store) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET n = n + excluded.n",
            [(run_id, week, key, n, store) for key, n in flat(counts).items()],
        )
    if store and not _due.is_set():
        _due.set()
        timer = threading.Timer(_DELAY, share)
        timer.daemon = True
        timer.start()


@atexit.register
def share() -> None:
    """Send the weeks that have changed. They are totals, so sending one twice does no harm."""
    if not _due.is_set():
        return
    # What cannot be sent now goes with the next counts.
    with suppress(workspace.Unavailable), scratch.locked("sharing counts"):
        _due.clear()
        with _database() as database:
            query = "SELECT DISTINCT run_id FROM counts WHERE n != sent AND store = ?"
            changed = database.execute(query, [workspace.location()]).fetchall()
        for (run_id,) in changed:
            _share(run_id)


def _share(run_id: str) -> None:
    with _database() as database:
        machine, weeks = _own(database, run_id)
        query = "SELECT DISTINCT week FROM counts WHERE n != sent AND run_id = ?"
        changed = [week for (week,) in database.execute(query, [run_id])]
    client, tags = workspace.client(), {runs.ABOUT: run_id, _MACHINE: machine}
    if found := runs.list_runs(_KIND, tags=tags):
        own = found[0].id
    else:
        client.set_terminated(own := runs.start("counts of answers", _KIND, tags))
    for week in changed:
        client.set_tag(own, _WEEK + week, json.dumps(weeks[week], ensure_ascii=False))
    with _database() as database:
        database.executemany(
            "UPDATE counts SET sent = ? WHERE run_id = ? AND week = ? AND key = ?",
            [(n, run_id, week, key) for week in changed for key, n in weeks[week].items()],
        )


def _own(database: sqlite3.Connection, run_id: str) -> tuple[str, dict[str, Counter[str]]]:
    weeks: dict[str, Counter[str]] = defaultdict(Counter)
    query = "SELECT week, key, n FROM counts WHERE run_id = ?"
    for week, key, n in database.execute(query, [run_id]):
        weeks[week][key] = n
    return database.execute("SELECT id FROM machine").fetchone()[0], weeks


def by_week(version: Version) -> dict[str, Counter[str]]:
    """The counts of every machine, oldest week first."""
    try:
        with _database() as database:
            machine, weeks = _own(database, version.run_id)
    except sqlite3.Error as error:
        raise GemsError(f"Cannot read {_file()}: {error}. Delete it to count afresh.") from None
    for run in runs.list_runs(_KIND, tags={runs.ABOUT: version.run_id}):
        for key, totals in run.tags.items():
            if key.startswith(_WEEK) and run.tags[_MACHINE] != machine:
                weeks[key.removeprefix(_WEEK)].update(json.loads(totals))
    return dict(sorted(weeks.items()))


def forget(run_id: str) -> None:
    """Delete this machine's counts for the version that a run built."""
    with suppress(sqlite3.Error), _database() as database:
        database.execute("DELETE FROM counts WHERE run_id = ?", [run_id])
