"""The built-in normalizers."""

from __future__ import annotations

from gemsdx import Plugin, hookimpl
from gemsdx_plugins.normalizers.adaptive import AutoLog, DampedZScore
from gemsdx_plugins.normalizers.basic import Identity, Log, MinMax, ZScore


@hookimpl
def register_normalizers() -> list[Plugin]:
    return [
        Plugin("none", Identity(), description="The values as they are"),
        Plugin("minmax", MinMax(), description="Each gene's training range to [low, high]"),
        Plugin("zscore", ZScore(), description="Each gene to mean 0 and deviation 1"),
        Plugin("log", Log(), description="log2(1 + x), mirrored for negative values"),
        Plugin("auto-log", AutoLog(), description="Logs and library sizes, where they are needed"),
        Plugin("damped-zscore", DampedZScore(), description="A z-score that spares flat genes"),
    ]
