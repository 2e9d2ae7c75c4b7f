"""The `gemsdx.registry` entry point: what `gemsdx.run` and `gemsdx.load_model` call."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemsdx.api import NotStored, OtherTable, Request
from gemsdx.errors import GemsError
from gemsdx_registry import versions
from gemsdx_registry.tracking import uploader, workspace

if TYPE_CHECKING:
    from gemsdx.data.dataset import Dataset
    from gemsdx.engine.plan import Plan
    from gemsdx.engine.study import Study
    from gemsdx.result import Result
    from gemsdx_registry.runtime.prediction import LoadedModel


def plan(
    data: Dataset,
    study: Study | None,
    site: OtherTable | None,
    genes_of: OtherTable | Sequence[str] | None,
) -> Plan:
    """The plan of a run, which may be for another platform or lab."""
    from gemsdx_registry import platforms

    return platforms.plan(data, study, site, genes_of)


def check(plan: Plan, request: Request) -> None:
    """Refuse a bad name, bad gene sets, or a model that could not be exported."""
    versions.check_name(request.name)
    if request.gene_sets:
        from gemsdx.readers.gmt import read_gene_sets

        read_gene_sets(request.gene_sets)
    if plan.builds:
        from gemsdx_registry.onnx.export import check_exportable

        check_exportable(plan)


def check_export(function: Callable[[Any], Any], X: Any) -> str | None:
    """Why array code has no ONNX form, or None. Raises if that form gives other answers."""
    from gemsdx_registry.onnx.tracing import Disagreement, ExportError, checked_graph

    try:
        checked_graph(lambda values: {"outputs": function(values)}, X)
    except Disagreement:
        raise
    except ExportError as error:
        return str(error)
    return None


def unfinished() -> Path:
    """Where interrupted searches wait to be resumed."""
    return workspace.home() / "unfinished"


def store(result: Result, request: Request) -> None:
    """Write the run's files into one folder, upload it, and keep it if that fails."""
    from gemsdx_registry.tracking import folder

    finish = uploader.begin(folder.outline(result, request), request.run_id)
    model, refusal = None, None
    if result.model is not None:
        from gemsdx_registry.onnx.export import export

        try:
            model = export(result, name=request.name)
        except GemsError as error:
            refusal = error
    with tempfile.TemporaryDirectory(prefix="gemsdx-") as scratch:
        folder.write(result, request, model, Path(scratch))
        try:
            result.run_id, result.version, result.report = finish(Path(scratch))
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
    from gemsdx_registry.runtime import prediction

    return prediction.load_model(reference)
