"""Where runs and models are kept: MLflow's SQLite store in `$GEMS_HOME`, or a tracking server."""

from __future__ import annotations

import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gemsdx.errors import GemsError

if TYPE_CHECKING:
    from mlflow import MlflowClient

T = TypeVar("T")

EXPERIMENT = "gemsdx"
# Without this query, MLflow's UI opens on its pages for language models.
UI_MODE = "?workflowType=machine_learning"

# MLflow would print on standard output, and retry a server that is down for four minutes.
for _variable, _value in {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}.items():
    os.environ.setdefault(_variable, _value)

# Every column in which MLflow keeps an absolute path. It has no API that changes them.
_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


class Unavailable(GemsError):
    """The store or the server failed, through no fault of the request."""


def home() -> Path:
    """`$GEMS_HOME`, by default in the user's data folder."""
    from platformdirs import user_data_path

    return Path(os.environ.get("GEMS_HOME") or user_data_path("gemsdx")).expanduser().resolve()


def uri() -> str:
    """The tracking URI, which serves the model registry too."""
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite(home() / "mlflow.db")


def server() -> str | None:
    """The address of the tracking server, without its password, if one is in use."""
    return location().rstrip("/") if location().startswith(("http://", "https://")) else None


def location() -> str:
    """The workspace as a message may name it."""
    return _without_password(os.environ.get("MLFLOW_TRACKING_URI") or str(home()))


def artifact_root() -> str | None:
    """Where files go, unless a server decides. MLflow's default is `./mlruns`, wherever that is."""
    return None if server() or uri().startswith("databricks") else (home() / "artifacts").as_uri()


def local_file(run_id: str, file: str) -> Path:
    """Where a run's file is, if this machine's workspace holds it."""
    return home() / "artifacts" / run_id / "artifacts" / file


def client() -> MlflowClient:
    """The client of the workspace, which is first created, or repaired after a move."""
    try:
        return _open(uri(), home())
    except Exception as error:
        raise unavailable(error) from error


def experiment_id() -> str:
    """The experiment that holds gemsdx's runs, ready to take another."""
    with reaching():
        return _experiment(client(), artifact_root())


@contextmanager
def reaching() -> Iterator[None]:
    """Turn a failure of the store into a message that names it."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except (MlflowException, OSError, sqlite3.Error) as error:
        raise unavailable(error) from error


def unavailable(error: BaseException) -> Unavailable:
    """The error for a store that failed, with its root cause."""
    if isinstance(error, Unavailable):
        return error
    while (cause := error.__cause__ or error.__context__) and not error.__suppress_context__:
        error = cause
    variable = "MLFLOW_TRACKING_URI" if os.environ.get("MLFLOW_TRACKING_URI") else "GEMS_HOME"
    reason = _without_password(str(error).strip().split("\n")[0]).rstrip(".")
    return Unavailable(f"Cannot use the workspace {location()}: {reason}. Check {variable}.")


def found(get: Callable[..., T], *arguments: Any) -> T | None:
    """What a client's getter returns, or None if there is no such thing."""
    from mlflow.exceptions import MlflowException

    with reaching():
        try:
            return get(*arguments)
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return None
            raise


def ensure(create: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Create a thing that another process may be creating too."""
    from mlflow.exceptions import MlflowException

    try:
        create(*arguments, **options)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def pages(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """Every result of one of the client's searches."""
    token = None
    while True:
        with reaching():
            page = search(*arguments, **options, page_token=token)
        yield from page
        if not (token := page.token):
            return


@cache
def _open(address: str, folder: Path) -> MlflowClient:
    from filelock import FileLock
    from mlflow import MlflowClient

    database, root = folder / "mlflow.db", (folder / "artifacts").as_uri()
    if address == _sqlite(database):
        if not database.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "create.lock"):
                if not database.exists():
                    _create(database, root)
        if os.access(folder, os.W_OK) and os.access(database, os.W_OK):
            _follow_move(database, root)
    return MlflowClient(address, address)


def _create(database: Path, root: str) -> None:
    """Build the store aside: MLflow cannot resume migrations that a kill cut short."""
    from mlflow import MlflowClient

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch) / database.name
        _experiment(MlflowClient(_sqlite(draft), _sqlite(draft)), root)
        shutil.copyfile(draft, database.with_suffix(".new")).replace(database)


def _follow_move(database: Path, root: str) -> None:
    """Point a store that was moved or copied at the files beside it, in one transaction."""
    with closing(sqlite3.connect(database, timeout=20)) as store, store:
        query = "SELECT artifact_location FROM experiments JOIN experiment_tags"
        query += " USING (experiment_id) WHERE key = 'gemsdx.format' AND artifact_location != ?"
        for (old,) in store.execute(query, [root]).fetchall():
            for table, columns in _PATHS.items():
                for column in columns:
                    store.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": root},
                    )


def _experiment(store: MlflowClient, root: str | None) -> str:
    while (experiment := store.get_experiment_by_name(EXPERIMENT)) is None:
        tags = {"gemsdx.format": "1", "mlflow.experimentKind": "custom_model_development"}
        ensure(store.create_experiment, EXPERIMENT, root, tags)
    if experiment.lifecycle_stage == "deleted":
        store.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _sqlite(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
