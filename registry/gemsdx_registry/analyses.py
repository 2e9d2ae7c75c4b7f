"""The analyses that read or write stored runs: comparing, the sensitivity suite and a paper."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemsdx.errors import GemsError
from gemsdx.plain import plain
from gemsdx_registry import runs
from gemsdx_registry.tracking import record, upload

if TYPE_CHECKING:
    from gemsdx.analyses.comparison import Comparison
    from gemsdx.report.sensitivity import Sensitivity

SENSITIVITY_PAGE, SENSITIVITY = "sensitivity.html", "sensitivity.json"


def compare(references: Sequence[str], **options: Any) -> Comparison:
    """Compare runs, each named as `runs.load` takes it. The options are `gemsdx.compare`'s."""
    from gemsdx.analyses.comparison import compare
    from gemsdx.analyses.comparison.tested import TestedMethod

    tested = []
    for reference in references:
        run = runs.load(reference)
        about = run.summary["study"], run.summary["data"].get("path")
        tested += TestedMethod.each_of(reference, *about, _held_out(run))
    return compare(tested, **options)


def _held_out(run: runs.Run) -> dict[str, Any]:
    if run.summary["task"] == "build":
        return {}
    # For a version that came without its predictions, this raises with the reason.
    predictions = run.table("predictions")
    if run.summary["format"] > 1:
        return dict(json.loads(run.text(record.HELD_OUT)))
    # Format 1 kept each sample's predicted class, and no scores.
    summary, own = run.summary, run.summary["by_classifier"]
    tables = run.table("by_classifier").groupby("classifier") if len(own) > 1 else None
    first = predictions.drop_duplicates("sample")
    classes = sorted(summary["data"]["classes"])
    codes = {name: code for code, name in enumerate(classes)}
    places = {sample: place for place, sample in enumerate(first["sample"])}
    classifiers = {}
    for name, metrics in own.items():
        table = predictions if tables is None else tables.get_group(name)
        repeats = [
            {
                "rows": [places[sample] for sample in each["sample"]],
                "fold": each["fold"].factorize()[0],
                "predicted": [codes[str(label)] for label in each["prediction"]],
            }
            for _, each in table.groupby("repeat")
        ]
        metrics = summary["metrics"] if tables is None else metrics
        classifiers[name] = {"metrics": metrics, "repeats": repeats, "pairs": []}
    return {
        "outcome": "classes",
        "classes": classes,
        "samples": list(places),
        "truth": [codes[str(label)] for label in first["truth"]],
        "events": None,
        "patients": first["group"].tolist(),
        "fingerprints": [summary["fingerprints"][sample] for sample in places],
        "classifiers": classifiers,
    }


def log_sensitivity(
    found: Sensitivity, name: str | None = None, run_id: str | None = None, **settings: int
) -> str:
    """Log the suite with its `settings`, as a new run or into `run_id`. Gives the run's id."""
    from gemsdx.api import default_name

    data, study = found.plan.data, found.plan.study
    about = {"data": data.provenance.path, "data.digest": data.digest}
    figures = {
        f"{analysis}.{key}": value
        for analysis, finding in found.findings.items()
        for key, value in finding.figures.items()
    }
    return upload.log_analysis(
        name or f"{default_name(data)}-sensitivity",
        "sensitivity",
        params={**about, "metric": study.metric, "seed": study.seed, **settings},
        metrics=found.metrics | figures,
        files={
            SENSITIVITY_PAGE: found.to_html(),
            SENSITIVITY: json.dumps(plain(found.to_dict()), indent=1),
            record.STUDY: study.to_toml(),
        },
        run_id=run_id,
    )


def paper(reference: str, folder: str | Path) -> list[Path]:
    """Write the paper's files of a run or a validation, named as `runs.load` takes it."""
    from gemsdx.report.paper import write

    run = runs.load(reference)
    try:
        manuscript = json.loads(run.text(record.PAPER))
    except runs.NoSuchFile:
        raise GemsError(
            f"The run {run.name} keeps no figures for a paper. Runs of gemsdx 0.1.0 do not, nor do "
            "imported or adapted versions. Run the study again, or name the run that trained or "
            "validated the model."
        ) from None
    except ValueError:
        raise GemsError(f"The {record.PAPER} of run {run.id} is damaged. Run it again.") from None
    note = run.tags.get("mlflow.note.content", "")
    return write(
        manuscript, folder, f"From {run.name}, run {run.id}, of {run.started[:10]}. {note}"
    )
