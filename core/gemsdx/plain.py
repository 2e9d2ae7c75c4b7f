"""Values as strict JSON holds them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any


def plain(value: Any, not_finite: Callable[[float], Any] = lambda _: None) -> Any:
    """Named tuples as dictionaries, NumPy's values as Python's, and NaN and infinity as None.

    Anything else that JSON lacks becomes its name, or else its text.
    """
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else not_finite(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(each, not_finite) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each, not_finite) for each in value]
    return getattr(value, "__name__", None) or str(value)
