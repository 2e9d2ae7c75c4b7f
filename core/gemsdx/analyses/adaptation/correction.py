"""The correction that takes a lab's values to those of training, gene by gene.

It is fitted once and frozen, so that a patient needs no other to be diagnosed.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gemsdx.arrays import Array, Bools, Floats, Ints
from gemsdx.data.cycles import LAST_CYCLE
from gemsdx.data.dataset import Dataset
from gemsdx.data.scale import LARGEST_LOG, depth
from gemsdx.errors import GemsError, listed, setting

# A gene's variance in the lab is what training suggests until the samples outweigh this.
_PRIOR_SAMPLES = 4
# A gene tells classes apart if their means are spread by this share of its deviation.
_TELLING = 0.35


class Signature(NamedTuple):
    """Genes in brief: their `middle`, each class's `effects` about it, and the `spread` in a class.

    For an outcome that is a number, the classes are those a deviation below and above its mean.
    """

    middle: Floats
    effects: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats, design: Floats, cohorts: Ints | None = None) -> Signature:
        """From complete values, and the samples' shares in each class."""
        means, residuals = cls.fit(values, design, cohorts)
        seen = np.asarray(design.any(axis=0))
        middle = means[seen].mean(axis=0)
        effects = (means - middle) * seen[:, None]
        residuals -= (residuals @ level_weights(effects))[:, None]
        squares = np.einsum("ij,ij->j", residuals, residuals)
        return cls(middle, effects, np.sqrt(squares / max(len(values) - seen.sum(), 1)))

    @staticmethod
    def fit(values: Floats, design: Floats, cohorts: Ints | None) -> tuple[Floats, Floats]:
        """The classes' means in the average cohort, and what is left of each sample."""
        k = design.shape[1]
        if cohorts is not None:
            members = cohorts[:, None] == np.unique(cohorts)
            design = np.hstack([design, members - 1 / members.shape[1]])
        # Shrinking the cohorts' levels leaves a class its effect, if one cohort alone has it.
        penalty = np.diag(np.where(np.arange(design.shape[1]) < k, 1e-12, 1e-6))
        fitted = np.linalg.solve(design.T @ design + penalty, design.T @ values)
        return fitted[:k], values - design @ fitted

    def take(self, genes: Ints) -> Signature:
        """That of some genes."""
        return Signature(self.middle[genes], self.effects[:, genes], self.spread[genes])

    @property
    def units(self) -> Floats:
        """The spreads, with a floor that keeps a nearly constant gene quiet."""
        varying = self.spread[self.spread > 0]
        return self.spread + (0.1 * float(np.median(varying)) if len(varying) else 1.0)

    @property
    def strength(self) -> Floats:
        """Each gene's variance between the classes over that within them."""
        return np.asarray(np.square(self.effects / self.units).mean(axis=0))


def shares(data: Dataset) -> Floats:
    """Samples x classes, or x the two that stand for a number. An unknown number has no share."""
    if data.y is None:
        return np.zeros((len(data.X), 2))
    if data.outcome == "classes":
        return np.eye(len(data.classes))[data.codes]
    known = ~np.isnan(data.y)
    scores = data.y[known]
    if data.events is not None:
        # An early event is a high risk, and a long time without one a low risk.
        scores = data.events[known] - (scores[:, None] > scores).mean(axis=1)
    found = np.zeros((len(known), 2))
    if len(scores):
        found[known] = 0.5 + np.outer((scores - scores.mean()) / (scores.std() or 1), [-0.5, 0.5])
    return found


def level_weights(effects: Floats) -> Floats:
    """Weights of the genes that give a sample's overall level, whatever its class.

    They are zero where the level is itself the signal, as among genes that all rise together.
    """
    ones = np.ones(effects.shape[1])
    left = ones - effects.T @ np.linalg.lstsq(effects.T, ones, rcond=1e-6)[0]
    return left / left.sum() if left.sum() > max(0.2 * len(ones), 1.5) else 0 * ones


@dataclass(frozen=True)
class Logarithm:
    """log(1 + x / knee) for linear values. If `sized`, the knee follows each sample's depth.

    Unless it is `signed`, a table of ratios has no logarithms, and so is unfamiliar.
    """

    knee: float
    sized: bool
    signed: bool = True

    @classmethod
    def of(cls, values: Floats, sized: bool) -> Logarithm:
        """What suits a lab's values. The knee is 0 if they need no logarithm."""
        known = values[~np.isnan(values)]
        counts = known.min() >= 0 and np.array_equal(known, known.round())
        if np.quantile(known, 1 if counts else 0.95) <= LARGEST_LOG:
            return cls(0.0, False)
        values = np.nan_to_num(values)
        values = values / depth(values) if sized else values
        typical = np.abs(values).mean(axis=0)
        knee = np.median(typical[typical > 0]) / 8
        # Old arrays' negative values show how large their noise is, which must stay below the knee.
        if np.mean(values < 0) > 0.05:
            knee = max(knee, -5 * np.median(values[values < 0]))
        return cls(float(knee), sized, bool(known.min() < 0))

    def apply(self, X: Array) -> Array:
        """The logarithms of complete samples."""
        if not self.knee:
            return X
        xp = X.__array_namespace__()
        knee = self.knee * depth(X) if self.sized else self.knee
        return xp.sign(X) * xp.log(1 + xp.abs(X) / knee) if self.signed else xp.log(1 + X / knee)

    def at_depth_of(self, sample: Floats) -> Logarithm:
        """With the knee fixed where it is for one sample."""
        return Logarithm(self.knee * (depth(sample[None]).item() if self.sized else 1), False)

    def undo(self, logs: Floats) -> Floats:
        """The values, for a knee that does not follow the depth."""
        return np.sign(logs) * np.expm1(np.abs(logs)) * self.knee if self.knee else logs

    def formula(self) -> str:
        """`apply` in a spreadsheet."""
        sized = "*(SUMPRODUCT(SQRT(ABS(X)))/COUNT(X))^2" if self.sized else ""
        form = "SIGN(x)*LN(1+ABS(x)/({}))" if self.signed else "LN(1+x/({}))"
        return form.format(f"{self.knee!r}{sized}") if self.knee else "x"


def filled(values: Floats) -> tuple[Floats, Floats]:
    """Values with each gap set to its gene's mean, and those means."""
    with warnings.catch_warnings(action="ignore"):
        means = np.nan_to_num(np.nanmean(values, axis=0))
    return np.where(np.isnan(values), means, values), means


@dataclass(frozen=True, eq=False)
class Correction:
    """A lab's logarithms, less their sample's `level`, times `gain` plus `offset`."""

    level: Floats
    gain: Floats
    offset: Floats

    @classmethod
    def of(cls, logs: Floats, members: Floats, training: Signature, signs: Floats) -> Correction:
        """From the lab's samples and their shares in each class, of which only the mix is used.

        Half of a gene's own gain is kept, on a log scale: a gene may vary more in a lab because it
        is measured with more noise there.
        """
        level = level_weights(training.effects * signs)
        values, n = logs - (logs @ level)[:, None], len(logs)
        mix = members.mean(axis=0)
        mean = mix @ training.effects
        between = np.maximum(mix @ np.square(training.effects - mean), 0)
        expected = np.sqrt(training.units**2 + between)
        found = values.std(axis=0, ddof=1) if n > 1 else expected
        varying = found > 1e-9 * np.abs(values).max()
        # The spread of a linear value follows its level, and is no guide to that of its logarithm.
        linear = np.quantile(np.abs(training.middle), 0.95) > LARGEST_LOG
        usual = expected / training.units if linear else expected
        usual = usual * (np.median(found[varying] / usual[varying]) if varying.any() else 1.0)
        squares = ((n - 1) * (found / usual) ** 2 + _PRIOR_SAMPLES) / (n - 1 + _PRIOR_SAMPLES)
        gain = signs * expected / usual * squares**-0.25
        return cls(level, gain, training.middle + mean - gain * values.mean(axis=0))

    def apply(self, X: Array) -> Array:
        """Samples as if they had been measured as training's were."""
        xp = X.__array_namespace__()
        relative = X - X @ xp.asarray(self.level[:, None])
        return relative * xp.asarray(self.gain) + xp.asarray(self.offset)

    def undo(self, values: Floats) -> Floats:
        """Training samples as the lab would measure them, at a level of zero."""
        return (values - self.offset) / self.gain


def agreement(logs: Floats, members: Floats, training: Signature) -> tuple[Floats, float]:
    """Each gene's t statistic for differing between the classes as in training, and its limit."""
    if len(logs) < 4:
        return np.zeros(logs.shape[1]), np.inf
    values = logs - (logs @ level_weights(training.effects))[:, None]
    ours, theirs = members @ training.effects, values - values.mean(axis=0)
    ours -= ours.mean(axis=0)
    sizes = np.linalg.norm(ours, axis=0) * np.linalg.norm(theirs, axis=0)
    telling = (training.strength > _TELLING**2) & (np.ptp(members, axis=0).max() > 0.5)
    r = np.einsum("ij,ij->j", ours, theirs) / np.where(telling & (sizes > 0), sizes, np.inf)
    freedom = len(logs) - 2
    limit = -stdtrit(freedom, 0.005 / max(telling.sum(), 1))
    return r * np.sqrt(freedom / np.maximum(1 - r * r, 1e-9)), float(limit)


def backward(logs: Floats, members: Floats, training: Signature) -> Bools:
    """The genes that plainly run against their training direction."""
    statistics, limit = agreement(logs, members, training)
    return statistics < -limit


def refuse_cycles(
    values: Floats, logs: Floats, members: Floats, training: Signature, genes: list[str]
) -> None:
    """Refuse a table that runs backwards as a whole, by its diagnoses or else by its levels."""
    statistics, _ = agreement(logs, members, training)
    against = statistics[statistics != 0]
    remedy = f"If the values are qPCR cycles (Ct), adapt the model with {setting('ct', True)}"
    if len(against) and np.median(against) < -1:
        worst = [genes[j] for j in np.argsort(statistics)[: np.count_nonzero(statistics < 0)]]
        raise GemsError(
            f"These genes run backwards, falling where they rose in training: {listed(worst)}. "
            f"{remedy}. Otherwise check whether the diagnoses were swapped."
        )
    if len(against) and np.median(against) > 1:
        return
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    if len(genes) < 3 or not (low > 5 and middle > 17 and high <= LAST_CYCLE + 10):
        return
    with np.errstate(all="ignore"):
        following = np.corrcoef(values.mean(axis=0), training.middle)[0, 1]
    if not following > 0.3:
        raise GemsError(
            f"The values look like cycles, and the genes' levels do not follow those of training, "
            f"so they may run backwards: {listed(genes)}. {remedy}. Otherwise diagnose a few "
            "samples of each class."
        )
