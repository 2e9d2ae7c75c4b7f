"""Keeping the finished training sets of a long search, so that an interrupted one can resume."""

from __future__ import annotations

import hashlib
import inspect
import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from gemsdx.catalog.parameters import prototype
from gemsdx.catalog.steps import Step
from gemsdx.engine.executors import Executor
from gemsdx.engine.plan import Plan
from gemsdx.engine.task import Scored


class Resumable:
    """An executor for one search, which saves what another has finished and asks for it only once.

    A search that ends within `patience` seconds writes nothing. `resumed` counts the training sets
    that were found finished. Call `clear` once the result is safe.
    """

    def __init__(self, executor: Executor, folder: Path, patience: float = 2.0) -> None:
        self.executor, self.folder, self.patience = executor, Path(folder), patience
        self.resumed = 0
        self._used: set[Path] = set()

    def clear(self) -> None:
        """Delete what was saved for this executor's searches."""
        for folder in self._used:
            shutil.rmtree(folder, ignore_errors=True)

    def __call__(
        self, function: Callable[[Any, Any], Any], context: Any, tasks: Sequence[Any]
    ) -> Generator[Any, None, None]:
        plan: Plan = context
        code = plan.origins, [_edited(step) for step in plan.steps], np.__version__
        identity = repr((type(plan).__name__, plan.data.digest, plan.study.model_dump(), code))
        folder = self.folder / hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._used.add(folder)
        saved = {int(path.stem) for path in folder.glob("*.npz")}
        self.resumed = len(saved)
        missing = [task for place, task in enumerate(tasks) if place not in saved]
        unsaved, start = {}, time.monotonic()
        with closing(self.executor(function, plan, missing)) as fresh:
            for place, task in enumerate(tasks):
                if place in saved:
                    yield _load(folder / f"{place}.npz") or function(plan, task)
                    continue
                scored = next(fresh)
                if not scored.failures:  # whose cause may be gone by the next try
                    unsaved[place] = scored
                while unsaved and time.monotonic() - start >= self.patience:
                    _save(folder, *unsaved.popitem())
                yield scored


def _edited(step: Step) -> float | None:
    """When a plugin's module last changed: its version says nothing while it is being written."""
    file = getattr(inspect.getmodule(type(prototype(step.plugin))), "__file__", None)
    return os.path.getmtime(file) if file and os.path.exists(file) else None


def _save(folder: Path, place: int, scored: Scored) -> None:
    # A full disk costs only the chance to resume.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            np.savez(file, *(np.asarray(part) for part in scored))
        os.replace(file.name, folder / f"{place}.npz")


def _load(path: Path) -> Scored | None:
    """None if the file is damaged, or a twin of this run has finished and removed it."""
    try:
        with path.open("rb") as stream, np.load(stream) as file:
            scores, warnings, failures = file.values()
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    return Scored(scores, warnings.tolist(), failures.tolist())
