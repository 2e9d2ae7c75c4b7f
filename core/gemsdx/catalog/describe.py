"""The installed plugins as plain data, for the command line and the wizard's forms."""

from __future__ import annotations

from typing import Any

from gemsdx.catalog import parameters
from gemsdx.catalog.discovery import KINDS, catalog
from gemsdx.catalog.stock import outcomes_of
from gemsdx.contracts.hooks import Metric, Plugin
from gemsdx.plain import plain


def describe_plugins() -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
    """Every plugin by kind, in values that JSON can hold, and a line for each that is broken.

    Each has `name`, `description`, `package`, `version` and `outcomes`. A metric adds its flags;
    the others add `grid` and `parameters`, which gives each one's `default`, `grid` (the values
    tried when a study leaves it out) and JSON `schema` (empty where any value is passed on).
    """
    found = catalog()
    described: dict[str, list[dict[str, Any]]] = {kind: [] for kind in KINDS}
    failures = list(found.failures)
    for kind in KINDS:
        for name, plugin in found.plugins[kind].items():
            origin = found.origins[kind, name]
            try:
                details = (
                    _metric(plugin) if isinstance(plugin, Metric) else _algorithm(kind, plugin)
                )
            except Exception as error:
                failures.append(f"{origin.package} ('{name}'): {type(error).__name__}: {error}")
                continue
            described[kind].append(
                {"name": plugin.name, "description": plugin.description, **vars(origin), **details}
            )
    return described, failures


def _metric(metric: Metric) -> dict[str, Any]:
    flags = "greater_is_better", "by_class", "within_fold", "share"
    return {"outcomes": list(metric.outcomes)} | {flag: getattr(metric, flag) for flag in flags}


def _algorithm(kind: str, plugin: Plugin) -> dict[str, Any]:
    grid = plain(plugin.grid, repr)
    described = {}
    for name, default in plain(parameters.defaults(plugin), repr).items():
        tried = grid.get(name, [default])
        described[name] = {
            "default": default,
            "grid": tried if isinstance(tried, list) else [tried],
            "schema": parameters.schema(plugin, name),
        }
    return {"outcomes": list(outcomes_of(kind, plugin)), "grid": grid, "parameters": described}
