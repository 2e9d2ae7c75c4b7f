"""A version's external validations: a run for each cohort."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gemsdx.errors import GemsError
from gemsdx.plain import plain
from gemsdx_registry.tracking import models, record, runs, scratch, upload, workspace
from gemsdx_registry.tracking.models import Version

if TYPE_CHECKING:
    from gemsdx.data.dataset import Dataset
    from gemsdx_registry.runtime.validation import Validation

_KIND = "validation"
_DIGEST = "gemsdx.digest"
_BETTER = "better_than_chance"


def log_validation(version: Version, validation: Validation, data: Dataset) -> str:
    """Log a validation against a version, unless that cohort's is there. Gives its run's id."""
    tags = {runs.ABOUT: version.run_id, _DIGEST: data.digest}
    cohort = record.data_name({"paths": data.provenance.paths, "samples": len(data.samples)})
    with scratch.locked(f"validations of {version.run_id}"):
        for run in runs.list_runs(_KIND, tags=tags):
            if run.status == "FINISHED":
                return run.id
        run_id = upload.log_analysis(
            f"{version} on {cohort}",
            _KIND,
            params={
                "model": version,
                "data": cohort,
                "data.digest": data.digest,
                "samples": validation.samples,
                "outcome": data.outcome,
                "headline": validation.evaluation.headline,
                "overlap_checked": validation.overlap_checked,
                _BETTER: validation.better_than_chance,
            },
            metrics=runs.with_ends(plain(validation.metrics)),
            files=validation.files(version.summary()),
            tags=tags,
        )
        _describe(version)
    return run_id


def validations(version: Version) -> list[runs.Run]:
    """The version's external validations, newest first."""
    found = runs.list_runs(_KIND, tags={runs.ABOUT: version.run_id})
    return [run for run in found if run.status == "FINISHED"]


def better_than_chance(run: runs.Run) -> bool:
    """Whether a validation's interval lies above what guessing gets."""
    if _BETTER in run.params:
        return run.params[_BETTER] == "True"
    found = json.loads(runs.fetch(run.id, "validation.json"))  # Format 1 did not say.
    interval = found["metrics"].get("balanced-accuracy", found["metrics"]["accuracy"])
    return bool((interval["low"] or 0) > 1 / max(2, len(found["sensitivity"])))


def outline(run: runs.Run) -> dict[str, Any]:
    """A validation's figures, which name no sample."""
    facts = [f"{run.metrics['called']:.0%} called"]
    if estimate := run.estimate:
        facts.append(stated(estimate))
    if "auc" in run.metrics:
        facts.append(f"AUC {run.metrics['auc']:.3f}")
    sentences = [f"{'; '.join(facts)}."]
    if run.params.get(_BETTER) == "False":
        sentences.append("That is no better than chance.")
    if run.params.get("overlap_checked") == "False":
        sentences.append("Overlap with the training samples was not checked.")
    return {
        "run_id": run.id,
        "created": run.started,
        "data": run.params.get("data"),
        "samples": int(run.params["samples"]),
        "called": run.metrics["called"],
        "auc": run.metrics.get("auc"),
        "estimate": estimate,
        "metrics": run.metrics,
        "sentences": sentences,
        "has_report": run.has_report,
    }


def stated(estimate: dict[str, Any]) -> str:
    """An estimate in words: `accuracy 0.917 (0.744 to 0.989)`."""
    return f"{estimate['metric']} {figure(estimate)}"


def figure(interval: dict[str, Any]) -> str:
    """A value with the ends of its interval, if they are known."""
    if None in (interval["low"], interval["high"]):
        return f"{interval['value']:.3f}"
    return "{value:.3f} ({low:.3f} to {high:.3f})".format_map(interval)


def on_card(card: str, outlines: list[dict[str, Any]]) -> str:
    """A model card with a section on these validations."""
    from gemsdx.report.markdown import with_validations

    lines = [each | {"cohort": each["data"], "date": each["created"]} for each in outlines]
    return with_validations(card, lines)


def _describe(version: Version) -> None:
    """Show the validations in MLflow's UI too, unless someone has rewritten the description."""
    client, number = workspace.client(), str(version.version)
    # The version may be another user's, and its validation is logged all the same.
    with suppress(GemsError), workspace.reaching():
        card = version.file(record.CARD).decode(errors="replace")
        now = client.get_model_version(version.name, number).description or ""
        if on_card(now, []) == card[: models.DESCRIPTION_LIMIT]:
            text = on_card(card, [outline(run) for run in validations(version)])
            client.update_model_version(version.name, number, text[: models.DESCRIPTION_LIMIT])
