"""What the options, a model and the sample sheets say about the names in a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from gemsdx.contracts.reading import DataFile
from gemsdx.data.vocabulary import Role, role, where

_UNSPELLED = (None, Role.CLINICAL, Role.ANNOTATION)


class Clues:
    """`aside` are the columns that were given a job, which are never genes."""

    def __init__(self, file: DataFile) -> None:
        options, self.file = file.options, file
        self.target = None if options.labels or options.class_pattern else options.target
        jobs = [options.target, options.time, options.event, options.groups, options.folds]
        self.aside = [*filter(None, [*jobs, options.batch]), *options.covariates, *options.clinical]
        names = [*self.aside, *options.exclude, options.id_column or ""]
        parts = (part for name in names for part in (name, *name.split(",")))
        self._named = {part.strip().casefold() for part in parts} - {""}

    def is_named(self, name: str) -> bool:
        return name.casefold() in self._named

    def is_spelled(self, name: str) -> bool:
        """Whether a row or column may hold ids or labels, which must keep their spelling."""
        return role(name) not in _UNSPELLED or self.is_named(name)

    def spelled(self, names: Sequence[str]) -> list[int]:
        """The places of such names in a header."""
        named = [j for j, name in enumerate(names) if self.is_named(name)] if self._named else []
        return sorted({*(j for j in where(role, names) if self.is_spelled(names[j])), *named})

    def recognised(self, names: set[str]) -> int:
        """How many names are the model's, gene map's or sample sheet's; 0 if it may be chance."""
        return max(
            shared if (shared := len(names & known)) > 0.7 * min(len(names), len(known)) else 0
            for known in (self.file.known_genes, self.file.known_samples)
        )

    def unneeded(self, genes: Sequence[str]) -> Callable[[str], bool]:
        """A test for the genes that a model cannot depend on, whatever their values are.

        Any gene may be one of the model's under another name, unless all of those are there.
        """
        needed, known = self.file.expected_genes, self.file.known_genes
        sure = cache(lambda: bool(needed) and known == needed and needed.issubset(genes))
        return lambda gene: sure() and needed.isdisjoint((gene, gene.rpartition(".")[0]))
