"""The sizes past which a file is refused, compressed or not."""

from __future__ import annotations

from pathlib import Path

from gemsdx.errors import GemsError

MAX_VALUES = 500_000_000
MAX_SIDE = 2_000_000
MAX_BYTES = 10_000_000_000
MAX_LINE_BYTES = 100_000_000
MAX_FILES = 200_000
# Spreadsheets, sample sheets and gene maps are held as Python objects, which are much larger.
MAX_SHEET_CELLS = 50_000_000
MAX_SHEET_BYTES = 2_000_000_000


def check(path: Path, amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise GemsError(
            f"{path.name} is past the limit of {limit:,} {what}. "
            "Save the samples and genes that you need as a smaller file."
        )


def check_shape(path: Path, rows: int, columns: int) -> None:
    check(path, max(rows, columns), MAX_SIDE, "rows or columns")
    check(path, rows * columns, MAX_VALUES, "values")
