"""Versions that come from files and not from a search: exported, imported and adapted ones."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gemsdx.errors import GemsError, setting
from gemsdx_registry.onnx.packaging import standalone_files
from gemsdx_registry.runtime import format1, recognition
from gemsdx_registry.runtime.prediction import LoadedModel, verify
from gemsdx_registry.tracking import columns, models, record, runs, upload
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import lineage, loading, references, validating


def export(version: Version, folder: Path, with_samples: bool = False) -> list[str]:
    """Write a new folder, whole or not at all, and give its files' names.

    It holds nothing about any single sample, unless the model does and `with_samples` allows that.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GemsError(f"{folder} already exists and is not an empty folder. Name a new one.")
    model = format1.stripped(models.fetch(version))
    if (holds := LoadedModel(model).holds_samples) and not with_samples:
        raise references.Conflict(
            f"{version} holds its training samples: their values can be read from its file. If "
            f"whoever gets it may see them, use {setting('with_samples', True)}. Otherwise build a "
            "linear model, as the default study does."
        )
    summary = record.shareable(version.summary()) | {
        "name": version.name,
        "origin": {"model": str(version), "run_id": version.run_id},
        "checksum": models.checksum(model),
        "holds_samples": holds,
    }
    if summary["checksum"] != version.checksum:
        summary["original_checksum"] = version.checksum
    validations = map(validating.outline, validating.validations(version))
    card = lineage.card(
        version, [each for each in validations if each["samples"] >= record.FEWEST_SHARED]
    )
    files = {
        record.ONNX: model,
        record.SUMMARY: record.encode(summary),
        record.CARD: card.encode(),
        record.STUDY: version.file(record.STUDY),
        **{name: text.encode() for name, text in standalone_files().items()},
    }
    _write_whole(files, folder.resolve())
    return sorted(files)


def _write_whole(files: record.Files, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".gemsdx-") as beside:
        record.write(files, draft := Path(beside, "model"))
        if folder.exists():
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        else:
            draft.rename(folder)


def adopt(folder: Path, name: str | None = None) -> upload.Logged:
    """Log an exported or unlogged folder, and register its model. Its code is never used."""
    summary = record.read_summary(folder)
    summary["name"] = summary["name"] if name is None else name
    models.check_name(summary["name"])
    known = [
        *(record.STUDY, record.CARD, record.REPORT, record.PANEL, record.PAPER, record.HELD_OUT),
        *(record.ONNX, recognition.FILE, *(f"{table}.json" for table in record.TABLES)),
        *(f"{record.FIGURES}/{path.name}" for path in folder.glob(f"{record.FIGURES}/*.png")),
    ]
    files = {file: (folder / file).read_bytes() for file in known if (folder / file).is_file()}
    try:
        columns.of_search(summary, files)
        record.shareable(summary)
    except (KeyError, TypeError, AttributeError):
        raise record.damaged(folder) from None
    if summary["checksum"]:
        verify(files.get(record.ONNX, b""), summary["checksum"], folder)
    return _logged_before(summary) or _log(summary, files)


def _logged_before(summary: record.Summary) -> upload.Logged | None:
    """A run is saved as unlogged if the server's last replies were lost, though it may be whole."""
    if "origin" in summary or not references.exists(summary["name"]):
        return None
    started = runs.timestamp(int(1000 * summary["started"]))
    for version in references.list_versions(summary["name"]):
        run = version.checksum == summary["checksum"] and runs.find(version.run_id)
        if run and run.started == started:
            warning = f"This run had been logged already, as {version}."
            return upload.Logged(run.id, version.name, version.version, None, [warning])
    return None


def _log(summary: record.Summary, files: record.Files) -> upload.Logged:
    if "origin" in summary:  # Its run is a new event, and is listed as one.
        summary = summary | {"started": time.time()}
    return upload.upload(summary, lambda: files | {record.SUMMARY: record.encode(summary)})


def derive(
    parent: Version,
    onnx: bytes,
    *,
    adaptation: Mapping[str, Any],
    sentences: Sequence[str],
    name: str | None = None,
    sketch: bytes | None = None,
    command: str | None = None,
    note: str | None = None,
) -> upload.Logged:
    """Register a model that was adapted from `parent`, by default as its name's next version.

    `adaptation` and `sentences` describe what was done. They travel in exports, so they must name
    no sample. `sketch` recognises the samples that it has seen; by default it is the parent's.
    """
    from gemsdx.report.markdown import adapted_card

    models.check_name(name := parent.name if name is None else name)
    inherited = record.shareable(parent.summary())
    summary = {key: inherited[key] for key in inherited.keys() - {"origin", "original_checksum"}}
    # The parent's estimate was made in another lab, and says nothing of this version.
    summary |= {"metrics": {}, "by_classifier": {}, "cohorts": [], "assessment": {}}
    summary |= {
        "name": name,
        "started": time.time(),
        "adapted": {**adaptation, "model": str(parent), "checksum": parent.checksum},
        "sentences": list(sentences),
        "checksum": models.checksum(onnx),
        "command": command,
        "note": note,
    }
    card = adapted_card(lineage.card(parent, []), name, str(parent), sentences)
    files = {record.ONNX: onnx, record.CARD: card.encode(), record.STUDY: parent.file(record.STUDY)}
    if sketch := sketch or loading.sketch(parent):
        files[recognition.FILE] = sketch
    return _log(summary, files)
