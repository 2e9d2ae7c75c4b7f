"""Model versions, their aliases, and what is known of them. All state is in MLflow's registry."""

from gemsdx_registry.tracking.models import Version, check_name, fetch, other_classes
from gemsdx_registry.versions.aliases import NeedsForce, promote, remove_alias, rollback
from gemsdx_registry.versions.loading import load_model, load_version
from gemsdx_registry.versions.references import (
    CHAMPION,
    Conflict,
    UnknownModel,
    exists,
    list_versions,
    resolve,
)
from gemsdx_registry.versions.validating import log_validation, validations

__all__ = [
    "CHAMPION",
    "Conflict",
    "NeedsForce",
    "UnknownModel",
    "Version",
    "check_name",
    "exists",
    "fetch",
    "list_versions",
    "load_model",
    "load_version",
    "log_validation",
    "other_classes",
    "promote",
    "remove_alias",
    "resolve",
    "rollback",
    "validations",
]
