"""The default study's normalizers, which suit any kind of expression value."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from gemsdx import AffineNormalizer, Array, Floats, Normalizer, TrainingSet
from gemsdx_plugins.normalizers.basic import reciprocal

# Logarithms, ratios and z-scores stay below this.
LARGEST_LOG = 50.0
# In a smaller panel, the genes' own changes would pass for library size.
GENES_FOR_SIZE = 100


class AutoLog(Normalizer):
    """Takes logarithms where the training samples call for it, and else changes nothing.

    Large values with no negatives to speak of become log(1 + x / knee), where the knee is about a
    quarter of a typical gene's level, so that the noise of faint genes is not blown up. If they
    are whole numbers or hold zeros, as sequencing gives, each sample is first divided by its
    library size; only then does an output gene depend on the other genes.
    """

    @property
    def per_gene(self) -> bool:  # type: ignore[override]
        """False only once it has been fitted on sequencing data."""
        return not getattr(self, "sized_", False)

    def learn(self, train: TrainingSet) -> None:
        low, high = train.range
        self.knee_, self.sized_ = 0.0, False
        levels = train.mean[train.mean > 0]
        # A few odd genes decide nothing.
        odd = train.n_genes // 20
        if np.count_nonzero(high > LARGEST_LOG) <= odd or not len(levels):
            return
        typical = float(np.median(levels))
        if np.count_nonzero(low < -0.01 * typical) > odd:
            return
        sequenced = np.count_nonzero(low == 0) > odd or np.count_nonzero(high % 1) <= odd
        self.sized_ = bool(sequenced and train.n_genes >= GENES_FOR_SIZE)
        if self.sized_:
            typical /= _library_size(train.mean[None]).item()
        # Rounded to a power of two, so that the folds of a search agree and share one pass.
        self.knee_ = float(2 ** np.round(np.log2(typical / 4)))

    def signature(self) -> Hashable:
        return self.knee_, self.sized_

    def sweep(self, train: TrainingSet, key: Hashable) -> TrainingSet:
        return super().sweep(train, key) if self.knee_ else train

    def apply(self, X: Array) -> Array:
        if not self.knee_:
            return X
        xp = X.__array_namespace__()
        knee = self.knee_ * _library_size(X) if self.sized_ else self.knee_
        return xp.sign(X) * xp.log(1 + xp.abs(X) / knee)


def _library_size(X: Array) -> Array:
    """Proportional to depth like a total, but hardly moved by a few very abundant genes."""
    xp = X.__array_namespace__()
    root = xp.mean(xp.sqrt(xp.abs(X)), axis=1, keepdims=True)
    return xp.where(root > 0, root * root, 1.0)


class DampedZScore(AffineNormalizer):
    """Centres each gene and divides it by the mean of its deviation and the median deviation.

    A gene that hardly varies is mostly noise, and a z-score would make it as loud as any other.
    """

    def affine(self, train: TrainingSet) -> tuple[Floats, Floats]:
        varying = train.deviation[train.deviation > 0]
        typical = np.median(varying) if len(varying) else 0.0
        return train.mean, reciprocal((train.deviation + typical) / 2)
