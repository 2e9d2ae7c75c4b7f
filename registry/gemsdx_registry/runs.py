"""Reading stored runs back, and logging the analyses that are not searches."""

from __future__ import annotations

from gemsdx_registry.tracking.runs import (
    KIND,
    NOTE,
    NoSuchFile,
    Run,
    fetch,
    find,
    get,
    list_runs,
    start,
    viewable,
)
from gemsdx_registry.tracking.upload import log_analysis
from gemsdx_registry.versions.references import load_run as load

__all__ = [
    "KIND",
    "NOTE",
    "NoSuchFile",
    "Run",
    "fetch",
    "find",
    "get",
    "list_runs",
    "load",
    "log_analysis",
    "start",
    "viewable",
]
