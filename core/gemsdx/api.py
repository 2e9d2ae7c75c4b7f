"""`run` and `load_model`: the search joined to a registry, which core finds by its entry point."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from gemsdx.errors import GemsError

if TYPE_CHECKING:
    from gemsdx.data.dataset import Dataset
    from gemsdx.engine.executors import Executor
    from gemsdx.engine.plan import Plan
    from gemsdx.engine.study import Study
    from gemsdx.result import Result

# Another lab's table, or the path of its file.
OtherTable: TypeAlias = "Dataset | str | Path"


@dataclass(frozen=True)
class Request:
    """What a registry needs to know about a run besides its result."""

    name: str
    run_id: str | None = None
    command: str | None = None
    gene_sets: Sequence[str | Path] | None = None
    started: float = field(default_factory=time.time)


class NotStored(GemsError):
    """The search finished, but logging or registering failed. Its `result` is not lost."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class Registry(Protocol):
    """What the `gemsdx.registry` entry point provides."""

    def plan(
        self,
        data: Dataset,
        study: Study | None,
        site: OtherTable | None,
        genes_of: OtherTable | Sequence[str] | None,
    ) -> Plan:
        """The plan, with another table's genes matched by name as a model will match them."""

    def check(self, plan: Plan, request: Request) -> None:
        """Refuse, before the search, what could not be stored after it."""

    def check_export(self, function: Callable[[Any], Any], X: Any) -> str | None:
        """Why array code has no ONNX form, or None. Raises if that form gives other answers."""

    def unfinished(self) -> Path:
        """The folder in which an interrupted search keeps its finished training sets."""

    def store(self, result: Result, request: Request) -> None:
        """Log the result, register its model, and note on the result where they went."""

    def load_model(self, reference: str) -> Any:
        """A registered model, ready to predict."""


@cache
def registry() -> Registry:
    """The installed registry."""
    for point in entry_points(group="gemsdx.registry"):
        found: Registry = point.load()
        return found
    raise GemsError("No model registry is installed. Reinstall gemsdx, or use gemsdx.search.")


def run(
    data: Dataset,
    study: Study | None = None,
    *,
    name: str | None = None,
    site: OtherTable | None = None,
    genes_of: OtherTable | Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    run_id: str | None = None,
    command: str | None = None,
    gene_sets: Sequence[str | Path] | None = None,
) -> Result:
    """Search, log the result, and register its model as the next version of `name`.

    The name is by default the data file's. `run_id` is an existing MLflow run to fill. The report
    shows `command` as the way to repeat the run, and tests the genes against the GMT `gene_sets`.
    `genes_of` limits the model to another table's genes, and `site` builds it for the lab that
    measured those diagnosed samples.
    """
    from gemsdx.engine.executors import Threads

    plan = registry().plan(data, study, site, genes_of)
    request = Request(default_name(data) if name is None else name, run_id, command, gene_sets)
    registry().check(plan, request)
    return fulfil(plan, request, executor or Threads(threads), progress)


def fulfil(
    plan: Plan,
    request: Request,
    executor: Executor,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """The rest of `run`, once the registry has checked the plan and the request."""
    from gemsdx.engine.nested import carry_out
    from gemsdx.engine.resume import Resumable

    resumable = Resumable(executor, registry().unfinished())
    result = carry_out(plan, resumable, progress)
    if resumable.resumed:
        result.warnings.append(f"Took {resumable.resumed:,} training sets from an interrupted run.")
    registry().store(result, request)
    resumable.clear()
    return result


def default_name(data: Dataset) -> str:
    """A model's name from its data file's: `Khan train.tsv.gz` gives `Khan-train`."""
    file = Path(Path(str(data.source.get("path") or "")).name.removesuffix(".gz"))
    return re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:80] or "model"


def load_model(reference: str) -> Any:
    """The registered model `NAME/3`, `NAME@alias`, or `NAME`: its champion, or else its newest."""
    return registry().load_model(reference)
