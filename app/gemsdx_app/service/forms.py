"""The API's forms, whose fields are the command line's flags, and the data that they describe."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from fastapi import Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

import gemsdx
from gemsdx import Dataset, GemsError, Study
from gemsdx.errors import suggestion
from gemsdx.study import PRESETS
from gemsdx_app.data_options import FLAGS
from gemsdx_app.service.uploads import Take, Upload, naming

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


@dataclass(frozen=True)
class Source:
    """A table and how to read it: `files` by field, the table first, and other flags as JSON."""

    files: tuple[tuple[str, Upload], ...]
    options: str

    @classmethod
    def of(cls, form: DataForm, take: Take) -> Source:
        given = {name: value for name, value in form if value}
        files = [
            (name, take(each))
            for name in ("file", *FILE_FLAGS)
            if name in given or name == "file"
            for each in (given[name] if name in LIST_FLAGS else [getattr(form, name)])
        ]
        options = {name: given[name] for name in FLAGS if name in given and name not in FILE_FLAGS}
        return cls(tuple(files), json.dumps(options))

    def read(self, reader: Callable[..., Dataset], **more: Any) -> Dataset:
        """The data, with the client's file names in place of our paths, in errors too."""
        paths: dict[str, Any] = {}
        for field, upload in self.files:
            several = field in LIST_FLAGS
            paths[field] = [*paths.get(field, ()), upload.path] if several else upload.path
        with naming(upload for _, upload in self.files):
            data = reader(paths.pop("file"), **paths, **json.loads(self.options), **more)
        data.source, data.notes = self._named(data.source), self._named(data.notes)
        # A file of one sample's counts lends it its name.
        data.samples[:1] = self._named(data.samples[:1])
        return data

    def training_data(self) -> Dataset:
        """The data as `gems run` reads it."""
        return _training_data(self)

    def _named(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._named(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._named(each) for each in value]
        for _, upload in self.files if isinstance(value, str) else ():
            value = upload.named(value)
        return value


@lru_cache(maxsize=2)
def _training_data(source: Source) -> Dataset:
    """Cached, since the wizard plans again at every click."""
    return source.read(gemsdx.read, unlabelled="drop")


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
