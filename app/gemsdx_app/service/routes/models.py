"""Model versions: showing, adapting, comparing, moving between workspaces, and erasing."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field

from gemsdx.plain import plain
from gemsdx_app.service import archives, sources, uploads
from gemsdx_app.service.forms import FORM, Attachment, DataForm, ModelForm, Strict
from gemsdx_app.service.responses import Json, download
from gemsdx_app.service.sources import Source
from gemsdx_registry import versions
from gemsdx_registry.runtime import answers
from gemsdx_registry.versions import Version, erasing, lineage, transfer

router = APIRouter(tags=["models"])


def _find(name: str, version: str) -> Version:
    return versions.resolve(f"{name}/{version}")


Found = Annotated[Version, Depends(_find)]


@router.get("/models")
def list_models() -> Any:
    """Every version with its aliases and its estimate, by name and then newest first."""
    return [lineage.outline(version) for version in versions.list_versions()]


@router.get("/models/{reference}")
def show_reference(reference: str) -> Any:
    """The version that `NAME` or `NAME@alias` means now, as `/{name}/{version}` shows it."""
    return lineage.details(versions.resolve(reference))


@router.get("/models/{name}/{version}")
def show(found: Found) -> Any:
    """A version's card, lineage and external validations."""
    return lineage.details(found)


@router.get("/models/{name}/{version}/erasure")
def version_erasure(found: Found) -> Any:
    """What erasing the version would erase."""
    return erasing.preview(str(found))


@router.delete("/models/{name}/{version}")
def erase_version(request: Request, found: Found) -> Any:
    """Erase a version with its run, validations and uploads, unless it has an alias."""
    return erase(request, str(found))


def erase(request: Request, reference: str) -> dict[str, Any]:
    """Erase a run or a version, and what this server still has of it in memory."""
    going = [versions.resolve(each) for each in erasing.preview(reference)["versions"]]
    erased = erasing.erase(reference)
    sources.forget()
    request.state.deployed.forget()
    for version in going:
        request.state.audit.record(request, "erase", version)
    return erased


@router.get("/models/{name}/{version}/formula")
def show_formula(found: Found, format: Literal["json", "xlsx"] = "json") -> Response:
    """The weights of a model that is linear, or a workbook that calculates with them."""
    from gemsdx_registry.runtime import calculator, formula

    linear = formula.of(versions.load_version(found, counted=False))
    if format == "json":
        return Json(linear.to_dict())
    return download(calculator.workbook(linear), f"{found.name}-v{found.version}-formula.xlsx")


@router.get("/models/{name}/{version}/export.zip")
def export(request: Request, found: Found, with_samples: bool = False) -> Response:
    """The folder of `gems models export`. One that holds training samples takes `with_samples`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, f"{found.name}-v{found.version}")
        transfer.export(found, folder, with_samples)
        request.state.audit.record(request, "export", found)
        return download(archives.zipped(folder), f"{folder.name}.zip")


class ImportForm(Strict):
    file: Attachment = Field(description="An export's zip file, or the id of its uploaded folder.")
    name: str | None = Field(None, description="Register it under another name.")


@router.post("/import", status_code=201)
def import_model(form: Annotated[ImportForm, FORM]) -> Any:
    """Add an exported model, as the next version of its name. None of its code is run."""
    with uploads.receiving() as take, tempfile.TemporaryDirectory() as scratch:
        upload = take(form.file)
        with uploads.naming([upload]):
            folder = upload.path if upload.path.is_dir() else archives.unzip(upload.path, scratch)
        with uploads.naming([uploads.Upload(folder, upload.name)]):
            logged = transfer.adopt(folder, form.name or None)
    if logged.version is None:
        return logged._asdict()
    return lineage.outline(_find(logged.name, str(logged.version))) | {"warnings": logged.warnings}


class AdaptForm(ModelForm):
    mix: str | None = Field(None, description="The classes' expected shares, as A=0.7,B=0.3.")
    name: str | None = Field(None, description="The new version's name.")


@router.post("/adapt", status_code=201)
def adapt(form: Annotated[AdaptForm, FORM]) -> Any:
    """Make a version for the lab of these samples, some or all of which may have diagnoses."""
    from gemsdx_registry.versions import adapting

    adapter = partial(adapting.adapt, form.model, mix=form.mix or None, name=form.name or None)
    with uploads.receiving() as take:
        source = Source.of(form, take).single()
        done = source.read(adapter)
    return plain(done._replace(notes=[*map(source.named, done.notes)]).to_dict())


class HeadToHeadForm(DataForm):
    models: list[str] = Field(min_length=2, max_length=2, description="Give this field twice.")


@router.post("/head-to-head")
def head_to_head(request: Request, form: Annotated[HeadToHeadForm, FORM]) -> Any:
    """Apply two versions to one cohort. With known outcomes, say which does better."""
    from gemsdx_registry.runtime.head_to_head import compare

    models = [request.state.deployed.get(each, False)[1] for each in form.models]
    with uploads.receiving() as take:
        source = Source.of(form, take)
        tables = [source.patients(model) for model in models]
    return plain(compare(models, tables, judge=answers.wants_validation(source.given())))
