"""Computing a thing once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share and which
    would make the threads of a search take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class Sharing:
    """An object on which plugins leave work for each other."""

    @once
    def _shared(self) -> dict[Hashable, Any]:
        return {}

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value stored under `key`, computed on first use. Callers must not change it."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: T = self._shared[key]
        return value
