"""The installed plugins as plain data, for the command line and the wizard's forms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gemsdx.catalog import parameters
from gemsdx.catalog.discovery import KINDS, catalog
from gemsdx.contracts.hooks import Metric, Plugin


def describe_plugins() -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
    """Every plugin by kind, in values that JSON can hold, and a line for each that is broken.

    Each has `name`, `description`, `package` and `version`. A metric adds its flags; the others
    add `grid` and `parameters`, which gives each one's `default`, `grid` (the values tried when a
    study leaves it out) and JSON `schema` (empty where any value is passed on).
    """
    found = catalog()
    described: dict[str, list[dict[str, Any]]] = {kind: [] for kind in KINDS}
    failures = list(found.failures)
    for kind in KINDS:
        for name, plugin in found.plugins[kind].items():
            origin = found.origins[kind, name]
            try:
                details = _metric(plugin) if isinstance(plugin, Metric) else _algorithm(plugin)
            except Exception as error:
                failures.append(f"{origin.package} ('{name}'): {type(error).__name__}: {error}")
                continue
            described[kind].append(
                {"name": plugin.name, "description": plugin.description, **vars(origin), **details}
            )
    return described, failures


def _metric(metric: Metric) -> dict[str, Any]:
    return {
        flag: getattr(metric, flag) for flag in ("greater_is_better", "by_class", "within_fold")
    }


def _algorithm(plugin: Plugin) -> dict[str, Any]:
    grid = _plain(plugin.grid)
    described = {}
    for name, default in _plain(parameters.defaults(plugin)).items():
        tried = grid.get(name, [default])
        described[name] = {
            "default": default,
            "grid": tried if isinstance(tried, list) else [tried],
            "schema": parameters.schema(plugin, name),
        }
    return {"grid": grid, "parameters": described}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    if isinstance(value, float) and math.isfinite(value):
        return value
    if value is None or isinstance(value, str | int):
        return value
    return getattr(value, "__name__", None) or repr(value)
