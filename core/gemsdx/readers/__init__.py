"""From a researcher's file to a Dataset."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gemsdx.dataset import Dataset


def read(path: str | Path, target: str | None = None, **options: Any) -> Dataset:
    """Read a delimited table with samples in rows."""
    import pandas as pd

    frame = pd.read_csv(path, sep="," if ".csv" in str(path) else "\t", index_col=0)
    target = target or ("class" if "class" in frame else None)
    roles = {"y": target, "groups": options.get("groups"), "folds": options.get("folds")}
    roles["batches"] = options.get("batch")
    taken = {role: frame.pop(name).to_numpy(str) for role, name in roles.items() if name}
    aside = [*options.get("exclude", ()), *options.get("covariates", ())]
    values = frame.drop(columns=aside).select_dtypes("number")
    return Dataset(
        values.to_numpy(),
        genes=list(values.columns),
        samples=list(frame.index),
        columns={name: frame[name].to_numpy() for name in frame.columns.difference(values.columns)},
        source={"path": str(path), "merge": "mean", "blockers": [], "options": options},
        **taken,
    )
