"""Making imports cheap, since they are most of a command's time."""

from __future__ import annotations

import gc
import importlib
import sys
from types import ModuleType
from typing import Any

_DEFERRED = "scipy.stats"


def freeze_imports() -> None:
    """Keep the garbage collector away from what imports create, which never dies."""
    modules = 0

    def freeze(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        if modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze)
    gc.set_threshold(10_000)


class _Placeholder(ModuleType):
    """Satisfies a bare `import`, and gives way to the real module as soon as a name is wanted."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_sklearn() -> None:
    """Import scikit-learn without `scipy.stats`, which is half of its time.

    It imports that module only to write `scipy.stats.mode`, and SciPy loads it on such a use.
    """
    placeholder = _Placeholder(_DEFERRED)
    sys.modules.setdefault(_DEFERRED, placeholder)
    try:
        importlib.import_module("sklearn")
    finally:
        placeholder.withdraw()
