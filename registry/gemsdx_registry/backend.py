"""The `gemsdx.registry` entry point: what `gemsdx.run` and `gemsdx.load_model` call."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gemsdx.api import NotStored, Request
from gemsdx.errors import GemsError
from gemsdx_registry import courier, versions, workspace

if TYPE_CHECKING:
    from gemsdx.engine.plan import Plan
    from gemsdx.result import Result
    from gemsdx_registry.prediction import LoadedModel


def check(plan: Plan, request: Request) -> None:
    """Refuse a bad name, or a model that could not be exported."""
    versions.check_name(request.name)
    if plan.builds:
        from gemsdx_registry.export import check_exportable

        check_exportable(plan)


def store(result: Result, request: Request) -> None:
    """Write the run's files into one folder, upload it, and keep it if that fails."""
    from gemsdx_registry import folder

    model, refusal = None, None
    if result.model is not None:
        from gemsdx_registry.export import export

        try:
            model = export(result, name=request.name)
        except GemsError as error:
            refusal = error
    with tempfile.TemporaryDirectory(prefix="gemsdx-") as scratch:
        folder.write(result, request, model, Path(scratch))
        try:
            result.run_id, result.version, result.report = courier.deliver(
                Path(scratch), request.run_id
            )
        except Exception as error:
            kept = _keep(Path(scratch), request.name)
            raise NotStored(
                f"{workspace.unavailable(error)} The result is saved in {kept}. To log it later, "
                "give that folder to `gems models import`.",
                result,
            ) from error
    result.name = request.name
    if refusal is not None:
        raise NotStored(f"Run {result.run_id} is logged, but has no model: {refusal}", result)


def _keep(scratch: Path, name: str) -> Path:
    """Copy a run's folder into the workspace or, where that is what failed, somewhere else."""
    title = f"{name.replace(' ', '-')}-{time.strftime('%Y%m%d-%H%M%S')}{scratch.name[6:]}"
    for place in (workspace.home() / "unlogged", Path(os.curdir)):
        with suppress(OSError):
            return shutil.copytree(scratch, place.resolve() / title)
    return scratch.rename(scratch.with_name(title))


def load_model(reference: str) -> LoadedModel:
    """A registered model, ready to predict."""
    from gemsdx_registry import prediction

    return prediction.load_model(reference)
