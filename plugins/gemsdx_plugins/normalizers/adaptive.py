"""The default study's normalizers, which suit any kind of expression value."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal

import numpy as np

from gemsdx import AffineNormalizer, Array, Floats, Normalizer, TrainingSet
from gemsdx_plugins.medians import median_of_positive
from gemsdx_plugins.normalizers.basic import reciprocal

# Logarithms, ratios and z-scores stay below this.
LARGEST_LOG = 50.0
# Among fewer genes, dividing by their size would take away much of what they say.
GENES_FOR_SIZE = 5


class AutoLog(Normalizer):
    """Takes logarithms where the training samples call for it, and else changes nothing.

    Large values with no negatives to speak of become log(1 + x / knee), where the knee is about a
    quarter of a typical gene's level, so that the noise of faint genes is not blown up. If they
    are whole numbers or hold zeros, as sequencing gives, each sample is first divided by its
    `library_size`; only then does an output gene depend on the other genes.
    """

    def __init__(self, library_size: Literal["auto", "always", "never"] = "auto") -> None:
        self.library_size = library_size

    @property
    def per_gene(self) -> bool:  # type: ignore[override]
        """False only once it has been fitted to divide by library sizes."""
        return not getattr(self, "sized_", False)

    def learn(self, train: TrainingSet) -> None:
        low, high = train.range
        self.knee_, self.sized_ = 0.0, False
        if not high.max() > LARGEST_LOG:
            return
        # A few odd genes decide nothing.
        odd = train.n_genes // 20
        whole = np.count_nonzero(high != np.rint(high)) <= odd
        # In shallow libraries hardly any gene reaches a large count.
        if not whole and np.count_nonzero(high > LARGEST_LOG) <= odd:
            return
        typical = median_of_positive(train.mean)
        if not typical or np.count_nonzero(low < -0.01 * typical) > odd:
            return
        sequenced = whole or np.count_nonzero(low == 0) > odd
        if self.library_size == "auto":
            self.sized_ = bool(sequenced and train.n_genes >= GENES_FOR_SIZE)
        else:
            self.sized_ = self.library_size == "always" and train.n_genes > 1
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

    def formula(self) -> str:
        size = "*(SUMPRODUCT(SQRT(ABS(X)))/COUNT(X))^2" if self.sized_ else ""
        return f"SIGN(x)*LN(1+ABS(x)/({self.knee_!r}{size}))" if self.knee_ else "x"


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
        typical = median_of_positive(train.deviation)
        return train.mean, reciprocal((train.deviation + typical) / 2)
