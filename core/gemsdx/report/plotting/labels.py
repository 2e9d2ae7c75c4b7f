"""Numbers, and users' names, cut to fit a page or a chart."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def fixed(value: float | None) -> str:
    """Three decimals, or as many digits for a value in large or small units."""
    if value is None or not math.isfinite(value):
        return ""
    if 1e-9 < abs(value) < 0.001:
        return f"{value:.2g}"
    return f"{value:,.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def printable(text: object) -> str:
    """One line that SVG can hold."""
    return _NOT_IN_XML.sub(" ", str(text))


def abbreviated(names: Iterable[object], length: int = 28) -> list[str]:
    """Long names lose their middle, unless that is where they differ. No two become one."""
    whole = [printable(name) for name in names]
    alike = defaultdict(set)
    for name in whole:
        alike[_without_middle(name, length)].add(name)
    short = {}
    for cut, group in alike.items():
        if len(group) == 1:
            short |= dict.fromkeys(group, cut)
            continue
        parted = next(i for i, letters in enumerate(zip_longest(*group)) if len(set(letters)) > 1)
        short |= {name: _around(name, parted, length) for name in group}
    taken = list(short.values())
    return [short[name] if taken.count(short[name]) == 1 else name for name in whole]


def _without_middle(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def _around(name: str, place: int, length: int) -> str:
    """The beginning of a name, and the stretch that holds `place`."""
    head = length // 3
    start = max(head, place - length // 5)
    end = start + length - head - 2
    return f"{name[:head]}…{name[start:end]}{'…' if end < len(name) else ''}"
