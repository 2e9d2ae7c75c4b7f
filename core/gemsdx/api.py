"""`run` and `load_model`: the search joined to a registry, which core finds by its entry point."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from gemsdx.errors import GemsError

if TYPE_CHECKING:
    from gemsdx.analyses.findings import Findings
    from gemsdx.data.dataset import Dataset
    from gemsdx.engine.executors import Executor
    from gemsdx.engine.plan import Plan
    from gemsdx.engine.study import Study
    from gemsdx.result import Result, Stored

# Another lab's table, or the path of its file.
OtherTable: TypeAlias = "Dataset | str | Path"


@dataclass(frozen=True)
class Request:
    """What a registry needs to know about a run besides its result."""

    name: str
    run_id: str | None = None
    command: str | None = None
    gene_sets: Sequence[str | Path] | None = None
    note: str | None = None
    started: float = field(default_factory=time.time)


class NotStored(GemsError):
    """The search finished, but logging or registering failed. Its `result` is not lost."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class Registry(Protocol):
    """What the `gemsdx.registry` entry point provides."""

    def check(self, plan: Plan, request: Request) -> None:
        """Refuse, before the search, what could not be stored after it."""

    def check_export(self, function: Callable[[Any], Any], X: Any) -> str | None:
        """Why array code has no ONNX form, or None. Raises if that form gives other answers."""

    def unfinished(self) -> Path:
        """The folder in which an interrupted search keeps its finished training sets."""

    def store(self, result: Findings, request: Request) -> Stored:
        """Log the result and register its model."""

    def adapt(self, model: Any, reference: Any, **options: Any) -> Any:
        """A new version of a model, for the lab of some samples."""

    def paper(self, run: str, folder: str | Path) -> list[Path]:
        """Write a stored run's files for a paper."""

    def load_model(self, reference: str) -> Any:
        """A registered model, ready to predict."""


@cache
def registry() -> Registry:
    """The installed registry."""
    for point in entry_points(group="gemsdx.registry"):
        found: Registry = point.load()
        return found
    raise GemsError("No model registry is installed. Reinstall gemsdx, or use gemsdx.search.")


def search(
    data: Dataset,
    study: Study | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Choose a model and estimate its performance. Writes no file and logs nothing.

    Parameters
    ----------
    data : Dataset
    study : Study, optional
    threads : int, optional
        By default, one for each core.
    executor : Cluster, optional
        Runs the search in place of this process's threads.
    progress : callable, optional
        Called with the finished and the total number of training sets. An exception that it raises
        stops the search.

    Returns
    -------
    Result

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> result = gemsdx.search(cohort(40, 100, 2, effect=3), gemsdx.Study(design={"outer": 4}))
    >>> result.metrics["accuracy"] > 0.9
    True
    """
    from gemsdx.engine.executors import Threads
    from gemsdx.engine.nested import carry_out
    from gemsdx.engine.plan import Plan
    from gemsdx.result import Result

    executor = executor or Threads(threads)
    return Result(carry_out(Plan(data, _with_gene_sets(study, None)), executor, progress), executor)


def run(
    data: Dataset,
    study: Study | None = None,
    *,
    name: str | None = None,
    note: str | None = None,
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

    Parameters
    ----------
    data, study, threads, executor, progress
        As for `search`.
    name : str, optional
        By default, the data file's.
    note : str, optional
        What tells this run from others.
    site : Dataset or path, optional
        Diagnosed samples of another lab, for which the model is then built.
    genes_of : Dataset, path or list of str, optional
        Limits the model to the genes that this table has too.
    gene_sets : list of path, optional
        GMT files, against which the report tests the genes.
    run_id : str, optional
        An existing MLflow run to fill.
    command : str, optional
        Shown in the report as the way to repeat the run.

    Returns
    -------
    Result

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> result = gemsdx.run(cohort(40, 100, 2), gemsdx.Study(design={"outer": 4}), name="lung")
    >>> result.name, result.version
    ('lung', 1)
    """
    from gemsdx.analyses import platforms
    from gemsdx.engine.executors import Threads

    plan = platforms.plan(data, _with_gene_sets(study, gene_sets), site, genes_of)
    name = default_name(data) if name is None else name
    request = Request(name, run_id, command, gene_sets, note)
    registry().check(plan, request)
    return fulfil(plan, request, executor or Threads(threads), progress)


def _with_gene_sets(study: Study | None, files: Sequence[str | Path] | None) -> Study | None:
    from gemsdx.engine.gene_sets import with_gene_sets
    from gemsdx.engine.study import Study

    return with_gene_sets(study, files, paths=True) if isinstance(study, Study) else study


def fulfil(
    plan: Plan,
    request: Request,
    executor: Executor,
    progress: Callable[[int, int], None] | None = None,
    found: Callable[[Result], None] | None = None,
) -> Result:
    """The rest of `run`, once the registry has checked the plan and the request.

    `found` is shown the result before it is stored.
    """
    from gemsdx.engine.nested import carry_out
    from gemsdx.engine.resume import Resumable
    from gemsdx.result import Result

    resumable = Resumable(executor, registry().unfinished())
    result = Result(carry_out(plan, resumable, progress), executor)
    if resumable.resumed:
        result.notes.append(f"Took {resumable.resumed:,} training sets from an interrupted run.")
    if found is not None:
        found(result)
    stored = registry().store(result, request)
    resumable.clear()
    return Result(result, executor, stored)


def default_name(data: Dataset) -> str:
    """A model's name from its data file's: `Khan train.tsv.gz` gives `Khan-train`."""
    file = Path(Path(str(data.provenance.path or "")).name.removesuffix(".gz"))
    return re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:80] or "model"


def load_model(reference: str) -> Any:
    """A registered model, ready to predict.

    Parameters
    ----------
    reference : str
        `NAME/3`, `NAME@alias`, or `NAME`: its champion or, if it never had one, its newest version.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> data = cohort(40, 100, 2)
    >>> _ = gemsdx.run(data.take(range(30)), gemsdx.Study(design={"outer": 3}), name="liver")
    >>> len(gemsdx.load_model("liver").predict(data.take(range(30, 40))))
    10
    """
    return registry().load_model(reference)


def adapt(
    model: Any,
    reference: Any,
    *,
    mix: Mapping[str, float] | str | None = None,
    name: str | None = None,
    **options: Any,
) -> Any:
    """Register a version of a model for the lab that measured some samples.

    Parameters
    ----------
    model : str or loaded model
        Such as "lung/3". Its training table is not needed.
    reference : path, Dataset or DataFrame
        That lab's samples: unlabelled, or partly or fully labelled.
    mix : dict or str, optional
        The expected share of each class among them, as in "A=0.7,B=0.3".
    name : str, optional
        The name to register it under.
    **options
        Keywords of `read`, such as `target`.

    Returns
    -------
    object
        With the new version's `name` and `version`, and `sentences` on what was done.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx import simulate
    >>> home, lab = simulate.labs(simulate.cohort(80, 200, effect=2), ["log", "counts"])
    >>> _ = gemsdx.run(home, gemsdx.Study(design={"outer": 4}), name="kidney")
    >>> gemsdx.adapt("kidney", lab, name="kidney-east").version
    1
    """
    return registry().adapt(model, reference, mix=mix, name=name, **options)


def paper(run: Findings | str, folder: str | Path) -> list[Path]:
    """Write a run's figures, its tables, its methods and a TRIPOD+AI checklist.

    Parameters
    ----------
    run : Result or str
        A result, or a stored run's id or model, such as "lung/3".
    folder : path
        It must not hold such files already.

    Returns
    -------
    list of Path

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> result = gemsdx.search(cohort(40, 50), gemsdx.Study(task="build"))
    >>> gemsdx.paper(result, "for-the-paper")[0].name
    'tables.xlsx'
    """
    if isinstance(run, str):
        return registry().paper(run, folder)
    from gemsdx.report import paper_contents
    from gemsdx.report.paper import write

    return write(paper_contents(run), folder)
