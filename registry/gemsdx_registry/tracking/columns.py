"""A search as the parameters, metrics and tags that MLflow's UI shows as columns."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from gemsdx_registry.tracking import record, runs

CLASSES = "gemsdx.classes"

_STAGES = ("normalizers", "selectors", "classifiers")
_BY_CLASS = ("sensitivity", "specificity", "ppv")
# Past this, the classes' own figures would bury the rest, and a request holds 1,000 values.
_MOST_CLASSES = 30


class Columns(NamedTuple):
    """The arguments of `runs.log_values`."""

    params: dict[str, Any]
    metrics: dict[str, float | None]
    tags: dict[str, Any]


def of_search(summary: record.Summary, files: Collection[str]) -> Columns:
    """The same keys whatever the study, so that the UI lines two runs up."""
    return Columns(_params(summary), _metrics(summary), _tags(summary, files))


def of_fold(fold: Mapping[str, Any]) -> Columns:
    """Its metrics are not named as a search's are, so no chart takes one for an estimate."""
    return Columns(
        {"repeat": fold["repeat"], "fold": fold["fold"], **dict(_chosen(fold["best"]))},
        {f"fold.{key}": fold.get(key) for key in ("inner_score", "samples", "errors")},
        {},
    )


def _params(summary: record.Summary) -> dict[str, Any]:
    study, data = summary["study"], summary["data"]
    return {
        **{k: v for k, v in study.items() if k not in (*_STAGES, "design") and v != []},
        **{f"design.{k}": v for k, v in study["design"].items()},
        **{f"study.{k}": ", ".join(dict.fromkeys(e["name"] for e in study[k])) for k in _STAGES},
        "study.configurations": summary["configurations"],
        "outcome": summary["outcome"],
        "headline": summary["headline"],
        "method": summary["label"],
        "adapted_from": summary.get("adapted", {}).get("model"),
        "data.file": record.data_name(data),
        **{f"data.{key}": data.get(key) for key in ("digest", "samples", "genes", "target")},
        "data.classes": len(data["classes"]) or None,
        **dict(_chosen(summary["best"])),
        "best.genes": summary["selected_genes"] or None,
    }


def _chosen(best: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[str, Any]]:
    for kind, entry in best.items():
        for key, value in entry.items():
            if key == "members":
                value = " & ".join(member["name"] for member in value)
            elif isinstance(value, Mapping):  # Gene sets would fill the page.
                value = f"{len(value):,} entries"
            yield f"best.{kind}" if key == "name" else f"best.{kind}.{key}", value


def _metrics(summary: record.Summary) -> dict[str, float | None]:
    """The estimates under their own names, with what it takes to judge them."""
    if not summary["metrics"]:
        return {}
    assessment, headline = summary["assessment"], summary["headline"]
    binary, classes = assessment.get("binary") or {"metrics": {}}, assessment.get("by_class", {})
    by_class = {
        f"{figure}.{name}": figures[figure]["value"]
        for name, figures in (classes.items() if len(classes) <= _MOST_CLASSES else ())
        for figure in _BY_CLASS
        if figure in figures
    }
    return {
        **runs.with_ends(assessment["intervals"] | binary["metrics"]),
        **summary["metrics"],
        **by_class,
        **{f"calls.{name}": each["value"] for name, each in assessment["calling"].items()},
        f"baseline.{headline}": assessment["baseline"]["metrics"].get(headline),
    }


def _tags(summary: record.Summary, files: Collection[str]) -> dict[str, Any]:
    from mlflow import __version__

    tables = [{"path": f"{name}.json", "type": "table"} for name in summary["tables"]]
    return {
        runs.KIND: "search",
        runs.NOTE: summary["note"],
        CLASSES: "\n".join(summary["data"]["classes"]) or None,
        runs.HAS_REPORT: record.REPORT in files,
        "mlflow.source.name": "gemsdx",
        "mlflow.loggedArtifacts": json.dumps(tables),
        "version.mlflow": __version__,
        **{f"version.{name}": version for name, version in summary["versions"].items()},
    }
