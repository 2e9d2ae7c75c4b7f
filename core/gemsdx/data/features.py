"""What the columns of a training set are: genes, values derived from genes, or clinical terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from gemsdx.arrays import Ints, Labels


class Feature(NamedTuple):
    """A column: its `name`, its `role`, and the dataset's genes that it comes from, by number."""

    name: str
    role: Literal["gene", "derived", "clinical"]
    sources: Ints


class Features:
    """The columns of a training set, each a `Feature`.

    A gene stays a gene through every step that passes its name on.

    Examples
    --------
    >>> import gemsdx
    >>> genes = gemsdx.Features(["ESR1", "PGR", "ERBB2"])
    >>> scores = genes.after(["hormones", "ERBB2"], sources=[[0, 1], [2]])
    >>> [(each.name, each.role, each.sources.tolist()) for each in scores]
    [('hormones', 'derived', [0, 1]), ('ERBB2', 'gene', [2])]
    """

    __slots__ = ("_genes", "_others", "_places")

    def __init__(
        self,
        genes: Sequence[str] | Labels,
        places: Ints | None = None,
        others: Sequence[Feature] = (),
    ) -> None:
        # A search makes thousands of these, so each is only places in `genes`, then in `others`.
        self._genes, self._others = np.asarray(genes, dtype=object), others
        self._places = np.arange(len(genes)) if places is None else places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, column: int) -> Feature:
        place = int(self._places[column])
        if place >= len(self._genes):
            return self._others[place - len(self._genes)]
        return Feature(self._genes[place], "gene", np.array([place]))

    @property
    def names(self) -> Labels:
        """Each column's name."""
        others = np.array([each.name for each in self._others], dtype=object)
        names: Labels = np.concatenate([self._genes, others])[self._places]
        return names

    @property
    def genes(self) -> Ints | None:
        """Each column's place among the dataset's genes, or None unless all are genes."""
        mixed = self._others and (self._places >= len(self._genes)).any()
        return None if mixed else self._places

    @property
    def sources(self) -> Ints:
        """Every gene of the dataset that some column comes from."""
        own, count = self._places, len(self._genes)
        derived = [self._others[place - count].sources for place in own[own >= count]]
        return np.unique(np.concatenate([own[own < count], *derived]))

    def take(self, columns: Ints) -> Features:
        """Some of the columns."""
        return Features(self._genes, self._places[columns], self._others)

    def after(
        self, names: Sequence[str] | Labels, sources: Sequence[Sequence[int]] | None = None
    ) -> Features:
        """The outputs of a step that was given these columns.

        A name that is among them is that column. Any other is derived from the columns that
        `sources` lists for it, or else from them all.
        """
        known = dict(zip(self.names.tolist(), self._places.tolist(), strict=True))
        everything = self.sources if sources is None else self._places
        places, others = [], list(self._others)
        for column, name in enumerate(map(str, names)):
            if name in known:
                places.append(known[name])
                continue
            own = everything
            if sources is not None:
                own = self.take(np.asarray(sources[column], np.intp)).sources
            places.append(len(self._genes) + len(others))
            others.append(Feature(name, "derived", own))
        return Features(self._genes, np.array(places, np.intp), others)

    def with_clinical(self, names: Sequence[str]) -> Features:
        """These columns, then some clinical terms."""
        added = [Feature(name, "clinical", np.zeros(0, np.intp)) for name in names]
        places = len(self._genes) + len(self._others) + np.arange(len(added))
        return Features(self._genes, np.append(self._places, places), [*self._others, *added])
