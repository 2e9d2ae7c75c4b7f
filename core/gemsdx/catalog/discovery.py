"""Finding the installed plugins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from gemsdx.contracts.hooks import Hooks, Metric, Plugin
from gemsdx.contracts.outcome import Outcome
from gemsdx.errors import GemsError, suggestion

KINDS = ("normalizers", "selectors", "classifiers", "metrics")


@dataclass(frozen=True)
class Origin:
    """The distribution that a plugin came from."""

    package: str
    version: str


class Catalog:
    """Plugins by kind and name. One that fails to load is noted in `failures` and skipped."""

    def __init__(self) -> None:
        self.plugins: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        self.origins: dict[tuple[str, str], Origin] = {}
        self.failures: list[str] = []

    def add(self, module: object, origin: Origin) -> None:
        """Call a module's hooks. A name that is taken stays with its first owner."""
        manager = pluggy.PluginManager("gemsdx")
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        for kind in KINDS:
            expected = Metric if kind == "metrics" else Plugin
            for returned in getattr(manager.hook, f"register_{kind}")():
                for plugin in [returned] if isinstance(returned, expected) else returned:
                    if not isinstance(plugin, expected):
                        raise TypeError(f"register_{kind} must return gemsdx.{expected.__name__}s")
                    name = plugin.name.lower()
                    if owner := self.origins.get((kind, name)):
                        self.failures.append(
                            f"{origin.package}: the name '{name}' is taken by {owner.package}."
                        )
                    else:
                        self.plugins[kind][name], self.origins[kind, name] = plugin, origin

    def find(self, kind: str, name: str) -> Any:
        """The `Plugin` or `Metric` of that name, in any letter case."""
        plugin = self.plugins[kind].get(name.strip().lower())
        if plugin is None:
            failed = ""
            if self.failures:
                failed = f" Some plugins failed to load: {' '.join(self.failures)}"
            raise GemsError(
                f"Unknown {kind[:-1]} '{name}'. {suggestion(name, self.plugins[kind])} "
                f"A plugin from another package must be installed first.{failed}"
            )
        return plugin


@cache
def catalog() -> Catalog:
    """Every installed plugin, the built-in ones first."""
    found = Catalog()
    points = [
        (point, Origin(point.dist.name, point.dist.version))
        for point in entry_points(group="gemsdx")
        if point.dist is not None
    ]
    for point, origin in sorted(points, key=lambda p: (p[1].package != "gemsdx", p[1].package)):
        try:
            found.add(point.load(), origin)
        except (Exception, SystemExit) as error:
            found.failures.append(
                f"{origin.package} (entry point '{point.name}', {point.value}): "
                f"{type(error).__name__}: {error}"
            )
    return found


@cache
def outcome_named(name: str) -> Outcome:
    """An outcome. It stands on the search, which therefore cannot import it."""
    found: Outcome = entry_points(group="gemsdx.outcomes")[name].load()()
    return found


@contextmanager
def registered(module: object) -> Iterator[None]:
    """Offer a module's hooks for a while without installing it, as in a notebook or a test."""
    found = catalog()
    before, failures = set(found.origins), len(found.failures)
    try:
        found.add(module, Origin(getattr(module, "__name__", type(module).__name__), "unpackaged"))
        yield
    finally:
        del found.failures[failures:]
        for kind, name in set(found.origins) - before:
            del found.origins[kind, name], found.plugins[kind][name]
