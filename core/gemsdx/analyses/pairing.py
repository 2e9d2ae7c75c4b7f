"""TEMPORARY: until a run stores held_out.json."""

from typing import Any


def fingerprints(data: Any) -> dict[str, str]:
    return {}
