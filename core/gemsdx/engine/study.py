"""A study: what to try, how to validate it, and how to choose."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from gemsdx.errors import GemsError, listed, suggestion

PRESETS = Path(__file__).parents[1] / "presets"
MAX_REPEATS = 1000

Fraction = Annotated[float, Field(gt=0, lt=1)]
_WHOLE = TypeAdapter(int)


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class Entry(BaseModel):
    """A plugin's name and its parameters. A list is a grid."""

    model_config = ConfigDict(extra="allow", frozen=True)

    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, in the order written."""
        return dict(self.model_extra or {})


class Design(BaseModel):
    """The fold counts. `outer` may leave out one patient (`loo`) or one `batch` at a time."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    outer: Annotated[int, Field(ge=2)] | Literal["loo", "batch"] = 10
    inner: Annotated[int, Field(ge=2)] = 9
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] = 1

    @model_validator(mode="before")
    @classmethod
    def _inner_follows_outer(cls, value: Any) -> Any:
        if not isinstance(value, dict) or "outer" not in value:
            return value
        outer = _word(value["outer"])
        with suppress(ValidationError):
            outer = _WHOLE.validate_python(outer)
        inner = outer - 1 if isinstance(outer, int) and outer > 2 else 10
        return {"inner": inner, **value, "outer": outer}


@cache
def _default_study() -> dict[str, Any]:
    return tomllib.loads((PRESETS / "default.toml").read_text("utf-8"))


def _section(kind: str) -> Any:
    return Field(default_factory=lambda: _default_study()[kind], min_length=1)


class Study(BaseModel):
    """One validated object, shared by the API, the command line and the wizard."""

    model_config = ConfigDict(extra="forbid", validate_default=True, validate_assignment=True)

    task: Literal["build", "estimate", "both"] = "both"
    metric: str = Field(default_factory=lambda: _default_study()["metric"])
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    positive: str | None = None
    sensitivity: Fraction | None = None
    prevalence: Fraction | None = None
    coverage: Fraction = 0.9
    design: Design = Design()
    normalizers: list[Entry] = _section("normalizers")
    selectors: list[Entry] = _section("selectors")
    classifiers: list[Entry] = _section("classifiers")

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise GemsError(_explain(error)) from None

    _words = field_validator("task", "metric", mode="before")(_word)

    @field_validator("positive", mode="before")
    @classmethod
    def _label_as_text(cls, value: Any) -> Any:
        return value if value is None or isinstance(value, list | dict) else str(value)

    @field_validator("normalizers", "selectors", "classifiers", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | dict | Entry) else value

    @staticmethod
    def presets() -> list[str]:
        """The names of the studies that ship with gemsdx."""
        return sorted(path.stem for path in PRESETS.glob("*.toml"))

    @classmethod
    def load(cls, source: str | Path) -> Study:
        """Read a TOML file, or a preset by its name."""
        path = Path(source)
        if not path.is_file():
            if _word(str(source)) not in cls.presets():
                raise GemsError(
                    f"There is no study file or preset '{source}'. Give a TOML file's path, or a "
                    f"preset. {suggestion(str(source), cls.presets())}"
                )
            path = PRESETS / f"{_word(str(source))}.toml"
        try:
            return cls.from_toml(path.read_text("utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise GemsError(f"Cannot read {source} as UTF-8 text: {error}") from None
        except GemsError as error:
            raise GemsError(f"{source}: {error}") from None

    @classmethod
    def from_toml(cls, text: str) -> Study:
        """Read a study from TOML text."""
        try:
            return cls(**tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise GemsError(f"The study is not valid TOML: {error}. Correct that line.") from None

    def to_toml(self) -> str:
        """The text that `load` reads back."""
        import tomli_w

        return tomli_w.dumps(_without_none(self.model_dump()))

    def replace(self, **changes: Any) -> Study:
        """A validated copy with some fields changed."""
        return Study(**dict(self) | changes)


def _without_none(value: Any) -> Any:
    """TOML has no null: a field is left out, and a parameter's None is the word `none`."""
    if isinstance(value, dict):
        keep = "name" in value
        return {k: _without_none(v) for k, v in value.items() if keep or v is not None}
    if isinstance(value, list | tuple):
        return [_without_none(item) for item in value]
    return "none" if value is None else value


def _explain(error: ValidationError) -> str:
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        where = problem["loc"][:2]
        place = ".".join(str(part + 1) if isinstance(part, int) else part for part in where)
        if problem["type"] == "extra_forbidden":
            known = (Design if len(where) > 1 else Study).model_fields
            text = f"there is no such setting. {suggestion(str(where[-1]), known)}".rstrip(".")
        elif problem["type"] == "missing":
            text = f"add its {problem['loc'][-1]}"
        else:
            text = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r}"
        problems.setdefault(place, []).append(text)
    return " ".join(f"Study setting '{k}': {listed(v)}." for k, v in problems.items())
