"""A study: what to try, how to validate it, and how to choose."""

from __future__ import annotations

import tomllib
from collections import defaultdict
from collections.abc import Iterable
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
    ValidationInfo,
    field_validator,
    model_validator,
)

from gemsdx.contracts.outcome import OUTCOMES
from gemsdx.errors import GemsError, listed, setting, suggestion

PRESETS = Path(__file__).parents[1] / "presets"
MAX_REPEATS = 1000

Fraction = Annotated[float, Field(gt=0, lt=1)]
_RECIPE = ("metric", "normalizers", "selectors", "classifiers")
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
    """The folds. `outer` may leave out one patient (`loo`), `batch` or `cohort` at a time."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    outer: Annotated[int, Field(ge=2)] | Literal["loo", "batch", "cohort"] = Field(
        default=10, description="Folds of the outer loop, or what to leave out in turn."
    )
    inner: int = Field(default=9, ge=2, description="Folds of the inner loop.")
    repeats: int = Field(
        default=1, ge=1, le=MAX_REPEATS, description="Repeats, each with new folds."
    )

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
def _preset(name: str | None) -> dict[str, Any]:
    return tomllib.loads((PRESETS / f"{name or 'default'}.toml").read_text("utf-8"))


def _recipe(preset: str | None, outcome: str = "classes") -> dict[str, Any]:
    """A preset's metric and sections, and the default study's for any that it leaves out."""
    default, own = _preset(None), _preset(preset)
    found = default | default.get(outcome, {}) | own | own.get(outcome, {})
    return {key: found[key] for key in _RECIPE}


def _from_preset(key: str, description: str, **more: Any) -> Any:
    def default(fields: dict[str, Any]) -> Any:
        return _recipe(fields.get("preset"))[key]

    return Field(default_factory=default, description=description, **more)


class Study(BaseModel):
    """What to try, how to validate it and how to choose: one object for every interface.

    Parameters
    ----------
    task : {"both", "build", "estimate"}
        Build a model, estimate one, or both.
    metric : str
        Chooses among configurations.
    seed : int
        One seed gives one result.
    design : dict
        The `outer` and `inner` folds, and their `repeats`.
    normalizers, selectors, classifiers : str, dict or list
        Plugins by name, or as dictionaries of a `name` and parameters, where a list is a grid.
    preset : str, optional
        Supplies the metric and any of those three that is left out. By default it is "portable"
        for several cohorts, and else "default".
    positive, sensitivity, prevalence : optional
        Of two classes, the one to detect; the share of it to find; its share where it is used.
    coverage : float
        How often the plausible diagnoses, or a predicted interval, must hold the truth.
    panel : int or "auto", optional
        The most genes that the model may take.
    genes, include, housekeeping : list of str
        The only candidates; genes that must be in; genes to normalize by.
    horizons : list of float
        The times at which a survival model gives the chance of being event-free.

    Examples
    --------
    >>> import gemsdx
    >>> study = gemsdx.Study(selectors={"name": "bw", "genes": [25, 100]}, classifiers="svm-ovr")
    >>> study.replace(outer=5).design
    Design(outer=5, inner=4, repeats=1)
    """

    model_config = ConfigDict(extra="forbid", validate_default=True, validate_assignment=True)

    preset: str | None = Field(default=None, description="Supplies what the study leaves out.")
    task: Literal["build", "estimate", "both"] = Field(
        default="both", description="Build a model, estimate one, or both."
    )
    metric: str = _from_preset("metric", "Chooses among configurations.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="One seed gives one result.")
    positive: str | None = Field(default=None, description="Of two classes, the one to detect.")
    sensitivity: Fraction | None = Field(
        default=None, description="The sensitivity to reach for the positive class."
    )
    prevalence: Fraction | None = Field(
        default=None, description="The positive class's share where the model is used."
    )
    coverage: Fraction = Field(
        default=0.9, description="How often plausible diagnoses or intervals must hold the truth."
    )
    panel: Annotated[int, Field(ge=1)] | Literal["auto"] | None = Field(
        default=None, description="The most genes that the model may take; auto finds the size."
    )
    genes: list[str] | None = Field(default=None, description="The only genes to consider.")
    include: list[str] | None = Field(default=None, description="Genes that must be in the model.")
    housekeeping: list[str] | None = Field(
        default=None, description="Genes to normalize a panel by; auto picks stable ones."
    )
    horizons: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] | None = Field(
        default=None, description="Times at which to give the chance of being event-free."
    )
    design: Design = Design()
    normalizers: list[Entry] = _from_preset("normalizers", "Normalizers to try.", min_length=1)
    selectors: list[Entry] = _from_preset("selectors", "Gene selectors to try.", min_length=1)
    classifiers: list[Entry] = _from_preset("classifiers", "Classifiers to try.", min_length=1)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise GemsError(_explain(error)) from None

    _words = field_validator("preset", "task", "metric", "panel", mode="before")(_word)

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, name: str | None) -> str | None:
        if name is not None and name not in cls.presets():
            raise ValueError(f"one of {listed(cls.presets())}")
        return name

    @field_validator("genes", "include", "housekeeping", "horizons", mode="before")
    @classmethod
    def _listed(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            return None
        several = isinstance(value, Iterable) and not isinstance(value, str)
        items = list(value) if several else [value]
        return (items if info.field_name == "horizons" else [str(v).strip() for v in items]) or None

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
    def named(cls, preset: str) -> Study:
        """A preset, whatever files the current folder holds."""
        if (name := _word(preset)) not in cls.presets():
            raise GemsError(
                f"There is no study file or preset '{preset}'. Give a TOML file's path, or a "
                f"preset. {suggestion(preset, cls.presets())}"
            )
        own = _preset(name)
        return cls(preset=name, **{key: own[key] for key in own.keys() - {*_RECIPE, *OUTCOMES}})

    @classmethod
    def load(cls, source: str | Path) -> Study:
        """Read a TOML file, or a preset by its name."""
        path = Path(source)
        if not path.is_file():
            return cls.named(str(source))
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
            fields = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise GemsError(f"The study is not valid TOML: {error}. Correct that line.") from None
        if not fields:
            raise GemsError(
                f"The study is empty. Write its settings, or leave {setting('study')} out."
            )
        return cls(**fields)

    def to_toml(self) -> str:
        """The text that `load` reads back. What follows the data is left out, and so still does."""
        import tomli_w

        fields = self.model_dump(exclude=set(_RECIPE) - self.model_fields_set)
        fields["design"] = self.design.model_dump(exclude_unset=True)
        return tomli_w.dumps(_without_none(fields))

    def replace(self, **changes: Any) -> Study:
        """A validated copy with some fields changed, or the design's `outer`, `inner`, `repeats`.

        Inner folds that followed the outer ones still do, and what was left out still is.
        """
        fields = {name: getattr(self, name) for name in self.model_fields_set}
        if folds := {k: changes.pop(k) for k in Design.model_fields if k in changes}:
            design = self.design.model_dump(exclude_unset=True)
            if "outer" in folds and self.design.outer == self.design.inner + 1:
                design.pop("inner", None)
            fields["design"] = design | folds
        return Study(**fields | changes)

    def suited(self, outcome: str, cohorts: bool = False, own_folds: bool = False) -> Study:
        """With what was left out filled in, for an outcome and for one or several `cohorts`."""
        preset = self.preset or ("portable" if cohorts and "portable" in self.presets() else None)
        recipe = _recipe(preset, outcome).items()
        filled = {key: value for key, value in recipe if key not in self.model_fields_set}
        if cohorts and not own_folds and "outer" not in self.design.model_fields_set:
            filled["outer"] = "cohort"
        return self.replace(preset=preset, **filled)

    def __eq__(self, other: object) -> bool:
        """By its settings, wherever they came from."""
        same = dict(self) | {"preset": None}
        return isinstance(other, Study) and same == dict(other) | {"preset": None}


def _without_none(value: Any) -> Any:
    """TOML has no null: a field is left out, and a parameter's None is the word `none`."""
    if isinstance(value, dict):
        keep = "name" in value
        return {k: _without_none(v) for k, v in value.items() if keep or v is not None}
    if isinstance(value, list | tuple):
        return [_without_none(item) for item in value]
    return "none" if value is None else value


def _explain(error: ValidationError) -> str:
    """Each faulty setting with what it needs, in our words."""
    sentences, needs = [], defaultdict(list)
    for problem in error.errors():
        kind, (name, *inside) = problem["type"], problem["loc"]
        if name == "design" and inside:
            name, *inside = inside
        if kind == "default_factory_not_called":
            continue
        if kind == "extra_forbidden":
            known = Design.model_fields if problem["loc"][0] == "design" else Study.model_fields
            sentences.append(f"A study has no setting '{name}'. {suggestion(str(name), known)}")
        elif kind == "too_short":
            sentences.append(f"Choose at least one of the {setting(str(name))}.")
        elif name in _RECIPE[1:]:
            sentences.append(
                f"Entry {int(inside[0]) + 1 if inside else 1} of {setting(str(name))} needs a name."
            )
        else:
            need = _NEEDS.get(kind) or _NEEDS.get(str(kind).partition("_")[0], "something else")
            needs[name, repr(problem["input"])].append(need.format(**problem.get("ctx", {})))
    for (name, given), wanted in needs.items():
        either = " or ".join(dict.fromkeys(wanted))
        sentences.append(f"{setting(str(name))} must be {either}, not {given}.")
    return " ".join(dict.fromkeys(sentences))


# By pydantic's type of error, or its first word.
_NEEDS = {
    "greater_than": "above {gt:g}",
    "greater_than_equal": "at least {ge:,}",
    "less_than": "below {lt:,.0f}",
    "less_than_equal": "at most {le:,}",
    "literal": "{expected}",
    "value": "{error}",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "a word",
    "model": "a table of outer, inner and repeats",
}
