"""All that is said of a table of new patients, by the command line and the service alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gemsdx.data.dataset import Dataset
from gemsdx.errors import action, listed
from gemsdx_registry.runtime.graph import Row
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.reasons import ANOTHER_KIND, ANOTHER_LAB

if TYPE_CHECKING:
    from gemsdx_registry.runtime.validation import Validation

_REMARKS_SHOWN = 5
# One or two unfamiliar samples say nothing about their lab.
_FEWEST_OF_A_LAB = 3


class Answer(NamedTuple):
    """`notes` are about the table, and `sentences` sum up the `rows`, each remark once.

    `foreign` says that the table seems to come from a lab that the model must be adapted to.
    """

    rows: list[Row]
    notes: list[str]
    sentences: list[str]
    foreign: bool
    validation: Validation | None = None


def wants_validation(options: Collection[str]) -> bool:
    """Whether these keywords of `read` say where the known outcomes are."""
    return any(name in options for name in ("target", "labels", "class_pattern", "time", "event"))


def answer(model: LoadedModel, data: Dataset, *, validate: bool = False) -> Answer:
    """Predict for a Dataset, and perhaps judge the model by its known outcomes."""
    notes = [*data.notes, *model.notes(data.genes)]
    # A sample sheet may be there only to give the clinical inputs.
    if not validate or (model.clinical and data.y is None):
        return _summed_up(model, model.rows_of(data), notes)
    # Judging imports SciPy and the metrics, which plain predicting must not wait for.
    from gemsdx_registry.runtime import validation

    found = validation.validate(model, data)
    return _summed_up(model, found.rows, notes)._replace(validation=found)


def answer_values(
    model: LoadedModel, names: Sequence[str], X: Any, samples: Sequence[Any] | None = None
) -> Answer:
    """Predict for samples by named columns, which are genes and any clinical inputs."""
    return _summed_up(model, model.rows(names, X, samples), model.notes(names))


def _summed_up(model: LoadedModel, rows: list[Row], notes: list[str]) -> Answer:
    statuses = Counter(row["status"] for row in rows)
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    remarks: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda row: row["status"] != "unfamiliar"):
        if row["message"]:
            remarks.setdefault(row["message"], []).append(row["sample"])
    # Samples with a known slip, such as logarithms, need mending and not another model.
    count = sum(row["message"].endswith((ANOTHER_KIND, ANOTHER_LAB)) for row in rows)
    foreign = count >= _FEWEST_OF_A_LAB and count > len(rows) / 2
    sentences = [f"{model}: {tally}."]
    if foreign:
        sentences.append(
            f"{count:,} of the {len(rows):,} samples are unlike those of training, as samples from "
            f"another lab or platform are. Make a version for that lab with {action('adapt')}."
        )
        remarks = {
            text.removesuffix(f" {ANOTHER_LAB}"): names
            for text, names in remarks.items()
            if not text.endswith(ANOTHER_KIND)
        }
    for text, names in list(remarks.items())[:_REMARKS_SHOWN]:
        whose = "Every sample" if len(names) == len(rows) > 1 else listed(names, 4)
        sentences.append(f"{whose}: {text}")
    if len(remarks) > _REMARKS_SHOWN:
        sentences.append("The message column of the rows holds the other samples' remarks.")
    return Answer(rows, notes, sentences, foreign)
