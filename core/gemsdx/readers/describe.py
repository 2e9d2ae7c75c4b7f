"""What was read, for people and for JSON."""

from __future__ import annotations

from typing import Any

from gemsdx.dataset import Dataset


def describe(data: Dataset) -> dict[str, Any]:
    return data.source | {"samples": len(data.samples), "genes": len(data.genes)}


def summary(data: Dataset) -> list[str]:
    return [f"{len(data.samples):,} samples by {len(data.genes):,} genes", *data.notes]
