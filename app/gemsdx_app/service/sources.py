"""The data that a form describes: its uploaded files, and the flags with which to read them."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gemsdx
from gemsdx import Dataset
from gemsdx_app.data_options import FLAGS
from gemsdx_app.service.forms import FILE_FLAGS, LIST_FLAGS, DataForm
from gemsdx_app.service.uploads import Take, Upload, naming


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
