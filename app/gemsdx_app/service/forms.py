"""The API's forms, whose fields are the command line's flags."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal

from fastapi import Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

from gemsdx import GemsError, Study
from gemsdx.engine.study import PRESETS
from gemsdx.errors import suggestion
from gemsdx_app.data_options import FLAGS

FORM = Form(media_type="multipart/form-data")
MAX_STUDY_BYTES = 2**20
FILE_FLAGS = [name for name, (_, metavar, _) in FLAGS.items() if metavar == "FILE"]
LIST_FLAGS = [name for name, (kind, _, _) in FLAGS.items() if kind == list[str]]

# A file, or the id of one that the server holds.
Attachment = UploadFile | str


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: Attachment = Field(description="The table, or the id that /api/uploads gave for it.")


def _flag(name: str) -> tuple[Any, Any]:
    kind, metavar, text = FLAGS[name]
    if metavar == "FILE":
        kind = list[Attachment] if name in LIST_FLAGS else Attachment
    return kind | None, Field(None, description=text)


if TYPE_CHECKING:
    DataForm = _File
else:
    DataForm = create_model("DataForm", __base__=_File, **{name: _flag(name) for name in FLAGS})


class PlanForm(DataForm):
    study: UploadFile | str | None = Field(
        None, description="A TOML file, the study as TOML or JSON text, or a preset's name."
    )
    seed: int | None = Field(None, description="Overrides the study's seed.")

    def chosen(self) -> Study:
        """The study to run."""
        study = read_study(self.study)
        return study if self.seed is None else study.replace(seed=self.seed)


class JobForm(PlanForm):
    name: str | None = Field(None, description="The model's name; by default the file's.")
    note: str | None = Field(None, max_length=4000, description="The run's description.")
    gene_sets: list[Attachment] = Field([], description="GMT files for the report.")


class PredictForm(DataForm):
    model: str = Field(description="NAME, NAME/3 or NAME@alias.")
    format: Literal["json", "csv", "tsv", "xlsx", "html"] = Field(
        "json", description="`html` gives a page for each patient, with the genes behind the call."
    )


def read_study(given: UploadFile | str | None) -> Study:
    """The study in a form's field. Unlike `Study.load`, this reads no file of the server's."""
    if given is not None and not isinstance(given, str):
        content = given.file.read(MAX_STUDY_BYTES + 1)
        if len(content) > MAX_STUDY_BYTES:
            raise GemsError("The study file is over 1 MB, so it is no study. Give a TOML file.")
        return Study.from_toml(content.decode("utf-8-sig", "replace"))
    text = (given or "").strip()
    if text.startswith("{"):
        try:
            return Study(**json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise GemsError(f"The study is not valid JSON: {error}.") from None
    if text.lower() in Study.presets():
        return Study.load(PRESETS / f"{text.lower()}.toml")
    if text and "=" not in text:
        raise GemsError(
            f"There is no preset '{text[:80]}', and the server reads no path: send the study's "
            f"file or its text. {suggestion(text[:80], Study.presets())}"
        )
    return Study.from_toml(text)
