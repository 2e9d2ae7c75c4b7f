"""Simulated cohorts with the awkward traits of real ones, for the demo, tests and benchmarks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.data.dataset import Dataset
from gemsdx.data.provenance import OutcomeName
from gemsdx.errors import GemsError

Platform = Literal["log", "linear", "counts", "ratios"]

_PATHWAYS = 12


def cohort(
    samples: int = 90,
    genes: int = 2000,
    classes: int | Sequence[str] = 3,
    *,
    outcome: OutcomeName = "classes",
    shares: Sequence[float] | None = None,
    markers: int = 25,
    effect: float = 1.2,
    counts: bool = False,
    batches: int = 1,
    batch_effect: float = 0.7,
    clinical: bool = False,
    seed: int = 0,
) -> Dataset:
    """Log2 expression of co-expressed genes, or RNA-seq counts with unequal library sizes.

    For a test set from the same population, simulate more samples and split them with `take`.

    Parameters
    ----------
    samples, genes : int
        The table's size.
    classes : int or sequence of str
        How many classes there are, or their names.
    outcome : {'classes', 'continuous', 'survival'}
        The last two follow one hidden severity, which explains 80% of a continuous value's
        variance, and whose standard deviation multiplies the hazard by e. Times are in months,
        and about a third are censored.
    shares : sequence of float, optional
        The classes' relative sizes.
    markers : int
        How many genes each class, or the severity, shifts.
    effect : float
        About how many standard deviations they shift, less in impure samples. 0 gives pure noise.
    counts : bool
        Give RNA-seq counts.
    batches, batch_effect : int, float
        Each batch shifts every gene by this many deviations at random, whatever the outcome.
    clinical : bool
        Add the `columns` age and stage, which say a little about the outcome.
    seed : int
        One seed gives one cohort.

    Examples
    --------
    >>> from gemsdx import simulate
    >>> simulate.cohort(40, 100, ["ALL", "AML"], shares=[3, 1])
    <Dataset: 40 samples x 100 genes; ALL (30), AML (10)>
    """
    rng = np.random.default_rng(seed)
    known: dict[str, Any]
    if outcome == "classes":
        known, traits = _diagnoses(rng, samples, classes, shares)
    else:
        known, traits = _prognoses(rng, samples, outcome)
    batch = rng.permutation(np.arange(samples) % batches)

    X = _background(rng, samples, genes)
    _mark(rng, X, traits, min(markers, genes // len(traits)), effect)
    if batches > 1:
        for number in range(batches):
            X[batch == number] += rng.normal(0, batch_effect, genes)
        known["batches"] = np.array(_numbered("batch", batches))[batch]
    X *= rng.lognormal(-0.5, 0.35, genes)
    X += rng.normal(5, 2.2, genes) if counts else rng.normal(8, 1.6, genes)
    X += rng.normal(0, 0.5 if counts else 0.1, (samples, 1))
    values = rng.poisson(np.exp2(X)) if counts else X
    if clinical:
        age, spread = 0.5 * traits[-1] + rng.standard_normal((2, samples))
        stage = np.array(["I", "II", "III"])[np.digitize(spread, [-0.4, 0.7])]
        known["columns"] = {"age": np.round(60 + 9 * age), "stage": stage}
    known |= {"genes": _numbered("G", genes), "samples": _numbered("S", samples)}
    return Dataset(values, outcome=outcome, **known)


def labs(
    data: Dataset,
    platforms: Sequence[Platform] = ("log", "counts", "linear"),
    *,
    bias: float = 0.7,
    lacking: float = 0.05,
    seed: int = 0,
) -> list[Dataset]:
    """Deal a cohort of log2 values among labs, each of which measures in its own way.

    Parameters
    ----------
    data : Dataset
        The patients of all the labs.
    platforms : sequence of {'log', 'linear', 'counts', 'ratios'}
        What each lab reports. Ratios are log2, against a pool of its own samples.
    bias : float
        The standard deviation of a lab's error in each gene's log2 level.
    lacking : float
        The share of the genes that a lab does not measure.
    seed : int
        One seed gives one set of labs.

    Examples
    --------
    >>> from gemsdx import simulate
    >>> [lab.X.shape for lab in simulate.labs(simulate.cohort(60, 100), ["log", "counts"])]
    [(30, 95), (30, 95)]
    """
    rng = np.random.default_rng(seed)
    measured = []
    for number, platform in enumerate(platforms):
        kept = rng.permutation(len(data.genes)) >= lacking * len(data.genes)
        lab = data.take(np.arange(number, len(data.samples), len(platforms)), kept)
        centre = lab.X.mean(axis=0)
        X = (lab.X - centre) * rng.lognormal(0, 0.2, len(centre))
        if platform != "ratios":
            X += rng.normal(centre, bias)
        if platform == "linear":
            X = np.exp2(X)
        elif platform == "counts":
            X = rng.poisson(np.exp2(X + rng.normal(0, 0.5, (len(X), 1))))
        measured.append(lab.replace(X=X))
    return measured


def to_tsv(data: Dataset, decimals: int | None = None) -> bytes:
    """A file's content, with the outcome in `class`, in `value`, or in `time` and `event`.

    Examples
    --------
    >>> from gemsdx import simulate
    >>> simulate.to_tsv(simulate.cohort(9, 2, outcome="survival")).split()[:5]
    [b'sample', b'time', b'event', b'G1', b'G2']
    """
    import polars as pl

    target = {"classes": "class", "continuous": "value", "survival": "time"}[data.outcome]
    events = None if data.events is None else data.events.astype(int)
    about = {"sample": data.samples, target: data.y, "event": events, **data.columns}
    table = pl.DataFrame({name: values for name, values in about.items() if values is not None})
    table = table.hstack(pl.from_numpy(data.X, data.genes, orient="row"))
    return table.write_csv(separator="\t", float_precision=decimals).encode()


def _diagnoses(
    rng: np.random.Generator,
    samples: int,
    classes: int | Sequence[str],
    shares: Sequence[float] | None,
) -> tuple[dict[str, Any], Floats]:
    """The Dataset's `y`, and each class's membership as a trait that genes can follow."""
    names = [f"type{c + 1}" for c in range(classes)] if isinstance(classes, int) else list(classes)
    weights = np.ones(len(names)) if shares is None else np.asarray(shares, dtype=float)
    if len(weights) != len(names) or not (weights > 0).all():
        raise GemsError(f"Give {len(names)} positive shares, one for each class.")
    bounds = np.cumsum(weights) / weights.sum()
    codes = rng.permutation(np.searchsorted(bounds, (np.arange(samples) + 0.5) / samples))
    return {"y": np.array(names)[codes]}, np.eye(len(names))[:, codes]


def _prognoses(
    rng: np.random.Generator, samples: int, outcome: OutcomeName
) -> tuple[dict[str, Any], Floats]:
    """The Dataset's `y` and `events`, and the severity as the one trait."""
    severity = rng.standard_normal((1, samples))
    if outcome == "continuous":
        return {"y": 10 + 2 * severity[0] + rng.standard_normal(samples)}, severity
    event, last_visit = rng.exponential(60 / np.exp(severity[0])), rng.uniform(24, 120, samples)
    return {"y": np.minimum(event, last_visit).round(1), "events": event <= last_visit}, severity


def _background(rng: np.random.Generator, samples: int, genes: int) -> Floats:
    """Unit-variance genes, each following one pathway that has nothing to do with the diagnosis."""
    loading = rng.uniform(-0.7, 0.7, genes)
    pathway = rng.integers(_PATHWAYS, size=genes)
    activity = rng.standard_normal((samples, _PATHWAYS))
    X = rng.standard_normal((samples, genes))
    X *= np.sqrt(1 - loading**2)
    for row, active in zip(X, activity, strict=True):
        row += active[pathway] * loading
    return X


def _mark(rng: np.random.Generator, X: Floats, traits: Floats, markers: int, effect: float) -> None:
    purity = rng.beta(5, 1.5, len(X))
    chosen = rng.permutation(X.shape[1])[: len(traits) * markers].reshape(len(traits), markers)
    for trait, columns in zip(traits, chosen, strict=True):
        shift = effect * rng.gamma(4, 1 / 3, markers) * rng.choice([-1, 1, 1], markers)
        X[:, columns] += np.outer(purity * trait, shift)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
