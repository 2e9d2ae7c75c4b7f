"""Where runs and models are kept: MLflow's SQLite store in `$GEMS_HOME`, or a tracking server."""

from __future__ import annotations

import errno
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gemsdx.errors import GemsError
from gemsdx_registry.tracking import upgrade

if TYPE_CHECKING:
    from mlflow import MlflowClient

T = TypeVar("T")

# MLflow would print on standard output, and retry a server that is down for four minutes.
for _variable, _value in {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}.items():
    os.environ.setdefault(_variable, _value)

# MLflow keeps only the text of the errors that it wraps. SQLite's is the last.
_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")


class Unavailable(GemsError):
    """The store or the server failed, through no fault of the request."""


class DiskFull(Unavailable):
    """There is no room to write."""


class NotPermitted(Unavailable):
    """The tracking server does not let this user do that."""


def home() -> Path:
    """`$GEMS_HOME`, by default in the user's data folder."""
    from platformdirs import user_data_path

    return Path(os.environ.get("GEMS_HOME") or user_data_path("gemsdx")).expanduser().resolve()


def named_store() -> str | None:
    """`$MLFLOW_TRACKING_URI`: a store that other machines may use too."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def uri() -> str:
    """The tracking URI, which serves the model registry too."""
    return named_store() or upgrade.sqlite_uri(home() / "mlflow.db")


def server() -> str | None:
    """The address of the tracking server, without its password, if one is in use."""
    return location().rstrip("/") if location().startswith(("http://", "https://")) else None


def location() -> str:
    """The workspace as a message may name it."""
    return _without_password(named_store() or str(home()))


def artifact_root() -> str | None:
    """Where files go, unless a server decides. MLflow's default is `./mlruns`, wherever that is."""
    return None if server() or uri().startswith("databricks") else (home() / "artifacts").as_uri()


def client() -> MlflowClient:
    """The client of the workspace, which is first created or brought up to date."""
    try:
        return _open(uri(), home())
    except Exception as error:
        raise unavailable(error) from error


@cache
def _open(address: str, folder: Path) -> MlflowClient:
    from mlflow import MlflowClient
    from sqlalchemy import make_url

    if address.startswith("sqlite:///"):
        database = Path(make_url(address).database or "")
        database.parent.mkdir(parents=True, exist_ok=True)
        if all(os.access(path, os.W_OK) for path in (database.parent, database) if path.exists()):
            upgrade.migrate(database)
            if database == folder / "mlflow.db":
                upgrade.follow_move(database, (folder / "artifacts").as_uri())
    opened = MlflowClient(address, address)
    upgrade.guard_old_versions(opened)
    return opened


@contextmanager
def reaching() -> Iterator[None]:
    """Turn a failure of the store into a message that names it."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except (MlflowException, OSError, sqlite3.Error) as error:
        raise unavailable(error) from error


def unavailable(error: BaseException) -> Unavailable:
    """The error for a store that failed, with its root cause and the remedy."""
    if isinstance(error, Unavailable):
        return error
    causes = [error]
    while (cause := error.__cause__ or error.__context__) and not error.__suppress_context__:
        causes.append(error := cause)
    if any(words in str(cause) for cause in causes for words in _FULL):
        return DiskFull(f"The disk is full, so {location()} cannot be written. Free some space.")
    if any(map(_is_refusal, causes)):
        return NotPermitted(
            f"The server {location()} does not permit this. Check MLFLOW_TRACKING_USERNAME and "
            "MLFLOW_TRACKING_PASSWORD, or ask the owner of the run or model for permission."
        )
    reason = _without_password(str(error).strip().split("\n")[0]).rstrip(".")
    if reason.startswith("Can't locate revision"):
        return Unavailable(f"A newer MLflow has used the workspace {location()}. Upgrade MLflow.")
    variable = "MLFLOW_TRACKING_URI" if named_store() else "GEMS_HOME"
    return Unavailable(f"Cannot use the workspace {location()}: {reason}. Check {variable}.")


def _is_refusal(error: BaseException) -> bool:
    """The tracking API gives MLflow's codes, and the artifacts API those of HTTP."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    code = getattr(error, "error_code", None)
    return status in (401, 403) or code in ("PERMISSION_DENIED", "UNAUTHENTICATED")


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


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
