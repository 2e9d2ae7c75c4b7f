"""What a model answered for a table, as counts that name no sample and hold no value."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemsdx_registry.runtime.graph import Outputs

# The upper ends of the bins of novelty; one more bin holds the rest. Above 1 is unfamiliar.
NOVELTY_EDGES = (0.1, 0.25, 0.5, 0.75, 1.0, 2.0, 5.0)


def counts(description: dict[str, Any], outputs: Outputs) -> dict[str, Any]:
    """The samples by status and by novelty, and those called by their class or risk group."""

    def by_label(places: Any, labels: list[Any]) -> dict[str, int]:
        found = np.bincount(places, minlength=len(labels)).tolist()
        return dict(zip(map(str, labels), found, strict=True))

    status, statuses = outputs["status"], description["statuses"]
    answer = next(each for each in description["columns"] if each["name"] == description["answer"])
    called = outputs[answer["output"]][status == statuses.index("called")]
    bins = np.searchsorted(NOVELTY_EDGES, outputs["novelty"])
    return {
        "samples": len(status),
        "statuses": by_label(status, statuses),
        "answers": by_label(called, answer["labels"]) if answer["kind"] == "label" else {},
        "novelty": np.bincount(bins, minlength=len(NOVELTY_EDGES) + 1).tolist(),
    }
