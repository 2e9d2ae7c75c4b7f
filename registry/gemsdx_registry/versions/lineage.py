"""What is known about a version: where it came from, and how well it has done."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import workspace


def outline(version: versions.Version) -> dict[str, Any]:
    """A version with its nested estimate, without fetching any file."""
    run = workspace.found(workspace.client().get_run, version.run_id)
    metrics, params = ({}, {}) if run is None else (run.data.metrics, run.data.params)
    return asdict(version) | {
        "metrics": metrics,
        "classifier": params.get("best.classifier"),
        "trained_on": params.get("data.file"),
    }


def details(version: versions.Version) -> dict[str, Any]:
    """The outline with the card, the lineage and the external validations."""
    versions.fetch(version)
    run = runs.get(version.run_id)
    summary, data = run.summary, run.summary["data"]
    origin = summary.get("origin")
    return outline(version) | {
        "card": run.card,
        "best": summary["best"],
        "sentences": summary["sentences"],
        "lineage": {
            "run_id": run.id,
            "imported_from": origin and f"{origin['model']} (run {origin['run_id']})",
            "command": summary["command"],
            "data": data.get("path"),
            "data_digest": data["digest"],
            "configuration": summary["label"],
            "seed": summary["study"]["seed"],
            "gemsdx": summary["versions"]["gemsdx"],
            "checksum": version.checksum,
        },
        "validations": [
            {
                "run_id": each.id,
                "created": each.started,
                "data": each.params.get("data"),
                "samples": int(each.params["samples"]),
                "metrics": each.metrics,
            }
            for each in versions.validations(version)
        ],
    }
