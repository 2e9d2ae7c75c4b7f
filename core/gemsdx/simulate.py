"""Simulated cohorts with the awkward traits of real ones, for the demo, tests and benchmarks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.data.dataset import Dataset
from gemsdx.errors import GemsError

_PATHWAYS = 12


def cohort(
    samples: int = 90,
    genes: int = 2000,
    classes: int | Sequence[str] = 3,
    *,
    shares: Sequence[float] | None = None,
    markers: int = 25,
    effect: float = 1.2,
    counts: bool = False,
    batches: int = 1,
    batch_effect: float = 0.7,
    seed: int = 0,
) -> Dataset:
    """Log2 expression of co-expressed genes, or RNA-seq `counts` with unequal library sizes.

    Each class shifts its own `markers` genes by about `effect` standard deviations, less in impure
    samples; 0 gives pure noise. `shares` are the classes' relative sizes. Each of several `batches`
    shifts every gene by `batch_effect` deviations at random, whatever the diagnosis. For a test
    set from the same population, simulate more samples and split them with `Dataset.take`.
    """
    names = [f"type{c + 1}" for c in range(classes)] if isinstance(classes, int) else list(classes)
    weights = np.ones(len(names)) if shares is None else np.asarray(shares, dtype=float)
    if len(weights) != len(names) or not (weights > 0).all():
        raise GemsError(f"Give {len(names)} positive shares, one for each class.")
    rng = np.random.default_rng(seed)
    bounds = np.cumsum(weights) / weights.sum()
    codes = rng.permutation(np.searchsorted(bounds, (np.arange(samples) + 0.5) / samples))
    batch = rng.permutation(np.arange(samples) % batches)

    X = _background(rng, samples, genes)
    _mark(rng, X, codes, len(names), min(markers, genes // len(names)), effect)
    if batches > 1:
        for number in range(batches):
            X[batch == number] += rng.normal(0, batch_effect, genes)
    X *= rng.lognormal(-0.5, 0.35, genes)
    X += rng.normal(5, 2.2, genes) if counts else rng.normal(8, 1.6, genes)
    X += rng.normal(0, 0.5 if counts else 0.1, (samples, 1))
    return Dataset(
        rng.poisson(np.exp2(X)) if counts else X,
        np.array(names)[codes],
        genes=_numbered("G", genes),
        samples=_numbered("S", samples),
        batches=np.array(_numbered("batch", batches))[batch] if batches > 1 else None,
    )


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


def _mark(
    rng: np.random.Generator, X: Floats, codes: Ints, classes: int, markers: int, effect: float
) -> None:
    purity = rng.beta(5, 1.5, len(X))
    chosen = rng.permutation(X.shape[1])[: classes * markers].reshape(classes, markers)
    for code, columns in enumerate(chosen):
        shift = effect * rng.gamma(4, 1 / 3, markers) * rng.choice([-1, 1, 1], markers)
        X[np.ix_(codes == code, columns)] += np.outer(purity[codes == code], shift)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
