"""MLflow's runs: finding them, reading their files, and logging to them."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemsdx.errors import GemsError
from gemsdx.plain import plain
from gemsdx_registry.tracking import experiments, record, scratch, workspace

if TYPE_CHECKING:
    import pandas as pd

KIND = "gemsdx.kind"
NOTE = "mlflow.note.content"
PARENT = "mlflow.parentRunId"
PROBLEM = "gemsdx.problem"
# The version that a search built, as NAME/3.
BUILT = "gemsdx.model"
# On a run that is about a version: the id of the run that built it.
ABOUT = "gemsdx.model_run"
HAS_REPORT = "gemsdx.report"
ERASED = "gemsdx.erased"

OPEN = ("SCHEDULED", "RUNNING")
# Without this query, MLflow's UI opens on its pages for language models.
UI_MODE = "?workflowType=machine_learning"


class NoSuchFile(GemsError):
    """A run or a version lacks one of its files."""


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
        return f"/#/experiments/{self.experiment_id}/runs/{self.id}{UI_MODE}"

    @property
    def estimate(self) -> dict[str, Any] | None:
        """The leading `metric`, with its `value` and the `low` and `high` ends of its interval."""
        metric = self.params.get("headline", "accuracy")
        if metric not in self.metrics:
            return None
        ends = {end: self.metrics.get(f"interval.{metric}.{end}") for end in ("low", "high")}
        return {"metric": metric, "value": self.metrics[metric], **ends}

    @property
    def has_report(self) -> bool:
        """Whether it has a page to read."""
        # In format 1, only validations and imported searches, which had no tables, lacked one.
        tables = self.tags.get("mlflow.loggedArtifacts", "[]") != "[]"
        before = tables or self.tags.get(KIND) == "sensitivity"
        return self.tags.get(HAS_REPORT, str(before and self.status == "FINISHED")) == "True"

    def outline(self) -> dict[str, Any]:
        """What tells this run from others in a list. It fetches no file."""
        known = self.tags | self.params  # A queued job has only tags.
        # In format 1, only a run's name says what it built.
        built = self.tags.get(BUILT, self.name if record.CHECKSUM_TAG in self.tags else "")
        model = re.fullmatch(r"(.+)/([0-9]+)", built)
        return {
            "id": self.id,
            "name": self.name,
            "kind": self.tags.get(KIND),
            "status": self.status,
            "started": self.started,
            "note": self.tags.get(NOTE),
            "problem": self.tags.get(PROBLEM),
            "data": known.get("data.file", known.get("data")),
            "samples": int(known.get("data.samples", known.get("samples", 0))) or None,
            "outcome": known.get("outcome", "classes"),
            "method": known.get("method", known.get("best.classifier")),
            "estimate": self.estimate,
            "model": model and {"name": model[1], "version": int(model[2])},
            "metrics": plain(self.metrics),
            "has_report": self.has_report,
            "mlflow_path": self.ui_path,
        }

    @cached_property
    def summary(self) -> record.Summary:
        """The contents of `result.json`."""
        return record.parse_summary(fetch(self.id, record.SUMMARY), f"run {self.id}")

    def text(self, file: str) -> str:
        """One of the run's text files, such as `record.REPORT` or `record.STUDY`."""
        return fetch(self.id, file).decode()

    def table(self, name: str) -> pd.DataFrame:
        """One of `record.TABLES`."""
        import pandas as pd

        if name not in self.summary["tables"]:
            if "adapted" in self.summary:
                why = f"it adapted {self.summary['adapted']['model']}. Use the run of that version"
            elif "origin" in self.summary:
                why = "it was imported with its model alone. Use the workspace that built it"
            else:
                why = f"its task was '{self.summary['task']}'. Use a run whose task is 'both'"
            raise GemsError(f"Run {self.id} has no {name} table: {why}.")
        return pd.DataFrame(**json.loads(fetch(self.id, f"{name}.json")))


def timestamp(milliseconds: int) -> str:
    """One of MLflow's times in ISO 8601."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="seconds")


def list_runs(
    kind: str | Sequence[str] | None = "search",
    limit: int | None = None,
    tags: Mapping[str, str] | None = None,
    *,
    deleted: bool = False,
) -> list[Run]:
    """The runs of one kind, of several, or of any, newest first.

    The values of `tags` are ids, never users' text. With `deleted`, the runs that were deleted in
    MLflow's UI are listed too.
    """
    from mlflow.entities import ViewType

    within = [each.experiment_id for each in experiments.ours()]
    search, view = workspace.client().search_runs, ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
    wanted = [f"tags.`{key}` = '{value}'" for key, value in (tags or {}).items()]
    found: list[Any] = []
    for each in [kind or "%"] if kind is None or isinstance(kind, str) else kind:
        query = " AND ".join([f"tags.`{KIND}` LIKE '{each}'", *wanted])
        every = workspace.pages(search, within, query, view, min(limit or 1000, 1000))
        found += islice(every, limit if within else 0)
    found = [run for run in found if ERASED not in run.data.tags]
    found.sort(key=lambda run: -run.info.start_time)
    return [Run.of(run) for run in found[:limit]]


def find(run_id: str) -> Run | None:
    """The run with exactly this id, unless it is gone or was erased."""
    run = workspace.found(workspace.client().get_run, run_id) if run_id.isalnum() else None
    return None if run is None or ERASED in run.data.tags else Run.of(run)


def get(run_id: str) -> Run:
    """The run with exactly this id."""
    if (run := find(run_id)) is None:
        raise GemsError(f"There is no run {run_id} in {workspace.location()}.")
    return run


def local_file(run_id: str, file: str) -> Path:
    """Where a run's file is, if this machine's workspace holds it."""
    return workspace.home() / "artifacts" / run_id / "artifacts" / file


def fetch(run_id: str, file: str) -> bytes:
    """The contents of one of a run's files."""
    # A read-only copy of a workspace cannot be told its new place, so look beside the store first.
    if (stored := local_file(run_id, file)).is_file():
        return stored.read_bytes()
    run = workspace.found(workspace.client().get_run, run_id)
    return download(run.info.artifact_uri if run else None, file, f"Run {run_id}")


def repository(location: str) -> Any:
    """MLflow's handle on the files at an artifact URI."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(location, workspace.uri(), workspace.uri())


def download(location: str | None, file: str, owner: str) -> bytes:
    """The contents of a file under an artifact URI. `owner` is whose it is, for the error."""
    if location:
        with workspace.reaching(), scratch.folder() as folder:
            files = repository(location)
            try:
                return Path(files.download_artifacts(file, str(folder))).read_bytes()
            except Exception:
                if file in (each.path for each in files.list_artifacts(file.rpartition("/")[0])):
                    raise
    raise NoSuchFile(
        f"{owner} has no file {file} in {workspace.location()}. If the workspace was copied, copy "
        "its artifacts folder too."
    )


def downloads(run_id: str) -> Path:
    """The folder for this machine's copies of a server's files."""
    return scratch.place("downloads") / run_id


def viewable(run_id: str, file: str) -> Path:
    """A path on this machine at which to open one of a run's files."""
    if (stored := local_file(run_id, file)).is_file():
        return stored
    with workspace.reaching():
        record.write({file: fetch(run_id, file)}, downloads(run_id))
    return downloads(run_id) / file


def start(
    name: str,
    kind: str,
    tags: Mapping[str, str] | None = None,
    started: float | None = None,
    experiment_id: str | None = None,
) -> str:
    """Create a run, and give its id."""
    with workspace.reaching():
        run = workspace.client().create_run(
            experiment_id or experiments.writable(),
            start_time=int(1000 * (started or time.time())),
            tags={KIND: kind, **(tags or {})},
            run_name=name,
        )
    return str(run.info.run_id)


def log_values(
    run_id: str,
    params: Mapping[str, Any],
    metrics: Mapping[str, float | None],
    tags: Mapping[str, Any] | None = None,
) -> None:
    """Log in one request. Keys are made legal, and a value that MLflow would cut says so."""
    from mlflow.entities import Metric, Param, RunTag

    now = int(1000 * time.time())
    workspace.client().log_batch(
        run_id,
        [Metric(_key(k), float(v), now, 0) for k, v in plain(metrics).items() if v is not None],
        [Param(_key(k), _value(v)) for k, v in params.items() if v is not None],
        [RunTag(_key(k), _value(v)) for k, v in (tags or {}).items() if v is not None],
    )


def with_ends(intervals: Mapping[str, Mapping[str, float | None]]) -> dict[str, float | None]:
    """Intervals as metrics: `auc`, `interval.auc.low` and `interval.auc.high`."""
    return {
        name if part == "value" else f"interval.{name}.{part}": number
        for name, interval in intervals.items()
        for part, number in interval.items()
    }


def log_files(run_id: str, files: Mapping[str, bytes]) -> None:
    """Add files to a run."""
    with scratch.folder() as folder:
        record.write(files, folder)
        workspace.client().log_artifacts(run_id, str(folder))


def _key(key: str) -> str:
    return re.sub(r"[^\w .-]|^\.", "_", key)[:250]


def _value(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 5000 else f"{text[:4950]}... (cut; the run's files have it all)"
