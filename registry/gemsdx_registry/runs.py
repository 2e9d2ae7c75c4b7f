"""Reading stored runs, and logging the analyses that are not searches."""

from __future__ import annotations

import json
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemsdx.errors import GemsError, listed
from gemsdx_registry.tracking import record, workspace

if TYPE_CHECKING:
    import pandas as pd

KIND = "gemsdx.kind"


class NoSuchFile(GemsError):
    """A run lacks one of its files."""


@dataclass(frozen=True)
class Run:
    """An MLflow run. Its files are fetched when they are asked for."""

    id: str
    name: str
    status: str
    started: str
    experiment_id: str
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]

    @classmethod
    def of(cls, run: Any) -> Run:
        """From MLflow's own entity."""
        info, data = run.info, run.data
        return cls(
            *(info.run_id, info.run_name, info.status, timestamp(info.start_time)),
            *(info.experiment_id, data.params, data.metrics, data.tags),
        )

    @property
    def ui_path(self) -> str:
        """The run's page, after the address of MLflow's UI."""
        return f"/#/experiments/{self.experiment_id}/runs/{self.id}{workspace.UI_MODE}"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `result.json`."""
        return record.parse_summary(fetch(self.id, record.SUMMARY), f"run {self.id}")

    def text(self, file: str) -> str:
        """One of the run's text files, such as `record.REPORT` or `record.STUDY`."""
        return fetch(self.id, file).decode()

    @property
    def card(self) -> str:
        """The model card, or the estimate alone if the card could not be written."""
        try:
            return self.text(record.CARD)
        except NoSuchFile:
            return "\n\n".join(["This version has no model card.", *self.summary["sentences"]])

    def table(self, name: str) -> pd.DataFrame:
        """One of `record.TABLES`."""
        import pandas as pd

        if name not in self.summary["tables"]:
            why = (
                "it was imported with its model alone. Use the workspace that built it"
                if "origin" in self.summary
                else f"its task was '{self.summary['task']}'. Use a run whose task is 'both'"
            )
            raise GemsError(f"Run {self.id} has no {name} table: {why}.")
        return pd.DataFrame(**json.loads(fetch(self.id, f"{name}.json")))


def timestamp(milliseconds: int) -> str:
    """One of MLflow's times in ISO 8601."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="seconds")


def list_runs(
    kind: str = "search", limit: int | None = None, tags: Mapping[str, str] | None = None
) -> list[Run]:
    """The runs of one kind, newest first. The values of `tags` are ids, never users' text."""
    client = workspace.client()
    experiment = workspace.found(client.get_experiment_by_name, workspace.EXPERIMENT)
    if experiment is None:
        return []
    query = " and ".join(f"tags.`{k}` = '{v}'" for k, v in {KIND: kind, **(tags or {})}.items())
    size = min(limit or 1000, 1000)
    found = workspace.pages(client.search_runs, [experiment.experiment_id], query, max_results=size)
    return [Run.of(run) for run in islice(found, limit)]


def get(run_id: str) -> Run:
    """The run with exactly this id."""
    if (run := workspace.found(workspace.client().get_run, run_id)) is None:
        raise GemsError(f"There is no run {run_id} in {workspace.location()}.")
    return Run.of(run)


def load(reference: str) -> Run:
    """A search, by its id or the start of it, by the model that it built, or by its name."""
    from gemsdx_registry import versions

    reference = reference.strip()
    if re.fullmatch(r"[0-9a-fA-F]{32}", reference):
        return get(reference.lower())
    if re.search("[/@]", reference) or versions.exists(reference):
        return get(versions.resolve(reference).run_id)
    finished = [run for run in list_runs() if run.status == "FINISHED"]
    matches = [run for run in finished if run.name == reference][:1] or [
        run for run in finished if len(reference) >= 4 and run.id.startswith(reference.lower())
    ]
    if len(matches) != 1:
        latest = listed(f"{run.id[:8]} ({run.name})" for run in matches or finished) or "none"
        raise GemsError(
            f"'{reference}' names {len(matches) or 'no'} runs in {workspace.location()}. Give a "
            f"run's id or name, or a model such as NAME/2. The latest runs: {latest}."
        )
    return matches[0]


def fetch(run_id: str, file: str) -> bytes:
    """The contents of one of a run's files."""
    # A read-only copy of a workspace cannot be told its new place, so look beside the store first.
    if (stored := workspace.local_file(run_id, file)).is_file():
        return stored.read_bytes()
    client = workspace.client()
    with tempfile.TemporaryDirectory() as folder, workspace.reaching():
        try:
            return Path(client.download_artifacts(run_id, file, folder)).read_bytes()
        except Exception:
            present = client.list_artifacts(run_id, file.rpartition("/")[0] or None)
            if any(each.path == file for each in present):
                raise
    raise NoSuchFile(
        f"Run {run_id} has no file {file} in {workspace.location()}. If the workspace was copied, "
        "copy its artifacts folder too."
    )


def start(
    name: str, kind: str, tags: Mapping[str, str] | None = None, started: float | None = None
) -> str:
    """Create a run, and give its id."""
    with workspace.reaching():
        run = workspace.client().create_run(
            workspace.experiment_id(),
            start_time=int(1000 * (started or time.time())),
            tags={KIND: kind, **(tags or {})},
            run_name=name,
        )
    return str(run.info.run_id)


@contextmanager
def finishing(run_id: str) -> Iterator[None]:
    """End a run as finished, or as failed if its logging does not complete."""
    client = workspace.client()
    with workspace.reaching():
        try:
            yield
        except BaseException:
            with suppress(Exception):
                client.set_terminated(run_id, "FAILED")
            raise
        client.set_terminated(run_id)


def log_values(
    run_id: str,
    params: Mapping[str, Any],
    metrics: Mapping[str, float | None],
    tags: Mapping[str, Any] | None = None,
) -> None:
    """Log in one request. Keys are made legal, and a value that MLflow would cut says so."""
    from mlflow.entities import Metric, Param, RunTag

    now = int(1000 * time.time())
    numbers = record.plain(metrics)
    workspace.client().log_batch(
        run_id,
        [Metric(_key(k), float(v), now, 0) for k, v in numbers.items() if v is not None],
        [Param(_key(k), _value(v)) for k, v in params.items() if v is not None],
        [RunTag(_key(k), _value(v)) for k, v in (tags or {}).items() if v is not None],
    )


def log_analysis(
    name: str,
    kind: str,
    *,
    params: Mapping[str, Any],
    metrics: Mapping[str, float | None],
    files: Mapping[str, str | bytes],
    tags: Mapping[str, str] | None = None,
) -> str:
    """Log a whole run, such as a sensitivity analysis, with its `files` by name. Gives its id."""
    run_id = start(name, kind, tags)
    with finishing(run_id), tempfile.TemporaryDirectory() as folder:
        log_values(run_id, params, metrics)
        for file, content in files.items():
            Path(folder, file).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        workspace.client().log_artifacts(run_id, folder)
    return run_id


def viewable(run_id: str, file: str) -> Path:
    """A path on this machine at which to open one of a run's files."""
    if (stored := workspace.local_file(run_id, file)).is_file():
        return stored
    copy = workspace.home() / "downloads" / run_id / file
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(fetch(run_id, file))
    return copy


def _key(key: str) -> str:
    return re.sub(r"[^\w .-]|^\.", "_", key)[:250]


def _value(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 5000 else f"{text[:4950]}... (cut; the run's files have it all)"
