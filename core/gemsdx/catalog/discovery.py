"""Finding the installed plugins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from gemsdx.contracts.hooks import Hooks, Metric, Plugin
from gemsdx.contracts.outcome import Outcome
from gemsdx.contracts.reading import Reader
from gemsdx.errors import GemsError, suggestion

KINDS = ("normalizers", "selectors", "classifiers", "metrics")


@dataclass(frozen=True)
class Origin:
    """The distribution that a plugin came from."""

    package: str
    version: str


class Catalog:
    """Plugins by kind and name. One that fails to load is noted in `failures` and skipped."""

    def __init__(self, kinds: Sequence[str], points: Iterable[EntryPoint]) -> None:
        self.plugins: dict[str, dict[str, Any]] = {kind: {} for kind in kinds}
        self.origins: dict[tuple[str, str], Origin] = {}
        self.failures: list[str] = []
        found = [(p, Origin(p.dist.name, p.dist.version)) for p in points if p.dist is not None]
        for point, origin in sorted(found, key=lambda p: (p[1].package != "gemsdx", p[1].package)):
            try:
                self.add(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.failures.append(
                    f"{origin.package} (entry point '{point.name}', {point.value}): "
                    f"{type(error).__name__}: {error}"
                )

    def add(self, module: object, origin: Origin) -> None:
        """Call a module's hooks. A name that is taken stays with its first owner."""
        manager = pluggy.PluginManager("gemsdx")
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        for kind in self.plugins:
            expected: Any = {"metrics": Metric, "readers": Reader}.get(kind, Plugin)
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

    @contextmanager
    def offering(self, module: object, origin: Origin) -> Iterator[None]:
        """`add`, for a while."""
        before, failures = set(self.origins), len(self.failures)
        try:
            self.add(module, origin)
            yield
        finally:
            del self.failures[failures:]
            for kind, name in set(self.origins) - before:
                del self.origins[kind, name], self.plugins[kind][name]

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
    """Every installed algorithm and metric, the built-in ones first."""
    return Catalog(KINDS, entry_points(group="gemsdx"))


@cache
def formats() -> Catalog:
    """Every installed reader."""
    return Catalog(["readers"], entry_points(group="gemsdx", name="readers"))


def readers() -> list[Reader]:
    """The readers in the order to try them: the package that was added last comes first."""
    found = formats()
    packages = list(dict.fromkeys(origin.package for origin in found.origins.values()))
    names = sorted(found.origins, key=lambda key: -packages.index(found.origins[key].package))
    return [found.plugins[kind][name] for kind, name in names]


@cache
def outcome_named(name: str) -> Outcome:
    """An outcome. It stands on the search, which therefore cannot import it."""
    found: Outcome = entry_points(group="gemsdx.outcomes")[name].load()()
    return found


@contextmanager
def registered(module: object) -> Iterator[None]:
    """Offer a module's hooks for a while without installing it, as in a notebook or a test.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import gemsdx
    >>> class Mine:
    ...     @gemsdx.hookimpl
    ...     def register_classifiers(self):
    ...         return [gemsdx.Plugin("bayes", GaussianNB())]
    >>> with gemsdx.registered(Mine()):
    ...     gemsdx.check_plugin("bayes")[0].failures
    {}
    """
    origin = Origin(getattr(module, "__name__", type(module).__name__), "unpackaged")
    with catalog().offering(module, origin), formats().offering(module, origin):
        yield
