"""What a job was asked to do. Its run keeps that with the files, so that it can be done again."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gemsdx import Dataset, Plan, Study
from gemsdx.api import Request, default_name
from gemsdx_app.service.forms import OPTIONS, StudyForm, read_study
from gemsdx_app.service.sources import Source
from gemsdx_app.service.uploads import Take, Upload
from gemsdx_app.study_options import command_line, make_plan, overridden
from gemsdx_registry import versions
from gemsdx_registry.tracking import record, workspace

# A job's folder among its run's artifacts, with its uploads and this file.
_FOLDER = "job"
_ORDER = "request.json"

_RECIPE = {"preset", "normalizers", "selectors", "classifiers"}

SEARCH, SENSITIVITY = "search", "sensitivity"


@dataclass(frozen=True)
class Order:
    """`study` is text that `read_study` takes. `suite` has the keywords of a sensitivity suite."""

    name: str
    study: str
    source: Source
    note: str | None = None
    kind: str = SEARCH
    suite: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, form: StudyForm, take: Take) -> Order:
        """From a form. With no name given, it has the one that the first table suggests."""
        source = Source.of(form, take)
        name = form.name or default_name(source.shown())
        return cls(name, _as_text(read_study(form.study)), source, form.note)

    def updated(self, form: StudyForm, take: Take) -> Order:
        """This order with whatever a form gives in place of its own."""
        changes, source = Source.of(form, take), self.source
        study = read_study(form.study or self.study)
        if "panel" in changes.given() and not form.study:
            # The panel that a report offers is built by its own recipe, not by the old run's.
            source = source.only(OPTIONS.keys() - _RECIPE)
            study = Study(**study.model_dump(exclude_unset=True, exclude=_RECIPE))
        return replace(
            self,
            name=form.name or self.name,
            study=_as_text(study),
            source=source.updated(changes),
            note=form.note or self.note,
        )

    def chosen(self) -> Study:
        """The study, with the settings that were given beside it."""
        with self.source.naming():
            return overridden(read_study(self.study), self.source.given(), paths=False)

    def plan(self, data: Dataset) -> Plan:
        """The plan for the source's data."""
        with self.source.naming():
            return make_plan(data, self.chosen(), self.source.given())

    def request(self, data: Dataset, run_id: str | None = None) -> Request:
        """What the registry is to know of the run."""
        given = self.source.given(lambda upload: upload.name)
        del given["file"]
        line = command_line(data, given | {"study": record.STUDY, "name": self.name})
        return Request(self.name, run_id, line, self.source.given().get("gene_sets"), self.note)

    def keep(self, run_id: str) -> None:
        """Put the order and its files among a run's artifacts."""
        client, files = workspace.client(), []
        for name, upload in self.source.files:
            log = client.log_artifacts if upload.path.is_dir() else client.log_artifact
            place = Path(upload.id, upload.path.name)
            within = place if upload.path.is_dir() else place.parent
            log(run_id, str(upload.path), f"{_FOLDER}/{within.as_posix()}")
            files.append((name, place.as_posix(), upload.name))
        own = {key: value for key, value in vars(self).items() if key != "source"}
        stored = own | {"files": files, "options": json.loads(self.source.options)}
        client.log_dict(run_id, stored, f"{_FOLDER}/{_ORDER}")

    @classmethod
    def fetch(cls, run_id: str, scratch: str) -> Order:
        """The order that a run has kept, with its files copied into a folder."""
        client = workspace.client()
        with workspace.reaching():
            kept = [each.path for each in client.list_artifacts(run_id, _FOLDER)]
            if f"{_FOLDER}/{_ORDER}" not in kept:
                raise versions.Conflict("This run has not kept its input. Submit the data again.")
            folder = Path(client.download_artifacts(run_id, _FOLDER, scratch))
        stored = json.loads((folder / _ORDER).read_bytes())
        # Format 1 lists gene sets apart from the other files.
        sets = [("gene_sets", *each) for each in stored.pop("gene_sets", {}).items()]
        files = [(key, Upload(folder / at, name)) for key, at, name in stored.pop("files") + sets]
        return cls(source=Source(tuple(files), json.dumps(stored.pop("options"))), **stored)


def _as_text(study: Study) -> str:
    """Only what was set, so that the rest can still suit the data."""
    return json.dumps(study.model_dump(exclude_unset=True))
