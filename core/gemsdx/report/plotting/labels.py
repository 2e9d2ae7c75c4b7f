"""Numbers, and users' names, cut to fit a page or a chart."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def fixed(value: float | None) -> str:
    """Three decimals for a share, and about three digits for a value in other units."""
    if value is None or not math.isfinite(value):
        return ""
    if 1e-9 < abs(value) < 0.001:
        return f"{value:.2g}"
    decimals = 3 - sum(abs(value) > limit for limit in (1.0005, 10, 1000))
    return f"{value:,.{decimals}f}"


def printable(text: object) -> str:
    """One line that SVG can hold."""
    return _NOT_IN_XML.sub(" ", str(text))


def abbreviated(names: Iterable[object], length: int = 28) -> list[str]:
    """Long names lose their middle, unless that is where they differ. No two become one."""
    whole = [printable(name) for name in names]
    short = {name: _cut(name, set(whole) - {name}, length) for name in whole}
    taken = Counter(short.values())
    return [short[name] if taken[short[name]] == 1 else name for name in whole]


def _cut(name: str, others: set[str], length: int) -> str:
    if len(name) <= length:
        return name
    same_ending = [other for other in others if other.endswith(name[-length // 4 :])]
    parted = max((_shared_start(name, other) for other in same_ending), default=0)
    if parted < length // 2 - 2:
        return f"{name[: length // 2]}…{name[1 - length // 2 :]}"
    head = length // 3
    start = max(head, parted - length // 5)
    end = start + length - head - 2
    return f"{name[:head]}…{name[start:end]}{'…' if end < len(name) else ''}"


def _shared_start(one: str, two: str) -> int:
    return next(place for place, (a, b) in enumerate(zip_longest(one, two)) if a != b)
