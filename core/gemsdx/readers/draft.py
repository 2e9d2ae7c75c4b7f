"""A Dataset in the making."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from gemsdx.arrays import Floats
from gemsdx.data.provenance import Strand


@dataclass
class Draft:
    """Samples by genes, with each per-sample column as text. Each step of reading edits it."""

    path: Path
    format: str
    X: Floats
    genes: list[str]
    samples: list[str] | None
    samples_in: str
    columns: dict[str, list[str]] = field(default_factory=dict)
    # The column that the format itself declares to be the diagnosis.
    diagnosis: str | None = None
    declared_classes: list[str] = field(default_factory=list)
    counts: bool = False
    strand: Strand | None = None
    cohorts: list[str] | None = None
    # The samples' ids in their own files, if several files use the same ones.
    file_ids: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)
    # What was left out or used for ids, so that naming it in an option is no error.
    ignored: list[str] = field(default_factory=list)
    id_name: str = ""
    # The options about formats that had an effect.
    honoured: set[str] = field(default_factory=set)
    from_sheet: list[str] = field(default_factory=list)
    # Why a sheet's column can have no job, or cannot be the diagnosis.
    disputed: dict[str, str] = field(default_factory=dict)
    no_diagnosis: dict[str, str] = field(default_factory=dict)


def numbered_ids(noun: str, n: int) -> list[str]:
    """Names for what has none."""
    return [f"{noun}{i + 1}" for i in range(n)]
