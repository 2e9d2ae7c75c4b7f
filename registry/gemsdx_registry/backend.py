"""The `gemsdx.registry` entry point: what `gemsdx.run` and `gemsdx.load_model` call."""

from __future__ import annotations

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemsdx.api import NotStored, Request
from gemsdx.errors import GemsError, action
from gemsdx_registry import versions
from gemsdx_registry.tracking import record, uploader, workspace

if TYPE_CHECKING:
    from gemsdx.analyses.findings import Findings
    from gemsdx.engine.plan import Plan
    from gemsdx.result import Stored
    from gemsdx_registry.runtime.prediction import LoadedModel
    from gemsdx_registry.versions.adapting import Adaptation


def check(plan: Plan, request: Request) -> None:
    """Refuse a bad name, bad gene sets, a model that could not be exported, or a lack of rights."""
    versions.check_name(request.name)
    if request.gene_sets:
        from gemsdx.readers.gmt import read_gene_sets

        read_gene_sets(request.gene_sets)
    if plan.builds:
        from gemsdx_registry.onnx.preflight import check_exportable

        check_exportable(plan)
    if workspace.server():
        uploader.check_permitted(request.name if plan.builds else None)


def check_export(function: Callable[[Any], Any], X: Any) -> str | None:
    """Why array code has no ONNX form, or None. Raises if that form gives other answers."""
    from gemsdx_registry.onnx.agreement import Disagreement, ExportError
    from gemsdx_registry.onnx.tracing import checked_graph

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


def store(result: Findings, request: Request) -> Stored:
    """Log a result and register its model. If that fails, its files are saved."""
    from gemsdx.report.plots import Plots
    from gemsdx.result import Result, Stored
    from gemsdx_registry.tracking import folder

    finish = uploader.begin(folder.outline(result, request), request.run_id)
    model, refusal = None, None
    with Plots(result).in_background():
        if result.model is not None:
            from gemsdx_registry.onnx.export import export

            try:
                model = export(result, name=request.name)
            except GemsError as error:
                refusal = error
        files, warnings = folder.contents(result, request, model)
    try:
        logged = finish(files)
    except Exception as error:
        message = f"{workspace.unavailable(error)} {_save(files, request.name)}"
        raise NotStored(message, Result(result, result.executor)) from error
    warnings += logged.warnings
    stored = Stored(logged.run_id, logged.name, logged.version, logged.report, warnings)
    if refusal is not None:
        message = f"Run {stored.run_id} is logged, but has no model: {refusal}"
        raise NotStored(message, Result(result, result.executor, stored))
    return stored


def _save(files: record.Files, name: str) -> str:
    """Write a run's files in the workspace or, if that is what failed, elsewhere. Says where."""
    title = f"{name.replace(' ', '-')}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    for place in (workspace.home() / "unlogged", Path(), Path(tempfile.gettempdir())):
        try:
            (saved := place.resolve() / title).mkdir(0o700, parents=True)
            record.write(files, saved)
        except OSError:
            shutil.rmtree(place / title, ignore_errors=True)
        else:
            later = f"To log it later, give that folder to {action('import_model')}."
            return f"The result is saved in {saved}. {later}"
    return "The result could not be saved anywhere else either."


def load_model(reference: str) -> LoadedModel:
    """A registered model, ready to predict."""
    return versions.load_model(reference)


def adapt(model: Any, reference: Any, **options: Any) -> Adaptation:
    """Register a version of a model for the lab that measured the `reference` samples."""
    from gemsdx_registry.versions import adapting

    return adapting.adapt(model, reference, **options)


def paper(reference: str, folder: str | Path) -> list[Path]:
    """Write a stored run's figures, tables and checklist into a folder."""
    from gemsdx_registry import analyses

    return analyses.paper(reference, folder)
