"""What a run is about to do and what it is doing, in words for the terminal and the browser."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gemsdx.engine.plan import Plan

READING = "Reading the data"
SEARCHING = "Searching"
COMPILING = "Compiling for this processor, which is done only once"
STORING = "Writing the model and the report"


def validation(plan: Plan) -> str:
    """The cross-validation that will really run, which may have fewer folds than were asked for."""
    design = plan.layout.design
    inner = f"{design.inner}-fold"
    if len(plan.layout.folds) == 1:
        return f"{inner} cross-validation within the training part of your split"
    if isinstance(design.outer, int):
        words = f"{design.outer}-fold cross-validation"
    elif design.outer == "loo":
        words = "leave-one-out cross-validation"
    else:
        words = f"leave-one-{design.outer}-out cross-validation"
    if plan.estimates:
        nested = design.inner == len(plan.layout.names) - 1 and design.outer == "cohort"
        words += " with the same inside" if nested else f" with {inner} inside"
    return f"{words}, {design.repeats} times" if design.repeats > 1 else words


@contextmanager
def telling_of_compiling(stage: str, tell: Callable[[str], None]) -> Iterator[None]:
    """Tell when numba starts to compile a loop that is not in its cache, and `stage` after it."""
    from numba.core import event

    class Listener(event.Listener):
        # One loop's compilation holds those of the loops that it calls.
        depth = 0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            tell(COMPILING)

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            if self.depth <= 0:
                tell(stage)

    with event.install_listener("numba:compile", Listener()):
        yield
