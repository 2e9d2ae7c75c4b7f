"""The view on which MLflow's UI opens: the searches, with their estimates and choices."""

from __future__ import annotations

import json

from gemsdx_registry.tracking import experiments, runs, workspace

_KEY = "gemsdx"
_CHOICES = {"best.classifier": 120, "best.selector": 115, "best.genes": 100, "best.normalizer": 190}


def save() -> str:
    """Save the view in the experiment, as the UI's own Share button does, and give its page."""
    latest = runs.list_runs(limit=100)
    headlines = dict.fromkeys(each["metric"] for run in latest if (each := run.estimate))
    logged = {metric for run in latest for metric in run.metrics}
    more = [name for name in ("auc", "sensitivity", "specificity", "ppv") if name in logged]
    # In order, with their widths in pixels.
    columns = {
        **{f"metrics.`{name}`": 90 for name in (*headlines, *more[:1])},
        **{f"params.`{name}`": width for name, width in _CHOICES.items()},
        "params.`data.file`": 130,
        f"tags.`{runs.NOTE}`": 160,
        **{
            f"metrics.`interval.{name}.{end}`": 175 for name in headlines for end in ("low", "high")
        },
        **{f"metrics.`{name}`": 100 for name in more[1:]},
    }
    view = {
        "searchFilter": f"tags.`{runs.KIND}` = 'search'",
        "selectedColumns": [*columns, "attributes.`Description`"],
        "columnOrder": list(columns),
        "columnWidths": columns,
    }
    experiment = experiments.writable()
    with workspace.reaching():
        tag = f"mlflow.sharedViewState.{_KEY}"
        workspace.client().set_experiment_tag(experiment, tag, json.dumps(view))
    return f"/#/experiments/{experiment}/runs{runs.UI_MODE}&viewStateShareKey={_KEY}"
