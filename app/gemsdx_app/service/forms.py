"""The API's forms, whose fields are the command line's flags."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal

from fastapi import Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

from gemsdx import GemsError, Study
from gemsdx.errors import setting, suggestion
from gemsdx_app.data_options import FLAGS
from gemsdx_app.options import Options
from gemsdx_app.study_options import EXTRAS, SETTINGS

FORM = Form(media_type="multipart/form-data")
MAX_STUDY_BYTES = 2**20

TABLES: Options = {
    "file": (list[str], "FILE", "A table, or the id that /api/uploads gave for it or for a folder.")
}
OPTIONS: Options = {**TABLES, **FLAGS, **SETTINGS, **EXTRAS}
FILES = [name for name, (_, takes, _) in OPTIONS.items() if takes == "FILE"]
LISTS = [name for name, (kind, _, _) in OPTIONS.items() if kind == list[str]]

# A file, or the id of one that the server holds.
Attachment = UploadFile | str


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _field(name: str) -> tuple[Any, Any]:
    kind, _, text = OPTIONS[name]
    if name in FILES:
        kind = list[Attachment] if name in LISTS else Attachment
    if name in TABLES:
        return kind, Field(description=text)
    return kind | None, Field(None, description=text)


def _form(title: str, names: Options) -> Any:
    fields: dict[str, Any] = {name: _field(name) for name in names}
    return create_model(title, __base__=Strict, **fields)


if TYPE_CHECKING:

    class DataForm(Strict): ...

    class _Settings(Strict): ...
else:
    DataForm = _form("DataForm", {**TABLES, **FLAGS})
    _Settings = _form("Settings", {**SETTINGS, **EXTRAS})


class StudyForm(_Settings):
    study: UploadFile | str | None = Field(
        None, description="A TOML file, the study as TOML or JSON text, or a preset's name."
    )
    name: str | None = Field(None, description="The model's name; by default the file's.")
    note: str | None = Field(None, max_length=4000, description="What tells this run from others.")


class JobForm(StudyForm, DataForm):
    pass


class SensitivityForm(JobForm):
    only: list[str] = Field([], description="Run only these analyses.")
    draws: int = Field(10, description="Searches for each plotted point.")
    permutations: int = Field(199, description="Searches with shuffled outcomes.")


class ModelForm(DataForm):
    model: str = Field(description="NAME, NAME/3 or NAME@alias.")


class PredictForm(ModelForm):
    format: Literal["json", "full", "csv", "tsv", "xlsx", "html"] = Field(
        "json",
        description="`full` adds notes and a summary. `html` is a page for each patient.",
    )
    again: bool = Field(
        False, description="These patients were answered before: do not count them."
    )


def read_study(given: UploadFile | str | None) -> Study:
    """The study in a form's field. Unlike `Study.load`, this reads no file of the server's."""
    if given is not None and not isinstance(given, str):
        content = given.file.read(MAX_STUDY_BYTES + 1)
        if len(content) > MAX_STUDY_BYTES:
            raise GemsError(f"The file for {setting('study')} is over 1 MB. Give a TOML file.")
        return Study.from_toml(content.decode("utf-8-sig", "replace"))
    if not (text := (given or "").strip()):
        return Study()
    if text.startswith("{"):
        try:
            return Study(**json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise GemsError(f"The {setting('study')} is not valid JSON: {error}.") from None
    if text.lower() in Study.presets():
        return Study.named(text.lower())
    if "=" not in text:
        raise GemsError(
            f"There is no preset '{text[:80]}', and the server reads no path: send the file or the "
            f"text of the {setting('study')}. {suggestion(text[:80], Study.presets())}"
        )
    return Study.from_toml(text)
