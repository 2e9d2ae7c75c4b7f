"""Which version a name means, and what has been answered under that name."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request

from gemsdx.plain import plain
from gemsdx_registry import versions
from gemsdx_registry.versions import lineage, monitor

router = APIRouter(prefix="/models/{name}", tags=["aliases"])

Weeks = Annotated[int, Query(ge=1, le=5200)]
Replaces = Annotated[
    int | None, Form(description="Refuse unless the alias still names this version; 0 is none.")
]


@router.get("/monitor")
def watch(name: str, weeks: Weeks = 26) -> Any:
    """What the model has been answering, by week and version, and whether that has drifted."""
    return plain(monitor.summary(name, weeks))


@router.get("/{version:int}/monitor")
def watch_version(name: str, version: int, weeks: Weeks = 26) -> Any:
    """The same for one version."""
    return watch(f"{name}/{version}", weeks)


@router.get("/aliases/{alias}")
def preview(name: str, alias: str, version: int | None = None) -> Any:
    """The evidence for promoting `version` or, without one, for rolling back. Nothing changes."""
    if version is None:
        return lineage.rollback(name, alias)
    return lineage.promotion(f"{name}/{version}", alias)


@router.put("/aliases/{alias}")
def promote(
    request: Request,
    name: str,
    alias: str,
    version: Annotated[int, Form()],
    force: Annotated[bool, Form(description="Even if it validated no better than chance.")] = False,
    replaces: Replaces = None,
) -> Any:
    """Point an alias at a version."""
    promoted = versions.promote(f"{name}/{version}", alias, force, replaces)
    return _moved(request, "promote", alias, promoted)


@router.post("/aliases/{alias}/rollback")
def rollback(request: Request, name: str, alias: str, replaces: Replaces = None) -> Any:
    """Point an alias at the version that it named before."""
    return _moved(request, "rollback", alias, versions.rollback(name, alias, replaces))


@router.delete("/aliases/{alias}")
def remove_alias(request: Request, name: str, alias: str) -> Any:
    """Remove an alias."""
    return _moved(request, "remove-alias", alias, versions.remove_alias(name, alias))


def _moved(request: Request, event: str, alias: str, version: versions.Version) -> dict[str, Any]:
    request.state.audit.record(request, event, version, alias=alias)
    return lineage.outline(version)
