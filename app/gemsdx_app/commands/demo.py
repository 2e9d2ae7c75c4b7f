"""`gems demo`: the whole job on a simulated cohort."""

from __future__ import annotations

import shlex
import tempfile
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from gemsdx_app import console
from gemsdx_app.wording import flags

_SHOWN = 8


class Outcome(StrEnum):
    classes = "classes"
    survival = "survival"
    continuous = "continuous"


class _Demo(NamedTuple):
    name: str
    training: int
    new: int
    simulated: dict[str, Any]
    # The keywords of `read` that name the known outcome.
    known: dict[str, Any]


_KINDS = {"classes": ["adeno", "normal", "squamous"], "shares": [4, 2.5, 3.5], "effect": 0.75}
_DEMOS = {
    Outcome.classes: _Demo("demo", 90, 30, _KINDS, {"target": "class"}),
    Outcome.survival: _Demo(
        "demo_survival", 150, 60, {"effect": 0.5}, {"time": "time", "event": "event"}
    ),
    Outcome.continuous: _Demo("demo_continuous", 90, 30, {"effect": 0.5}, {"target": "value"}),
}


def command(
    outcome: Annotated[Outcome, typer.Option(help="What to predict.")] = Outcome.classes,
) -> None:
    """Simulate a cohort, build and register a model, and apply it to new patients."""
    from gemsdx_registry.tracking import uploader

    demo = _DEMOS[outcome]
    known = shlex.join(flags(demo.known))
    with uploader.waiting():
        import gemsdx
        from gemsdx.api import Request
        from gemsdx.engine.executors import Threads
        from gemsdx_app import running

        train, new = _saved(_tables(demo, outcome))
        console.say(f"Simulated {demo.training} patients in {train} and {demo.new} more in {new}.")
        line = f"gems run {shlex.quote(str(train))} {known} --name {demo.name}"
        console.say(f"\n$ {line}", bold=True)
        plan = gemsdx.Plan(gemsdx.read(train, **demo.known))
        running.announce(plan, request := Request(demo.name, command=line))
        reference = f"{demo.name}/{running.perform(plan, request, Threads()).version}"

    console.say(f"\n$ {shlex.join(['gems', 'predict', reference, str(new)])}", bold=True)
    _predict(reference, new, demo)

    console.say("\nNext, open the report in a browser, or try", bold=True)
    other = Outcome.classes if outcome == Outcome.survival else Outcome.survival
    steps = {
        f"gems predict {demo.name} {shlex.quote(str(new))} {known}": "validate the model",
        f"gems models show {demo.name}": "its card and its history",
        f"gems demo --outcome {other}": "another kind of question",
        "gems serve": "all of this in a browser",
        "gems run YOUR_TABLE --target COLUMN": "your own data",
    }
    for step, purpose in steps.items():
        console.say(f"  {step:<{max(map(len, steps))}}  # {purpose}")


def _predict(reference: str, table: Path, demo: _Demo) -> None:
    import gemsdx
    from gemsdx_registry.runtime.validation import validate

    model = gemsdx.load_model(reference)
    checked = validate(model, model.read(table, **demo.known))
    shown = [each["name"] for each in model.columns if each["kind"] != "set"]
    header = ["sample", *shown, *(key for key in ("truth", "event") if key in checked.rows[0])]
    console.table(
        header, ([row[key] for key in header] for row in checked.rows[:_SHOWN]), indent="  "
    )
    console.say(f"  ... and {demo.new - _SHOWN} more.")
    for sentence in checked.sentences:
        console.paragraph(sentence, indent="  ")
    console.say("  'called' means that the model stands by its answer, not that it is certain.")


def _tables(demo: _Demo, outcome: Outcome) -> dict[str, bytes]:
    from gemsdx import simulate

    data = simulate.cohort(demo.training + demo.new, 1000, outcome=outcome.value, **demo.simulated)
    parts = {"train": slice(demo.training), "new": slice(demo.training, None)}
    return {
        f"{demo.name}_{part}.tsv": simulate.to_tsv(data.take(rows), 3)
        for part, rows in parts.items()
    }


def _saved(tables: dict[str, bytes]) -> list[Path]:
    """The files go in the current folder, unless it is read-only or has others of their names."""
    from gemsdx_registry.tracking import workspace

    for folder in (Path(), workspace.home() / "demo"):
        with suppress(OSError):
            return _write(tables, folder)
    return _write(tables, Path(tempfile.mkdtemp(prefix="gemsdx-demo-")))


def _write(tables: dict[str, bytes], folder: Path) -> list[Path]:
    files = {folder / name: content for name, content in tables.items()}
    if any(path.exists() and path.read_bytes() != content for path, content in files.items()):
        raise FileExistsError
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        if not path.exists():
            path.write_bytes(content)
    return list(files)
