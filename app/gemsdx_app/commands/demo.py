"""`gems demo`: the whole job on a simulated cohort."""

from __future__ import annotations

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from gemsdx_app import console, startup

_TRAINING, _NEW, _SHOWN = 90, 30, 8


def command() -> None:
    """Simulate a cohort, build and register a model, and diagnose new patients with it."""
    from gemsdx_registry.tracking import uploader

    with uploader.waiting():
        startup.import_sklearn()
        import gemsdx
        from gemsdx.api import Request
        from gemsdx.engine.executors import Threads
        from gemsdx_app import running

        train, new = _saved(_tables())
        console.say(f"Simulated {_TRAINING} patients in {train} and {_NEW} more in {new}.")
        line = shlex.join(["gems", "run", str(train), "--target", "class", "--name", "demo"])
        console.say(f"\n$ {line}", bold=True)
        plan, request = gemsdx.Plan(gemsdx.read(train, "class")), Request("demo", command=line)
        running.announce(plan, request)
        reference = f"demo/{running.perform(plan, request, Threads()).version}"

    console.say(f"\n$ {shlex.join(['gems', 'predict', reference, str(new)])}", bold=True)
    patients = gemsdx.read(new, "class")
    calls = gemsdx.load_model(reference).predict(patients).assign(truth=patients.y)
    calls["probability"] = calls.filter(regex="^p_").max(axis=1)
    columns = ["sample", "prediction", "probability", "status", "truth"]
    console.table(columns, calls[columns].head(_SHOWN).to_numpy().tolist(), indent="  ")
    right = (calls["prediction"] == calls["truth"]).sum()
    console.say(f"  ... and {_NEW - _SHOWN} more. {right} of the {_NEW} new patients are right.")
    console.say("  'called' means that only one diagnosis is plausible, not that it is certain.")

    console.say("\nNext, open the report in a browser, or try", bold=True)
    steps = {
        f"gems predict demo {shlex.quote(str(new))} --target class": "validate the model",
        "gems models show demo": "its card and its history",
        "gems serve": "all of this in a browser",
        "gems run YOUR_TABLE --target COLUMN": "your own data",
    }
    for step, purpose in steps.items():
        console.say(f"  {step:<{max(map(len, steps))}}  # {purpose}")


def _tables() -> dict[str, bytes]:
    import polars as pl

    from gemsdx.simulate import cohort

    kinds = ["adeno", "normal", "squamous"]
    data = cohort(_TRAINING + _NEW, 1000, kinds, shares=[4, 2.5, 3.5], effect=0.75)
    table = pl.DataFrame({"sample": data.samples, "class": data.classes[data.codes].tolist()})
    table = table.hstack(pl.from_numpy(data.X, data.genes, orient="row"))
    parts = {"demo_train.tsv": table.head(_TRAINING), "demo_new.tsv": table.tail(_NEW)}
    return {
        name: part.write_csv(separator="\t", float_precision=3).encode()
        for name, part in parts.items()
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
