"""What is known about a version: where it came from, and how well it has done."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from gemsdx.errors import GemsError, listed
from gemsdx_registry.tracking import columns, models, record, runs
from gemsdx_registry.tracking.models import Version
from gemsdx_registry.versions import aliases, references, validating


def outline(version: Version) -> dict[str, Any]:
    """A version with its nested estimate. It fetches no file while the version has its run."""
    run = runs.find(version.run_id) or _from_summary(version)
    found = run.outline()
    return asdict(version) | {
        **{key: found[key] for key in ("metrics", "estimate", "outcome", "method", "note")},
        "classes": run.tags.get(columns.CLASSES, "").splitlines(),
        "classifier": run.params.get("best.classifier"),
        "trained_on": found["data"],
        "adapted_from": run.params.get("adapted_from"),
        "has_report": run.has_report,
    }


def _from_summary(version: Version) -> runs.Run:
    """What a run that was deleted for good would have said."""
    try:
        found = columns.of_search(version.summary(), [])
    except GemsError:
        found = columns.Columns({}, {}, {})
    params, tags = (
        {key: str(value) for key, value in part.items() if value is not None}
        for part in (found.params, found.tags)
    )
    metrics = {key: value for key, value in found.metrics.items() if value is not None}
    return runs.Run(version.run_id, "", "FINISHED", version.created, "", params, metrics, tags)


def card(version: Version, validations: list[dict[str, Any]]) -> str:
    """The model card with these validations, or the estimate if the card could not be written."""
    try:
        text = version.file(record.CARD).decode(errors="replace")
    except runs.NoSuchFile:
        text = "\n\n".join(["This version has no model card.", *version.summary()["sentences"]])
    return validating.on_card(text, validations)


def details(version: Version) -> dict[str, Any]:
    """The outline with the card, the lineage and the external validations."""
    models.fetch(version)
    try:
        summary = runs.get(version.run_id).summary
    except GemsError:
        summary = version.summary()
    origin, data = summary.get("origin"), summary["data"]
    validations = [validating.outline(each) for each in validating.validations(version)]
    return outline(version) | {
        "card": card(version, validations),
        "classes": list(data["classes"]),
        "best": summary["best"],
        "sentences": summary["sentences"],
        "lineage": {
            "run_id": version.run_id,
            "imported_from": origin and f"{origin['model']} (run {origin['run_id']})",
            "adapted_from": summary.get("adapted", {}).get("model"),
            "command": summary["command"],
            "data": ", ".join(data.get("paths") or []) or data.get("path"),
            "data_digest": data["digest"],
            "configuration": summary["label"],
            "seed": summary["study"]["seed"],
            "gemsdx": summary["versions"]["gemsdx"],
            "checksum": version.checksum,
            "original_checksum": summary.get("original_checksum"),
        },
        "validations": validations,
    }


def promotion(reference: str, alias: str = references.CHAMPION) -> dict[str, Any]:
    """What promoting a version would do. It changes nothing."""
    version = aliases.candidate(reference)
    return _move(version, alias) | {"needs_force": aliases.objection(version)}


def rollback(name: str, alias: str = references.CHAMPION) -> dict[str, Any]:
    """What rolling an alias back would do. It changes nothing."""
    return _move(aliases.predecessor(name, alias), alias) | {"needs_force": None}


def _move(candidate: Version, alias: str) -> dict[str, Any]:
    """The `current` version, if the alias has one, and the `candidate`, with their `evidence`."""
    current = aliases.holder(candidate.name, alias)
    before, after = _evidence(current) if current else {}, _evidence(candidate)
    return {
        "alias": alias,
        "current": current and outline(current),
        "candidate": outline(candidate),
        "evidence": [
            {"title": title, "current": before.get(title), "candidate": after.get(title)}
            for title in after | before
            if before.get(title) or after.get(title)
        ],
    }


def _evidence(version: Version) -> dict[str, str | None]:
    """By title, so that two versions' validations on one cohort share a line."""
    found = outline(version)
    called, adapted = found["metrics"].get("calls.called"), found["adapted_from"]
    try:
        classes = listed(version.summary()["data"]["classes"])
    except GemsError:  # A version with damaged files must still be replaceable.
        classes = "unknown"
    evidence = {
        "Predicts": classes or found["outcome"],
        "Trained on": found["trained_on"],
        "Adapted from": adapted,
        "Note": found["note"],
        "Nested estimate": validating.stated(found["estimate"]) if found["estimate"] else "none",
        "Called": None if called is None else f"{called:.0%}",
    }
    for each in map(validating.outline, reversed(validating.validations(version))):
        evidence[f"On {each['data']} ({each['samples']:,})"] = " ".join(each["sentences"])
    return evidence
