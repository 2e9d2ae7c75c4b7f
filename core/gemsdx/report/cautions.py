"""What a reader should know before trusting a result."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemsdx.analyses.findings import Findings
from gemsdx.errors import listed, setting

_FAILURES = 5


def for_report(findings: Findings) -> list[str]:
    """These may name samples."""
    failures = [f"Left out of the choice: {failure}" for failure in findings.failures[:_FAILURES]]
    if more := findings.failures[_FAILURES:]:
        failures.append(f"The run's summary lists {len(more):,} more failures.")
    checks = [check.message for check in findings.assessment.checks]
    return [*checks, *_of_model(findings), *findings.warnings, *failures]


def anonymous(findings: Findings) -> list[str]:
    """These name no sample, so they may travel with the model."""
    return [*(check.anonymous for check in findings.assessment.checks), *_of_model(findings)]


def _of_model(findings: Findings) -> Iterator[str]:
    yield from untrained(findings)
    if findings.model is not None and findings.model.holds_samples:
        yield (
            "The model holds its training samples: their expression values and outcomes can be "
            "read back from its file. Guard it as you would the data. Exporting it takes "
            f"{setting('with_samples', True)}."
        )


def untrained(findings: Findings) -> Iterator[str]:
    """A sentence on the classes that only the test part of a split holds, if there are any."""
    data = findings.data
    absent = np.setdiff1d(data.codes, data.codes[findings.plan.layout.final])
    if data.outcome == "classes" and len(absent):
        names = listed(data.classes[absent])
        yield f"No training sample was {names}, so no model could predict that."
