"""The operating point of a two-class study: a target sensitivity, or a prevalence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Bools, Floats, Labels
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.names import match_labels
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed, setting, suggestion


class Head(NamedTuple):
    """The factor that turns scores into logits, and the operating point's shift of each score."""

    inverse_temperature: float
    offsets: Floats


def check(study: Study, classes: Labels) -> None:
    """Refuse, before the search, an operating point that these classes cannot have."""
    if study.positive is not None:
        positive_class(study, classes)
    elif study.sensitivity is not None or study.prevalence is not None:
        raise GemsError(
            "A target sensitivity or a prevalence needs to know which class is the disease. "
            f"Set {setting('positive')} to one of: {listed(classes)}."
        )


def positive_class(study: Study, classes: Labels) -> int:
    """The place of the study's positive class, whatever its letter case."""
    wanted, names = str(study.positive), [str(name) for name in classes]
    if len(names) != 2:
        raise GemsError(
            f"{setting('positive', wanted)} needs two classes, and the data has {len(names)}: "
            f"{listed(names)}. Merge or drop classes, or name no positive class."
        )
    found = match_labels([wanted], names)
    if not found:
        raise GemsError(
            f"The {setting('positive')} class '{wanted}' is not here. {suggestion(wanted, names)}"
        )
    return found[wanted]


def offsets(study: Study, classes: Labels, held_out: Predictions) -> Floats:
    """What to add to each class's score before the highest is taken."""
    if study.sensitivity is None:
        return (
            np.zeros(len(classes))
            if study.prevalence is None
            else at_prevalence(study, classes, held_out)[1]
        )
    positive, shifts = positive_class(study, classes), np.zeros(2)
    margins, diseased = _margins(held_out, positive)
    if diseased.any():
        shifts[positive] = -_threshold(margins, diseased, study.sensitivity)
    return shifts


def at_prevalence(study: Study, classes: Labels, held_out: Predictions) -> tuple[float, Floats]:
    """The inverse temperature and score shifts that give probabilities in the study's population.

    Platt's sigmoid gives the odds in the cohort, and Bayes's rule moves them to the prevalence.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    positive, shifts = positive_class(study, classes), np.zeros(2)
    margins, diseased = _margins(held_out, positive)
    cases, controls = diseased.sum(), (~diseased).sum()
    if not cases or not controls:
        return float(held_out.inverse_temperature[0, 0]), shifts
    targets = np.where(diseased, (cases + 1) / (cases + 2), 1 / (controls + 2))
    unit = float(margins.std()) or 1.0
    x = margins / unit

    def intercept(slope: float) -> float:
        reach = slope * np.abs(x).max() + 50
        return float(brentq(lambda b: (expit(slope * x + b) - targets).sum(), -reach, reach))

    def gradient(slope: float) -> float:
        return float((expit(slope * x + intercept(slope)) - targets) @ x)

    # The slope stays positive, so that a higher score never means a lower probability.
    slope, steepest = 1e-3, 1e4
    if gradient(slope) < -1e-9:
        slope = brentq(gradient, slope, steepest) if gradient(steepest) > 0 else steepest
    prior = logit(study.prevalence) - np.log(cases / controls)
    shifts[positive] = (intercept(slope) + prior) * unit / slope
    return slope / unit, shifts


def _margins(held_out: Predictions, positive: int) -> tuple[Floats, Bools]:
    """The positive class's lead and who has it, from the models that knew both classes."""
    margins = held_out.scores[0, :, positive] - held_out.scores[0, :, 1 - positive]
    usable = np.isfinite(margins)
    return margins[usable], held_out.truth[usable] == positive


def _threshold(margins: Floats, diseased: Bools, sensitivity: float) -> float:
    """A new case exceeds the r-th lowest of n cases with probability 1 - r / (n + 1).

    The rank is not rounded: a fold has fewer cases than the final model, and a whole rank could
    make it aim at another sensitivity. From there the threshold moves down as far as is free, to
    the middle of the gap above the next control.
    """
    cases = np.sort(margins[diseased])
    rank = min((len(cases) + 1) * (1 - sensitivity), int(len(cases) * (1 - sensitivity) + 1e-9) + 1)
    needed = float(np.interp(rank, np.arange(1, len(cases) + 1), cases))
    controls = margins[~diseased & (margins < needed)]
    if not len(controls):
        return float(cases[0] - (margins.std() or 1.0))
    middle = (controls.max() + cases[cases > controls.max()][0]) / 2
    return float(min(needed - 1e-9 * margins.std(), middle))
