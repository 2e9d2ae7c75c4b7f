"""The files of a run: JSON with a format version, TOML, HTML and ONNX, and never a pickle."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

from gemsdx.errors import GemsError

FORMAT = 1

SUMMARY = "result.json"
STUDY = "study.toml"
REPORT = "report.html"
CARD = "card.md"
PANEL = "panel.toml"
ONNX = "model.onnx"
# Each is NAME.json, in the layout that `mlflow.load_table` reads and MLflow's UI shows.
TABLES = ("predictions", "by_classifier", "choices", "configurations", "genes")

_REQUIRED = "name task data study metrics best assessment checksum tables folds versions started"


def plain(value: Any) -> Any:
    """The value in strict JSON's types."""
    if type(value) in (str, int):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_json(path: Path, value: Any) -> None:
    """Write strict JSON."""
    path.write_text(json.dumps(plain(value), indent=1, allow_nan=False), "utf-8")


def parse_summary(content: bytes, where: object) -> dict[str, Any]:
    """The contents of a `result.json`, if this version of gemsdx can read them."""
    try:
        summary: dict[str, Any] = json.loads(content)
        newer = summary["format"] > FORMAT
        if not newer:
            itemgetter(*_REQUIRED.split())(summary)
    except (ValueError, KeyError, TypeError):
        raise GemsError(f"The {SUMMARY} of {where} is damaged. Restore it from a copy.") from None
    if newer:
        raise GemsError(
            f"The {SUMMARY} of {where} has format {summary['format']}, and this gemsdx reads "
            f"format {FORMAT}. Upgrade gemsdx."
        )
    return summary


def read_summary(folder: Path) -> dict[str, Any]:
    """The `result.json` of a folder."""
    if not (folder / SUMMARY).is_file():
        raise GemsError(
            f"{folder} holds no {SUMMARY}. Give a folder that `gems models export` wrote, or that "
            "`gems run` saved when it could not log."
        )
    return parse_summary((folder / SUMMARY).read_bytes(), folder)
