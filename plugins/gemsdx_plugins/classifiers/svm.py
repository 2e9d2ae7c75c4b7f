"""Multiclass SVMs made of binary machines: one versus rest, one versus one, and DAGSVM."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np

from gemsdx import Array, Floats, Grid, Ints, TrainingSet
from gemsdx_plugins.classifiers.kernels import KernelMachine, Machines, report_limit, settings
from gemsdx_plugins.classifiers.smo import solve_each, solve_grid

# The score of a winner that lost one of its contests: just above every other class's.
_NARROW_WIN = 1e-9


@cache
def _against_rest(classes: int) -> Floats:
    """Machines x classes. A machine's value is positive for the classes marked -1."""
    return (1 - 2 * np.eye(classes))[1 if classes == 2 else 0 :]


@cache
def in_pairs(classes: int) -> Floats:
    pairs = itertools.combinations(np.eye(classes), 2)
    return np.array([first - second for first, second in pairs])


class _BinaryMachines(KernelMachine):
    def signs(self, classes: int) -> Floats:
        """Machines x classes, as `solve_grid` takes them."""
        raise NotImplementedError

    def _problem(
        self, train: TrainingSet, grid: Grid
    ) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        return (
            train.y,
            self.signs(train.n_classes),
            train.samples.balancing_weights,
            *settings(grid),
        )

    def machines(self, train: TrainingSet, grid: Grid) -> Machines:
        problem = self._problem(train, grid)
        return Machines(*solve_grid(train.gram, train.norms, train.n_genes, *problem))

    def sweep_each(self, trains: Sequence[TrainingSet], grid: Grid) -> Floats:
        first, genes = trains[0], np.array([train.n_genes for train in trains])
        problem = self._problem(first, grid)

        def solve() -> tuple[Floats, int]:
            grams, norms = TrainingSet.stacked(trains)
            return solve_each(grams, norms, genes, *problem)

        # Classifiers that ask for the same machines, as OVO and DAGSVM do, share them.
        values, stopped = first.shared((len(trains), *(part.tobytes() for part in problem)), solve)
        report_limit(first, stopped)
        scores: Floats = self.combine(values, first.n_classes)
        return scores.reshape(len(trains), len(grid), first.n_held_out, first.n_classes)


class OneVersusRest(_BinaryMachines):
    """A machine for each class against the rest; the furthest positive hyperplane wins."""

    def signs(self, classes: int) -> Floats:
        return _against_rest(classes)

    def combine(self, values: Array, classes: int) -> Array:
        if classes > 2:
            return values
        return values * values.__array_namespace__().asarray(np.array([-1.0, 1.0]))


class _Pairwise(_BinaryMachines):
    """A machine for each pair of classes.

    A class's score is its worst margin against any other, which is positive only for a class that
    wins every contest. Where none does, the rule's winner is lifted just above the rest.
    """

    def signs(self, classes: int) -> Floats:
        return in_pairs(classes)

    def winner(self, margins: Array, classes: int) -> Array:
        """Each sample's class, from samples x class x opponent margins (0 against itself)."""
        raise NotImplementedError

    def combine(self, values: Array, classes: int) -> Array:
        xp = values.__array_namespace__()
        signs = in_pairs(classes)
        machine = (np.abs(signs)[:, :, None] * np.abs(signs)[:, None, :]).argmax(axis=0)
        side = np.sign(np.subtract.outer(np.arange(classes), np.arange(classes))).astype(float)
        spread = xp.take(values, xp.asarray(machine.ravel()), axis=1)
        margins = xp.reshape(spread, (-1, classes, classes)) * xp.asarray(side)
        worst = xp.min(margins + xp.asarray(np.diag([np.inf] * classes)), axis=2)
        won = self.winner(margins, classes)[:, None] == xp.asarray(np.arange(classes))
        return xp.where(won & (worst <= 0), _NARROW_WIN, worst)


class OneVersusOne(_Pairwise):
    """The class with the most wins; ties go to the furthest hyperplane."""

    def winner(self, margins: Array, classes: int) -> Array:
        xp = margins.__array_namespace__()
        wins = xp.sum(xp.astype(margins > 0, xp.float64), axis=2)
        tied = wins == xp.max(wins, axis=1, keepdims=True)
        return xp.argmax(xp.where(tied, xp.max(margins, axis=2), -1.0), axis=1)


class DagSvm(_Pairwise):
    """The first and last remaining classes meet, and the loser drops out (Platt 2000)."""

    def winner(self, margins: Array, classes: int) -> Array:
        xp = margins.__array_namespace__()
        flat = xp.reshape(margins, (-1, classes * classes))
        first = xp.zeros_like(flat[:, :1], dtype=xp.int64)
        for distance in range(classes - 1, 0, -1):
            contests = xp.asarray(np.arange(classes - distance) * (classes + 1) + distance)
            here = first == xp.asarray(np.arange(classes - distance))
            lost = here & (xp.take(flat, contests, axis=1) < 0)
            first = first + xp.sum(xp.astype(lost, xp.int64), axis=1, keepdims=True)
        return first[:, 0]


def class_pairs(classes: int) -> tuple[Ints, Ints]:
    """The first and the second class of each contest, in the order that `most_wins` takes."""
    first, second = np.triu_indices(classes, 1)
    return first, second


def most_wins(margins: Array, classes: int) -> Array:
    """Class scores from samples x contests margins, which are positive for the second class."""
    return OneVersusOne().combine(margins, classes)
