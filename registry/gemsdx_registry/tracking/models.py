"""A version in MLflow's registry: registering one, and reading its files.

Its files are a LoggedModel's, and not its run's, so that deleting the run does not lose the model.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gemsdx.errors import GemsError, action, listed, setting
from gemsdx_registry.tracking import record, runs, scratch, workspace

MODEL_ID = "gemsdx.model_id"
# MLflow's database holds no more of a description.
DESCRIPTION_LIMIT = 5000


@dataclass(frozen=True)
class Version:
    """One registered version. `checksum` is the SHA-256 of its ONNX file.

    `model_id` names its LoggedModel, which a version of format 1 lacks.
    """

    name: str
    version: int
    run_id: str
    model_id: str | None
    checksum: str
    created: str
    aliases: tuple[str, ...]
    description: str

    @classmethod
    def of(cls, entity: Any, aliases: Iterable[str] | None = None) -> Version:
        """From MLflow's own entity."""
        tags = entity.tags
        if record.CHECKSUM_TAG not in tags and entity.run_id:
            # A version that was registered in MLflow's UI has only its run's tags.
            with suppress(workspace.NotPermitted):
                tags = run.tags if (run := runs.find(entity.run_id)) else {}
        return cls(
            entity.name,
            int(entity.version),
            entity.run_id or "",
            tags.get(MODEL_ID),
            tags.get(record.CHECKSUM_TAG, ""),
            runs.timestamp(entity.creation_timestamp),
            tuple(sorted(entity.aliases if aliases is None else aliases)),
            entity.description or "",
        )

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"

    def file(self, name: str) -> bytes:
        """The ONNX file, the card, the study or the summary."""
        if not self.checksum or not self.run_id:
            raise GemsError(
                f"{self} was not built by gemsdx. {action('models')} lists those that were."
            )
        if self.model_id is None:
            return runs.fetch(
                self.run_id, f"{record.MODEL}/{name}" if name == record.ONNX else name
            )
        if (stored := runs.local_file(f"models/{self.model_id}", name)).is_file():
            return stored.read_bytes()
        return runs.download(self.location(), name, str(self))

    def location(self) -> str | None:
        """The artifact URI of its files."""
        locate = workspace.client().get_model_version_download_uri
        return workspace.found(locate, self.name, str(self.version))

    def summary(self) -> record.Summary:
        """What its run found. This outlives the run, and need not hold the run's private parts."""
        return record.parse_summary(self.file(record.SUMMARY), self)


def fetch(version: Version) -> bytes:
    """The version's ONNX file, if it is still the one that was registered."""
    from gemsdx_registry.runtime.prediction import verify

    content = version.file(record.ONNX)
    verify(content, version.checksum, version)
    return content


def checksum(content: bytes) -> str:
    """The SHA-256 of an ONNX file."""
    return hashlib.sha256(content).hexdigest()


def check_name(name: str) -> None:
    """Refuse a name that a reference, a URL or MLflow could not carry."""
    if not isinstance(name, str) or not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name):
        raise GemsError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, spaces and . _ - +, "
            "starting with a letter or digit. Versions are numbered for you."
        )


def registered(name: str) -> Any:
    """MLflow's registered model of that name, or None."""
    return workspace.found(workspace.client().get_registered_model, name) if name else None


def check_writable(name: str) -> None:
    """Refuse a name that belongs to another user of the server."""
    if registered(name) is None:
        return
    try:
        with workspace.reaching():
            workspace.client().set_registered_model_tag(name, record.FORMAT_TAG, record.FORMAT)
    except workspace.NotPermitted:
        raise workspace.NotPermitted(
            f"The server does not let you add a version to the model '{name}'. Choose another "
            f"{setting('name')}, or ask its owner for permission to edit it."
        ) from None


def other_classes(name: str, classes: Iterable[object], outcome: str = "classes") -> str | None:
    """A warning, if the newest version of `name` answers another question."""
    if not (model := registered(name)) or not model.latest_versions:
        return None
    newest = Version.of(max(model.latest_versions, key=lambda each: int(each.version)))
    try:
        summary = newest.summary()
    except GemsError:
        return None
    before = _question(summary["outcome"], summary["data"]["classes"])
    if before == (now := _question(outcome, classes)):
        return None
    return (
        f"{newest} predicts {before}, and this version predicts {now}. Whoever asks for '{name}' "
        f"may not expect that: a model for another question should have its own {setting('name')}."
    )


def _question(outcome: str, classes: Iterable[object]) -> str:
    words = {"continuous": "a number", "survival": "survival"}
    return words.get(outcome) or listed(sorted(map(str, classes)), 1000)


def of_run(run_id: str) -> list[Version]:
    """The versions that were registered from a run."""
    found = workspace.pages(workspace.client().search_model_versions, f"run_id = '{run_id}'")
    return [Version.of(each) for each in found]


def register(run: runs.Run, summary: record.Summary, files: record.Files) -> Version:
    """Make a run's model the next version of its name. It appears whole or not at all."""
    from mlflow.entities import LoggedModelOutput

    from gemsdx_registry.onnx.packaging import write_model

    client, name = workspace.client(), summary["name"]
    logged = client.create_logged_model(run.experiment_id, record.MODEL, run.id)
    tags = {record.CHECKSUM_TAG: summary["checksum"], MODEL_ID: logged.model_id}
    runs.log_values(run.id, {}, {}, tags)
    with scratch.folder() as folder:
        write_model(files[record.ONNX], folder)
        documents = {file: files[file] for file in (record.CARD, record.STUDY) if file in files}
        record.write(documents | {record.SUMMARY: record.encode(record.shareable(summary))}, folder)
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    workspace.ensure(client.create_registered_model, name)
    card = files.get(record.CARD, b"").decode(errors="replace")[:DESCRIPTION_LIMIT] or None
    try:
        # With a `models:/` source, the store would look in MLflow's default workspace.
        source, model_id = logged.artifact_location, logged.model_id
        return Version.of(
            client.create_model_version(name, source, run.id, tags, None, card, model_id=model_id)
        )
    except Exception:
        # It may be only the reply that was lost.
        if not (created := of_run(run.id)):
            raise
        return created[0]
