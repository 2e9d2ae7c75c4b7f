"""Model versions and their aliases."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request

from gemsdx_registry import versions
from gemsdx_registry.versions import lineage

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models() -> list[dict[str, Any]]:
    """Every version with its aliases and its estimate, by name and then newest first."""
    return [lineage.outline(version) for version in versions.list_versions()]


@router.get("/{reference}")
def show_reference(reference: str) -> dict[str, Any]:
    """The version that `NAME` or `NAME@alias` means now, as `/{name}/{version}` shows it."""
    return lineage.details(versions.resolve(reference))


@router.get("/{name}/{version}")
def show(name: str, version: str) -> dict[str, Any]:
    """A version's card, lineage and external validations."""
    return lineage.details(versions.resolve(f"{name}/{version}"))


@router.put("/{name}/aliases/{alias}")
def promote(
    request: Request, name: str, alias: str, version: Annotated[int, Form()]
) -> dict[str, Any]:
    """Point an alias at a version."""
    return _moved(request, "promote", alias, versions.promote(f"{name}/{version}", alias))


@router.post("/{name}/aliases/{alias}/rollback")
def rollback(request: Request, name: str, alias: str) -> dict[str, Any]:
    """Point an alias at the version that it named before."""
    return _moved(request, "rollback", alias, versions.rollback(name, alias))


@router.delete("/{name}/aliases/{alias}")
def remove_alias(request: Request, name: str, alias: str) -> dict[str, Any]:
    """Remove an alias."""
    return _moved(request, "remove-alias", alias, versions.remove_alias(name, alias))


def _moved(request: Request, event: str, alias: str, version: versions.Version) -> dict[str, Any]:
    request.state.audit.record(request, event, version, alias=alias)
    return lineage.outline(version)
