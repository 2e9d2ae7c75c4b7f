"""Tables of options, from which the commands get their flags and the API's forms their fields."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeAlias

import typer

from gemsdx_app.wording import flag

# Each option's type, placeholder and help. A list is given by repeating the flag, and the
# placeholder FILE makes it an upload in the API.
Options: TypeAlias = Mapping[str, tuple[Any, str | None, str]]
Command: TypeAlias = Callable[..., None]


def _parameter(name: str, kind: Any, placeholder: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(flag(name), metavar=placeholder, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, option],
    )


def with_options(argument: str, options: Options) -> Callable[[Command], Command]:
    """Give a command these flags. Its `argument` gets a dictionary of those that were given."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters.values()
        parameters = [each for each in own if each.name != argument]
        parameters += [_parameter(name, *option) for name, option in options.items()]

        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: value for name in options if (value := arguments.pop(name, None))}
            command(**arguments, **{argument: given})

        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate
