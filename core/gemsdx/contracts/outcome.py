"""What the search knows of the thing that is predicted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # The command line's help imports this module, and must not wait for NumPy.
    from gemsdx.arrays import Bools, Floats, Ints, Labels
    from gemsdx.contracts.predictions import Predictions
    from gemsdx.data.dataset import Dataset

OUTCOMES = ("classes", "continuous", "survival")


class Target(NamedTuple):
    """An outcome as plugins see it, with a value for each sample.

    `codes` number the classes, and scores have `width` columns. A continuous or a survival outcome
    has one class and one column; its numbers or times are in `values`, and its `events` mark the
    times that are not censored.
    """

    codes: Ints
    width: int
    values: Floats | None = None
    events: Bools | None = None


class Outcome:
    """Classes, a number or a censored time, found in the `gemsdx.outcomes` entry-point group.

    Scores are always configurations x samples x outputs, so tasks, executors and resuming need
    know no more. Folds are stratified by `Dataset.codes`. `study` is the search's `Study`.
    """

    name: str

    def target(self, data: Dataset) -> Target:
        """The dataset's outcome, encoded."""
        raise NotImplementedError

    def check(self, study: Any, data: Dataset, rows: Ints) -> None:
        """Refuse settings that do not fit the outcome, or training `rows` that are too few."""

    def predictions(
        self,
        study: Any,
        data: Dataset,
        scores: Sequence[Floats],
        rows: Sequence[Ints],
        heads: Sequence[Any] | None = None,
    ) -> Predictions:
        """Some folds' scores of their held-out `rows`, joined, as metrics receive them.

        Outer folds bring their `heads`. One that is None stands for a configuration that has none.
        """
        raise NotImplementedError

    def head(self, study: Any, data: Dataset, held_out: Predictions) -> Any:
        """What is fitted on one configuration's held-out scores, such as a temperature."""
        raise NotImplementedError

    def predict(self, scores: Floats, head: Any, codes: Ints) -> Labels:
        """A column's place or a number for each sample, from a model that knows some `codes`."""
        return scores[:, 0]

    def columns(self, data: Dataset, predictions: Predictions) -> dict[str, Labels]:
        """The truth and the prediction of one configuration, as the columns of a table."""
        raise NotImplementedError
