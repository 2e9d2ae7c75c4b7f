"""A plugin's parameters: their names, their allowed values and the points of a grid."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

import numpy as np
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from gemsdx.contracts.bases import Estimator, Shape
from gemsdx.contracts.hooks import Plugin
from gemsdx.errors import GemsError, suggestion

MAX_CONFIGURATIONS = 200_000


@cache
def prototype(plugin: Plugin) -> Any:
    """The plugin's unfitted estimator."""
    given = plugin.estimator
    return given() if isinstance(given, type) or not hasattr(given, "fit") else given


@cache
def defaults(plugin: Plugin) -> dict[str, Any]:
    """Every parameter that a study may set, with the estimator's own value."""
    estimator = prototype(plugin)
    return dict(estimator.get_params(deep=not isinstance(estimator, Estimator)))


@cache
def allowed(plugin: Plugin) -> dict[str, TypeAdapter[Any]]:
    """A validator, which also gives a JSON schema, for each annotated parameter."""
    estimator = prototype(plugin)
    if not isinstance(estimator, Estimator):
        return {}
    validators = {}
    for name, hint in get_type_hints(type(estimator).__init__, include_extras=True).items():
        if name in defaults(plugin) and name != "members":
            try:
                validators[name] = TypeAdapter(hint)
            except PydanticUserError:
                continue
    return validators


def schema(plugin: Plugin, name: str) -> dict[str, Any]:
    """A parameter's JSON schema, which is empty if it may have any value."""
    validator = allowed(plugin).get(name)
    try:
        return {} if validator is None else validator.json_schema()
    except PydanticUserError:
        return {}


def points(plugin: Plugin, given: Mapping[str, Any], shape: Shape) -> list[dict[str, Any]]:
    """The distinct points of a grid, in the order written, the last parameter varying fastest."""
    named = {_name(plugin, name): value for name, value in given.items()}
    named |= {name: value for name, value in plugin.grid.items() if name not in named}
    axes = {name: _values(plugin, name, value) for name, value in named.items()}
    check_count(math.prod(map(len, axes.values())))
    estimator = prototype(plugin)
    found: dict[str, dict[str, Any]] = {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        try:
            meant = estimator.resolve(point, shape) if isinstance(estimator, Estimator) else [point]
            found |= {repr(each): each for each in meant}
        except ValueError as error:
            raise GemsError(f"'{plugin.name}' cannot take {point}: {error}.") from None
    return list(found.values())


def check_count(count: int) -> None:
    """Refuse a grid that could not be meant."""
    if count > MAX_CONFIGURATIONS:
        raise GemsError(
            f"The study has at least {count:,} configurations, and the limit is "
            f"{MAX_CONFIGURATIONS:,}. Shorten its lists of values."
        )


def _name(plugin: Plugin, name: str) -> str:
    known = defaults(plugin)
    matches = [name] if name in known else [k for k in known if k.lower() == name.lower()]
    if len(matches) != 1:
        raise GemsError(f"'{plugin.name}' has no parameter '{name}'. {suggestion(name, known)}")
    return matches[0]


def _values(plugin: Plugin, name: str, value: Any) -> list[Any]:
    if name == "members":
        return [value]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    values = list(value) if isinstance(value, list | range | tuple) else [value]
    if not values:
        raise GemsError(f"'{plugin.name}' has an empty list for '{name}'. Give it a value.")
    return [_value(plugin, name, each) for each in values]


def _value(plugin: Plugin, name: str, value: Any) -> Any:
    validator = allowed(plugin).get(name)
    word = value.strip().lower() if isinstance(value, str) else value
    if validator is None:
        return None if word == "none" else value
    # TOML has no null, so "none" may stand for None.
    for reading in (value, word, *([None] if word == "none" else [])):
        try:
            return validator.validate_python(reading)
        except ValidationError as error:
            if reading is value:
                reason = ", or ".join(problem["msg"].lower() for problem in error.errors())
    raise GemsError(f"'{plugin.name}' cannot take {name} = {value!r}: {reason}.")
