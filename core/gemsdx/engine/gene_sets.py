"""Giving a study's plugins their gene sets, so that no plugin opens a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from gemsdx.catalog.discovery import catalog
from gemsdx.catalog.parameters import prototype
from gemsdx.engine.study import Entry, Study
from gemsdx.errors import GemsError, setting
from gemsdx.readers.gmt import read_gene_sets


def with_gene_sets(study: Study, files: Sequence[str | Path] | None, *, paths: bool) -> Study:
    """The study, with `sets` filled in for each normalizer that `wants_gene_sets`.

    One that has none takes those of the GMT `files`. One that names a file has it read only if
    `paths` allows it, which a server must not.
    """

    def filled(entry: Entry) -> Entry:
        links = [catalog().find("normalizers", name) for name in entry.name.split("+")]
        if not any(getattr(prototype(link), "wants_gene_sets", False) for link in links):
            return entry
        params = entry.params
        key = next((k for k in params if k.lower().rpartition(".")[2] == "sets"), "sets")
        if key not in params and not files:
            raise GemsError(
                f"'{entry.name}' needs gene sets. Give a GMT file with {setting('gene_sets')}."
            )
        named = paths and isinstance(params.get(key), str | os.PathLike)
        if sources := [params[key]] if named else key not in params and files:
            params[key] = {each.name: sorted(each.genes) for each in read_gene_sets(sources)}
        return Entry(name=entry.name, **params)

    normalizers = [filled(entry) for entry in study.normalizers]
    return study if normalizers == study.normalizers else study.replace(normalizers=normalizers)
