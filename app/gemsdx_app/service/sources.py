"""What a form gives: its uploaded files, and the options with which to read and use them."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

import gemsdx
from gemsdx import Dataset, GemsError
from gemsdx.errors import setting
from gemsdx_app.data_options import FLAGS
from gemsdx_app.service.forms import FILES, LISTS, OPTIONS, TABLES
from gemsdx_app.service.uploads import Take, Upload, naming
from gemsdx_registry.runtime.prediction import LoadedModel

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """`files` by field, the tables first, and the other options as JSON."""

    files: tuple[tuple[str, Upload], ...]
    options: str

    @classmethod
    def of(cls, form: BaseModel, take: Take) -> Source:
        given = {name: value for name, value in form if value and name in OPTIONS}
        files = [
            (name, take(each))
            for name in FILES
            if name in given
            for each in (given[name] if name in LISTS else [given[name]])
        ]
        return cls(tuple(files), json.dumps({k: v for k, v in given.items() if k not in FILES}))

    def only(self, names: Collection[str]) -> Source:
        """The part that these fields gave."""
        options = {k: v for k, v in json.loads(self.options).items() if k in names}
        return Source(tuple(each for each in self.files if each[0] in names), json.dumps(options))

    def updated(self, other: Source) -> Source:
        """This source with the fields that another gives in place of its own."""
        kept = self.only(OPTIONS.keys() - other.given().keys())
        options = json.loads(kept.options) | json.loads(other.options)
        return Source(kept.files + other.files, json.dumps(options))

    def given(self, spell: Callable[[Upload], str] = lambda each: str(each.path)) -> dict[str, Any]:
        """Every field's value as the command line would have it, with a path for each file."""
        given: dict[str, Any] = json.loads(self.options)
        for field, upload in self.files:
            given[field] = (
                [*given.get(field, ()), spell(upload)] if field in LISTS else spell(upload)
            )
        return given

    @property
    def tables(self) -> list[Upload]:
        return [upload for field, upload in self.files if field in TABLES]

    def read(self, reader: Callable[..., T], **more: Any) -> T:
        """What a function such as `gemsdx.read` makes of the tables. It speaks of our paths."""
        given = self.only({*TABLES, *FLAGS}).given()
        paths = given.pop("file")
        if len({Path(path).name for path in paths}) < len(paths):
            raise GemsError(
                "Two tables have one name, and cohorts and samples are named after their files. "
                f"Rename one {setting('file')}, or send the folder that holds them."
            )
        with self.naming():
            return reader(paths if len(paths) > 1 else paths[0], **given, **more)

    def training_data(self) -> Dataset:
        """The data as `gems run` reads it. It is shared between requests."""
        return _training_data(self.only({*TABLES, *FLAGS}))

    def shown(self) -> Dataset:
        """The training data, speaking of its files as the client knows them."""
        return self.rename(copy(self.training_data()))

    def single(self) -> Source:
        """This source, for something that takes only one table."""
        if len(self.tables) > 1:
            raise GemsError(f"Send one table as {setting('file')}, or a folder of samples' files.")
        return self

    def patients(self, model: LoadedModel) -> Dataset:
        """The table, as a model reads new patients."""
        return self.rename(self.single().read(model.read))

    def named(self, text: str) -> str:
        """The text, speaking of the files as the client knows them."""
        for _, upload in self.files:
            text = upload.named(text)
        return text

    def rename(self, data: Dataset) -> Dataset:
        """Make the data itself speak of its files as the client knows them."""
        data.provenance = data.provenance.renamed(self.named)
        data.notes, data.blockers = ([*map(self.named, s)] for s in (data.notes, data.blockers))
        # A pipeline's file for one sample is named after its folder, which here is ours.
        stems = {upload.id: Path(upload.name).stem for upload in self.tables}
        data.samples = [stems.get(sample, sample) for sample in data.samples]
        return data

    def naming(self) -> AbstractContextManager[None]:
        """Make an error speak of the files as the client knows them."""
        return naming([upload for _, upload in self.files])


@lru_cache(maxsize=2)
def _training_data(source: Source) -> Dataset:
    """Cached, since the browser plans again at every click."""
    return source.read(gemsdx.read, unlabelled="drop")


forget = _training_data.cache_clear
