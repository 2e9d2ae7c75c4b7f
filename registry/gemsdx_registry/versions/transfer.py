"""A version as a folder that runs with onnxruntime alone, and that another workspace imports."""

from __future__ import annotations

import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from gemsdx.errors import GemsError
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import record
from gemsdx_registry.tracking.upload import Stored, upload


def export(version: versions.Version, folder: Path) -> list[str]:
    """Write a new folder, whole or not at all, and give its files' names.

    The tables and the report, which list every training sample, stay behind.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GemsError(f"{folder} already exists and is not an empty folder. Name a new one.")
    model, run = versions.fetch(version), runs.get(version.run_id)
    origin = {"model": str(version), "run_id": run.id}
    summary = _shareable(run.summary) | {"name": version.name, "origin": origin}
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".gemsdx-") as scratch:
        (draft := Path(scratch) / "model").mkdir()
        (draft / record.ONNX).write_bytes(model)
        record.write_json(draft / record.SUMMARY, summary)
        (draft / record.CARD).write_bytes(run.card.encode())
        (draft / record.STUDY).write_bytes(runs.fetch(run.id, record.STUDY))
        (draft / "runtime.py").write_bytes((files(__package__) / "runtime.py").read_bytes())
        (draft / "example.py").write_bytes((files(__package__) / "example.py.txt").read_bytes())
        if folder.exists():
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        else:
            draft.rename(folder)
    return sorted(path.name for path in folder.iterdir())


def _shareable(summary: dict[str, Any]) -> dict[str, Any]:
    """A run's summary without the parts that can name a sample, a patient or a folder."""
    data, assessment = summary["data"], summary["assessment"]
    shape = {key: data.get(key) for key in ("digest", "samples", "genes", "target", "classes")}
    checks = [check for check in assessment["checks"] if check["name"] != "misclassified"]
    return summary | {
        "data": shape | {"path": data.get("path") and Path(data["path"]).name},
        "assessment": assessment | {"checks": checks},
        "command": None,
        "fingerprints": {},
        "tables": [],
        "folds": [],
    }


def adopt(folder: Path, name: str | None = None) -> tuple[str, Stored]:
    """Log an exported or unlogged folder, and register its model. Its code is never used."""
    summary = record.read_summary(folder)
    name = summary["name"] if name is None else name
    versions.check_name(name)
    if summary["checksum"]:
        versions.verify((folder / record.ONNX).read_bytes(), summary["checksum"], folder)
    return name, upload(summary | {"name": name}, lambda: folder, None)
