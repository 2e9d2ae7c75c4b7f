"""qPCR's threshold cycles (Ct), as expression. Exported models carry a copy of this file."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

# The usual length of a run. It is fixed, so that a patient's values depend on no other sample.
LAST_CYCLE = 40.0

_UNDETECTED = re.compile(
    r"undet(\.|ermined|ect(ed|able))?|no[ _]?(c[tqp]|amp\w*)|not[ _]detected|n\.?d\.?"
    r"|>=? ?\d\d(\.0+)?",
    re.IGNORECASE,
)


def is_undetected(cell: str) -> bool:
    """Whether a cell is an instrument's way to say that nothing was amplified."""
    return bool(_UNDETECTED.fullmatch(cell.strip()))


def as_expression(cycles: Any) -> Any:
    """Cycles before the last: log2 expression, which is 0 at and below detection."""
    return LAST_CYCLE - np.minimum(cycles, LAST_CYCLE)
