"""The files of a run: JSON with a format version, TOML, HTML, PNG and ONNX, and never a pickle."""

from __future__ import annotations

import json
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

from gemsdx.errors import GemsError, action
from gemsdx.plain import plain

FORMAT = 2

SUMMARY = "result.json"
STUDY = "study.toml"
REPORT = "report.html"
CARD = "card.md"
PANEL = "panel.toml"
PAPER = "paper.json"
HELD_OUT = "held_out.json"
ONNX = "model.onnx"
FIGURES = "figures"
# The name of a run's LoggedModel, and in format 1 of the run's folder that holds the model.
MODEL = "model"
# Each is NAME.json, in the layout that `mlflow.load_table` reads and MLflow's UI shows.
TABLES = ("predictions", "by_classifier", "choices", "configurations", "genes")

FORMAT_TAG = "gemsdx.format"
CHECKSUM_TAG = "gemsdx.sha256"

# Contents by path.
Files: TypeAlias = dict[str, bytes]
Summary: TypeAlias = dict[str, Any]

_REQUIRED = "name task data study metrics best assessment checksum tables folds versions started"

# The figures of fewer samples would tell of single patients.
FEWEST_SHARED = 10
# All that may leave the workspace. Any other key could be about a single sample, or name a folder.
_SHARED = """name started task outcome headline study configurations models metrics best label
    selected_genes input_genes by_classifier sentences counts adapted origin checksum
    original_checksum holds_samples versions"""
_SHARED_DATA = "digest samples genes target classes"
_SHARED_ASSESSMENT = "intervals baseline by_class calling binary"


def encode(value: Any) -> bytes:
    """Strict JSON."""
    return json.dumps(plain(value), indent=1, allow_nan=False).encode()


def write(files: Mapping[str, bytes], folder: Path) -> None:
    """Write files into a folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def parse_summary(content: bytes, where: object) -> Summary:
    """The contents of a `result.json` of this format or an earlier one."""
    try:
        summary: Summary = json.loads(content)
        newer = summary["format"] > FORMAT
        if not newer:
            itemgetter(*_REQUIRED.split())(summary)
    except (ValueError, KeyError, TypeError):
        raise damaged(where) from None
    if newer:
        raise GemsError(
            f"The {SUMMARY} of {where} has format {summary['format']}, and this gemsdx reads "
            f"up to format {FORMAT}. Upgrade gemsdx."
        )
    return {"outcome": "classes", "headline": "accuracy", "cohorts": [], "note": None} | summary


def damaged(where: object) -> GemsError:
    """The error for a summary that cannot be used."""
    return GemsError(f"The {SUMMARY} of {where} is damaged. Restore it from a copy.")


def read_summary(folder: Path) -> Summary:
    """The `result.json` of a folder."""
    if not (folder / SUMMARY).is_file():
        raise GemsError(
            f"{folder} holds no {SUMMARY}. Give a folder that {action('export')} wrote, or that a "
            "run saved when it could not be logged."
        )
    return parse_summary((folder / SUMMARY).read_bytes(), folder)


def data_name(data: Mapping[str, Any]) -> str:
    """The names of the files that a summary's `data` was read from, without their folders."""
    paths = data.get("paths") or [data.get("path") or "in memory"]
    if len(paths) > max(1, data["samples"] / FEWEST_SHARED):  # They may be named after patients.
        return f"{len(paths):,} files"
    return ", ".join(Path(path).name for path in paths)


def shareable(summary: Summary) -> Summary:
    """The part of a summary that travels with the model."""

    def part(values: Mapping[str, Any], keys: str) -> dict[str, Any]:
        return {key: values[key] for key in keys.split() if key in values}

    return part(summary, _SHARED) | {
        "format": FORMAT,
        "data": part(summary["data"], _SHARED_DATA) | {"path": data_name(summary["data"])},
        "assessment": part(summary["assessment"], _SHARED_ASSESSMENT),
        "cohorts": [each for each in summary["cohorts"] if each["samples"] >= FEWEST_SHARED],
        "command": None,
        "tables": [],
        "folds": [],
    }
